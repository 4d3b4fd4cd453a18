"""Data in the one form that the kernels are compiled for."""

import functools
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rosenblatt.engine.network import DType, Floats, Indices

if TYPE_CHECKING:
    from scipy import sparse

# Rows of numbers: an array, or a sound CSR matrix whose columns are sorted and distinct.
Matrix: TypeAlias = "Floats | sparse.csr_array[Any] | sparse.csr_matrix[Any]"

# The rows of a scaling: a value is used as (value − SHIFT)·FACTOR, and OFFSET is −SHIFT·FACTOR.
SHIFT, FACTOR, OFFSET = range(3)


class SparseRows(NamedTuple):
    """The parts of a CSR matrix."""

    values: Floats
    columns: Indices
    starts: Indices


class Examples(NamedTuple):
    inputs: Floats | SparseRows
    targets: Floats  # a column for each output, or one column of class numbers; may be empty
    weights: Floats  # empty when all are 1
    subset: Indices  # the rows in use; empty for all
    size: int  # how many rows are in use


def frozen(array: NDArray[Any], dtype: Any) -> NDArray[Any]:
    """The array in C's order and on its numbers' boundaries, copied only if need be."""
    array = np.ascontiguousarray(array, dtype)
    return array if array.flags.aligned else array.copy()


@functools.cache
def nothing(dtype: Any, dimensions: int = 1) -> NDArray[Any]:
    return np.empty((0,) * dimensions, dtype)


def _as_inputs(X: Matrix, dtype: DType) -> Floats | SparseRows:
    if isinstance(X, np.ndarray):
        return frozen(X, dtype)
    return SparseRows(
        frozen(X.data, dtype), frozen(X.indices, np.int32), frozen(X.indptr, np.int64)
    )


def as_examples(
    X: Matrix,
    dtype: DType,
    targets: Floats | None = None,
    weights: Floats | None = None,
    subset: Indices | None = None,
) -> Examples:
    return Examples(
        _as_inputs(X, dtype),
        nothing(dtype, 2) if targets is None else frozen(targets, dtype),
        nothing(dtype) if weights is None else frozen(weights, dtype),
        nothing(np.int64) if subset is None else frozen(subset, np.int64),
        X.shape[0] if subset is None else len(subset),
    )


def entries_per_row(data: Examples) -> float | None:
    """The mean number of values in a sparse row, or None for dense rows."""
    if not isinstance(data.inputs, SparseRows):
        return None
    return len(data.inputs.values) / max(1, len(data.inputs.starts) - 1)
