"""The two perceptrons, the textbook's and scikit-learn's, as plain models."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from rosenblatt.engine.network import Floats
from rosenblatt.estimators.fitted import FittedPerceptron
from rosenblatt.estimators.inputs import check_numbers
from rosenblatt.estimators.labels import CLASS_WEIGHT
from rosenblatt.estimators.plain import RANDOM_STATE, PlainClassifier
from rosenblatt.estimators.sparse_inputs import sound_csr
from rosenblatt.records.conformity import Record
from rosenblatt.training.checks import (
    ANYTHING,
    COUNT,
    FINITE,
    FLAG,
    JOBS,
    NON_NEGATIVE,
    NONE,
    POSITIVE,
    VERBOSITY,
    check_settings,
    number,
    one_of,
    setting,
)
from rosenblatt.training.perceptron import answers, net_input_blocks

# What each activation answers for "no" and for "yes".
ANSWERS = {"sign": (-1, 1), "step": (0, 1)}


def checked_weights(weights: Any, like: Floats, name: str) -> Floats:
    """A user's weights, with a row for each unit. A lone unit's may be a vector."""
    shape = like.shape if np.ndim(weights) == 2 else like.shape[len(like) == 1 :]
    try:
        numbers = check_numbers(weights, shape, name, like.dtype)
    except ValueError as error:
        raise ValueError(
            f"{error} (Each unit has a bias, and then a weight for each column.)"
        ) from None
    return numbers.astype(like.dtype).reshape(like.shape)


class PlainUnits(PlainClassifier):
    """One threshold unit, or one for each class against the rest."""

    shuffle: bool
    errors_: list[int]

    _REPORTS: ClassVar = {"errors_": list[int], "n_iter_": int}

    def checked_threshold(self) -> float:
        return 0.0

    def _as_table(self, X: Any) -> tuple[Any, bool]:
        """X with two dimensions, and whether it was a single row."""
        return X, False

    def predict(self, X: Any) -> Any:
        """The label of each row."""
        table, is_one_row = self._as_table(X)
        (rows, blocks), classes = self._blocks(table), self.classes_
        labels: NDArray[Any] = np.empty(rows, classes.dtype)
        for block, net_inputs in blocks:
            labels[block] = classes.take(answers(net_inputs, self.checked_threshold()))
        return labels[0] if is_one_row else labels

    def _restore_fit(self, record: Record) -> None:
        self._fitted = FittedPerceptron.from_record(record)

    def _unchecked(self) -> FittedPerceptron:
        """The fit, whose state may not have the latest edits to its weights."""
        self._require_fit()
        assert isinstance(self._fitted, FittedPerceptron)
        return self._fitted

    def _blocks(self, X: Any) -> tuple[int, Iterator[tuple[slice, Floats]]]:
        """The number of rows, and their net inputs a block at a time."""
        fitted, name = self._unchecked(), self.public_name().removeprefix("linear_model.")
        rows, weights = fitted.schema.check_rows(X, name), fitted.weights

        def blocks() -> Iterator[tuple[slice, Floats]]:
            threshold = self.checked_threshold()
            for block, net_inputs in net_input_blocks(weights, rows, threshold, self.n_jobs):
                if not np.isfinite(net_inputs).all():
                    checked_weights(weights, weights, "w_")
                yield block, net_inputs

        return rows.shape[0], blocks()


@dataclass(repr=False, eq=False)
class PlainPerceptron(PlainUnits):
    thresholds: float = setting(0.0, FINITE)
    eta: float = setting(0.01, POSITIVE)
    n_iter: int = setting(10, COUNT)
    _: KW_ONLY
    activation: str = setting("sign", one_of(ANSWERS))
    initial_weights: Any = setting(None, ANYTHING)
    keep: str = setting("last", one_of(["last", "average", "best"]))
    margin: float | None = setting(None, NONE | NON_NEGATIVE)
    alpha: float = setting(0.0, NON_NEGATIVE)
    class_weight: Mapping[Any, float] | str | None = setting(None, CLASS_WEIGHT)
    shuffle: bool = setting(False, FLAG)
    random_state: int | np.random.RandomState | None = setting(None, RANDOM_STATE)
    verbose: bool | int = setting(False, VERBOSITY)
    n_jobs: int | None = setting(None, JOBS)

    def checked_threshold(self) -> float:
        """`thresholds` as a float, which may have been set after the fit."""
        if not (type(self.thresholds) is float and math.isfinite(self.thresholds)):
            check_settings(self)
        return float(self.thresholds)

    def _as_table(self, X: Any) -> tuple[Any, bool]:
        if sparse.issparse(X):
            return (sound_csr(X, "X").reshape(1, -1), True) if X.ndim == 1 else (X, False)
        if isinstance(X, list | tuple):
            return ([X], True) if X and np.ndim(X[0]) == 0 else (X, False)
        if getattr(X, "ndim", 2) != 1:
            return X, False
        return (X.to_frame().T if hasattr(X, "to_frame") else X[None]), True


@dataclass(repr=False, eq=False, kw_only=True)
class PlainLinearPerceptron(PlainUnits):
    penalty: str | None = setting(None, one_of([None, "l2", "l1", "elasticnet"]))
    alpha: float = setting(0.0001, NON_NEGATIVE)
    l1_ratio: float = setting(0.15, number("a number from 0 to 1", lambda value: 0 <= value <= 1))
    fit_intercept: bool = setting(True, FLAG)
    max_iter: int = setting(1000, COUNT)
    tol: float | None = setting(0.001, NONE | NON_NEGATIVE)
    shuffle: bool = setting(True, FLAG)
    verbose: bool | int = setting(0, VERBOSITY)
    eta0: float = setting(1.0, POSITIVE)
    n_jobs: int | None = setting(None, JOBS)
    random_state: int | np.random.RandomState | None = setting(0, RANDOM_STATE)
    early_stopping: bool = setting(False, FLAG)
    validation_fraction: float = setting(
        0.1, number("a number above 0 and below 1", lambda value: 0 < value < 1)
    )
    n_iter_no_change: int = setting(5, COUNT)
    class_weight: Mapping[Any, float] | str | None = setting(None, CLASS_WEIGHT)
    warm_start: bool = setting(False, FLAG)

    _REPORTS: ClassVar = PlainUnits._REPORTS | {"t_": float, "sparsified_": bool}

    @classmethod
    def public_name(cls) -> str:
        return "linear_model.Perceptron"
