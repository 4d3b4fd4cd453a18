"""Estimators that take a raw table."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin

from rosenblatt.engine.network import Floats
from rosenblatt.estimators.base import documented
from rosenblatt.estimators.classifier import MLPClassifier
from rosenblatt.estimators.inputs import check_some_weight
from rosenblatt.estimators.labels import CLASS_WEIGHT, HasClasses, class_numbers, find_classes
from rosenblatt.estimators.mlp import MLP
from rosenblatt.estimators.regressor import MLPRegressor, as_numbers
from rosenblatt.tables.calibration import calibrated_perceptron
from rosenblatt.tables.encoder import Values
from rosenblatt.tables.ensemble import ATTRIBUTES, PARAMETERS, TableModel
from rosenblatt.tables.trainers import Trainer
from rosenblatt.training.checks import one_of, setting

MOST_CLASSES = 1000


@documented(PARAMETERS, ATTRIBUTES)
@dataclass(repr=False, eq=False, kw_only=True)
class TableClassifier(ClassifierMixin, HasClasses, TableModel):  # type: ignore[misc]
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

    model: str = setting("mlp", one_of(["mlp", "logistic", "perceptron"]))
    class_weight: Mapping[Any, float] | str | None = setting(None, CLASS_WEIGHT)

    _NETWORK_TYPE = MLPClassifier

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

    def answers_to(self, values: Values) -> Floats:
        probabilities = self._mean_of("predict_proba", values)
        return probabilities / probabilities.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class of each row."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]  # type: ignore[no-any-return]

    def _learn_targets(self, y: NDArray[Any], weights: Floats | None, classes: Any = None) -> None:
        self._adopt_classes(find_classes(y) if classes is None else classes)
        count = len(self.classes_)
        if count == 1:
            raise ValueError(
                f"The target has only one class, {self.classes_.tolist()[0]!r}, so there is nothing to learn."
            )
        if count > MOST_CLASSES:
            raise ValueError(f"The target has {count:,} classes; the limit is {MOST_CLASSES:,}.")
        # This counts the classes, and refuses weights that make no sense, before any training.
        self._weigh(self._encode(y), weights)

    def _encode(self, y: NDArray[Any]) -> NDArray[Any]:
        return class_numbers(y, self.classes_, np.dtype(np.float32))[:, 0].astype(np.int16)

    def _weigh(self, targets: NDArray[Any], weights: Floats | None) -> Floats | None:
        weights = self._row_weights(targets[:, None], weights)
        check_some_weight(weights)
        return weights

    @property
    def _outputs(self) -> int:
        return len(self.classes_) if len(self.classes_) > 2 else 1

    def _networks(self, trainer: Trainer, features: int, seed: int) -> list[MLP]:
        if self.model == "perceptron":
            networks: list[MLP] = [calibrated_perceptron(trainer, seed, self.n_jobs)]
        else:
            networks = super()._networks(trainer, features, seed)
        # A network that can fit its rows exactly ignores their weights. At the optimum, a class's
        # weight multiplies its odds, so that is done directly.
        if (by_class := self._class_weights(np.empty((0, 1)), None, counts=False)) is not None:
            shifts = np.log(np.maximum(by_class, 1e-30))
            for network in networks:
                network.intercepts_[-1] += shifts if self._outputs > 1 else shifts[1] - shifts[0]
        return networks


@documented(PARAMETERS, ATTRIBUTES)
@dataclass(repr=False, eq=False, kw_only=True)
class TableRegressor(RegressorMixin, TableModel):  # type: ignore[misc]
    """Predicts a number from a raw table, with no preprocessing or tuning.

    A target that was never negative in training is never predicted negative.

    Parameters
    ----------
    model : {"mlp", "linear"}, default="mlp"
        Several networks averaged, or ridge regression.
    {parameters}

    Attributes
    ----------
    {attributes}
    target_mean_, target_spread_ : float
        The networks predict the target less its mean, over its standard deviation.
    is_non_negative_ : bool
        Whether no target so far was negative.
    """

    model: str = setting("mlp", one_of(["mlp", "linear"]))

    _NETWORK_TYPE = MLPRegressor

    def predict(self, X: Any) -> Floats:
        """A number for each row."""
        return self.answers(X)

    def answers_to(self, values: Values) -> Floats:
        predictions = self._mean_of("predict", values) * self.target_spread_ + self.target_mean_
        return np.maximum(predictions, 0) if self.is_non_negative_ else predictions

    def _learn_targets(self, y: NDArray[Any], weights: Floats | None, classes: Any = None) -> None:
        numbers = as_numbers(y, "y").astype(float)
        size = float(abs(numbers).max()) or 1.0  # so that no square overflows
        mean = np.average(numbers / size, weights=weights)
        self.target_mean_ = float(mean * size)
        self.target_spread_ = (
            float(np.sqrt(np.average((numbers / size - mean) ** 2, weights=weights)) * size) or 1.0
        )
        self.is_non_negative_ = True

    def _encode(self, y: NDArray[Any]) -> NDArray[Any]:
        numbers = as_numbers(y, "y").astype(float)
        self.is_non_negative_ = self.is_non_negative_ and bool(numbers.min() >= 0)
        return (numbers - self.target_mean_) / self.target_spread_  # type: ignore[no-any-return]
