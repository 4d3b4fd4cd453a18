"""Each estimator as a record of plain values, and back.

These names are the file format's. A record may be anyone's work, and the kernels check no bounds,
so restoring checks every shape and type that they rely on.
"""

import dataclasses
import math
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from rosenblatt.estimators.base import Estimator
from rosenblatt.estimators.classifier import MLPClassifier
from rosenblatt.estimators.labels import Balance, HasClasses
from rosenblatt.estimators.mlp import MLP
from rosenblatt.estimators.perceptron import Perceptron
from rosenblatt.estimators.regressor import MLPRegressor
from rosenblatt.files.conformity import checked, conforms, require
from rosenblatt.files.encoders import describe_encoder, restore_encoder
from rosenblatt.files.reading import Source
from rosenblatt.files.states import (
    Record,
    checked_tensor,
    describe_state,
    restore_perceptron_state,
    restore_state,
)
from rosenblatt.tables.encoder import TableEncoder
from rosenblatt.tables.estimators import MOST_CLASSES, TableClassifier, TableRegressor
from rosenblatt.training.checks import check_settings
from rosenblatt.training.perceptron import HISTORY_NUMBERS
from rosenblatt.training.validation import gives_classes

_MLP_ATTRIBUTES = {
    "loss_curve_": list[float],
    "validation_loss_curve_": list[float] | None,
    "validation_scores_": list[float] | None,
    "best_epoch_": int | None,
    "best_validation_score_": float | None,
    "best_loss_": float | None,
    "loss_": float,
    "n_iter_": int,
    "t_": int,
}
# What each class stores as it is, and of what type.
_ATTRIBUTES: dict[type, dict[str, Any]] = {
    Perceptron: {"errors_": list[int], "n_iter_": int},
    MLPClassifier: _MLP_ATTRIBUTES,
    MLPRegressor: _MLP_ATTRIBUTES,
    TableEncoder: {},
    TableClassifier: {},
    TableRegressor: {"target_mean_": float, "target_spread_": float, "is_non_negative_": bool},
}


def describe(model: Any) -> Record:
    if type(model) not in _ATTRIBUTES:
        raise TypeError(
            f"Only Rosenblatt's own estimators can be saved, not a {type(model).__name__}. "
            "Keep a Pipeline with pickle, or use TableClassifier, which has its encoding inside."
        )
    check_is_fitted(model)
    if isinstance(model, Estimator):
        model._require_fit()  # or an edited attribute would make a file that cannot be loaded
    record = {
        "class": type(model).__name__,
        "settings": model.get_params(deep=False),
        "attributes": {name: getattr(model, name) for name in _ATTRIBUTES[type(model)]},
    }
    if isinstance(model, HasClasses):
        record |= {"classes": model.classes_, "balance": list(model._balance)}
    if isinstance(model, TableEncoder):
        return record | describe_encoder(model)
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
    for name, annotation in _ATTRIBUTES[kind].items():
        setattr(model, name, checked(record["attributes"][name], annotation, name))
    if isinstance(model, HasClasses):
        _restore_classes(model, record)
    if isinstance(model, TableEncoder):
        restore_encoder(model, record)
    elif isinstance(model, TableClassifier | TableRegressor):
        _restore_table(model, record)
    else:
        (_restore_perceptron if isinstance(model, Perceptron) else _restore_network)(model, record)
        if record["names"] is not None:
            names = list(record["names"])
            require(all(isinstance(name, str) for name in names), "column names")
            require(len(names) == model.n_features_in_, "column names")
            model.feature_names_in_ = np.array(names, object)
    return model


def _restore_classes(model: HasClasses, record: Record) -> None:
    classes, (shares, total) = checked(record["classes"], np.ndarray, "classes"), record["balance"]
    require(classes.ndim == 1 and len(classes), "classes")
    require(classes.dtype != object or conforms(list(classes), list[str | float | bool]), "classes")
    checked_tensor(shares, classes.shape, np.dtype(np.float64), "balance")
    require(0 <= checked(total, float, "balance") < math.inf, "balance")
    model.classes_, model._balance = classes, Balance(shares, float(total))


def _restore_table(model: Any, record: Record) -> None:
    encoder, networks = restore(record["encoder"]), list(map(restore, record["networks"]))
    require(isinstance(encoder, TableEncoder) and networks, "parts")
    shape = (encoder.width, model._outputs)
    for network in networks:
        require(type(network) is model._NETWORK_TYPE and network.solver != "lbfgs", "networks")
        require((network.n_features_in_, network.n_outputs_) == shape, "networks")
        require(not hasattr(network, "feature_names_in_"), "networks")
        if isinstance(model, TableClassifier):
            count = len(model.classes_)
            require(1 < count <= MOST_CLASSES and not network._is_multilabel, "classes")
            require(network.classes_.tolist() == list(range(count)), "classes")
    if isinstance(model, TableRegressor):
        require(math.isfinite(model.target_mean_) and 0 < model.target_spread_ < math.inf, "target")
    model._state = encoder, networks
    if record["source"] is not None:
        model.source_ = Source.from_record(record["source"])


def _restore_perceptron(model: Any, record: Record) -> None:
    state, classes = restore_perceptron_state(record["state"]), len(model.classes_)
    shape, history = state.weights.shape, checked(record["history"], np.ndarray, "history")
    require(classes > 1 and shape[0] == (classes if classes > 2 else 1), "classes")
    require(history.dtype == state.weights.dtype and history.size <= HISTORY_NUMBERS, "history")
    require(history.shape[1:] == model._shaped(state.weights).shape, "history")
    model.n_features_in_, model._history = shape[1] - 1, list(history.reshape(-1, *shape))
    model._state, model._weights = state, state.kept().copy()


def _restore_network(model: MLP, record: Record) -> None:
    state = restore_state(record["state"])
    widths = state.network.widths
    model.n_features_in_, model.n_outputs_ = widths[0], widths[-1]
    model.n_layers_ = len(widths)
    require(gives_classes(state) == isinstance(model, MLPClassifier), "loss")
    if isinstance(model, MLPClassifier):
        model._is_multilabel = checked(record["multilabel"], bool, "classes")
        is_binary = (len(model.classes_), widths[-1]) == (2, 1) and not model._is_multilabel
        require(is_binary or len(model.classes_) == widths[-1], "classes")
        require(state.output == "logistic" or not (is_binary or model._is_multilabel), "loss")
        require(not state.target_scaling.is_active, "scaling")
    model._state = state
