"""Training states as records of plain values, and back, for model files and checkpoints.

The kernels check no bounds, so restoring checks every shape and type that they rely on.
"""

import math
from itertools import pairwise
from typing import Any

import numpy as np

from rosenblatt.engine.activations import ACTIVATIONS, OUTPUT_ACTIVATIONS
from rosenblatt.engine.losses import LOSSES, Loss
from rosenblatt.engine.network import DType, Floats, Network, layers_of, pack, unpack
from rosenblatt.records.conformity import Record, checked, checked_tensor, require
from rosenblatt.training.history import Ending, History
from rosenblatt.training.perceptron import PerceptronState
from rosenblatt.training.scaling import ColumnStatistics, Scaling, ScalingMonitor
from rosenblatt.training.state import State
from rosenblatt.training.validation import ValidationResult

_COUNTERS = ("epoch", "step", "rows_seen", "schedule_start", "stale_epochs")
_MEASURES = ("slowdown", "best_loss", "last_loss")
_LARGEST_COUNT = 2**53  # which leaves training room to add to it


def describe_state(state: State) -> Record:
    network, monitor = state.network, state.monitor
    loss = network.loss
    plain = {"loss": loss.name, "loss_params": loss.parameters, "output": loss.output}
    return {
        "network": network._asdict() | plain | {"dtype": network.dtype.name},
        # The parameters and then each moment, layer by layer, in scaled units.
        "vectors": [
            [list(layer) for layer in layers_of(network, vector)] for vector in state.vectors
        ],
        "scalings": [
            [scaling.shift, scaling.factor, scaling.is_centred] if scaling.is_active else None
            for scaling in state.scalings
        ],
        "monitor": monitor and monitor._asdict() | {"recent": list(map(list, monitor.recent))},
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
    if stored.get("monitor") is not None:
        state.monitor = _monitor(stored["monitor"], state)
    for name in _COUNTERS:
        setattr(state, name, _counter(stored[name], name))
    for name in _MEASURES:
        setattr(state, name, float(checked(stored[name], float, name)))
    state.solver = checked(stored["solver"], str, "solver")
    state.mean_weight = checked(stored["mean_weight"], float | None, "mean_weight")
    require(state.mean_weight is None or 0 < state.mean_weight < math.inf, "mean_weight")
    require(state.slowdown >= 1 and state.schedule_start <= state.epoch, "schedule")
    return state


def describe_history(history: History, network: Network) -> Record:
    best = history.best_parameters
    return {
        "losses": list(history.losses),
        "validations": list(history.validations),
        "best_epoch": history.best_epoch,
        "best_validation": history.best_validation,
        "best_parameters": None if best is None else pack(network, best),
        "ending": history.ending.name,
    }


def restore_history(stored: Record, state: State) -> History:
    best, network = stored["best_validation"], state.network
    history = History(
        list(checked(stored["losses"], list[float], "losses")),
        [ValidationResult(*map(float, each)) for each in stored["validations"]],
        checked(stored["best_epoch"], int | None, "best epoch"),
        best and ValidationResult(*map(float, best)),
        ending=Ending[stored["ending"]],
    )
    if (packed := stored["best_parameters"]) is not None:
        checked_tensor(packed, pack(network, state.parameters).shape, network.dtype, "best weights")
        history.best_parameters = np.zeros_like(state.parameters)
        unpack(network, packed, history.best_parameters)
    return history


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


def _network(stored: Record) -> Network:
    require(checked(stored["loss"], str, "loss") in LOSSES, "loss")
    widths = checked(stored["widths"], tuple[int, ...], "layers")
    if "activation" in stored:  # format 1
        hidden, output = (stored["activation"],) * (len(widths) - 2), LOSSES[stored["loss"]].output
        stored = {"activations": hidden, "output": output, "loss_params": {}, **stored}
    output = checked(stored["output"], str, "output")
    require(LOSSES[stored["loss"]].output in ("identity", output), "loss")
    parameters = checked(stored["loss_params"], dict[str, float], "loss")
    network = Network(
        widths,
        checked(stored["activations"], tuple[str, ...], "activations"),
        Loss.of(stored["loss"], parameters, output),
        checked(stored["biases"], tuple[bool, ...], "layers"),
        checked(stored["residual"], bool, "layers"),
        _dtype(stored["dtype"]),
    )
    require(len(network.biases) == len(network.widths) - 1 > 0 < min(network.widths), "layers")
    require(len(network.activations) == len(widths) - 2, "activations")
    require({*network.activations} <= {*ACTIVATIONS}, "activations")
    require(network.loss.activation in OUTPUT_ACTIVATIONS, "output")
    return network


def _scaling(stored: list[Any] | None, size: int, dtype: DType) -> Scaling:
    if stored is None:
        return Scaling.none(size, dtype)
    shift, factor = (checked_tensor(part, (size,), dtype, "scaling") for part in stored[:2])
    with np.errstate(over="ignore"):
        scaling = Scaling.of(shift, factor, dtype, checked(stored[2], bool, "scaling"))
    require(factor.min() > 0 and np.isfinite(scaling.table).all(), "scaling")
    return scaling


def _monitor(stored: Record, state: State) -> ScalingMonitor:
    recent = []
    require(len(stored["recent"]) in (0, 1 if state.has_classes else 2), "monitor")
    for (*parts, rows), scaling in zip(stored["recent"], state.scalings, strict=False):
        mean, spread, peak, filled = (
            checked_tensor(part, (scaling.size,), np.dtype(np.float64), "monitor") for part in parts
        )
        require(_counter(rows, "monitor") > 0 <= np.min([spread, peak, filled]), "monitor")
        recent.append(ColumnStatistics(mean, spread, peak, filled, rows))
    require(0 <= checked(stored["outliers"], float, "monitor") < math.inf, "monitor")
    return ScalingMonitor(
        _counter(stored["digest"], "monitor"),
        tuple(recent),
        float(stored["outliers"]),
        checked(stored["has_given_weights"], bool, "monitor"),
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
