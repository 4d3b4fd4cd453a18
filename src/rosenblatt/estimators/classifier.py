"""A multilayer perceptron that predicts classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_expit, log_softmax
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from rosenblatt.engine.network import DType, Floats
from rosenblatt.estimators.base import documented
from rosenblatt.estimators.labels import CLASS_WEIGHT, HasClasses, class_numbers, find_classes
from rosenblatt.estimators.mlp import MLP, can_fit_partially
from rosenblatt.estimators.mlp_settings import ATTRIBUTES, PARAMETERS
from rosenblatt.training.checks import one_of, setting
from rosenblatt.training.mapped import as_floats, blocks_of


@documented(PARAMETERS, ATTRIBUTES)
@dataclass(repr=False, eq=False, kw_only=True)
class MLPClassifier(ClassifierMixin, HasClasses, MLP):  # type: ignore[misc]
    """A multilayer perceptron for two classes, many classes, or many labels at once.

    Parameters
    ----------
    {parameters}
    loss : {"log_loss", "squared_error"}, default="log_loss"
        Cross-entropy, or the textbook's half squared error on sigmoid outputs.
    class_weight : dict or "balanced", default=None
        Multiplies the weight of each class's rows.

    Attributes
    ----------
    classes_ : ndarray
        The labels, in the order of `predict_proba`'s columns.
    {attributes}
    """

    loss: str = setting("log_loss", one_of(["log_loss", "squared_error"]))
    class_weight: Mapping[Any, float] | str | None = setting(None, CLASS_WEIGHT)

    @classmethod
    def from_weights(
        cls,
        coefs: Sequence[Any],
        intercepts: Sequence[Any],
        *,
        classes: Any = None,
        **settings: Any,
    ) -> Self:
        """A model that predicts with these weights, without a fit.

        `classes` names the outputs in order, or the "no" and "yes" of a single one. They are
        0, 1, … by default.
        """
        model = cls._unfitted_with(coefs, intercepts, settings)
        model._name_outputs(classes, np.arange(max(2, model.n_outputs_)))
        model._is_multilabel = False
        return model._adopt_initial_weights()

    @available_if(can_fit_partially)  # type: ignore[untyped-decorator]
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Self:
        """Train for one more epoch, on these rows. The first call must name all the `classes`."""
        self._check_partial_classes(classes, self.__sklearn_is_fitted__())
        self._fit((X, y, sample_weight), is_partial=True, classes=classes)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class of each row, or a 0 or 1 for each label."""
        rows, blocks = self._blocks(X, "identity")
        shape = (rows, self.n_outputs_) if self._is_multilabel else (rows,)
        labels = np.empty(shape, int if self._is_multilabel else self.classes_.dtype)
        for block, z in blocks:
            if self._is_multilabel:
                labels[block] = z > 0
            else:
                labels[block] = self.classes_.take(
                    z[:, 0] > 0 if self._is_binary else z.argmax(axis=1)
                )
        return labels

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class in `classes_`, or of each label."""
        self._require_fit()
        if self._state.output == "logistic" and not (self._is_binary or self._is_multilabel):
            logs = self.predict_log_proba(X)
            return np.exp(logs, out=logs)
        rows, blocks = self._blocks(X)
        probabilities = np.empty((rows, len(self.classes_)), self._state.network.dtype)
        for block, outputs in blocks:
            if self._is_binary:
                probabilities[block, :1], probabilities[block, 1:] = 1 - outputs, outputs
            else:
                probabilities[block] = outputs
        return probabilities

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithms of `predict_proba`, which stay finite where it rounds to zero."""
        rows, blocks = self._blocks(X, "identity")
        logs = np.empty((rows, len(self.classes_)), self._state.network.dtype)
        for block, z in blocks:
            if self._is_binary or self._is_multilabel:
                logs[block] = log_expit(np.hstack([-z, z]) if self._is_binary else z)
            else:  # each class's own sigmoid, under the squared error, is a share of their sum
                logs[block] = log_softmax(
                    z if self._state.output == "softmax" else log_expit(z), axis=1
                )
        return logs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    @property
    def _is_binary(self) -> bool:
        return len(self.classes_) > self.n_outputs_

    def _loss_name(self, outputs: int) -> str:
        if self.loss == "squared_error" and len(self.classes_) > 1:
            return "sigmoid_squared_error"
        return "binary_log_loss" if self._is_binary or self._is_multilabel else "log_loss"

    def _learn_outputs(self, y: NDArray[Any], classes: Any) -> None:
        self._is_multilabel = y.ndim == 2
        if self._is_multilabel:
            self._adopt_classes(np.arange(y.shape[1]))
        else:
            self._adopt_classes(
                find_classes(y) if classes is None else find_classes(np.ravel(classes), "classes")
            )
        count = len(self.classes_)
        self.n_outputs_ = 1 if count == 2 and not self._is_multilabel else count

    def _encode(
        self, y: NDArray[Any], weights: Floats | None, dtype: DType, name: str
    ) -> tuple[Floats, Floats | None]:
        if y.shape[1:] != ((self.n_outputs_,) if self._is_multilabel else ()):
            expected = f"{self.n_outputs_} labels" if self._is_multilabel else "one class"
            raise ValueError(
                f"{name} has shape {y.shape}, but the model predicts {expected} for each row."
            )
        if self._is_multilabel:
            if y.dtype.kind not in "biuf" or not all(
                ((y[block] == 0) | (y[block] == 1)).all() for block in blocks_of(y)
            ):
                raise ValueError(
                    f"Multioutput target data is not supported: a {name} with several columns must "
                    "hold only 0 and 1, with a column for each label."
                )
            if self.class_weight is not None:
                raise ValueError(
                    "class_weight needs one class for each row. With many labels, use sample_weight."
                )
            return as_floats(y, dtype), weights
        numbers = class_numbers(y, self.classes_, dtype, name)
        return numbers, self._row_weights(numbers, weights, counts=name == "y")
