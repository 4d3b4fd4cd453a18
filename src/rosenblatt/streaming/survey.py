"""A first pass over a large table, for what training has to know before it starts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rosenblatt.estimators.progress import progress_bar
from rosenblatt.files.blocks import Block, joined
from rosenblatt.files.folders import TableFiles
from rosenblatt.streaming.budget import Budget
from rosenblatt.streaming.overlap import ahead
from rosenblatt.streaming.sampling import Reservoir
from rosenblatt.tables.cells import MISSING
from rosenblatt.tables.columns import Number
from rosenblatt.tables.data_checks import MOST_OUTLIERS
from rosenblatt.tables.fitted import MOST_CLASSES

_SAMPLE_ROWS = 100_000


@dataclass(frozen=True)
class Survey:
    sample: Block  # random rows in the files' order, and then one for each label that they lack
    rows: int
    extremes: Block  # the rows with the lowest and highest targets, if those are numbers

    @classmethod
    def of(
        cls, files: Any, target: str, budget: Budget | None, seed: int, verbose: int
    ) -> "Survey":
        """Survey the files. With no `budget`, the sample is the whole table."""
        if budget is None:
            whole = files.whole()
            with whole.naming_faults():
                return cls(whole, len(whole), _extremes(whole, target))
        reservoir, labels = Reservoir(_SAMPLE_ROWS, seed), _FirstOfEachLabel(target)
        readings, extremes = {}, list[Block]()
        for block in read_blocks(files, budget, "Sampling", None, verbose):
            with block.naming_faults():
                labels.add(block)
                extremes = [_extremes(joined([*extremes, _extremes(block, target)]), target)]
            reservoir.add(block)
            readings[block.origins[0]] = block.reading
        sample, first = reservoir.sample()[0], next(iter(readings.values()))
        whole = replace(joined([sample, *labels.missing_from(sample)]), reading=first)
        return cls(whole, reservoir.seen, extremes[0])

    @property
    def is_whole(self) -> bool:
        return len(self.sample) == self.rows


def _extremes(block: Block, target: str) -> Block:
    if (cells := block[target]).is_time:
        return block.copy_of(0)
    values = Number.for_cells(cells, None).parse(cells).values
    order = np.argsort(values)[: max(1, np.count_nonzero(~np.isnan(values)))]
    is_extreme = np.zeros(len(block), bool)
    is_extreme[order[: MOST_OUTLIERS + 1]] = is_extreme[order[-MOST_OUTLIERS - 1 :]] = True
    return replace(block, as_written=None).rows(is_extreme)


def read_blocks(
    files: TableFiles, budget: Budget, title: str, rows: int | None, verbose: int
) -> Iterator[Block]:
    """One pass, read ahead on another thread, with a bar towards so many `rows` if they are known."""
    with progress_bar(title, rows, verbose) as advance:
        for block in ahead(files.blocks(budget.block)):
            yield block
            advance(len(block))


class _FirstOfEachLabel:
    """The first row that has each label, until there are too many labels for classes."""

    def __init__(self, target: str) -> None:
        self._target = target
        self._rows: dict[str, Block] = {}

    def add(self, block: Block) -> None:
        if len(self._rows) > MOST_CLASSES:
            return
        texts, positions = block[self._target].keeping(MISSING).distinct
        for position, label in enumerate(texts[: 2 * MOST_CLASSES + 1].to_pylist()):
            if label not in self._rows and len(self._rows) <= MOST_CLASSES:
                row = int((positions == position).argmax())
                self._rows[label] = block.copy_of(row)

    def missing_from(self, sample: Block) -> list[Block]:
        present = set(sample[self._target].keeping(MISSING).distinct[0].to_pylist())
        if len(present) > MOST_CLASSES:
            return []
        return [row for label, row in self._rows.items() if label not in present]
