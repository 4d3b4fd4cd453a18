"""The second pass over a large table: what each block means to a table estimator."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rosenblatt.files.blocks import Block
from rosenblatt.tables.cells import Frame
from rosenblatt.tables.encoder import TableEncoder, Values
from rosenblatt.tables.holdout import ParsedRows, Split
from rosenblatt.tables.levels import UNKNOWN
from rosenblatt.tables.targets import Target


class Parsed(NamedTuple):
    """A block's rows that have a target, of which some are held out."""

    block: Block
    values: Values
    truth: NDArray[np.float64]
    is_held_out: NDArray[np.bool_]
    strays: dict[str, list[str]]


@dataclass(frozen=True)
class Parser:
    """What a block means to a model that has learned its targets. It can be sent to a worker."""

    model: Any
    encoder: TableEncoder
    target: Target
    split: Split | None = None
    fold: int = 0

    def truth(self, block: Block) -> NDArray[np.float64]:
        with block.naming_faults():
            truth = self.target.read(block[self.target.name])
        if self.target.labels and (truth == UNKNOWN).any():
            place = block.place(int((truth == UNKNOWN).argmax()))
            raise ValueError(
                f"There is a new label at {place}. Did the file change during training?"
            )
        return truth

    def parse(self, block: Block, truth: NDArray[np.float64], first: int) -> Parsed:
        """Some of the rows must have a target, and `first` such rows come before them."""
        block, strays = block.rows(~np.isnan(truth)), dict[str, list[str]]()
        with block.naming_faults():
            values = self.encoder.values_of(frame := Frame(block.table), strays=strays)
            rows = ParsedRows(frame, values.numbers, first)
            is_held = (
                self.split.holds_out(rows, self.fold) if self.split else np.zeros(len(block), bool)
            )
        return Parsed(block, values, truth[~np.isnan(truth)], is_held, strays)

    def encoded(self, parsed: Parsed, is_chosen: NDArray[np.bool_]) -> tuple[Values, NDArray[Any]]:
        """Those rows' values, and their targets as the networks take them."""
        values = parsed.values if is_chosen.all() else parsed.values.of(is_chosen)
        truth = parsed.truth[is_chosen]
        return values, truth.astype(np.int16) if self.target.labels else self.model._encode(truth)
