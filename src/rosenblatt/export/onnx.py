"""Estimators as ONNX models. docs/files.md gives their inputs and outputs."""

import json
from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from rosenblatt.engine.activations import LEAK
from rosenblatt.engine.expansion import HARD_LIMIT, SOFT_LIMIT
from rosenblatt.engine.residual import NORM_EPSILON
from rosenblatt.estimators.classifier import MLPClassifier
from rosenblatt.estimators.perceptron import Perceptron
from rosenblatt.estimators.plain import PlainClassifier
from rosenblatt.estimators.regressor import MLPRegressor
from rosenblatt.estimators.schema import Classification
from rosenblatt.estimators.storable import Storable
from rosenblatt.tables.columns import Date, Number
from rosenblatt.tables.encoder import TableEncoder
from rosenblatt.tables.estimators import TableClassifier, TableRegressor
from rosenblatt.tables.indicators import Category, Text
from rosenblatt.tables.levels import UNKNOWN, find_levels, usual_spellings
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

    It needs the onnx package. Columns of dates or free text cannot be expressed, and are refused.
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
        activate = ACTIVATIONS[network.activation if index < depth else state.output]
        if network.is_residual(index):
            mean_square = (values * values).along_rows("ReduceSum") / len(weights)
            normed = values / (mean_square + NORM_EPSILON).apply("Sqrt")
            values += activate(normed @ weights + bias) / depth
        else:
            values = activate(values @ weights + bias)
    scaling = state.target_scaling
    return values / scaling.factor + scaling.shift if scaling.is_active else values


def _answers(model: MLPClassifier | MLPRegressor, rows: "Tensor") -> "Tensor":
    """A classifier's probabilities, or a regressor's predictions."""
    fitted = model.get_fitted()
    outputs, task = _outputs(fitted.state, rows), fitted.schema.task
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
    rows = graph.input("X", model.get_fitted().state.network.dtype, model.n_features_in_)
    answers = _answers(model, rows)
    if isinstance(model, MLPClassifier):
        _classify(graph, model, answers)
    elif model.n_outputs_ == 1:
        graph.output("prediction", answers.along_rows("Squeeze"))
    else:
        graph.output("prediction", answers, model.n_outputs_)


def _table(graph: "Graph", model: TableClassifier | TableRegressor) -> None:
    features = _features(graph, model.encoder_)
    first, *others = (_answers(each, features).cast(np.float32) for each in model.networks_)
    mean = sum(others, first) / len(model.networks_)
    if isinstance(model, TableClassifier):
        _classify(graph, model, mean)
        return
    scaled = mean.cast(np.float64).along_rows("Squeeze")
    prediction = scaled * model.target_spread_ + model.target_mean_
    graph.output("prediction", prediction.apply("Max", 0) if model.is_non_negative_ else prediction)


def _encoder(graph: "Graph", encoder: TableEncoder) -> None:
    graph.output("features", _features(graph, encoder), encoder.width)


def _features(graph: "Graph", encoder: TableEncoder) -> "Tensor":
    columns = encoder.columns_
    refused = [f"{each.name!r} ({each.kind})" for each in columns if isinstance(each, Date | Text)]
    if refused:
        raise ValueError(
            f"ONNX cannot express how these columns are read: {', '.join(refused)}. "
            "Train without them (--drop), or as categories (--kind COLUMN=category)."
        )
    numbers, categories = [], []  # the order of the features
    for column in columns:
        if isinstance(column, Number):
            numbers.append(_number(column, graph.input(column.name, np.float64, 1)))
        elif isinstance(column, Category):
            categories.append(_category(column, graph.input(column.name, object, 1)))
    first, *others = numbers + categories
    return first.apply("Concat", *others, axis=1)


def _number(column: Number, values: "Tensor") -> "Tensor":
    is_missing = values.apply("IsNaN", gives=bool)
    filled = is_missing.apply("Where", values.like(column.centre), values, gives=np.float64)
    unclipped = (filled - column.centre) / column.spread
    scaled = unclipped.apply("Clip", -HARD_LIMIT, HARD_LIMIT).cast(np.float32)
    parts = []
    if column.knots:
        middles, widths = column.parts[0].bins
        parts.append(((scaled - middles) / widths).apply("Clip", -0.5, 0.5) * column.ramp_height)
    if column.flags_missing:
        parts.append(is_missing.cast(np.float32))
    softened = scaled / (scaled * scaled / SOFT_LIMIT**2 + 1).apply("Sqrt")
    return softened.apply("Concat", *parts, axis=1)


def _category(column: Category, values: "Tensor") -> "Tensor":
    """One-hot features. ONNX cannot parse text, so it looks up usual spellings, then lower case."""
    spellings = list(usual_spellings(column.levels))
    known = dict(zip(spellings, find_levels(spellings, column.levels).tolist(), strict=True))

    def place_of(texts: "Tensor", places: dict[str, int]) -> "Tensor":
        table = {"keys_strings": list(places), "values_int64s": list(places.values())}
        return texts.apply(
            "LabelEncoder", gives=np.int64, domain="ai.onnx.ml", default_int64=UNKNOWN, **table
        )

    texts = values.along_rows("Squeeze")
    lowered = texts.apply("StringNormalizer", case_change_action="LOWER", locale="C")
    # A level that another shares its letters with matches only as it is spelled.
    twins = Counter(level.lower() for level in column.levels)
    exact = place_of(texts, known)
    loose = place_of(lowered, {text: UNKNOWN if twins[text] > 1 else known[text] for text in known})
    places = (exact > UNKNOWN).apply("Where", exact, loose, gives=np.int64).along_rows("Unsqueeze")
    return places.apply("Equal", np.arange(column.width), gives=bool).cast(np.float32)
