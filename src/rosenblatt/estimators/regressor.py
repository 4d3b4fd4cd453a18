"""A multilayer perceptron that predicts numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from rosenblatt.engine.network import DType, Floats
from rosenblatt.estimators.base import documented
from rosenblatt.estimators.inputs import check_finite
from rosenblatt.estimators.mlp import MLP, can_fit_partially
from rosenblatt.estimators.mlp_settings import ATTRIBUTES, PARAMETERS
from rosenblatt.training.checks import one_of, setting
from rosenblatt.training.mapped import as_floats


def as_numbers(y: NDArray[Any], name: str, dtype: DType | None = None) -> NDArray[Any]:
    if y.dtype.kind in "mM":  # as numbers their unit would vary, and NaT would pass for one
        raise ValueError(
            f"{name} holds durations or dates. Convert it to numbers, as with .dt.total_seconds()."
        )
    try:
        numbers = y if y.dtype.kind in "biuf" else y.astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{name} must hold numbers ({error}). A classifier predicts labels."
        ) from None
    check_finite(numbers, name, dtype)
    return numbers


@documented(PARAMETERS, ATTRIBUTES)
@dataclass(repr=False, eq=False, kw_only=True)
class MLPRegressor(RegressorMixin, MLP):  # type: ignore[misc]
    """A multilayer perceptron for one number, or several.

    Parameters
    ----------
    {parameters}
    loss : {"squared_error", "absolute_error", "huber", "poisson"}, default="squared_error"
        Huber's loss turns from square to straight at an error of 1, in scaled units if the
        targets are scaled. Poisson's is for counts, and predicts exp of the output.

    Attributes
    ----------
    {attributes}
    """

    loss: str = setting(
        "squared_error", one_of(["squared_error", "absolute_error", "huber", "poisson"])
    )

    @classmethod
    def from_weights(cls, coefs: Sequence[Any], intercepts: Sequence[Any], **settings: Any) -> Self:
        """A model that predicts with these weights, without a fit."""
        return cls._unfitted_with(coefs, intercepts, settings)._adopt_initial_weights()

    @available_if(can_fit_partially)  # type: ignore[untyped-decorator]
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train for one more epoch, on these rows."""
        self._fit((X, y, sample_weight), is_partial=True)
        return self

    def predict(self, X: Any) -> Floats:
        """A number for each row, or a row of numbers if there are several outputs."""
        rows, blocks = self._blocks(X)
        predictions = np.empty((rows, self.n_outputs_), self._state.network.dtype)
        for block, outputs in blocks:
            predictions[block] = outputs
        return predictions.ravel() if self.n_outputs_ == 1 else predictions

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        tags.target_tags.positive_only = self.loss == "poisson"
        return tags

    def _loss_name(self, outputs: int) -> str:
        return self.loss

    def _learn_outputs(self, y: NDArray[Any], classes: Any) -> None:
        self.n_outputs_ = y.shape[1] if y.ndim == 2 else 1

    def _encode(
        self, y: NDArray[Any], weights: Floats | None, dtype: DType, name: str
    ) -> tuple[Floats, Floats | None]:
        numbers = as_numbers(y, name, dtype).reshape(len(y), -1)
        if numbers.shape[1] != self.n_outputs_:
            raise ValueError(
                f"{name} has {numbers.shape[1]} columns, but the model has {self.n_outputs_} outputs."
            )
        if self.loss == "poisson" and numbers.min() < 0:
            raise ValueError(
                f"loss='poisson' needs targets of at least 0, but {name} has {numbers.min():g}."
            )
        return as_floats(numbers, dtype), weights
