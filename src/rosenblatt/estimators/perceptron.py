"""The textbook perceptron, and its classic variants."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from rosenblatt.engine.network import Floats
from rosenblatt.estimators.base import Estimator, check_partial_classes
from rosenblatt.estimators.fitted import FittedPerceptron
from rosenblatt.estimators.inputs import Columns
from rosenblatt.estimators.perceptron_fit import PerceptronFit
from rosenblatt.estimators.plain_perceptron import (
    ANSWERS,
    PlainPerceptron,
    as_table,
    checked_weights,
)
from rosenblatt.estimators.schema import Classification, Schema


@dataclass(repr=False, eq=False)
class Perceptron(ClassifierMixin, Estimator, PlainPerceptron):  # type: ignore[misc]
    """Rosenblatt's perceptron: one threshold unit, or one for each class against the rest.

    A row's net input is x·w + bias. The unit answers +1 if that is above `thresholds`, and −1 if
    not. Each row then adds eta·(target − answer)·x to the weights, and eta·(target − answer) to
    the bias.

    Parameters
    ----------
    thresholds : float, default=0.0
        A unit says yes when its net input is above this.
    eta : float, default=0.01
        The learning rate.
    n_iter : int, default=10
        The number of epochs.
    activation : {"sign", "step"}, default="sign"
        "step" answers 1 or 0, which halves each update. `predict` gives your labels either way.
    initial_weights : array-like, default=None
        Where to start, shaped like `w_`. None is all zeros.
    keep : {"last", "average", "best"}, default="last"
        The final weights, their mean over every visit to a row, or (the pocket) those that got
        the fewest training rows wrong at the end of an epoch.
    margin : float, default=None
        Update whenever target × (net input − `thresholds`) ≤ margin, for a target of ±1.
        None updates on wrong answers only.
    alpha : float, default=0.0
        An L2 penalty. Each row shrinks the weights by alpha times the size of an update.
    class_weight : dict or "balanced", default=None
        Scales the updates for each class's rows; with more than two classes, in its own unit only.
    shuffle : bool, default=False
        Visit the rows in a new order each epoch.
    random_state : int, RandomState or None, default=None
        Seeds those orders.
    verbose : bool, default=False
        Print the weights after each epoch.
    n_jobs : int, default=None
        The most threads, which share out the units. None uses the cores that the process may.

    Attributes
    ----------
    w_ : ndarray
        The weights, bias first; with more than two classes, a row for each. Edits take effect.
    coef_, intercept_ : ndarray
        Views of `w_`, shaped as in scikit-learn's linear models.
    errors_ : list of int
        The number of updates in each epoch, over all units.
    weights_history_ : ndarray
        The rule's weights after each epoch, for as many of the first as fit in 1,000,000 numbers.
    classes_, n_features_in_, feature_names_in_, n_iter_
        As in scikit-learn.
    """

    @classmethod
    def from_weights(cls, weights: Any, *, classes: Any = None, **settings: Any) -> Self:
        """A perceptron that predicts with these weights, shaped like `w_`, without a fit.

        `classes` are by default a lone unit's two answers, or else 0, 1, …
        """
        model = cls(**settings, initial_weights=np.array(weights))
        fit, rows = model.new_fit(), np.atleast_2d(model.initial_weights)
        if rows.ndim != 2 or rows.shape[1] < 2 or len(rows) in (0, 2):
            raise ValueError(
                "weights must be a bias and then a weight for each input, or a row of those for "
                f"each of three or more classes. Got shape {model.initial_weights.shape}."
            )
        usual = np.array(ANSWERS[model.activation]) if len(rows) == 1 else np.arange(len(rows))
        dtype = np.dtype("f4" if rows.dtype == np.float32 else "f8")
        fit.schema = Schema(Columns(rows.shape[1] - 1), dtype, Classification.of(usual))
        fit.commit_first_weights()
        if classes is not None:
            model.classes_ = classes
        return model

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train for `n_iter` epochs. A row's weight scales its updates."""
        fit = self.new_fit()
        fit.advise(*fit.on_arrays((X, y, sample_weight)))
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Train for one more epoch, on these rows. The first call must name all the `classes`."""
        check_partial_classes(self, classes)
        self.new_fit(is_partial=True).on_arrays((X, y, sample_weight), classes)
        return self

    def new_fit(self, is_partial: bool = False) -> PerceptronFit:
        """The set-up of a call of `fit` or `partial_fit`. This is for other packages."""
        return PerceptronFit(self, is_partial)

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
        self.w_ = np.column_stack([self.intercept_, np.atleast_2d(coef)])

    @property
    def intercept_(self) -> Floats:
        return np.atleast_2d(self.w_)[:, 0]

    @intercept_.setter
    def intercept_(self, intercept: Any) -> None:
        self.w_ = np.column_stack([np.atleast_1d(intercept), self.coef_])

    @property
    def weights_history_(self) -> Floats:
        return np.array(self._unchecked().history, self.w_.dtype).reshape(-1, *self.w_.shape)

    def net_input(self, X: Any) -> Any:
        """x·w + bias, for a table or a single row; with more than two classes, for each unit."""
        table, is_one_row = as_table(X)
        rows, blocks = self._blocks(table)
        results = np.empty((rows, *self.w_.shape[:-1]), self.w_.dtype)
        for block, net_inputs in blocks:
            results[block] = net_inputs if results.ndim > 1 else net_inputs[:, 0]
        return results[0] if is_one_row else results

    def decision_function(self, X: Any) -> Any:
        """The net input less `thresholds`, so that a unit says yes where it is above zero."""
        return self.net_input(X) - self.checked_threshold()
