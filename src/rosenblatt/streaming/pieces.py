"""Some rows with their targets and weights, in any of the forms that are kept on disk or on a cluster."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from rosenblatt.engine.data import CompactFeatures
from rosenblatt.engine.expansion import Expansion
from rosenblatt.engine.network import Floats, Indices
from rosenblatt.tables.plain_encoder import Values
from rosenblatt.training.datasets import Rows


class Piece(NamedTuple):
    """Some rows. It is a tuple, so that Dask can measure the memory that it takes."""

    X: Any  # an array, a sparse matrix, a frame or `Values`
    y: Any
    weights: Floats | None = None

    @property
    def rows(self) -> int:
        return row_count(self.y)

    def of(self, rows: Any) -> "Piece":
        return Piece(*(take(part, rows) for part in self))


class Assembler(NamedTuple):
    """The step that turns pieces, whose targets are encoded, into the rows that a model takes."""

    expansion: Expansion | None = None  # for `Values` that an encoder has located
    class_numbers: Floats | None = None  # for labels that were numbered as they came

    def rows(self, piece: Piece, positions: Indices | None = None) -> Rows:
        X = piece.X
        X = CompactFeatures(X.numbers, X.indicators, self.expansion) if self.expansion else X
        targets = piece.y if self.class_numbers is None else self.class_numbers[piece.y]
        return Rows(X, targets, piece.weights, positions=positions)


def join(pieces: Sequence[Piece | None]) -> Piece:
    """The pieces as one. None stands for no rows, and at least one piece must have some."""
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
