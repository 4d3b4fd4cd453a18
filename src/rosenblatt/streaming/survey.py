"""A first pass over a large table, for what training has to know before it starts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rosenblatt.engine.network import Indices
from rosenblatt.estimators.progress import progress_bar
from rosenblatt.files.blocks import Block, joined
from rosenblatt.files.folders import TableFiles
from rosenblatt.streaming.budget import Budget
from rosenblatt.streaming.overlap import ahead
from rosenblatt.streaming.sampling import Reservoir
from rosenblatt.tables.encoder import TableEncoder
from rosenblatt.tables.ensemble import TableModel
from rosenblatt.tables.estimators import MOST_CLASSES
from rosenblatt.tables.kinds import find_kind

_SAMPLE_ROWS = 100_000


@dataclass(frozen=True)
class Survey:
    sample: Block  # random rows in the files' order, and then one for each label that they lack
    rows: int
    counters: list[str]  # columns that only number the rows, which a sample alone cannot show

    @classmethod
    def of(
        cls, files: TableFiles, target: str, budget: Budget, seed: int, verbose: int
    ) -> "Survey":
        reservoir, labels = Reservoir(_SAMPLE_ROWS, seed), _FirstOfEachLabel(target)
        readings = {}
        for block in read_blocks(files, budget, "Sampling", None, verbose):
            with block.naming_faults():
                labels.add(block)
            reservoir.add(block)
            readings[block.origins[0]] = block.reading
        sample, positions = reservoir.sample()
        with sample.naming_faults():
            counters = [] if len(sample) == reservoir.seen else _counters(sample, positions)
        first = next(iter(readings.values()))
        whole = replace(joined([sample, *labels.missing_from(sample)]), reading=first)
        return cls(whole, reservoir.seen, [name for name in counters if name != target])

    def encoder(self, model: TableModel, table: Any) -> TableEncoder:
        """The model's encoder, fitted on the sample's input columns."""
        encoder = model._new_encoder()
        asked = dict(encoder.kinds or {})
        counters = [name for name in self.counters if name not in asked and table.num_columns > 1]
        encoder.set_params(kinds=asked | dict.fromkeys(counters, "ignore") or None).fit(table)
        encoder.set_params(kinds=model.kinds).ignored_ |= dict.fromkeys(counters, "identifier")
        return encoder


def read_blocks(
    files: TableFiles, budget: Budget, title: str, rows: int | None, verbose: int
) -> Iterator[Block]:
    """One pass, read ahead on another thread, with a bar towards so many `rows` if they are known."""
    with progress_bar(title, rows, verbose) as advance:
        for block in ahead(files.blocks(budget.block)):
            yield block
            advance(len(block))


class _FirstOfEachLabel:
    """It stops once there are too many for classes."""

    def __init__(self, target: str) -> None:
        self._target = target
        self._rows: dict[str, Block] = {}

    def add(self, block: Block) -> None:
        if len(self._rows) > MOST_CLASSES:
            return
        texts, positions = block[self._target].distinct
        for position, label in enumerate(texts[: 2 * MOST_CLASSES + 1].to_pylist()):
            if label not in self._rows and len(self._rows) <= MOST_CLASSES:
                row = int((positions == position).argmax())
                self._rows[label] = block.copy_of(row)

    def missing_from(self, sample: Block) -> list[Block]:
        present = set(sample[self._target].distinct[0].to_pylist())
        if len(present) > MOST_CLASSES:
            return []
        return [row for label, row in self._rows.items() if label not in present]


def _counters(sample: Block, positions: Indices) -> list[str]:
    top = sample.rows(slice(3))

    def counts_rows(name: str) -> bool:
        first = top[name]
        if not (first.is_number or all(str(each).isdecimal() for each in first.text.to_pylist())):
            return False
        parsed = find_kind(sample[name]).parsed
        # The count may also begin again in each file.
        return parsed is not None and any(
            np.ptp(parsed.values - count) == 0 for count in (positions, sample.numbers)
        )

    return list(filter(counts_rows, sample.table.column_names))
