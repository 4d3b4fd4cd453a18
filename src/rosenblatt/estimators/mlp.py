"""What the networks share: fitting, and a fitted network's weights and outputs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rosenblatt.engine.losses import Loss
from rosenblatt.engine.network import Floats, Indices
from rosenblatt.estimators.base import Estimator
from rosenblatt.estimators.editable import EditableWeights
from rosenblatt.estimators.fitted import FittedNetwork
from rosenblatt.estimators.fitting import Given
from rosenblatt.estimators.inputs import Columns
from rosenblatt.estimators.network_fit import NetworkFit
from rosenblatt.estimators.plain_linear import PlainLinearPerceptron
from rosenblatt.estimators.plain_networks import PlainMLP
from rosenblatt.estimators.schema import Classification, Schema, Task
from rosenblatt.training.checks import check_settings
from rosenblatt.training.input_gradients import input_gradients
from rosenblatt.training.prediction import predict_blocks


def validation_of(
    X_val: Any = None, y_val: Any = None, sample_weight_val: Any = None
) -> Given | None:
    if (X_val is None) != (y_val is None) or (X_val is None and sample_weight_val is not None):
        raise ValueError(
            "X_val and y_val must be given together, and sample_weight_val only with them."
        )
    return None if X_val is None else (X_val, y_val, sample_weight_val)


def can_fit_partially(estimator: "MLP") -> bool:
    if estimator.solver == "lbfgs":
        raise AttributeError(
            "partial_fit is only available for stochastic solvers, and lbfgs is not one."
        )
    return True


class MLP(Estimator, PlainMLP):
    _editable: EditableWeights | None = None
    _RECORDED = ("_fitted", "_editable")

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Train on the rows of X.

        `X_val` and `y_val` give validation curves, and early stopping watches them in place of a
        share of X. If the fit fails, the estimator stays as it was; after Ctrl-C it holds the
        weights that it had reached.
        """
        validation, fit = validation_of(X_val, y_val, sample_weight_val), self.new_fit()
        fit.advise(*fit.on_arrays((X, y, sample_weight), validation=validation))
        return self

    def new_fit(self, is_partial: bool = False) -> NetworkFit:
        """The set-up of a call of `fit` or `partial_fit`. This is for other packages."""
        return NetworkFit(self, is_partial)

    def get_fitted(self) -> FittedNetwork:
        self._require_fit()
        fitted = self._fitted
        state = self._editable.applied_to(fitted.state) if self._editable else fitted.state
        if state is not fitted.state:
            self._fitted = replace(fitted, state=state)
        return self._fitted

    @property
    def coefs_(self) -> list[Floats]:
        return self._weights().lend(0)

    @coefs_.setter
    def coefs_(self, arrays: Sequence[Any]) -> None:
        self._weights().assign(0, arrays)

    @property
    def intercepts_(self) -> list[Floats]:
        return self._weights().lend(1)

    @intercepts_.setter
    def intercepts_(self, arrays: Sequence[Any]) -> None:
        self._weights().assign(1, arrays)

    @property
    def out_activation_(self) -> str:
        return self.get_fitted().state.output

    @out_activation_.setter
    def out_activation_(self, name: str) -> None:
        if name != self.out_activation_:
            raise ValueError(
                f"out_activation_ cannot be set to {name!r}: the settings and the targets make it "
                f"{self.out_activation_!r}. A regressor takes output_activation={name!r}."
            )

    @property
    def scaled_(self) -> tuple[str, ...]:
        sides = zip(("X", "y"), self.get_fitted().state.scalings, strict=True)
        return tuple(name for name, scaling in sides if scaling.is_active)

    @property
    def n_outputs_(self) -> int:
        return self._schema().task.outputs

    @property
    def n_layers_(self) -> int:
        return len(self.get_fitted().state.network.widths)

    def hidden_activations(self, X: Any) -> list[Floats]:
        """Each hidden layer's values for the rows of X, as an array of rows × units."""
        fitted = self.get_fitted()
        state, rows = fitted.state, fitted.schema.check_rows(X, type(self).__name__)
        widths = state.network.widths[1:-1]
        values = np.empty((rows.shape[0], sum(widths)), state.network.dtype)
        for _ in predict_blocks(state, rows, state.output, self.n_jobs, values):
            pass
        return np.split(values, np.cumsum(widths), axis=1)[:-1]

    def input_gradients(self, X: Any, output: Any = None) -> Floats:
        """The derivative of each prediction with respect to each column of X, in your units.

        A classifier's predictions are its probabilities. The result is rows × outputs × columns.
        With one output it is rows × columns, and so it is with two classes, for `classes_[1]`.

        `output` chooses one by its position among the columns of `predict` or `predict_proba`,
        for all the rows or for each. The result is then rows × columns.
        """
        fitted = self.get_fitted()
        rows, task = fitted.schema.check_rows(X, type(self).__name__), fitted.schema.task
        is_binary = isinstance(task, Classification) and task.is_binary
        columns = 2 if is_binary else task.outputs
        chosen = None if output is None else _positions(output, rows.shape[0], columns)
        sum_to_one = task.class_count > 0 and not is_binary
        gradients = input_gradients(
            fitted.state, rows, None if is_binary else chosen, sum_to_one, self.n_jobs
        )
        if is_binary and chosen is not None:
            gradients[chosen == 0] *= -1
        return gradients[:, 0] if gradients.shape[1] == 1 else gradients

    def _task(self, y: NDArray[Any], classes: Any) -> Task:
        """The task that these first targets set."""
        raise NotImplementedError

    def _task_with(self, outputs: int) -> Task:
        """The task of a network that is made from weights."""
        raise NotImplementedError

    def _loss(self, task: Task) -> Loss:
        raise NotImplementedError

    def _weights(self) -> EditableWeights:
        self._require_fit()
        if self._editable is None:
            self._editable = EditableWeights(self._fitted.state)
        return self._editable

    @classmethod
    def _with_weights(
        cls, coefs: Sequence[Any], intercepts: Sequence[Any], settings: dict[str, Any]
    ) -> Self:
        arrays = [np.array(weights) for weights in coefs]
        widths = widths_of(arrays)
        biases = [None if bias is None else np.array(bias) for bias in intercepts]
        settings = {"hidden_layer_sizes": widths[1:-1]} | settings
        model = cls(**settings, initial_weights=(arrays, biases))
        is_single = all(weights.dtype == np.float32 for weights in arrays)
        fit, task = model.new_fit(), model._task_with(widths[-1])
        fit.schema = Schema(Columns(widths[0]), np.dtype("f4" if is_single else "f8"), task)
        fit.commit_first_weights()
        return model


