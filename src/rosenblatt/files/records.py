"""Each estimator as a record of plain values, and back.

These names are the file format's. A record may be anyone's work, and the kernels check no bounds,
so restoring checks every shape and type that they rely on.
"""

import dataclasses
import typing
from itertools import pairwise
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from rosenblatt.engine.activations import ACTIVATIONS
from rosenblatt.engine.losses import LOSSES
from rosenblatt.engine.network import DType, Floats, Network, layers_of
from rosenblatt.estimators.classifier import MLPClassifier
from rosenblatt.estimators.inputs import check_numbers
from rosenblatt.estimators.labels import Balance, HasClasses
from rosenblatt.estimators.mlp import MLP
from rosenblatt.estimators.perceptron import Perceptron
from rosenblatt.estimators.regressor import MLPRegressor
from rosenblatt.files.reading import Source
from rosenblatt.tables.columns import COLUMNS, Column
from rosenblatt.tables.encoder import TableEncoder
from rosenblatt.tables.estimators import TableClassifier, TableRegressor
from rosenblatt.training.checks import check_settings
from rosenblatt.training.perceptron import PerceptronState
from rosenblatt.training.scaling import Scaling
from rosenblatt.training.state import State

Record = dict[str, Any]

_MLP_ATTRIBUTES = (
    "loss_curve_", "validation_loss_curve_", "validation_scores_", "best_epoch_",
    "best_validation_score_", "best_loss_", "loss_", "n_iter_", "t_",
)  # fmt: skip
# What each class stores as it is.
_ATTRIBUTES: dict[type, tuple[str, ...]] = {
    Perceptron: ("errors_", "n_iter_"),
    MLPClassifier: _MLP_ATTRIBUTES,
    MLPRegressor: _MLP_ATTRIBUTES,
    TableEncoder: (),
    TableClassifier: (),
    TableRegressor: ("target_mean_", "target_spread_", "is_non_negative_"),
}
_MOST_FEATURES = 2**20  # from one column
_COUNTERS = ("seed", "epoch", "step", "rows_seen", "schedule_start", "stale_epochs")
_MEASURES = ("slowdown", "best_loss", "last_loss")


def describe(model: Any) -> Record:
    if type(model) not in _ATTRIBUTES:
        raise TypeError(
            f"Only Rosenblatt's own estimators can be saved, not a {type(model).__name__}."
        )
    check_is_fitted(model)
    record = {
        "class": type(model).__name__,
        "settings": model.get_params(deep=False),
        "attributes": {name: getattr(model, name) for name in _ATTRIBUTES[type(model)]},
    }
    if isinstance(model, HasClasses):
        record |= {"classes": model.classes_, "balance": list(model._balance)}
    if isinstance(model, TableEncoder):
        columns = [{"kind": column.kind, **dataclasses.asdict(column)} for column in model.columns_]
        has_names = hasattr(model, "feature_names_in_")
        return record | {
            "names": model.names_,
            "has_names": has_names,
            "columns": columns,
            "ignored": model.ignored_,
        }
    if isinstance(model, TableClassifier | TableRegressor):
        source = getattr(model, "source_", None)
        return record | {
            "encoder": describe(model.encoder_),
            "networks": [describe(network) for network in model.networks_],
            "source": source and dataclasses.asdict(source),
        }
    record["names"] = getattr(model, "feature_names_in_", None)
    state = model._current_state()
    if isinstance(model, Perceptron):
        return record | {"state": dict(vars(state)), "history": model.weights_history_}
    return record | {
        "state": _describe_state(state),
        "multilabel": getattr(model, "_is_multilabel", False),
    }


def _describe_state(state: State) -> Record:
    network = state.network
    return {
        "network": network._asdict() | {"dtype": network.dtype.name},
        # The parameters and then each moment, layer by layer, in scaled units.
        "vectors": [
            [list(layer) for layer in layers_of(network, vector)] for vector in state.vectors
        ],
        "scalings": [
            [scaling.shift, scaling.factor, scaling.is_centred] if scaling.is_active else None
            for scaling in (state.input_scaling, state.target_scaling)
        ],
        **{
            name: getattr(state, name) for name in (*_COUNTERS, *_MEASURES, "mean_weight", "solver")
        },
    }


def restore(record: Record) -> Any:
    kind = {kind.__name__: kind for kind in _ATTRIBUTES}[record["class"]]
    model = kind(**record["settings"])
    check_settings(model)
    for name in _ATTRIBUTES[kind]:
        setattr(model, name, record["attributes"][name])
    if isinstance(model, HasClasses):
        model._adopt_classes(record["classes"])
        _require(model.classes_.ndim == 1, "classes")
        shares, total = record["balance"]
        model._balance = Balance(
            check_numbers(shares, model.classes_.shape, "balance", _dtype("float64")), float(total)
        )
    if isinstance(model, TableEncoder):
        columns = [_restore_column(column) for column in record["columns"]]
        _require(
            bool(columns) and _are(str, *record["names"], *record["ignored"].values()),
            "column names",
        )
        model.adopt(
            list(record["names"]), bool(record["has_names"]), columns, dict(record["ignored"])
        )
    elif isinstance(model, TableClassifier | TableRegressor):
        _restore_table(model, record)
    else:
        (_restore_perceptron if isinstance(model, Perceptron) else _restore_network)(model, record)
        if record["names"] is not None:
            _require(_are(str, *record["names"]), "column names")
            model.feature_names_in_ = np.array(record["names"], object)
            _require(model.feature_names_in_.shape == (model.n_features_in_,), "column names")
    return model


