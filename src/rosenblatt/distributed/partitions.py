"""Dask arrays and frames as checked pieces on the cluster, one for each partition of X."""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from rosenblatt.distributed.cluster import Cluster, Future
from rosenblatt.estimators.inputs import check_targets
from rosenblatt.estimators.labels import find_classes
from rosenblatt.streaming.pieces import Piece, concatenate, row_count, take


class Partitions(NamedTuple):
    """Pieces in order. Those with no rows are left out."""

    cluster: Cluster
    futures: list[Future]
    sizes: list[int]
    numbers: list[int]  # as the user counts them

    @classmethod
    def of(cls, cluster: Cluster, futures: list[Future], sizes: list[int]) -> "Partitions":
        numbers = np.flatnonzero(sizes).tolist()
        if not numbers:
            raise ValueError("There are no rows to train on: every partition is empty.")
        return cls(cluster, [futures[at] for at in numbers], [sizes[at] for at in numbers], numbers)

    @property
    def rows(self) -> int:
        return sum(self.sizes)

    @property
    def starts(self) -> list[int]:
        return [0, *np.cumsum(self.sizes[:-1]).tolist()]

    def ask(self, question: Callable[[Piece], Any]) -> list[Any]:
        return self.cluster.gather(self._map(question))

    def converted(self, convert: Callable[[Piece], Piece]) -> "Partitions":
        """New partitions of the converted pieces. The old ones are released."""
        futures = self._map(convert)
        self.cluster.release(self.futures)
        return self._replace(futures=futures)

    def _map(self, function: Callable[[Piece], Any]) -> list[Future]:
        shared = self.cluster.put(function)  # it may hold a large encoder
        return self.cluster.map(_examine, [shared] * len(self.futures), self.futures, self.numbers)


@contextmanager
def naming_partition(number: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"In partition {number}: {error}") from None


def _examine(function: Callable[[Piece], Any], piece: Piece, number: int) -> Any:
    with naming_partition(number):
        return function(piece)


def require_dask(X: Any, remedy: str) -> None:
    if not isinstance(X, da.Array | dd.DataFrame):
        raise TypeError(f"X must be a Dask array or frame, not {type(X).__name__}. {remedy}")
    if X.ndim != 2:
        raise ValueError(f"X must have rows and columns, but has {X.ndim} dimension(s).")


def with_whole_rows(array: Any) -> Any:
    is_cut = any(count > 1 for count in array.numblocks[1:])
    return array.rechunk(dict.fromkeys(range(1, array.ndim), -1)) if is_cut else array


def load(cluster: Cluster, X: Any, y: Any, sample_weight: Any) -> Partitions:
    """Pair the rows of X, y and the weights by position, however each is cut up."""
    given = {"X": X, "y": y, "sample_weight": sample_weight}
    pieces = _computed(cluster, given)
    sizes = {name: cluster.gather(cluster.map(row_count, pieces[name])) for name in pieces}
    rows = sum(sizes["X"])
    for name, value in given.items():
        if name not in pieces and value is not None:
            whole = _in_memory(value, rows, name)
            pieces[name], sizes[name] = [cluster.put(whole)], [row_count(whole)]
        if name in sizes and sum(sizes[name]) != rows:
            raise ValueError(f"X has {rows:,} rows, but {name} has {sum(sizes[name]):,}.")
    found = Partitions.of(cluster, pieces["X"], sizes["X"])
    others = [name for name in ("y", "sample_weight") if name in pieces]
    columns = [_recut(found, pieces[name], sizes[name]) for name in others]
    paired = cluster.map(Piece, found.futures, *columns)
    for futures in (*pieces.values(), *columns):
        cluster.release(futures)
    return found._replace(futures=paired)


def _computed(cluster: Cluster, given: dict[str, Any]) -> dict[str, list[Future]]:
    client, pieces = cluster.client, {}
    arrays = {name: with_whole_rows(x) for name, x in given.items() if isinstance(x, da.Array)}
    frames = {name: x for name, x in given.items() if isinstance(x, dd.DataFrame | dd.Series)}
    # Together, so that a source which X and y share is read once, and in one order.
    for group in filter(None, (arrays, frames)):
        for name, kept in zip(group, client.persist(list(group.values())), strict=True):
            tasks = kept.to_delayed()
            tasks = tasks.ravel().tolist() if group is arrays else tasks
            pieces[name] = cluster.own(client.compute(tasks))
    return pieces


def _in_memory(value: Any, rows: int, name: str) -> Any:
    if sparse.issparse(value):
        return value.tocsr()
    if isinstance(value, list | tuple) and value and name == "y":
        return check_targets("fit", value, len(value))  # which minds a NaN among text
    if np.ndim(value) > 0:
        return value if hasattr(value, "iloc") else np.asanyarray(value)
    if name == "y":
        raise ValueError(f"y must have a value for each row, but is {value!r}.")
    return np.full(rows, value)


def _recut(like: Partitions, pieces: list[Future], sizes: list[int]) -> list[Future]:
    edges, futures = np.cumsum([0, *sizes]), []
    for start, size in zip(like.starts, like.sizes, strict=True):
        first, stop = np.searchsorted(edges, [start + 1, start + size]) - [1, 0]
        used = [at for at in range(first, stop) if sizes[at]]
        cuts = [slice(max(0, start - edges[at]), start + size - edges[at]) for at in used]
        splice = functools.partial(_splice, cuts)
        futures.append(like.cluster.submit(splice, *(pieces[at] for at in used)))
    return futures


def _splice(cuts: list[slice], *pieces: Any) -> Any:
    return concatenate([take(piece, cut) for piece, cut in zip(pieces, cuts, strict=True)])


def require_agreement(partitions: Partitions, values: Sequence[Any], subject: str) -> None:
    for number, value in zip(partitions.numbers, values, strict=True):
        if value != values[0]:
            raise ValueError(
                f"Partitions {partitions.numbers[0]} and {number} disagree on {subject}: "
                f"{values[0]} against {value}."
            )


def columns_of(partitions: Partitions) -> Sequence[Any]:
    """The columns' names, or for arrays a range."""
    columns: list[Sequence[Any]] = partitions.ask(_columns)
    described = [each if isinstance(each, list) else len(each) for each in columns]
    require_agreement(partitions, described, "the columns of X")
    return columns[0]


def _columns(piece: Piece) -> Sequence[Any]:
    return list(piece.X.columns) if isinstance(piece.X, pd.DataFrame) else range(piece.X.shape[1])


def classes_of(partitions: Partitions) -> NDArray[Any]:
    return find_classes(np.concatenate(partitions.ask(_labels)))


def _labels(piece: Piece) -> NDArray[Any]:
    try:
        return find_classes(piece.y)
    except ValueError:
        if (missing := np.flatnonzero(pd.isna(piece.y))).size:
            raise ValueError(f"Input y has no label at row {missing[0]}. Drop that row.") from None
        raise
