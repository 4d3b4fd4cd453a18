"""Check a sparse matrix. SciPy trusts the indices too, so this comes before any conversion."""

from typing import Any

import numpy as np
from scipy import sparse

_MOST_COLUMNS = np.iinfo(np.int32).max


def sound_csr(matrix: Any, name: str) -> Any:
    """The matrix as CSR with sorted, distinct columns. It shares the arrays if they are so."""
    if matrix.ndim > 2:
        raise ValueError(f"Input {name} has {matrix.ndim} dimensions, but rows need two.")
    if matrix.shape[-1] > _MOST_COLUMNS:
        raise ValueError(
            f"Input {name} has {matrix.shape[-1]:,} columns; the limit is {_MOST_COLUMNS:,}."
        )
    try:
        rows = _REBUILDERS[matrix.format](matrix).tocsr()
    except (ValueError, TypeError, LookupError, ArithmeticError) as error:
        raise ValueError(f"Input {name} is a malformed sparse matrix: {error}") from None
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    return rows


# Each of these makes a new matrix, since the old one may have cached that it was sorted.


def _compressed(matrix: Any) -> Any:
    _require_integers(matrix.indices, matrix.indptr)
    # SciPy's own test subtracts, which may overflow, and is skipped unless the last is positive.
    starts = np.asarray(matrix.indptr)
    if (starts[1:] < starts[:-1]).any():
        raise ValueError("indptr must be a non-decreasing sequence")
    kind = getattr(sparse, f"{matrix.format}_array")
    twin = kind((matrix.data, matrix.indices, starts), shape=matrix.shape)
    twin.check_format(full_check=True)
    return twin


def _blocks(matrix: Any) -> Any:
    twin = _compressed(matrix)
    if any(size % block for size, block in zip(twin.shape, twin.blocksize, strict=True)):
        raise ValueError(f"blocks of {twin.blocksize} do not fill its shape, {twin.shape}")
    return twin


def _coordinates(matrix: Any) -> Any:
    _require_integers(*matrix.coords)
    return sparse.coo_array((matrix.data, matrix.coords), shape=matrix.shape)


def _diagonals(matrix: Any) -> Any:
    _require_integers(matrix.offsets)
    (rows, columns), offsets = matrix.shape, np.asarray(matrix.offsets)
    # A diagonal may lie outside the matrix, but SciPy's count of the entries would overflow.
    is_inside = (-rows < offsets) & (offsets < columns)
    data = np.asarray(matrix.data)[is_inside]
    twin = sparse.dia_array((data, offsets[is_inside]), shape=matrix.shape)
    twin.offsets = twin.offsets.astype(np.int64)
    return twin


def _lists(matrix: Any) -> Any:
    lengths = list(map(len, matrix.rows))
    if len(lengths) != matrix.shape[0] or lengths != list(map(len, matrix.data)):
        raise ValueError("each row needs a list of columns, and as many values")
    return _compressed(matrix.tocsr())


def _keys(matrix: Any) -> Any:
    return _coordinates(matrix.tocoo())


def _require_integers(*indices: Any) -> None:
    if any(np.asarray(each).dtype.kind not in "iu" for each in indices):
        raise ValueError("its indices must be integers")


_REBUILDERS = {
    "csr": _compressed,
    "csc": _compressed,
    "bsr": _blocks,
    "coo": _coordinates,
    "dia": _diagonals,
    "lil": _lists,
    "dok": _keys,
}
