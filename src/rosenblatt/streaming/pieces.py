"""Some rows with their targets and weights, in any of the forms that are kept on disk or on a cluster."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from rosenblatt.engine.network import Floats, Indices
from rosenblatt.tables.encoder import TableEncoder
from rosenblatt.tables.plain_encoder import Values
from rosenblatt.training.datasets import Rows


class Piece(NamedTuple):
    """A tuple, so that Dask can measure the memory that it takes."""

    X: Any  # an array, a sparse matrix, a frame or `Values`
    y: Any
    weights: Floats | None = None

    @property
    def rows(self) -> int:
        return row_count(self.y)

    def of(self, rows: Any) -> "Piece":
        return Piece(*(take(part, rows) for part in self))


class Expander(NamedTuple):
    """Turns pieces, whose targets are encoded, into the rows that a model takes."""

    encoder: TableEncoder | None = None  # for `Values`, whose features take far more room
    class_numbers: Floats | None = None  # for labels that were numbered as they came

    @property
    def row_bytes(self) -> int:
        """The size of a row's features, or 0 if it is stored as it is used."""
        return self.encoder.bytes_per_row if self.encoder else 0

    def portion_size(self, most_bytes: int, batch_size: int) -> int:
        """The rows, in whole batches, whose features take about so many bytes."""
        return batch_size * max(1, most_bytes // (self.row_bytes or 1) // batch_size)

    def rows(self, piece: Piece) -> Rows:
        X = self.encoder.features_of(piece.X) if self.encoder else piece.X
        targets = piece.y if self.class_numbers is None else self.class_numbers[piece.y]
        return Rows(X, targets, piece.weights)

    def portions(
        self, piece: Piece, positions: Indices, seed: list[int], size: int, skipped: int = 0
    ) -> Iterator[Rows]:
        """The piece, which lies at those positions. To be expanded, it is shuffled and cut to `size`."""
        if not self.encoder:
            yield self.rows(piece)._replace(positions=positions)
            return
        order = np.random.default_rng([4, *seed]).permutation(piece.rows)
        for start in range(skipped, piece.rows, size):
            chosen = order[start : start + size]
            yield self.rows(piece.of(chosen))._replace(positions=positions[chosen])


def join(pieces: Sequence[Piece | None]) -> Piece:
    """None stands for no rows, and at least one piece must have some."""
    present = [piece for piece in pieces if piece is not None]
    return Piece(*(concatenate(parts) for parts in zip(*present, strict=True)))


def row_count(part: Any) -> int:
    return int(part.shape[0])


def take(part: Any, rows: Any) -> Any:
    if isinstance(part, Values):
        return part.of(rows)
    return None if part is None else getattr(part, "iloc", part)[rows]


def concatenate(parts: Sequence[Any]) -> Any:
    first = parts[0]
    if first is None or len(parts) == 1:
        return first
    if isinstance(first, Values):
        return Values(*(concatenate(each) for each in zip(*parts, strict=True)))
    if any(map(sparse.issparse, parts)):
        return sparse.vstack([sparse.csr_array(part) for part in parts], "csr")
    if isinstance(first, pd.DataFrame):
        # pandas forgets that a column is categorical if the parts' categories differ.
        declared = dict.fromkeys(first.select_dtypes("category"), "category")
        return pd.concat(parts).astype(declared)
    return pd.concat(parts) if isinstance(first, pd.Series) else np.concatenate(parts)
