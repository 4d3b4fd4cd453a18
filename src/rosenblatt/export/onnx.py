"""Estimators as ONNX models. docs/files.md gives their inputs and outputs."""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from rosenblatt.engine.activations import LEAK
from rosenblatt.engine.residual import NORM_EPSILON
from rosenblatt.estimators.classifier import MLPClassifier
from rosenblatt.estimators.perceptron import Perceptron
from rosenblatt.estimators.plain import PlainClassifier
from rosenblatt.estimators.regressor import MLPRegressor
from rosenblatt.estimators.schema import Classification, Task
from rosenblatt.estimators.storable import Storable
from rosenblatt.export.onnx_columns import table_features
from rosenblatt.tables.encoder import TableEncoder
from rosenblatt.tables.estimators import TableClassifier, TableRegressor
from rosenblatt.tables.regression import LARGEST_LOG, STEEPEST, ScaledRegression
from rosenblatt.training.state import State

if TYPE_CHECKING:
    from rosenblatt.export.onnx_graph import Graph, Tensor


def _sigmoid(z: "Tensor") -> "Tensor":
    # ONNX Runtime's own Sigmoid is an approximation, which loses small probabilities.
    return ((z * -1).apply("Exp") + 1).apply("Reciprocal")


# Hidden and output activations.
ACTIVATIONS: dict[str, Callable[["Tensor"], "Tensor"]] = {
    "identity": lambda z: z,
    "logistic": _sigmoid,
    "tanh": lambda z: z.apply("Tanh"),
    "relu": lambda z: z.apply("Max", 0),
    "leaky_relu": lambda z: z.apply("Max", z * LEAK),
    "silu": lambda z: z * _sigmoid(z),
    "gelu": lambda z: z * ((z * 0.5**0.5).cast(np.float32).apply("Erf").cast(z.dtype) + 1) * 0.5,
    "softmax": lambda z: z.apply("Softmax", axis=1),
    "exp": lambda z: z.apply("Exp"),
}


def to_onnx(model: Storable) -> Any:
    """A fitted estimator as an `onnx.ModelProto`, with any scaling or table encoding inside.

    It needs the onnx package. Columns of free text cannot be expressed, and are refused.
    """
    from rosenblatt.export.onnx_graph import Graph  # noqa: PLC0415 (it needs the extra)

    exporters: dict[type, Callable[[Graph, Any], None]] = {
        Perceptron: _perceptron,
        MLPClassifier: _network,
        MLPRegressor: _network,
        TableEncoder: _encoder,
        TableClassifier: _table,
        TableRegressor: _table,
    }
    if type(model) not in exporters:
        raise TypeError(
            f"Only Rosenblatt's own estimators can be exported, not a {type(model).__name__}."
        )
    check_is_fitted(model)
    graph = Graph(type(model).__name__)
    exporters[type(model)](graph, model)
    if labels := list(map(str, getattr(model, "classes_", ()))):
        graph.model.metadata_props.add(key="classes", value=json.dumps(labels))
    return graph.model


def _label(graph: "Graph", classes: Any, position: "Tensor") -> None:
    kinds = {"b": bool, "i": np.int64, "u": np.int64, "f": np.float64}
    labels = classes if classes.dtype.kind in kinds else classes.astype(str)
    table = graph.constant(labels, kinds.get(classes.dtype.kind, object))
    graph.output("label", table.apply("Gather", position))


def _largest(scores: "Tensor") -> "Tensor":
    return scores.apply("ArgMax", gives=np.int64, axis=1, keepdims=0)


def _perceptron(graph: "Graph", model: Perceptron) -> None:
    weights = model.get_fitted().state.kept()
    rows = graph.input("X", weights.dtype, model.n_features_in_)
    scores = rows @ weights[:, 1:].T + weights[:, 0] - model.checked_threshold()
    if len(weights) > 1:
        _label(graph, model.classes_, _largest(scores))
    else:
        _label(graph, model.classes_, (scores > 0).cast(np.int64).along_rows("Squeeze"))
    graph.output("scores", scores, len(weights))


def _outputs(state: State, rows: "Tensor") -> "Tensor":
    network, scaling, depth = state.network, state.input_scaling, len(state.layers) - 1
    rows = rows.cast(network.dtype)
    values = (rows - scaling.shift) * scaling.factor if scaling.is_active else rows
    for index, (weights, bias) in enumerate(state.layers):
        activate = ACTIVATIONS[network.activations[index] if index < depth else state.output]
        if network.is_residual(index):
            mean_square = (values * values).along_rows("ReduceSum") / len(weights)
            normed = values / (mean_square + NORM_EPSILON).apply("Sqrt")
            values += activate(normed @ weights + bias) / depth
        else:
            values = activate(values @ weights + bias)
    scaling = state.target_scaling
    return values / scaling.factor + scaling.shift if scaling.is_active else values


def _answers(task: Task, outputs: "Tensor") -> "Tensor":
    """A classifier's probabilities, or a regressor's predictions."""
    if not isinstance(task, Classification) or task.is_multilabel:
        return outputs
    if task.is_binary:
        return (outputs * -1 + 1).apply("Concat", outputs, axis=1)
    return outputs / outputs.along_rows("ReduceSum")


def _classify(graph: "Graph", model: PlainClassifier, probabilities: "Tensor") -> None:
    if model.get_fitted().schema.classification.is_multilabel:
        graph.output("label", (probabilities > 0.5).cast(np.int64), len(model.classes_))
    else:
        _label(graph, model.classes_, _largest(probabilities))
    graph.output("probabilities", probabilities, len(model.classes_))


def _network(graph: "Graph", model: MLPClassifier | MLPRegressor) -> None:
    fitted = model.get_fitted()
    rows = graph.input("X", fitted.state.network.dtype, model.n_features_in_)
    answers = _answers(fitted.schema.task, _outputs(fitted.state, rows))
    if isinstance(model, MLPClassifier):
        _classify(graph, model, answers)
    elif model.n_outputs_ == 1:
        graph.output("prediction", answers.along_rows("Squeeze"))
    else:
        graph.output("prediction", answers, model.n_outputs_)


def _table(graph: "Graph", model: TableClassifier | TableRegressor) -> None:
    fitted = model.get_fitted()
    features, numbers = table_features(graph, fitted.encoder.columns_)
    states = [member.get_fitted().state for member in fitted.members]
    first, *others = (_outputs(state, features).cast(np.float32) for state in states)
    mean, task = sum(others, first) / len(states), fitted.schema.task
    if isinstance(model, TableClassifier):
        _classify(graph, model, _answers(task, mean))
        return
    assert isinstance(task, ScaledRegression)
    outputs = mean.cast(np.float64)
    for column, last, slope in fitted.findings.trends:
        elapsed = numbers[column] - last
        outputs = _continued(task, outputs, (elapsed > 0).choose(elapsed, 0) * slope)
    values = outputs * task.spread + task.mean
    values = values.apply("Min", LARGEST_LOG).apply("Exp") if task.is_log else values
    graph.output("prediction", values.apply("Max", task.floor).along_rows("Squeeze"))


def _continued(task: ScaledRegression, outputs: "Tensor", rises: "Tensor") -> "Tensor":
    if task.loss == "poisson":
        return outputs * rises.apply("Min", STEEPEST).apply("Exp")
    return outputs + rises


def _encoder(graph: "Graph", encoder: TableEncoder) -> None:
    graph.output("features", table_features(graph, encoder.columns_)[0], encoder.width)
