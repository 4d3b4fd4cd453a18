"""`coefs_` and `intercepts_`: a network's weights in the user's units, open to editing."""

from typing import Any

import numpy as np

from rosenblatt.engine.network import Floats, Network
from rosenblatt.estimators.inputs import check_numbers
from rosenblatt.training.state import State


class Export:
    """The arrays that were handed out, and what they held when they last matched the state."""

    def __init__(self, state: State) -> None:
        layers = [state.users_layer(index) for index in range(len(state.network.biases))]
        self.coefs, self.intercepts = (
            [weights for weights, _ in layers],
            [bias for _, bias in layers],
        )
        self._seen = self._fingerprints()

    def _fingerprints(self) -> list[Any]:
        try:
            arrays = list(map(np.asarray, (*self.coefs, *self.intercepts)))
        except ValueError as error:
            raise ValueError(
                f"coefs_ and intercepts_ must hold arrays of numbers: {error}"
            ) from None
        return [(array.shape, array.dtype, array.tobytes()) for array in arrays]

    def applied_to(self, state: State) -> State:
        """The state with the user's edits. Other layers keep their bits: converting back rounds."""
        now, count = self._fingerprints(), len(state.network.biases)
        if now == self._seen:
            return state
        layers = check_layers(self.coefs, self.intercepts, state.network, "coefs_", "intercepts_")
        edited = state.copy()
        for index, layer in enumerate(layers):
            if now[index::count] != self._seen[index::count]:
                with np.errstate(over="ignore", invalid="ignore"):
                    edited.set_users_layer(index, *layer)
        if not edited.is_finite():
            raise ValueError(
                f"coefs_ or intercepts_ is too large for {state.network.dtype} once it is scaled."
            )
        self._seen = now
        return edited


def check_layers(
    coefs: Any, intercepts: Any, network: Network, coefs_name: str, intercepts_name: str
) -> list[tuple[Floats, Floats]]:
    """Each layer's weights and biases, as float64. A bias of None is zero."""
    widths, count = network.widths, len(network.biases)
    for name, arrays in ((coefs_name, coefs), (intercepts_name, intercepts)):
        if not hasattr(arrays, "__len__") or len(arrays) != count:
            raise ValueError(
                f"{name} must be a list of {count} arrays, one for each layer of a network with "
                f"{widths} units. from_weights makes a network of another shape."
            )
    layers = []
    for index, (weights, bias) in enumerate(zip(coefs, intercepts, strict=True)):
        shape = widths[index : index + 2]
        row = np.zeros(shape[1]) if bias is None else np.atleast_1d(np.squeeze(bias))
        layers.append((
            check_numbers(weights, shape, f"{coefs_name}[{index}]", network.dtype),
            check_numbers(row, shape[1:], f"{intercepts_name}[{index}]", network.dtype),
        ))  # fmt: skip
    return layers
