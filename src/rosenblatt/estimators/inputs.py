"""Check what users pass. The kernels check no bounds, so nothing reaches them another way."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from rosenblatt.engine.data import Matrix
from rosenblatt.engine.network import DType, Floats

FLOAT_TYPES = (np.dtype(np.float64), np.dtype(np.float32))
_SMALL = 4096  # numbers, for which the plainest check is also the quickest


def check_rows(estimator: Any, X: Any, *, reset: bool, keeps_integers: bool = False) -> Matrix:
    """X as a float array or a canonical CSR matrix, with the estimator's columns.

    With `reset`, its columns become the estimator's. It has yet to be checked for NaN.
    """
    # scikit-learn's check takes longer than a small prediction, so plain input goes around it.
    plain = _plain_rows(estimator, X, reset)
    if plain is not None and (
        plain.dtype in FLOAT_TYPES or (keeps_integers and plain.dtype.kind in "biu")
    ):
        if reset:
            estimator.n_features_in_ = plain.shape[1]
        return plain
    if isinstance(X, np.ma.MaskedArray) and np.ma.is_masked(X):
        raise ValueError("Input X has masked values. Fill them in, or drop those rows.")
    if sparse.issparse(X):
        _check_structure(X)
    checked = validate_data(
        estimator, X, reset=reset, accept_sparse="csr", dtype=FLOAT_TYPES, ensure_all_finite=False
    )
    return _canonical(checked) if sparse.issparse(checked) else checked


def _plain_rows(estimator: Any, X: Any, reset: bool) -> NDArray[Any] | None:
    names = getattr(estimator, "feature_names_in_", None)
    if names is not None:
        if reset or not hasattr(X, "to_numpy") or list(getattr(X, "columns", ())) != names.tolist():
            return None
        X = X.to_numpy()
    if type(X) is not np.ndarray or X.ndim != 2 or X.size == 0:
        return None
    return X if reset or X.shape[1] == estimator.n_features_in_ else None


def _check_structure(X: Any) -> None:
    """SciPy trusts a matrix's indices too, so they are checked before it converts one."""
    if X.ndim == 2 and X.shape[1] > np.iinfo(np.int32).max:
        raise ValueError(f"Input X has {X.shape[1]:,} columns; the limit is 2,147,483,647.")
    try:
        if X.format in ("csr", "csc", "bsr"):
            twin = type(X)((X.data, X.indices, X.indptr), shape=X.shape)
            twin.check_format(full_check=True)
            if twin.nnz == 0 and X.indptr.any():
                raise ValueError("indptr must be a non-decreasing sequence")
        elif X.format == "coo":
            type(X)((X.data, X.coords), shape=X.shape)
    except ValueError as error:
        raise ValueError(f"Input X is a malformed sparse matrix: {error}") from None


def _canonical(X: Any) -> Matrix:
    # A new matrix on the same arrays, since SciPy caches whether the old one was sorted.
    rows = sparse.csr_array((X.data, X.indices, X.indptr), shape=X.shape)
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    return rows


def check_finite(array: Matrix, name: str, dtype: DType | None = None) -> None:
    """Refuse NaN, infinity, and any value that would become infinity in `dtype`."""
    values = array if isinstance(array, np.ndarray) else array.data
    if values.dtype.kind != "f" or values.size == 0:
        return
    is_narrowed = dtype is not None and dtype.itemsize < values.dtype.itemsize
    if (
        values.size <= _SMALL
        and not is_narrowed
        and np.count_nonzero(np.isfinite(values)) == values.size
    ):
        return
    limit = np.finfo(dtype if dtype is not None and is_narrowed else values.dtype)
    if limit.min <= values.min() and values.max() <= limit.max:
        return
    place = np.unravel_index((~(abs(values) <= limit.max)).argmax(), values.shape)
    value = values[place]
    if not isinstance(array, np.ndarray):
        place = (np.searchsorted(array.indptr, place[0], "right") - 1, array.indices[place[0]])
    cause = "NaN" if np.isnan(value) else f"infinity or a value too large for {limit.dtype}"
    where = ", ".join(
        f"{axis} {index}" for axis, index in zip(("row", "column"), place, strict=False)
    )
    raise ValueError(
        f"Input {name} contains {cause}, first at {where}. Replace it, or drop the row."
    )


def check_targets(estimator: Any, y: Any, rows: int, name: str = "y") -> NDArray[Any]:
    """y as an array of one dimension, or two if it has several columns."""
    if y is None:
        raise ValueError(
            f"{type(estimator).__name__} requires {name} to be passed, but the target {name} is None."
        )
    if sparse.issparse(y):
        y = y.toarray()
    if isinstance(y, np.ma.MaskedArray) and np.ma.is_masked(y):
        raise ValueError(f"Input {name} has masked values. Drop those rows.")
    if (
        type(y) is not np.ndarray
        or y.dtype.kind not in "biuf"
        or y.ndim not in (1, 2)
        or not y.size
    ):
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
    weights = np.asarray(sample_weight, float)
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
    try:
        numbers = np.array(values, float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of numbers: {error}") from None
    if numbers.shape != shape:
        raise ValueError(f"{name} has shape {numbers.shape}, but this model needs {shape}.")
    check_finite(numbers, name, dtype)
    return numbers
