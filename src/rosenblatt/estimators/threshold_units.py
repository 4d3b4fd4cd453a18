"""What the two perceptrons share as estimators: their weights, and their net inputs."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from rosenblatt.engine.network import Floats
from rosenblatt.estimators.base import Estimator, check_partial_classes
from rosenblatt.estimators.fitted import FittedPerceptron
from rosenblatt.estimators.plain_units import PlainUnits, checked_weights
from rosenblatt.estimators.units_fit import UnitsFit


class ThresholdUnits(ClassifierMixin, Estimator, PlainUnits):  # type: ignore[misc]
    """A perceptron of either kind."""

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Train for one more epoch, on these rows. The first call must name all the `classes`."""
        check_partial_classes(self, classes)
        self.new_fit(is_partial=True).on_arrays((X, y, sample_weight), classes)
        return self

    def new_fit(self, is_partial: bool = False) -> UnitsFit:
        """The set-up of a call of `fit` or `partial_fit`. This is for other packages."""
        raise NotImplementedError

    def get_fitted(self) -> FittedPerceptron:
        fitted = self._unchecked()
        if not np.array_equal(fitted.weights, fitted.state.kept()):
            edited = checked_weights(fitted.weights, fitted.weights, "w_")
            self._fitted = replace(fitted, state=fitted.state.overwritten(edited))
        return self._unchecked()

    @property
    def w_(self) -> Floats:
        fitted = self._unchecked()
        # A view, so that its values can be changed, but not the shape or type that kernels see.
        return fitted.weights[0] if len(fitted.weights) == 1 else fitted.weights.view()

    @w_.setter
    def w_(self, weights: Any) -> None:
        fitted = self._unchecked()
        self._fitted = replace(fitted, weights=checked_weights(weights, fitted.weights, "w_"))

    @property
    def coef_(self) -> Floats:
        return np.atleast_2d(self.w_)[:, 1:]

    @coef_.setter
    def coef_(self, coef: Any) -> None:
        self._set_coef(coef)

    def _set_coef(self, coef: Any) -> None:
        self.w_ = np.column_stack([self.intercept_, np.atleast_2d(coef)])

    @property
    def intercept_(self) -> Floats:
        return np.atleast_2d(self.w_)[:, 0]

    @intercept_.setter
    def intercept_(self, intercept: Any) -> None:
        self.w_ = np.column_stack([np.atleast_1d(intercept), np.atleast_2d(self.w_)[:, 1:]])

    def net_input(self, X: Any) -> Any:
        """x·w + bias, for each row; with more than two classes, for each unit."""
        table, is_one_row = self._as_table(X)
        rows, blocks = self._blocks(table)
        results = np.empty((rows, *self.w_.shape[:-1]), self.w_.dtype)
        for block, net_inputs in blocks:
            results[block] = net_inputs if results.ndim > 1 else net_inputs[:, 0]
        return results[0] if is_one_row else results

    def decision_function(self, X: Any) -> Any:
        """The net input less any threshold, so that a unit says yes where it is above zero."""
        return self.net_input(X) - self.checked_threshold()
