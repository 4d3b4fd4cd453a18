"""Data in the one form that the kernels are compiled for."""

import functools
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from rosenblatt.engine.network import DType, Floats, Indices

# Rows of numbers: an array, or a sound CSR matrix whose columns are sorted and distinct.
Matrix: TypeAlias = "Floats | sparse.csr_array[Any] | sparse.csr_matrix[Any]"

# The rows of a scaling: a value is used as (value − SHIFT)·FACTOR, and OFFSET is −SHIFT·FACTOR.
SHIFT, FACTOR, OFFSET = range(3)


class Inputs(NamedTuple):
    """Dense rows, or CSR rows. The form that is not in use is empty."""

    dense: Floats
    values: Floats
    columns: Indices
    starts: Indices


class Examples(NamedTuple):
    inputs: Inputs
    targets: Floats  # a column for each output, or one column of class numbers; may be empty
    weights: Floats  # empty when all are 1
    subset: Indices  # the rows in use; empty for all
    size: int  # how many rows are in use


def frozen(array: NDArray[Any], dtype: Any) -> NDArray[Any]:
    """A read-only, C-contiguous view, copied only if need be. Any other kind would compile anew."""
    view = np.ascontiguousarray(array, dtype)
    view = view.view() if view.flags.aligned else view.copy()
    view.setflags(write=False)
    return view


@functools.cache
def nothing(dtype: Any, dimensions: int = 1) -> NDArray[Any]:
    return frozen(np.empty((0,) * dimensions), dtype)


def as_inputs(X: Matrix, dtype: DType) -> Inputs:
    if isinstance(X, np.ndarray):
        return Inputs(frozen(X, dtype), nothing(dtype), nothing(np.int32), nothing(np.int64))
    parts = frozen(X.data, dtype), frozen(X.indices, np.int32), frozen(X.indptr, np.int64)
    return Inputs(nothing(dtype, 2), *parts)


def as_examples(
    X: Matrix,
    dtype: DType,
    targets: Floats | None = None,
    weights: Floats | None = None,
    subset: Indices | None = None,
) -> Examples:
    return Examples(
        as_inputs(X, dtype),
        nothing(dtype, 2) if targets is None else frozen(targets, dtype),
        nothing(dtype) if weights is None else frozen(weights, dtype),
        nothing(np.int64) if subset is None else frozen(subset, np.int64),
        X.shape[0] if subset is None else len(subset),
    )


def entries_per_row(data: Examples) -> float | None:
    """The mean number of values in a sparse row, or None for dense rows."""
    rows = len(data.inputs.starts) - 1
    return len(data.inputs.values) / rows if rows > 0 else None
