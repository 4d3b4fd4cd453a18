"""Each estimator as a record of plain values, and back.

These names are the file format's. A record may be anyone's work, and the kernels check no bounds,
so restoring checks every shape and type that they rely on.
"""

import dataclasses
import typing
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from rosenblatt.estimators.classifier import MLPClassifier
from rosenblatt.estimators.inputs import check_numbers
from rosenblatt.estimators.labels import Balance, HasClasses
from rosenblatt.estimators.mlp import MLP
from rosenblatt.estimators.perceptron import Perceptron
from rosenblatt.estimators.regressor import MLPRegressor
from rosenblatt.files.reading import Source
from rosenblatt.files.states import (
    Record,
    describe_state,
    require,
    restore_perceptron_state,
    restore_state,
)
from rosenblatt.tables.columns import COLUMNS, Column
from rosenblatt.tables.encoder import TableEncoder
from rosenblatt.tables.estimators import TableClassifier, TableRegressor
from rosenblatt.training.checks import check_settings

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
        "state": describe_state(state),
        "multilabel": getattr(model, "_is_multilabel", False),
    }


def restore(record: Record) -> Any:
    kind = {kind.__name__: kind for kind in _ATTRIBUTES}[record["class"]]
    model = kind(**record["settings"])
    check_settings(model)
    for name in _ATTRIBUTES[kind]:
        setattr(model, name, record["attributes"][name])
    if isinstance(model, HasClasses):
        model._adopt_classes(record["classes"])
        require(model.classes_.ndim == 1, "classes")
        shares, total = record["balance"]
        model._balance = Balance(
            check_numbers(shares, model.classes_.shape, "balance", np.dtype(np.float64)),
            float(total),
        )
    if isinstance(model, TableEncoder):
        columns = [_restore_column(column) for column in record["columns"]]
        require(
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
            require(_are(str, *record["names"]), "column names")
            model.feature_names_in_ = np.array(record["names"], object)
            require(model.feature_names_in_.shape == (model.n_features_in_,), "column names")
    return model


def _restore_column(record: Record) -> Column:
    column: Column = COLUMNS[record.pop("kind")](**record)
    for field in dataclasses.fields(column):
        value, items = getattr(column, field.name), typing.get_args(field.type)
        is_sound = (
            _are(tuple, value) and _are(items[0], *value) if items else _are(field.type, value)
        )
        require(is_sound, "columns")
    require(0 < column.width <= _MOST_FEATURES, "columns")
    return column


def _are(kind: Any, *values: Any) -> bool:
    return all(isinstance(value, kind) for value in values)


def _restore_table(model: Any, record: Record) -> None:
    encoder, networks = (
        restore(record["encoder"]),
        [restore(network) for network in record["networks"]],
    )
    require(isinstance(encoder, TableEncoder) and bool(networks), "parts")
    for network in networks:
        require(type(network) is model._NETWORK_TYPE, "networks")
        require(network.n_features_in_ == encoder.width, "features")
        require(
            len(getattr(network, "classes_", ())) == len(getattr(model, "classes_", ())), "classes"
        )
    if isinstance(model, TableRegressor):
        require(_are(float, model.target_mean_, model.target_spread_), "targets")
    model._state = encoder, networks
    if record["source"] is not None:
        model.source_ = Source.from_record(record["source"])


def _restore_perceptron(model: Any, record: Record) -> None:
    state, classes = restore_perceptron_state(record["state"]), len(model.classes_)
    shape = state.weights.shape
    require(classes > 1 and shape[0] == (classes if classes > 2 else 1), "shape")
    model.n_features_in_, model.errors_ = shape[1] - 1, list(model.errors_)
    model._history = list(record["history"].reshape(-1, *shape))
    model._state, model._weights = state, state.kept().copy()


def _restore_network(model: MLP, record: Record) -> None:
    state = restore_state(record["state"])
    widths = state.network.widths
    model.n_features_in_, model.n_outputs_ = widths[0], widths[-1]
    model.n_layers_, model.out_activation_ = len(widths), state.output
    if isinstance(model, MLPClassifier):
        model._is_multilabel = bool(record["multilabel"])
        require(
            len(model.classes_) == widths[-1] or (len(model.classes_), widths[-1]) == (2, 1),
            "classes",
        )
    model._state = state
