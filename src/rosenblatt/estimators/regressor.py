"""A multilayer perceptron that predicts numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from rosenblatt.engine.losses import LOSSES, Loss
from rosenblatt.engine.network import Floats
from rosenblatt.estimators.base import documented
from rosenblatt.estimators.mlp import MLP, can_fit_partially
from rosenblatt.estimators.mlp_settings import ATTRIBUTES, PARAMETERS
from rosenblatt.estimators.schema import Regression, Task
from rosenblatt.training.checks import FINITE, NONE, Allowed, one_of, setting

_LOSSES = [name for name, loss in LOSSES.items() if not loss.has_classes]
_LOSS_PARAMS = NONE | Allowed(
    "a dict of numbers by name",
    lambda value: (
        isinstance(value, Mapping)
        and all(isinstance(name, str) and FINITE.test(each) for name, each in value.items())
    ),
)


@documented(PARAMETERS, ATTRIBUTES)
@dataclass(repr=False, eq=False, kw_only=True)
class MLPRegressor(RegressorMixin, MLP):  # type: ignore[misc]
    """A multilayer perceptron for one number, or several.

    Parameters
    ----------
    {parameters}
    loss : {"squared_error", "absolute_error", "huber", "poisson"}, default="squared_error"
        Huber's loss turns from square to straight at an error of `delta`, in scaled units if the
        targets are scaled. Poisson's is for counts, and predicts exp of the output.
    loss_params : dict, default=None
        The loss's parameters by name. Huber's has `delta`, which is 1 by default.

    Attributes
    ----------
    {attributes}
    """

    loss: str = setting("squared_error", one_of(_LOSSES))
    loss_params: Mapping[str, float] | None = setting(None, _LOSS_PARAMS)

    @classmethod
    def from_weights(cls, coefs: Sequence[Any], intercepts: Sequence[Any], **settings: Any) -> Self:
        """A model that predicts with these weights, without a fit."""
        return cls._with_weights(coefs, intercepts, settings)

    @available_if(can_fit_partially)  # type: ignore[untyped-decorator]
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train for one more epoch, on these rows."""
        self.new_fit(is_partial=True).on_arrays((X, y, sample_weight))
        return self

    def predict(self, X: Any) -> Floats:
        """A number for each row, or a row of numbers if there are several outputs."""
        rows, blocks = self._blocks(X)
        schema = self._fitted.schema
        predictions = np.empty((rows, schema.task.outputs), schema.dtype)
        for block, outputs in blocks:
            predictions[block] = outputs
        return predictions.ravel() if schema.task.outputs == 1 else predictions

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        tags.target_tags.positive_only = self.loss in _LOSSES and LOSSES[self.loss].output == "exp"
        return tags

    def _task(self, y: NDArray[Any], classes: Any) -> Task:
        return self._task_with(y.shape[1] if y.ndim == 2 else 1)

    def _task_with(self, outputs: int) -> Task:
        return Regression(outputs, self.loss)

    def _loss(self, task: Task) -> Loss:
        return Loss.of(self.loss, self.loss_params)
