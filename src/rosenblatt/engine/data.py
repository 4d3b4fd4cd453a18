"""Data in the one form that the kernels are compiled for."""

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rosenblatt.engine.expansion import Expansion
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


class TableRows(NamedTuple):
    """The parts of `CompactFeatures`."""

    coordinates: Floats
    indicators: SparseRows
    expansion: Expansion


@dataclass(frozen=True, eq=False)
class CompactFeatures:
    """A table's features, not expanded. Only Adam or SGD on a hidden layer can learn from these."""

    coordinates: NDArray[np.float32]  # rows × two for each number
    indicators: Any  # CSR, of the features that follow the numbers'
    expansion: Expansion
    dtype = np.dtype(np.float32)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.coordinates), self.expansion.width + self.indicators.shape[1]

    @property
    def size(self) -> int:
        return int(self.coordinates.size + self.indicators.nnz)

    @property
    def data(self) -> Floats:
        """The values that must be finite, under a sparse matrix's name for them."""
        return self.indicators.data  # type: ignore[no-any-return]

    def __getitem__(self, rows: Any) -> "CompactFeatures":
        return CompactFeatures(self.coordinates[rows], self.indicators[rows], self.expansion)


class Examples(NamedTuple):
    inputs: Floats | SparseRows | TableRows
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


def _as_inputs(X: Matrix, dtype: DType) -> Floats | SparseRows | TableRows:
    if isinstance(X, np.ndarray):
        return frozen(X, dtype)
    if isinstance(X, CompactFeatures):
        return TableRows(frozen(X.coordinates, dtype), _as_sparse(X.indicators, dtype), X.expansion)
    return _as_sparse(X, dtype)


def _as_sparse(X: Any, dtype: DType) -> SparseRows:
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


class Form(NamedTuple):
    """What a plan needs to know of the rows."""

    is_sparse: bool = False  # a table's are, too
    looked_up: int | None = None  # for a table, the features of its numbers


def form_of(data: Examples) -> Form:
    looked_up = data.inputs.expansion.width if isinstance(data.inputs, TableRows) else None
    return Form(not isinstance(data.inputs, np.ndarray), looked_up)


def entries_per_row(data: Examples) -> float | None:
    """The mean number of values in a sparse row, or None for dense rows."""
    if isinstance(inputs := data.inputs, np.ndarray):
        return None
    stored = inputs.indicators if isinstance(inputs, TableRows) else inputs
    # A number's weights are in cache, so it costs no more than one sparse value.
    numbers = len(inputs.expansion.firsts) if isinstance(inputs, TableRows) else 0
    return numbers + len(stored.values) / max(1, len(stored.starts) - 1)
