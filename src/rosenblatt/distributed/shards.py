"""A dataset of shuffled rows that stay on the cluster."""

import functools
from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse

from rosenblatt.distributed.partitions import Partitions
from rosenblatt.distributed.shuffle import shuffled
from rosenblatt.engine.network import Floats, Indices
from rosenblatt.estimators.inputs import check_some_weight
from rosenblatt.streaming.pieces import Assembler, Piece, join
from rosenblatt.training.datasets import Dataset, Executor, Rows, most_to_fetch
from rosenblatt.training.loop import Learner


class Shards(Dataset):
    """Equal pieces, each a uniform sample of the rows. `scheme` takes learners through them."""

    def __init__(
        self,
        partitions: Partitions,
        count: int,
        seed: int,
        classes: int,
        assembler: Assembler,
        scheme: Callable[["Shards", Sequence[Learner], Sequence[Learner]], None],
        n_jobs: int | None,
    ) -> None:
        self.cluster, self.assembler, self._scheme = partitions.cluster, assembler, scheme
        self.futures, self.n_jobs = shuffled(partitions, count, seed), n_jobs or 1
        self.shared = self.cluster.put(assembler)  # for the workers
        tallies = self.cluster.map(functools.partial(_tally, classes), self.futures)
        self.sizes, row_bytes, totals = zip(*self.cluster.gather(tallies), strict=True)
        self.starts: list[int] = np.cumsum([0, *self.sizes[:-1]]).tolist()
        self.rows, self._totals = sum(self.sizes), np.sum(totals, axis=0)
        self.most_to_fetch = most_to_fetch(max(row_bytes))
        check_some_weight(self._totals)

    def take(self, positions: Indices) -> Rows:
        by_shard = np.split(positions, np.searchsorted(positions, self.starts[1:]))
        parts = [
            self.cluster.submit(functools.partial(Piece.of, rows=own - start), shard)
            for own, start, shard in zip(by_shard, self.starts, self.futures, strict=True)
            if len(own)
        ]
        return self.assembler.rows(join(self.cluster.gather(parts)))

    def executor(self, learners: Sequence[Learner], threads: int) -> Executor:
        return functools.partial(self._scheme, self, learners)


def _tally(classes: int, piece: Piece) -> tuple[int, float, Floats]:
    """The rows, the bytes of each, and their weight by class."""
    parts = piece.X if isinstance(piece.X, tuple) else [piece.X]
    size = sum(X.nnz * (X.dtype.itemsize + 4) if sparse.issparse(X) else X.nbytes for X in parts)
    return piece.rows, (size + piece.y.nbytes) / piece.rows, Rows(*piece).totals(classes)
