"""A multilayer perceptron that predicts classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from rosenblatt.engine.losses import Loss
from rosenblatt.estimators.base import check_partial_classes, documented
from rosenblatt.estimators.labels import find_classes
from rosenblatt.estimators.mlp import MLP, can_fit_partially
from rosenblatt.estimators.mlp_settings import ATTRIBUTES, PARAMETERS
from rosenblatt.estimators.plain_networks import PlainMLPClassifier
from rosenblatt.estimators.schema import Classification, Task


@documented(PARAMETERS, ATTRIBUTES)
@dataclass(repr=False, eq=False, kw_only=True)
class MLPClassifier(ClassifierMixin, MLP, PlainMLPClassifier):  # type: ignore[misc]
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
        model = cls._with_weights(coefs, intercepts, settings)
        if classes is not None:
            model.classes_ = classes
        return model

    @available_if(can_fit_partially)  # type: ignore[untyped-decorator]
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Self:
        """Train for one more epoch, on these rows. The first call must name all the `classes`."""
        check_partial_classes(self, classes)
        self.new_fit(is_partial=True).on_arrays((X, y, sample_weight), classes)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _task(self, y: NDArray[Any], classes: Any) -> Task:
        if y.ndim == 2:
            return Classification.of(np.arange(y.shape[1]), is_multilabel=True)
        found = find_classes(y) if classes is None else find_classes(np.ravel(classes), "classes")
        return Classification.of(found)

    def _task_with(self, outputs: int) -> Task:
        return Classification.of(np.arange(max(2, outputs)))

    def _loss(self, task: Task) -> Loss:
        assert isinstance(task, Classification)
        if self.loss == "squared_error" and len(task.classes) > 1:
            return Loss("sigmoid_squared_error")
        return Loss("binary_log_loss" if task.is_binary or task.is_multilabel else "log_loss")
