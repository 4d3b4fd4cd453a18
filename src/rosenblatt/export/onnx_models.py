"""Each estimator's arithmetic as ONNX nodes, wherever its rows come from."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rosenblatt import linear_model
from rosenblatt.engine.activations import LEAK
from rosenblatt.engine.residual import NORM_EPSILON
from rosenblatt.estimators.autoencoder import Autoencoder
from rosenblatt.estimators.classifier import MLPClassifier
from rosenblatt.estimators.perceptron import Perceptron
from rosenblatt.estimators.regressor import MLPRegressor
from rosenblatt.estimators.schema import Classification
from rosenblatt.export.layers import exported_layers
from rosenblatt.export.onnx_columns import table_features
from rosenblatt.export.onnx_graph import Tensor
from rosenblatt.export.onnx_inputs import Inputs
from rosenblatt.tables.encoder import TableEncoder
from rosenblatt.tables.estimators import TableClassifier, TableRegressor
from rosenblatt.tables.regression import LARGEST_LOG, STEEPEST, ScaledRegression
from rosenblatt.tables.scoring import Threshold
from rosenblatt.tables.source import stored_threshold
from rosenblatt.training.state import State


class Outcome(NamedTuple):
    """What an estimator gives for some rows."""

    name: str
    values: Tensor  # rows × width
    width: int
    choices: Tensor | None = None  # each row's place among the classes, or a 0 or 1 for each label
    is_multilabel: bool = False

    @property
    def label_shape(self) -> list[int]:
        return [self.width] if self.is_multilabel else []

    def labels(self, classes: NDArray[Any]) -> Tensor:
        assert self.choices
        if self.is_multilabel:
            return self.choices
        kinds = {"b": bool, "i": np.int64, "u": np.int64, "f": np.float64}
        labels = classes if classes.dtype.kind in kinds else classes.astype(str)
        table = self.choices.graph.constant(labels, kinds.get(classes.dtype.kind, object))
        return table.apply("Gather", self.choices)


def _sigmoid(z: Tensor) -> Tensor:
    # ONNX Runtime's own Sigmoid is an approximation, which loses small probabilities.
    return ((z * -1).apply("Exp") + 1).apply("Reciprocal")


def _relu(z: Tensor) -> Tensor:
    # ONNX Runtime fuses Relu with the product before it, but only float32 is sure to have one.
    return z.apply("Relu") if z.dtype == np.float32 else z.apply("Max", 0)


# Hidden and output activations.
ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "identity": lambda z: z,
    "logistic": _sigmoid,
    "tanh": lambda z: z.apply("Tanh"),
    "relu": _relu,
    "leaky_relu": lambda z: z.apply("Max", z * LEAK),
    "silu": lambda z: z * _sigmoid(z),
    "gelu": lambda z: z * ((z * 0.5**0.5).cast(np.float32).apply("Erf").cast(z.dtype) + 1) * 0.5,
    "softmax": lambda z: z.apply("Softmax", axis=1),
    "exp": lambda z: z.apply("Exp"),
}


def _largest(scores: Tensor) -> Tensor:
    return scores.apply("ArgMax", gives=np.int64, axis=1, keepdims=0)


def _perceptron(inputs: Inputs, model: Perceptron) -> Outcome:
    weights = model.get_fitted().state.kept()
    rows = inputs.matrix(weights.dtype, model.n_features_in_)
    scores = rows @ weights[:, 1:].T + weights[:, 0] - model.checked_threshold()
    if len(weights) > 1:
        return Outcome("scores", scores, len(weights), _largest(scores))
    return Outcome("scores", scores, 1, (scores > 0).cast(np.int64).along_rows("Squeeze"))


def _outputs(state: State, rows: Tensor) -> Tensor:
    rows, scaling = rows.cast(state.network.dtype), state.input_scaling
    values = (rows - scaling.shift) * scaling.factor if scaling.is_active else rows
    for layer in exported_layers(state):
        activate = ACTIVATIONS[layer.activation]
        if layer.residual_share:
            mean_square = (values * values).along_rows("ReduceSum") / len(layer.weights)
            normed = values / (mean_square + NORM_EPSILON).apply("Sqrt")
            values += activate(normed @ layer.weights + layer.bias) * layer.residual_share
        else:
            values = activate(values @ layer.weights + layer.bias)
    scaling = state.target_scaling
    return values / scaling.factor + scaling.shift if scaling.is_active else values


def _classified(
    task: Classification, outputs: Tensor, threshold: Threshold | None = None
) -> Outcome:
    width = len(task.classes)
    if task.is_multilabel:
        return Outcome("probabilities", outputs, width, (outputs > 0.5).cast(np.int64), True)
    if task.is_binary:
        probabilities = (outputs * -1 + 1).apply("Concat", outputs, axis=1)
    else:
        probabilities = outputs / outputs.along_rows("ReduceSum")
    return Outcome("probabilities", probabilities, width, _decided(probabilities, threshold))


def _decided(probabilities: Tensor, threshold: Threshold | None) -> Tensor:
    """Each row's class, as `scoring.decide` chooses it."""
    if threshold is None:
        return _largest(probabilities)
    event, least = threshold
    is_event = probabilities.take(event) >= least
    return is_event.choose(is_event.graph.constant(event, np.int64), 1 - event)


def _network(inputs: Inputs, model: MLPClassifier | MLPRegressor) -> Outcome:
    fitted = model.get_fitted()
    rows, task = inputs.matrix(fitted.schema.dtype, model.n_features_in_), fitted.schema.task
    outputs = _outputs(fitted.state, rows)
    if isinstance(task, Classification):
        return _classified(task, outputs)
    return Outcome("prediction", outputs, task.outputs)


def _autoencoder(inputs: Inputs, model: Autoencoder) -> Outcome:
    return _network(inputs, model.encoder_)._replace(name="features")


def _table(inputs: Inputs, model: TableClassifier | TableRegressor) -> Outcome:
    fitted = model.get_fitted()
    features, numbers = table_features(inputs, fitted.encoder)
    states = [member.get_fitted().state for member in fitted.members]
    first, *others = (_outputs(state, features).cast(np.float32) for state in states)
    mean, task = sum(others, first) / len(states), fitted.schema.task
    if isinstance(task, Classification):
        return _classified(task, mean, stored_threshold(model))
    assert isinstance(task, ScaledRegression)
    outputs = mean.cast(np.float64)
    for column, last, slope in fitted.findings.trends:
        elapsed = numbers[column] - last
        outputs = _continued(task, outputs, (elapsed > 0).choose(elapsed, 0) * slope)
    values = outputs * task.spread + task.mean
    values = values.apply("Min", LARGEST_LOG).apply("Exp") if task.is_log else values
    return Outcome("prediction", values.apply("Max", task.floor), 1)


def _continued(task: ScaledRegression, outputs: Tensor, rises: Tensor) -> Tensor:
    if task.loss == "poisson":
        return outputs * rises.apply("Min", STEEPEST).apply("Exp")
    return outputs + rises


def _encoder(inputs: Inputs, encoder: TableEncoder) -> Outcome:
    return Outcome("features", table_features(inputs, encoder)[0], encoder.width)


# An estimator that is listed here is exported alone and in pipelines, and skl2onnx knows it.
EXPORTERS: dict[type, Callable[[Inputs, Any], Outcome]] = {
    Perceptron: _perceptron,
    linear_model.Perceptron: _perceptron,
    MLPClassifier: _network,
    MLPRegressor: _network,
    Autoencoder: _autoencoder,
    TableEncoder: _encoder,
    TableClassifier: _table,
    TableRegressor: _table,
}
