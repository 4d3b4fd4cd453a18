"""Estimators that take a raw table."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin

from rosenblatt.engine.network import Floats
from rosenblatt.estimators.base import documented
from rosenblatt.estimators.classifier import MLPClassifier
from rosenblatt.estimators.labels import find_classes
from rosenblatt.estimators.regressor import MLPRegressor
from rosenblatt.estimators.schema import Classification, Task
from rosenblatt.tables.encoder import TableEncoder
from rosenblatt.tables.ensemble import ATTRIBUTES, PARAMETERS, TableModel
from rosenblatt.tables.fitted import MOST_CLASSES
from rosenblatt.tables.plain import PlainTableClassifier, PlainTableRegressor
from rosenblatt.tables.regression import ScaledRegression
from rosenblatt.tables.scoring import decide
from rosenblatt.tables.source import stored_threshold


@documented(PARAMETERS, ATTRIBUTES)
@dataclass(repr=False, eq=False, kw_only=True)
class TableClassifier(ClassifierMixin, TableModel, PlainTableClassifier):  # type: ignore[misc]
    """Predicts a class from a raw table, with no preprocessing or tuning.

    Parameters
    ----------
    model : {"mlp", "logistic", "perceptron"}, default="mlp"
        Several networks averaged, logistic regression, or an averaged perceptron whose net inputs
        are scaled into probabilities.
    class_weight : dict or "balanced", default=None
        Multiplies the odds of each class.
    {parameters}

    Attributes
    ----------
    classes_ : ndarray
        The labels, in the order of `predict_proba`'s columns.
    {attributes}
    """

    _PARTS = TableEncoder, MLPClassifier

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Self:
        """Train gently for one more epoch, on these rows. The encoding stays as it is.

        Before any fit, this is `fit`, and the rows must then hold all the `classes`.
        """
        is_fitted = self.__sklearn_is_fitted__()
        known = self.classes_ if is_fitted else find_classes(np.ravel(y))
        if classes is not None and set(np.ravel(classes).tolist()) != set(known.tolist()):
            raise ValueError(
                f"classes={classes!r} is not the same as those of the first rows, {known!r}."
            )
        return super().partial_fit(X, y, sample_weight)

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class in `classes_`."""
        return self.answers(X)

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class of each row, or the event where it passes a threshold that `train` chose."""
        chosen = decide(self.predict_proba(X), stored_threshold(self))
        return self.classes_[chosen]

    def task_for(self, y: NDArray[Any], weights: Floats | None, classes: Any = None) -> Task:
        classes = find_classes(y) if classes is None else classes
        if len(classes) == 1:
            raise ValueError(
                f"The target has only one class, {classes.tolist()[0]!r}, so there is nothing to learn."
            )
        if len(classes) > MOST_CLASSES:
            raise ValueError(
                f"The target has {len(classes):,} classes; the limit is {MOST_CLASSES:,}."
            )
        return Classification.of(classes)


@documented(PARAMETERS, ATTRIBUTES)
@dataclass(repr=False, eq=False, kw_only=True)
class TableRegressor(RegressorMixin, TableModel, PlainTableRegressor):  # type: ignore[misc]
    """Predicts a number from a raw table, with no preprocessing or tuning.

    A target that was never negative in training is never predicted negative, and one that was
    always positive is never predicted as zero.

    Parameters
    ----------
    model : {"mlp", "linear"}, default="mlp"
        Several networks averaged, or a linear model.
    loss : {"squared_error", "absolute_error", "poisson", "quantile"}, default="squared_error"
        These predict the mean, the median, the mean of a count, and a quantile.
    quantile : float, default=0.5
        The share of targets that should lie below the prediction, with `loss="quantile"`.
    {parameters}

    Attributes
    ----------
    {attributes}
    target_mean_, target_spread_ : float
        The networks predict the target less the first, over the second. A skewed target has a mean of 0
        here; or with a median or a quantile, these are of its logarithm.
    is_non_negative_ : bool
        Whether no target so far was negative.
    """

    _PARTS = TableEncoder, MLPRegressor

    def predict(self, X: Any) -> Floats:
        """A number for each row."""
        return self.answers(X)

    def task_for(self, y: NDArray[Any], weights: Floats | None, classes: Any = None) -> Task:
        return ScaledRegression.of(y, weights, self.loss)

    @property
    def target_mean_(self) -> float:
        return self._task().mean

    @property
    def target_spread_(self) -> float:
        return self._task().spread

    @property
    def is_non_negative_(self) -> bool:
        return self._task().floor >= 0

    def _task(self) -> ScaledRegression:
        task = self.get_fitted().schema.task
        assert isinstance(task, ScaledRegression)
        return task
