"""What the fits of the two perceptrons share: the state to train, and then the attributes."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from rosenblatt.engine.data import Matrix
from rosenblatt.engine.network import Floats
from rosenblatt.estimators.base import seed_of, warn_of_settings
from rosenblatt.estimators.fitted import FittedPerceptron
from rosenblatt.estimators.fitting import Fit, extended
from rosenblatt.estimators.inputs import check_finite
from rosenblatt.estimators.labels import find_classes
from rosenblatt.estimators.schema import Classification
from rosenblatt.training.memory import require_memory
from rosenblatt.training.perceptron import PerceptronState, is_faster_by_column
from rosenblatt.training.perceptron_learner import PerceptronLearner

if TYPE_CHECKING:
    from rosenblatt.estimators.threshold_units import ThresholdUnits


class UnitsFit(Fit[PerceptronLearner]):
    """A fit of either perceptron."""

    model: "ThresholdUnits"

    def __init__(self, model: "ThresholdUnits", is_partial: bool) -> None:
        warn_of_settings(model)
        self._earlier = model.get_fitted() if is_partial and model.__sklearn_is_fitted__() else None
        super().__init__(model, self._earlier.schema if self._earlier else None, is_partial)

    @abstractmethod
    def _fill_first(self, weights: Floats) -> None:
        """Write any weights that the user has given over these zeros."""

    def _task_of(self, y: NDArray[Any], classes: Any) -> Classification:
        if y.ndim > 1:
            raise ValueError(f"y should be a 1d array of labels, but has shape {y.shape}.")
        return Classification.of(find_classes(y if classes is None else np.ravel(classes)))

    def _prepared_state(self, X: Matrix, keep: str) -> PerceptronState:
        if not self._earlier:
            check_finite(X, "X")
        state = self._earlier.state if self._earlier else self._first_state(keep)
        return state.prepared(keep, is_faster_by_column(X, len(state.weights)))

    def _first_state(self, keep: str) -> PerceptronState:
        dtype = self.schema.dtype
        shape = (self.schema.task.outputs, 1 + self.schema.columns.width)
        bytes_per_weight = 4 * dtype.itemsize + (16 if keep == "average" else 0)
        require_memory(
            shape[0] * shape[1] * bytes_per_weight,
            f"A perceptron with {shape[0]:,} units of {shape[1]:,} weights",
            "Use fewer columns or classes.",
        )
        self._fill_first(weights := np.zeros(shape, dtype))
        return PerceptronState(weights, seed_of(self.model) if self.model.shuffle else 0)

    def _by_unit(self, by_class: Floats | None) -> Floats:
        """The classes' weights, as the rule takes them."""
        class_weights = np.ones((self.schema.task.outputs, 2))
        if by_class is not None and len(class_weights) == 1:
            class_weights[0] = by_class
        elif by_class is not None:
            class_weights[:, 1] = by_class
        return class_weights

    def _attributes(self, learner: PerceptronLearner, is_final: bool) -> dict[str, Any]:
        state = learner.state if is_final else learner.state.prepared(learner.state.keep, False)
        return self._attributes_of(state, learner.errors, learner.weights, is_final)

    def _attributes_of(
        self, state: PerceptronState, errors: list[int], weights: list[Floats], is_final: bool
    ) -> dict[str, Any]:
        history = extended(self._earlier.history if self._earlier else None, weights, is_final)
        return {
            "errors_": extended(None if self.is_fresh else self.model.errors_, errors, is_final),
            "n_iter_": len(errors),
            "_fitted": FittedPerceptron(self.schema, state, state.kept().copy(order="K"), history),
        }
