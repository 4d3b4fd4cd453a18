"""Check what users pass. The kernels check no bounds, so nothing reaches them another way.

scikit-learn is imported only for input that needs it, which a plain model's never does.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from rosenblatt.engine.data import Matrix
from rosenblatt.engine.network import DType, Floats
from rosenblatt.estimators.sparse_inputs import sound_csr
from rosenblatt.training.mapped import as_floats, blocks_of

FLOAT_TYPES = (np.dtype(np.float64), np.dtype(np.float32))
_PLAIN_TYPES = (np.ndarray, np.memmap)
_SMALL = 4096  # numbers, for which the plainest check is also the quickest


class Columns(NamedTuple):
    """The input columns of a model."""

    width: int
    names: NDArray[np.object_] | None = None


def as_engine_rows(X: Matrix, dtype: DType | None) -> Matrix:
    """Dense rows as the kernels take them: in `dtype`, or else in a type that suits them."""
    if not isinstance(X, np.ndarray):
        return X
    return as_floats(X, dtype or (X.dtype if X.dtype in FLOAT_TYPES else FLOAT_TYPES[0]))


def read_rows(X: Any, expected: Columns | None, owner: str) -> tuple[Matrix, Columns]:
    """X as an array of any real type or a canonical CSR matrix, not yet checked for NaN.

    It must have any columns that are `expected`. Messages call the model `owner`.
    """
    # scikit-learn's check takes longer than a small prediction, so plain input goes around it.
    plain: Any = X if not expected or expected.names is None else _values_under(expected.names, X)
    is_plain = type(plain) in _PLAIN_TYPES and _is_numeric_table(plain)
    if is_plain and (not expected or plain.shape[1] == expected.width):
        return np.asarray(plain), expected or Columns(plain.shape[1])
    from sklearn.utils.validation import validate_data  # noqa: PLC0415

    _refuse_masked(X, "X")
    # scikit-learn keeps the columns in an estimator, and names its class in messages.
    holder = _holder(owner)()
    if expected:
        holder.n_features_in_, holder.feature_names_in_ = expected
    if isinstance(X, np.ndarray) and not isinstance(X, np.matrix):
        X = np.asarray(X)
    is_sparse = sparse.issparse(X)
    rows = validate_data(
        holder,
        sound_csr(X, "X") if is_sparse else X,
        reset=not expected,
        # An array may be mapped, so it is not for scikit-learn to convert.
        skip_check_array=type(X) is np.ndarray and _is_numeric_table(X),
        accept_sparse="csr",
        dtype=FLOAT_TYPES,
        ensure_all_finite=False,
    )
    if sparse.issparse(rows) and not is_sparse:  # it was a frame of sparse columns
        rows = sound_csr(rows, "X")
    return rows, expected or Columns(rows.shape[1], getattr(holder, "feature_names_in_", None))


@functools.cache
def _holder(name: str) -> type[Any]:
    from sklearn.base import BaseEstimator  # noqa: PLC0415

    return type(name, (BaseEstimator,), {})


def _values_under(names: Any, X: Any) -> Any:
    """A frame's values, if it has just those columns."""
    if hasattr(X, "to_numpy") and list(getattr(X, "columns", ())) == np.asarray(names).tolist():
        return X.to_numpy()
    return None


def _is_numeric_table(X: NDArray[Any]) -> bool:
    return X.ndim == 2 and X.size > 0 and X.dtype.kind in "biuf"


def _refuse_masked(values: Any, name: str) -> None:
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise ValueError(f"Input {name} has masked values. Fill them in, or drop those rows.")


def check_finite(array: Matrix, name: str, dtype: DType | None = None) -> None:
    """Refuse NaN, infinity, and any value that would become infinity in `dtype`."""
    values = array if isinstance(array, np.ndarray) else array.data
    if values.dtype.kind != "f" or values.size == 0:
        return
    is_narrowed = dtype is not None and dtype.itemsize < values.dtype.itemsize
    is_quick = values.size <= _SMALL and not is_narrowed
    if is_quick and np.count_nonzero(np.isfinite(values)) == values.size:
        return
    limit = np.finfo(dtype if dtype is not None and is_narrowed else values.dtype)
    for block in blocks_of(values):
        part = values[block]
        if not (limit.min <= part.min() and part.max() <= limit.max):
            break
    else:
        return
    row, *rest = np.unravel_index((~(abs(part) <= limit.max)).argmax(), part.shape)
    place = (block.start + row, *rest)
    value = values[place]
    if not isinstance(array, np.ndarray):
        place = (np.searchsorted(array.indptr, place[0], "right") - 1, array.indices[place[0]])
    cause = "NaN" if np.isnan(value) else f"infinity or a value too large for {limit.dtype}"
    where = ", ".join(map("{} {}".format, ("row", "column"), place))
    raise ValueError(
        f"Input {name} contains {cause}, first at {where}. Replace it, or drop the row."
    )


def check_targets(owner: str, y: Any, rows: int, name: str = "y") -> NDArray[Any]:
    """y as an array of one dimension, or two if it has several columns."""
    from sklearn.utils.validation import check_array, column_or_1d  # noqa: PLC0415

    if y is None:
        raise ValueError(f"{owner} requires {name} to be passed, but the target {name} is None.")
    if sparse.issparse(y):
        y = sound_csr(y, name).toarray()
    _refuse_masked(y, name)
    if not (type(y) is np.ndarray and y.dtype.kind in "biuf" and y.ndim in (1, 2) and y.size):
        if isinstance(y, list | tuple) and any(isinstance(label, str) for label in y):
            # NumPy would turn a NaN or a number among text into text.
            is_all_text = all(isinstance(label, str) for label in y)
            y = np.array(y, None if is_all_text else object)
        y = check_array(y, ensure_2d=False, dtype=None, ensure_all_finite=False, input_name=name)
    if len(y) != rows:
        raise ValueError(
            f"Found input variables with inconsistent numbers of samples: X has {rows} rows, "
            f"but {name} has {len(y)}."
        )
    check_finite(y, name)
    return column_or_1d(y, warn=True) if y.ndim == 2 and y.shape[1] == 1 else y  # type: ignore[no-any-return]


def check_weights(sample_weight: Any, rows: int, name: str = "sample_weight") -> Floats | None:
    if sample_weight is None:
        return None
    _refuse_masked(sample_weight, name)
    weights = _as_float64(sample_weight, name)
    if weights.ndim == 0:
        weights = np.full(rows, weights)
    if weights.shape != (rows,):
        raise ValueError(f"{name} has shape {weights.shape}, but there are {rows} rows.")
    check_finite(weights, name)
    if weights.min() < 0:
        raise ValueError(
            f"{name} must not be negative, but is {weights.min():g} at row {weights.argmin()}."
        )
    return weights


def check_some_weight(weights: Floats | None) -> None:
    if weights is not None and not weights.any():
        raise ValueError(
            "Every row's weight is zero: sample_weight and class_weight leave nothing to learn from."
        )


def check_numbers(values: Any, shape: tuple[int, ...], name: str, dtype: DType) -> Floats:
    """Weights that a user supplies, as float64."""
    numbers = _as_float64(values, name).copy()
    if numbers.shape != shape:
        raise ValueError(f"{name} has shape {numbers.shape}, but this model needs {shape}.")
    check_finite(numbers, name, dtype)
    return numbers


def _as_float64(values: Any, name: str) -> Floats:
    try:
        if np.asarray(values).dtype.kind == "c":
            raise TypeError("complex ones are not supported")
        return np.asarray(values, float)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must be an array of numbers: {error}") from None