def _restore_column(record: Record) -> Column:
    column: Column = COLUMNS[record.pop("kind")](**record)
    for field in dataclasses.fields(column):
        value, items = getattr(column, field.name), typing.get_args(field.type)
        is_sound = (
            _are(tuple, value) and _are(items[0], *value) if items else _are(field.type, value)
        )
        _require(is_sound, "columns")
    _require(0 < column.width <= _MOST_FEATURES, "columns")
    return column


def _are(kind: Any, *values: Any) -> bool:
    return all(isinstance(value, kind) for value in values)


def _restore_table(model: Any, record: Record) -> None:
    encoder, networks = (
        restore(record["encoder"]),
        [restore(network) for network in record["networks"]],
    )
    _require(isinstance(encoder, TableEncoder) and bool(networks), "parts")
    for network in networks:
        _require(type(network) is model._NETWORK_TYPE, "networks")
        _require(
            network.n_features_in_ == sum(column.width for column in encoder.columns_), "features"
        )
        _require(
            len(getattr(network, "classes_", ())) == len(getattr(model, "classes_", ())), "classes"
        )
    if isinstance(model, TableRegressor):
        _require(_are(float, model.target_mean_, model.target_spread_), "targets")
    model._state = encoder, networks
    if record["source"] is not None:
        model.source_ = Source.from_record(record["source"])


def _restore_perceptron(model: Any, record: Record) -> None:
    stored = record["state"]
    weights, classes = stored["weights"], len(model.classes_)
    dtype, shape = _dtype(weights.dtype.name), (classes if classes > 2 else 1, weights.shape[-1])
    _require(classes > 1 and shape[1] > 1, "shape")

    def checked(name: str, dtype: DType) -> Any:
        return (
            None
            if stored[name] is None
            else check_numbers(stored[name], shape, name, dtype).astype(dtype)
        )

    counters = {name: _counter(stored[name]) for name in ("seed", "epoch", "visits")}
    state = PerceptronState(
        checked("weights", dtype),
        keep=stored["keep"],
        sums=checked("sums", _dtype("float64")),
        best=checked("best", dtype),
        **counters,
    )
    model.n_features_in_, model.errors_ = shape[1] - 1, list(model.errors_)
    model._history = list(record["history"].reshape(-1, *shape))
    model._state, model._weights = state, state.kept().copy()


def _restore_network(model: MLP, record: Record) -> None:
    stored = record["state"]
    shape = stored["network"]
    widths, biases = tuple(map(_counter, shape["widths"])), tuple(map(bool, shape["biases"]))
    network = Network(
        widths,
        shape["activation"],
        shape["loss"],
        biases,
        bool(shape["residual"]),
        _dtype(shape["dtype"]),
    )
    _require(min(widths) > 0 and len(biases) == len(widths) - 1 > 0, "layers")
    _require(network.activation in ACTIVATIONS and network.loss in LOSSES, "activation or loss")
    # Before anything is allocated, so that a small file cannot ask for a huge network.
    _require(
        [weights.shape for weights, _ in stored["vectors"][0]] == list(pairwise(widths)), "weights"
    )
    state = State.blank(network, 0)
    for vector, layers in zip(state.vectors, stored["vectors"], strict=True):
        for places, parts in zip(layers_of(network, vector), layers, strict=True):
            for place, part in zip(places, parts, strict=True):
                place[...] = check_numbers(part, place.shape, "a layer", network.dtype)
    state.input_scaling, state.target_scaling = (
        _scaling(scaling, size, network.dtype)
        for scaling, size in zip(stored["scalings"], (widths[0], widths[-1]), strict=True)
    )
    for name in _COUNTERS:
        setattr(state, name, _counter(stored[name]))
    for name in _MEASURES:
        setattr(state, name, float(stored[name]))
    state.solver, state.mean_weight = (
        str(stored["solver"]),
        stored["mean_weight"] and float(stored["mean_weight"]),
    )
    model.n_features_in_, model.n_outputs_ = widths[0], widths[-1]
    model.n_layers_, model.out_activation_ = len(widths), state.output
    if isinstance(model, MLPClassifier):
        model._is_multilabel = bool(record["multilabel"])
        _require(
            len(model.classes_) == widths[-1] or (len(model.classes_), widths[-1]) == (2, 1),
            "classes",
        )
    model._state = state


def _scaling(stored: list[Any] | None, size: int, dtype: DType) -> Scaling:
    if stored is None:
        return Scaling.none(size, dtype)
    parts: list[Floats] = [check_numbers(part, (size,), "a scaling", dtype) for part in stored[:2]]
    return Scaling.of(parts[0], parts[1], dtype, bool(stored[2]))


def _dtype(name: str) -> DType:
    _require(name in ("float32", "float64"), "dtype")
    return np.dtype(name)


def _counter(value: Any) -> int:
    _require(type(value) is int and 0 <= value < 2**63, "a count")
    return int(value)


def _require(condition: bool, part: str) -> None:
    if not condition:
        raise ValueError(f"its {part} do not fit the rest")
