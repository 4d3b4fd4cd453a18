"""The perceptron as a plain model."""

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


@dataclass(repr=False, eq=False)
class PlainPerceptron(PlainClassifier):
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

    _REPORTS: ClassVar = {"errors_": list[int], "n_iter_": int}

    def checked_threshold(self) -> float:
        """`thresholds` as a float, which may have been set after the fit."""
        if not (type(self.thresholds) is float and math.isfinite(self.thresholds)):
            check_settings(self)
        return float(self.thresholds)

    def predict(self, X: Any) -> Any:
        """The label of each row of a table, or of a single row."""
        table, is_one_row = as_table(X)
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
        fitted = self._unchecked()
        rows, weights = fitted.schema.check_rows(X, self.public_name()), fitted.weights

        def blocks() -> Iterator[tuple[slice, Floats]]:
            threshold = self.checked_threshold()
            for block, net_inputs in net_input_blocks(weights, rows, threshold, self.n_jobs):
                if not np.isfinite(net_inputs).all():
                    checked_weights(weights, weights, "w_")
                yield block, net_inputs

        return rows.shape[0], blocks()


def as_table(X: Any) -> tuple[Any, bool]:
    """X with two dimensions, and whether it was a single row."""
    if sparse.issparse(X):
        return (sound_csr(X, "X").reshape(1, -1), True) if X.ndim == 1 else (X, False)
    if isinstance(X, list | tuple):
        return ([X], True) if X and np.ndim(X[0]) == 0 else (X, False)
    if getattr(X, "ndim", 2) != 1:
        return X, False
    return (X.to_frame().T if hasattr(X, "to_frame") else X[None]), True