def widths_of(coefs: Sequence[Any]) -> tuple[int, ...]:
    """The number of inputs, and then of each layer's units."""
    shapes = [np.shape(weights) for weights in coefs]
    if not shapes or any(len(shape) != 2 or 0 in shape for shape in shapes):
        raise ValueError("coefs must be a list with a matrix of inputs × units for each layer.")
    return shapes[0][0], *(units for _, units in shapes)


def _positions(output: Any, rows: int, count: int) -> Indices:
    positions = np.asarray(output)
    is_sound = positions.dtype.kind in "iu" and positions.shape in ((), (rows,))
    if not (is_sound and positions.min() >= 0 and positions.max() < count):
        raise ValueError(
            f"output must be a position from 0 to {count - 1}, or one for each of the {rows} rows."
        )
    return np.broadcast_to(positions, rows)


def check_trains_in_portions(model: object) -> None:
    """Refuse a model that cannot be trained from disk or on a cluster, before any rows are read."""
    if not (isinstance(model, Estimator) and hasattr(model, "predict")):
        raise TypeError(f"Only rosenblatt's own predictors train this way, not {model!r}.")
    check_settings(model)
    if isinstance(model, PlainLinearPerceptron):
        raise TypeError(
            "linear_model.Perceptron needs its rows in memory. Use rosenblatt.Perceptron."
        )
    if isinstance(model, MLP) and model.solver == "lbfgs":
        raise ValueError("solver='lbfgs' needs all the rows at once. Use 'adam' or 'sgd'.")
