"""A table's rows for a linear model or a perceptron, which need their features expanded."""

from collections.abc import Iterator, Sequence

import numpy as np

from rosenblatt.engine.network import Floats, Indices
from rosenblatt.tables.plain_encoder import expanded
from rosenblatt.training.datasets import Dataset, Executor, InMemory, Rows, most_to_fetch
from rosenblatt.training.loop import Learner

_PART_BYTES = 2**24


class Expanding(Dataset):
    """A dataset of compact features, which are expanded a part at a time."""

    def __init__(self, compact: Dataset, bytes_per_row: int) -> None:
        self._compact, self.rows = compact, compact.rows
        self.most_to_fetch = most_to_fetch(bytes_per_row)
        self.parts_of = _Slicer(_PART_BYTES // bytes_per_row)

    def totals(self, classes: int) -> Floats:
        return self._compact.totals(classes)

    def take(self, positions: Indices) -> Rows:
        return expanded_rows(self._compact.take(positions).copied())

    def executor(self, learners: Sequence[Learner], threads: int) -> Executor:
        return self._compact.executor(learners, threads)

    def whole(self) -> InMemory:
        return InMemory(self.take(np.arange(self.rows)))


def expanded_rows(rows: Rows) -> Rows:
    return rows._replace(X=expanded(rows.compact))


class _Slicer:
    """Cuts a portion into shuffled parts of about so many rows. It can be sent to a worker."""

    def __init__(self, rows: int) -> None:
        self._rows = rows

    def __call__(self, portion: Rows, batch_size: int, seed: list[int]) -> Iterator[Rows]:
        size = batch_size * max(1, self._rows // batch_size)
        order = np.random.default_rng(seed).permutation(portion.size)
        for start in range(0, portion.size, size):
            chosen = order[start : start + size]
            positions = chosen if portion.positions is None else portion.positions[chosen]
            yield expanded_rows(portion.of(chosen))._replace(positions=positions)
