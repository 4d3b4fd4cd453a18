"""Shuffled rows that stay on the cluster, and the tasks that visit them."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from rosenblatt.distributed.cluster import Cluster, Future
from rosenblatt.distributed.partitions import Partitions
from rosenblatt.distributed.pieces import Piece, join
from rosenblatt.distributed.shuffle import shuffled
from rosenblatt.engine.network import Floats, Indices
from rosenblatt.estimators.inputs import check_some_weight
from rosenblatt.estimators.labels import weighed
from rosenblatt.tables.encoder import TableEncoder
from rosenblatt.training.rows import Rows

# Bounds on the rows that come to the client, and on the features that a task makes at a time.
_BYTES, _MOST_ROWS, _FEWEST_ROWS = 2**25, 100_000, 1000
_HOLD_OUT = 4  # a stream of the seed


class Window(NamedTuple):
    """Consecutive rows of a shard, which wrap round its end. They are a uniform sample of it."""

    start: int
    size: int

    def positions(self, piece: Piece, first: int, stop: int, turn: int = 0) -> Indices:
        """Of its rows `first` to `stop`, counted from row `turn`."""
        own = (turn + np.arange(first, min(stop, self.size))) % self.size
        return (self.start + own) % piece.rows


@dataclass(frozen=True)
class Reader:
    """Turns a shard's rows into those that a model takes."""

    encoder: TableEncoder | None  # for shards of `Values`
    by_class: Floats | None = None

    def rows(self, piece: Piece) -> Rows:
        X = piece.X if self.encoder is None else self.encoder.features_of(piece.X)
        return Rows(X, piece.y, weighed(piece.y, piece.weights, self.by_class))

    def portions(self, piece: Piece, positions: Indices, batch: int = 1) -> Iterator[Rows]:
        """Those rows, in whole batches. Features may take far more room than the shard."""
        if self.encoder is None and self.by_class is None and piece.weights is None:
            yield Rows(piece.X, piece.y, None, positions)  # with no copy
            return
        size = batch * max(1, _BYTES // self.bytes_per_row(piece) // batch)
        for start in range(0, len(positions), size):
            yield self.rows(piece.of(positions[start : start + size]))

    def bytes_per_row(self, piece: Piece) -> int:
        if self.encoder is not None:
            return self.encoder.bytes_per_row
        size = (
            piece.X.nnz * (piece.X.dtype.itemsize + 4)
            if sparse.issparse(piece.X)
            else piece.X.nbytes
        )
        return int(size + piece.y.nbytes) // piece.rows


@dataclass(frozen=True)
class Shards:
    """Each holds X, and targets as the engine takes them. Only its window of rows is in use."""

    cluster: Cluster
    futures: list[Future]
    windows: list[Window]
    totals: Floats  # the weight of each class's rows, or else of all; before any is held out
    mean_weight: float
    most_to_fetch: int
    reader: Reader
    remote_reader: Future

    @classmethod
    def of(
        cls,
        partitions: Partitions,
        count: int,
        seed: int,
        is_classes: bool,
        encoder: TableEncoder | None = None,
    ) -> "Shards":
        cluster, reader = partitions.cluster, Reader(encoder)
        futures, remote = shuffled(partitions, count, seed), cluster.put(reader)
        tallies = cluster.map(functools.partial(_tally, is_classes), futures, [remote] * count)
        sizes, widths, weights = zip(*cluster.gather(tallies), strict=True)
        totals = np.zeros(max(map(len, weights)))
        for each in weights:
            totals[: len(each)] += each
        check_some_weight(totals)
        most = int(np.clip(_BYTES // max(widths), _FEWEST_ROWS, _MOST_ROWS))
        windows, mean = [Window(0, size) for size in sizes], float(totals.sum()) / sum(sizes)
        return cls(cluster, futures, windows, totals, mean, most, reader, remote)

    @property
    def rows(self) -> int:
        return sum(window.size for window in self.windows)

    def class_totals(self, classes: int) -> tuple[Floats, Floats]:
        """One row for each class, weighing as much as all of its own: (class numbers, weights)."""
        numbers = np.arange(classes, dtype=float)[:, None]
        return numbers, np.pad(self.totals, (0, classes - len(self.totals)))

    def weighted(self, by_class: Floats) -> "Shards":
        totals = self.totals * by_class[: len(self.totals)]
        check_some_weight(totals)
        reader = replace(self.reader, by_class=by_class)
        mean = self.mean_weight * float(totals.sum() / self.totals.sum())
        remote = self.cluster.put(reader)
        return replace(self, totals=totals, mean_weight=mean, reader=reader, remote_reader=remote)

    def split(self, fraction: float, seed: int) -> tuple["Shards", Rows]:
        """The shards without that share of their rows, or as many as may be fetched; and those."""
        wanted = min(math.ceil(fraction * self.rows), self.most_to_fetch)
        generator, kept, held = np.random.default_rng([seed, _HOLD_OUT]), [], []
        for (_, size), share in zip(self.windows, self._shares(wanted), strict=True):
            start, count = int(generator.integers(size)), min(share, size - 1)
            held.append(Window(start, count))
            kept.append(Window(start + count, size - count))
        rows = self._fetch(held) if wanted >= 2 else None
        if rows is None or not rows.mean_weight():
            raise ValueError(
                f"The validation set is too small: {fraction:g} of {self.rows:,} samples has fewer "
                "than 2 rows, or no weight. Raise validation_fraction, or pass X_val and y_val."
            )
        return replace(self, windows=kept), rows

    def sample(self, most: float = math.inf) -> Rows:
        shares = self._shares(int(min(most, self.most_to_fetch, self.rows)))
        return self._fetch(
            [
                Window(start, min(size, n))
                for (start, size), n in zip(self.windows, shares, strict=True)
            ]
        )

    def total(self, tasks: Sequence[Callable[..., tuple[Any, ...]]], model: Any) -> tuple[Any, ...]:
        """The sum over the shards of task(model, piece, reader).

        The model comes from the client each time. If it stayed on the cluster, the scheduler
        would remember every round, and repeat them all after losing a worker.
        """
        inputs = [(shard, self.remote_reader) for shard in self.futures]
        return self.cluster.total(tasks, model, inputs)

    def _shares(self, rows: int) -> list[int]:
        count = len(self.futures)
        return [(rows + shard) // count for shard in range(count)]

    def _fetch(self, windows: list[Window]) -> Rows:
        parts = [
            self.cluster.submit(functools.partial(_excerpt, window), shard)
            for window, shard in zip(windows, self.futures, strict=True)
            if window.size
        ]
        return self.reader.rows(join(self.cluster.gather(parts)))


def _tally(is_classes: bool, piece: Piece, reader: Reader) -> tuple[int, int, Floats]:
    groups = piece.y[:, 0].astype(np.intp) if is_classes else np.zeros(piece.rows, np.intp)
    return piece.rows, reader.bytes_per_row(piece), np.bincount(groups, piece.weights).astype(float)


def _excerpt(window: Window, piece: Piece) -> Piece:
    return piece.of(window.positions(piece, 0, window.size))
