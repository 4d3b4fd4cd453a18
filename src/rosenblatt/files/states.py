"""Training states as records of plain values, and back, for model files and checkpoints.

The kernels check no bounds, so restoring checks every shape and type that they rely on.
"""

from itertools import pairwise
from typing import Any

import numpy as np

from rosenblatt.engine.activations import ACTIVATIONS
from rosenblatt.engine.losses import LOSSES
from rosenblatt.engine.network import DType, Floats, Network, layers_of
from rosenblatt.estimators.inputs import check_numbers
from rosenblatt.training.perceptron import PerceptronState
from rosenblatt.training.scaling import Scaling
from rosenblatt.training.state import State

Record = dict[str, Any]

_COUNTERS = ("seed", "epoch", "step", "rows_seen", "schedule_start", "stale_epochs")
_MEASURES = ("slowdown", "best_loss", "last_loss")


def describe_state(state: State) -> Record:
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


def restore_state(stored: Record) -> State:
    shape = stored["network"]
    widths, biases = tuple(map(_counter, shape["widths"])), tuple(map(bool, shape["biases"]))
    dtype, residual = _dtype(shape["dtype"]), bool(shape["residual"])
    network = Network(widths, shape["activation"], shape["loss"], biases, residual, dtype)
    require(min(widths) > 0 and len(biases) == len(widths) - 1 > 0, "layers")
    require(network.activation in ACTIVATIONS and network.loss in LOSSES, "activation or loss")
    # Before anything is allocated, so that a small file cannot ask for a huge network.
    require(
        [weights.shape for weights, _ in stored["vectors"][0]] == list(pairwise(widths)), "weights"
    )
    state = State.blank(network, 0)
    for vector, layers in zip(state.vectors, stored["vectors"], strict=True):
        for places, parts in zip(layers_of(network, vector), layers, strict=True):
            for place, part in zip(places, parts, strict=True):
                place[...] = check_numbers(part, place.shape, "a layer", dtype)
    state.input_scaling, state.target_scaling = (
        _scaling(scaling, size, dtype)
        for scaling, size in zip(stored["scalings"], (widths[0], widths[-1]), strict=True)
    )
    for name in _COUNTERS:
        setattr(state, name, _counter(stored[name]))
    for name in _MEASURES:
        setattr(state, name, float(stored[name]))
    state.solver = str(stored["solver"])
    state.mean_weight = stored["mean_weight"] and float(stored["mean_weight"])
    return state


def restore_perceptron_state(stored: Record) -> PerceptronState:
    dtype, shape = _dtype(stored["weights"].dtype.name), stored["weights"].shape
    require(len(shape) == 2 and shape[0] > 0 and shape[1] > 1, "shape")

    def checked(name: str, dtype: DType) -> Any:
        if stored[name] is None:
            return None
        return check_numbers(stored[name], shape, name, dtype).astype(dtype)

    return PerceptronState(
        checked("weights", dtype),
        keep=stored["keep"],
        sums=checked("sums", np.dtype(np.float64)),
        best=checked("best", dtype),
        **{name: _counter(stored[name]) for name in ("seed", "epoch", "visits")},
    )


def _scaling(stored: list[Any] | None, size: int, dtype: DType) -> Scaling:
    if stored is None:
        return Scaling.none(size, dtype)
    parts: list[Floats] = [check_numbers(part, (size,), "a scaling", dtype) for part in stored[:2]]
    return Scaling.of(parts[0], parts[1], dtype, bool(stored[2]))


def _dtype(name: str) -> DType:
    require(name in ("float32", "float64"), "dtype")
    return np.dtype(name)


def _counter(value: Any) -> int:
    require(type(value) is int and 0 <= value < 2**63, "a count")
    return int(value)


def require(condition: bool, part: str) -> None:
    if not condition:
        raise ValueError(f"its {part} do not fit the rest")
