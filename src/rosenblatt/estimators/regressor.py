"""A multilayer perceptron that predicts numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from numpy.typing import NDArray
from sklearn.base import RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from rosenblatt.engine.losses import LOSSES, Loss
from rosenblatt.estimators.base import documented
from rosenblatt.estimators.mlp import MLP, can_fit_partially
from rosenblatt.estimators.mlp_settings import ATTRIBUTES, PARAMETERS
from rosenblatt.estimators.plain_networks import (
    REGRESSION_LOSSES,
    PlainMLPRegressor,
    PlainNumericMLP,
)
from rosenblatt.estimators.schema import Regression, Task

LOSS = """loss : {"squared_error", "absolute_error", "huber", "poisson", "quantile"}, default="squared_error"
        Huber's loss turns from quadratic to linear at an error of `delta`, in scaled units if the
        targets are scaled. Poisson's is for counts, and predicts exp of the output.
    quantile : float, default=0.5
        The share of targets that should lie below the prediction, with `loss="quantile"`.
    loss_params : dict, default=None
        Any loss's parameters by name, such as Huber's `delta`, which is 1 by default.
    output_activation : str, default=None
        Bounds the outputs, in your units: "logistic" from 0 to 1, "tanh" from −1 to 1, and "relu"
        or "exp" from 0. It may be any `activation`. None is "identity", or "exp" for Poisson's loss."""


class NumericMLP(MLP, PlainNumericMLP):
    """A network that is trained on numbers."""

    def _task(self, y: NDArray[Any], classes: Any) -> Task:
        return self._task_with(y.shape[1] if y.ndim == 2 else 1)

    def _task_with(self, outputs: int) -> Task:
        return Regression(outputs, self.loss)

    def _loss(self, task: Task) -> Loss:
        given = {"quantile": self.quantile} if self.loss == "quantile" else {}
        return Loss.of(self.loss, {**given, **(self.loss_params or {})}, self.output_activation)


@documented(f"{PARAMETERS}\n    {LOSS}", ATTRIBUTES)
@dataclass(repr=False, eq=False, kw_only=True)
class MLPRegressor(RegressorMixin, NumericMLP, PlainMLPRegressor):  # type: ignore[misc]
    """A multilayer perceptron for one number, or several.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    {attributes}
    """

    @classmethod
    def from_weights(cls, coefs: Sequence[Any], intercepts: Sequence[Any], **settings: Any) -> Self:
        """A model that predicts with these weights, without a fit."""
        return cls._with_weights(coefs, intercepts, settings)

    @available_if(can_fit_partially)  # type: ignore[untyped-decorator]
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train for one more epoch, on these rows."""
        self.new_fit(is_partial=True).on_arrays((X, y, sample_weight))
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        is_known = self.loss in REGRESSION_LOSSES
        tags.target_tags.positive_only = is_known and LOSSES[self.loss].output == "exp"
        return tags
