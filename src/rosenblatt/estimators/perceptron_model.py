"""A fitted perceptron: its weights, its attributes and its answers."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from rosenblatt.engine.network import Floats
from rosenblatt.estimators.base import Estimator
from rosenblatt.estimators.inputs import check_numbers
from rosenblatt.estimators.labels import HasClasses
from rosenblatt.estimators.sparse_inputs import sound_csr
from rosenblatt.training.checks import check_settings
from rosenblatt.training.perceptron import (
    PerceptronHistory,
    PerceptronState,
    answers,
    net_input_blocks,
)

# What each activation answers for "no" and for "yes".
ANSWERS = {"sign": (-1, 1), "step": (0, 1)}


class PerceptronModel(HasClasses, Estimator):
    thresholds: float
    n_jobs: int | None
    errors_: list[int]
    n_iter_: int
    _state: PerceptronState
    _weights: Floats  # those that predict, which the user may edit; a row for each unit
    _history: list[Floats]

    @property
    def w_(self) -> Floats:
        self._require_fit()
        # A view, so that its values can be changed, but not the shape or type that kernels see.
        return self._shaped(self._weights.view())

    @w_.setter
    def w_(self, weights: Any) -> None:
        self._require_fit()
        self._weights = self._checked_weights(weights, self._weights, "w_")

    @property
    def coef_(self) -> Floats:
        return np.atleast_2d(self.w_)[:, 1:]

    @coef_.setter
    def coef_(self, coef: Any) -> None:
        self.w_ = np.column_stack([self.intercept_, np.atleast_2d(coef)])

    @property
    def intercept_(self) -> Floats:
        return np.atleast_2d(self.w_)[:, 0]

    @intercept_.setter
    def intercept_(self, intercept: Any) -> None:
        self.w_ = np.column_stack([np.atleast_1d(intercept), self.coef_])

    @property
    def weights_history_(self) -> Floats:
        return np.array(self._history, self.w_.dtype).reshape(-1, *self.w_.shape)

    def net_input(self, X: Any) -> Any:
        """x·w + bias, for a table or a single row; with more than two classes, for each unit."""
        table, is_one_row = _as_table(X)
        rows = self._check_new_rows(table, self.w_.dtype)
        results = np.empty((rows.shape[0], len(self._weights)), self._weights.dtype)
        for block, net_inputs in net_input_blocks(
            self._weights, rows, self._threshold(), self.n_jobs
        ):
            results[block] = net_inputs
        if not np.isfinite(results).all():
            self._checked_weights(self._weights, self._weights, "w_")
        results = results[:, 0] if len(self._weights) == 1 else results
        return results[0] if is_one_row else results

    def decision_function(self, X: Any) -> Any:
        """The net input less `thresholds`, so that a unit says yes where it is above zero."""
        return self.net_input(X) - self._threshold()

    def predict(self, X: Any) -> Any:
        """The label of each row of a table, or of a single row."""
        table, is_one_row = _as_table(X)
        self._require_fit()
        rows, threshold = self._check_new_rows(table, self._weights.dtype), self._threshold()
        labels: NDArray[Any] = np.empty(rows.shape[0], self.classes_.dtype)
        for block, net_inputs in net_input_blocks(self._weights, rows, threshold, self.n_jobs):
            if not np.isfinite(net_inputs).all():
                self._checked_weights(self._weights, self._weights, "w_")
            labels[block] = self.classes_.take(answers(net_inputs, threshold))
        return labels[0] if is_one_row else labels

    def _sizes(self) -> dict[str, int]:
        return {"n_features_in_": self._weights.shape[1] - 1}

    def _threshold(self) -> float:
        """It may have been set since the fit."""
        if not (type(self.thresholds) is float and math.isfinite(self.thresholds)):
            check_settings(self)
        return float(self.thresholds)

    @staticmethod
    def _shaped(weights: Floats) -> Floats:
        return weights[0] if len(weights) == 1 else weights

    def _checked_weights(self, weights: Any, like: Floats, name: str) -> Floats:
        shape = like.shape if np.ndim(weights) == 2 else self._shaped(like).shape
        try:
            return (
                check_numbers(weights, shape, name, like.dtype)
                .astype(like.dtype)
                .reshape(like.shape)
            )
        except ValueError as error:
            raise ValueError(
                f"{error} (Each unit has a bias, and then a weight for each column.)"
            ) from None

    def _current_state(self) -> PerceptronState:
        """The state, with any edits to `w_`."""
        self._require_fit()
        if not np.array_equal(self._weights, self._state.kept()):
            self._state = self._state.overwritten(
                self._checked_weights(self._weights, self._weights, "w_")
            )
        return self._state

    def _commit(self, state: PerceptronState, history: PerceptronHistory) -> None:
        self.__dict__.update(self._attributes(state, history, in_place=True))

    def _attributes(
        self, state: PerceptronState, history: PerceptronHistory, in_place: bool
    ) -> dict[str, Any]:
        """The fitted attributes once `history` is added. Lists grow `in_place`, or are copied."""
        is_continued = self.__sklearn_is_fitted__()
        errors, weights = (self.errors_, self._history) if is_continued else ([], [])
        if not in_place:
            errors, weights = list(errors), list(weights)
        errors.extend(history.errors)
        weights.extend(history.weights)
        return {
            "errors_": errors,
            "n_iter_": len(history.errors),
            "_history": weights,
            "_weights": state.kept().copy(order="K"),
            "_state": state,
        }


def _as_table(X: Any) -> tuple[Any, bool]:
    """X with two dimensions, and whether it was a single row."""
    if sparse.issparse(X):
        return (sound_csr(X, "X").reshape(1, -1), True) if X.ndim == 1 else (X, False)
    if isinstance(X, list | tuple):
        return ([X], True) if X and np.ndim(X[0]) == 0 else (X, False)
    if getattr(X, "ndim", 2) != 1:
        return X, False
    return (X.to_frame().T if hasattr(X, "to_frame") else X[None]), True
