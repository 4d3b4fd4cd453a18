"""A network's layers as every export sees them."""

from typing import NamedTuple

from rosenblatt.engine.network import Floats
from rosenblatt.training.state import State


class ExportedLayer(NamedTuple):
    weights: Floats  # inputs × units, in scaled units
    bias: Floats
    learns_bias: bool
    activation: str
    residual_share: float | None  # of its values, which a residual block adds to its inputs


def exported_layers(state: State) -> list[ExportedLayer]:
    """The hidden layers, and then the output layer."""
    network, depth = state.network, len(state.layers) - 1
    activations = [*network.activations, state.output]
    shares = [1 / depth if network.is_residual(index) else None for index in range(depth + 1)]
    return [
        ExportedLayer(weights, bias, network.biases[index], activations[index], shares[index])
        for index, (weights, bias) in enumerate(state.layers)
    ]
