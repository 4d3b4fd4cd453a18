"""Training states as records of plain values, and back, for model files and checkpoints.

The kernels check no bounds, so restoring checks every shape and type that they rely on.
"""

import math
from itertools import pairwise
from typing import Any

import numpy as np

from rosenblatt.engine.activations import ACTIVATIONS
from rosenblatt.engine.losses import LOSSES
from rosenblatt.engine.network import DType, Floats, Network, layers_of
from rosenblatt.files.conformity import checked, require
from rosenblatt.training.perceptron import PerceptronState
from rosenblatt.training.scaling import Columns, Scaling, Survey
from rosenblatt.training.state import State
from rosenblatt.training.validation import gives_classes

Record = dict[str, Any]

_COUNTERS = ("epoch", "step", "rows_seen", "schedule_start", "stale_epochs")
_MEASURES = ("slowdown", "best_loss", "last_loss")
_LARGEST_COUNT = 2**53  # which leaves training room to add to it


def describe_state(state: State) -> Record:
    network, survey = state.network, state.survey
    return {
        "network": network._asdict() | {"dtype": network.dtype.name},
        # The parameters and then each moment, layer by layer, in scaled units.
        "vectors": [
            [list(layer) for layer in layers_of(network, vector)] for vector in state.vectors
        ],
        "scalings": [
            [scaling.shift, scaling.factor, scaling.is_centred] if scaling.is_active else None
            for scaling in state.scalings
        ],
        "survey": survey and survey._asdict() | {"recent": list(map(list, survey.recent))},
        **{
            name: getattr(state, name)
            for name in ("seed", *_COUNTERS, *_MEASURES, "mean_weight", "solver")
        },
    }


def restore_state(stored: Record) -> State:
    network = _network(stored["network"])
    widths, dtype = network.widths, network.dtype
    # Before anything is allocated, so that a small file cannot ask for a huge network.
    require(stored["vectors"], "weights")
    for layers in stored["vectors"]:
        require(len(layers) == len(network.biases), "layers")
        for (weights, bias), shape in zip(layers, pairwise(widths), strict=True):
            checked_tensor(weights, shape, dtype, "weights")
            checked_tensor(bias, shape[1:], dtype, "biases")
    state = State.blank(network, _seed(stored["seed"]))
    require(len(stored["vectors"]) == len(state.vectors), "optimiser's moments")
    for vector, layers in zip(state.vectors, stored["vectors"], strict=True):
        for places, parts in zip(layers_of(network, vector), layers, strict=True):
            places[0][...], places[1][...] = parts
    inputs, targets = stored["scalings"]
    state.input_scaling = _scaling(inputs, widths[0], dtype)
    state.target_scaling = _scaling(targets, widths[-1], dtype)
    if stored.get("survey") is not None:
        state.survey = _survey(stored["survey"], state)
    for name in _COUNTERS:
        setattr(state, name, _counter(stored[name], name))
    for name in _MEASURES:
        setattr(state, name, float(checked(stored[name], float, name)))
    state.solver = checked(stored["solver"], str, "solver")
    state.mean_weight = checked(stored["mean_weight"], float | None, "mean_weight")
    require(state.mean_weight is None or 0 < state.mean_weight < math.inf, "mean_weight")
    require(state.slowdown >= 1 and state.schedule_start <= state.epoch, "schedule")
    return state


def restore_perceptron_state(stored: Record) -> PerceptronState:
    weights, keep = checked(stored["weights"], np.ndarray, "weights"), stored["keep"]
    dtype, shape = _dtype(weights.dtype.name), weights.shape
    require(len(shape) == 2 and shape[0] > 0 and shape[1] > 1, "weights")
    require(checked(keep, str, "keep") in ("last", "average", "best"), "keep")

    def spare(name: str, dtype: DType, only_with: str) -> Floats | None:
        if stored[name] is None:
            return None
        require(keep == only_with, name)
        return checked_tensor(stored[name], shape, dtype, name)

    state = PerceptronState(
        checked_tensor(weights, shape, dtype, "weights"),
        _seed(stored["seed"]),
        keep=keep,
        sums=spare("sums", np.dtype(np.float64), "average"),
        best=spare("best", dtype, "best"),
        **{name: _counter(stored[name], name) for name in ("epoch", "visits")},
    )
    with np.errstate(over="ignore"):
        require(np.isfinite(state.kept()).all(), "sums")
    return state


def checked_tensor(stored: Any, shape: tuple[int, ...], dtype: DType, part: str) -> Floats:
    tensor: Floats = checked(stored, np.ndarray, part)
    require(tensor.shape == shape and tensor.dtype == dtype and np.isfinite(tensor).all(), part)
    return tensor


def _network(stored: Record) -> Network:
    network = Network(
        checked(stored["widths"], tuple[int, ...], "layers"),
        checked(stored["activation"], str, "activation"),
        checked(stored["loss"], str, "loss"),
        checked(stored["biases"], tuple[bool, ...], "layers"),
        checked(stored["residual"], bool, "layers"),
        _dtype(stored["dtype"]),
    )
    require(len(network.biases) == len(network.widths) - 1 > 0 < min(network.widths), "layers")
    require(network.activation in ACTIVATIONS and network.loss in LOSSES, "activation or loss")
    return network


def _scaling(stored: list[Any] | None, size: int, dtype: DType) -> Scaling:
    if stored is None:
        return Scaling.none(size, dtype)
    shift, factor = (checked_tensor(part, (size,), dtype, "scaling") for part in stored[:2])
    with np.errstate(over="ignore"):
        scaling = Scaling.of(shift, factor, dtype, checked(stored[2], bool, "scaling"))
    require(factor.min() > 0 and np.isfinite(scaling.table).all(), "scaling")
    return scaling


def _survey(stored: Record, state: State) -> Survey:
    recent = []
    require(len(stored["recent"]) in (0, 1 if gives_classes(state) else 2), "survey")
    for (*parts, rows), scaling in zip(stored["recent"], state.scalings, strict=False):
        mean, spread, peak, filled = (
            checked_tensor(part, (scaling.size,), np.dtype(np.float64), "survey") for part in parts
        )
        require(_counter(rows, "survey") > 0 <= np.min([spread, peak, filled]), "survey")
        recent.append(Columns(mean, spread, peak, filled, rows))
    require(0 <= checked(stored["strays"], float, "survey") < math.inf, "survey")
    return Survey(
        _counter(stored["digest"], "survey"),
        tuple(recent),
        float(stored["strays"]),
        checked(stored["has_given_weights"], bool, "survey"),
    )


def _dtype(name: str) -> DType:
    require(checked(name, str, "dtype") in ("float32", "float64"), "dtype")
    return np.dtype(name)


def _seed(value: Any) -> int:
    require(checked(value, int, "seed") >= 0, "seed")
    return int(value)


def _counter(value: Any, name: str) -> int:
    require(0 <= checked(value, int, name) <= _LARGEST_COUNT, name)
    return int(value)
