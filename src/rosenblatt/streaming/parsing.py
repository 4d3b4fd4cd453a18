"""The second pass over a large table: what each block means to a table estimator."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rosenblatt.engine.network import Indices
from rosenblatt.estimators.labels import Balance
from rosenblatt.files.blocks import Block
from rosenblatt.files.folders import TableFiles
from rosenblatt.streaming.budget import Budget
from rosenblatt.streaming.holdout import MOST_HELD_OUT, Holdout
from rosenblatt.streaming.sampling import Reservoir
from rosenblatt.streaming.survey import read_blocks
from rosenblatt.tables.columns import Number
from rosenblatt.tables.encoder import TableEncoder, Values
from rosenblatt.tables.scoring import MOST_ANSWERS
from rosenblatt.tables.targets import UNKNOWN, read_truth


class Parsed(NamedTuple):
    """A block's rows, of which some have no target and some are held out."""

    values: Values
    truth: NDArray[np.float64]
    is_held_out: NDArray[np.bool_]
    strays: dict[str, list[str]]

    @property
    def is_for_training(self) -> NDArray[np.bool_]:
        return ~(np.isnan(self.truth) | self.is_held_out)


@dataclass(frozen=True)
class Parser:
    """What a block means to a model that has learned its targets. It can be sent to a worker."""

    model: Any
    encoder: TableEncoder
    target: str
    labels: Sequence[str]  # as they are spelled, in the order of the model's classes
    holdout: Holdout | None = None

    def parse(self, block: Block, first: int) -> Parsed:
        strays: dict[str, list[str]] = {}
        with block.naming_faults():
            values = self.encoder.values_of(block.table, strays)
            truth = read_truth(block[self.target], self.labels)
        if self.labels and (truth == UNKNOWN).any():
            place = block.place(int((truth == UNKNOWN).argmax()))
            raise ValueError(
                f"There is a new label at {place}. Did the file change during training?"
            )
        is_held = self.holdout.holds(block, values, first) if self.holdout else False
        return Parsed(values, truth, is_held & ~np.isnan(truth), strays)

    def encoded(self, parsed: Parsed, is_chosen: NDArray[np.bool_]) -> tuple[Values, NDArray[Any]]:
        """Those rows' values, and their targets as the networks take them."""
        values = parsed.values if is_chosen.all() else parsed.values.of(is_chosen)
        truth = parsed.truth[is_chosen]
        return values, truth.astype(np.int16) if self.labels else self.model._encode(truth)


@dataclass
class Findings:
    """What only a whole pass can show."""

    held_out: Reservoir
    rows: int = 0  # that are trained on
    counts: Indices = field(default_factory=lambda: np.zeros(0, np.int64))  # of their classes
    total: float = 0.0  # of their targets
    absent: int = 0  # rows with no target
    first_absent: Block | None = None
    first_strays: dict[str, Block] = field(default_factory=dict)  # by column


def read_through(
    files: TableFiles, parser: Parser, rows: int, budget: Budget, findings: Findings
) -> Iterator[tuple[Block, int, Parsed]]:
    """(block, its position, what it holds). This also completes the model's and encoder's learning."""
    model, columns, first = parser.model, parser.encoder.columns_, 0
    findings.counts = np.zeros(len(parser.labels), np.int64)
    for block in read_blocks(files, budget, "Parsing", rows, model.verbose):
        parsed = parser.parse(block, first)
        truth, is_absent = parsed.truth[parsed.is_for_training], np.isnan(parsed.truth)
        findings.rows, findings.total = findings.rows + len(truth), findings.total + truth.sum()
        if parser.labels:
            findings.counts += np.bincount(truth.astype(np.intp), minlength=len(parser.labels))
        elif (truth < 0).any():
            model.is_non_negative_ = False
        if is_absent.any():
            findings.absent += int(is_absent.sum())
            findings.first_absent = findings.first_absent or block.copy_of(int(is_absent.argmax()))
        for index, column in enumerate(columns):
            if isinstance(column, Number) and (strays := parsed.strays.get(column.name)):
                columns[index] = column.with_strays(strays)
                row = block.copy_of(block[column.name].first_row_of(strays))
                findings.first_strays.setdefault(column.name, row)
        if parsed.is_held_out.any():
            findings.held_out.add(block.rows(parsed.is_held_out))
        yield block, first, parsed
        first += len(block)
    if not findings.rows:
        raise ValueError(f"No row of {files.path} is left to train on.")
    if parser.labels:
        model._balance = Balance(findings.counts / findings.rows, float(findings.rows))


def new_findings(parser: Parser, seed: int) -> Findings:
    most = min(2 * MOST_HELD_OUT, MOST_ANSWERS // max(1, len(parser.labels)))
    return Findings(Reservoir(most, seed))
