"""`coefs_` and `intercepts_`: a network's weights in the user's units, open to editing."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from rosenblatt.engine.network import DType, Floats, Layers, Network
from rosenblatt.estimators.inputs import check_numbers
from rosenblatt.training.state import State

Snapshot = tuple[tuple[int, ...], DType, bytes, bool]

_UNSHARED = max(map(sys.getrefcount, [object()]))  # the count for what only its list refers to


class EditableWeights:
    """The arrays that were handed out, and what they held when they last matched the state."""

    def __init__(self, state: State) -> None:
        layers = [state.users_layer(index) for index in range(len(state.network.biases))]
        self._lists = [list(arrays) for arrays in zip(*layers, strict=True)]
        self._seen = list(map(_snapshot, self._arrays()))
        # Once nobody else holds the arrays, they cannot change until they are lent again.
        self._loans = self._returned = 0

    def lend(self, which: int) -> list[Floats]:
        """The weights, for 0, or the biases, for 1."""
        arrays = self._lists[which]
        self._loans += 1
        return arrays

    def assign(self, which: int, arrays: Sequence[Any]) -> None:
        self._lists[which] = [np.array(array) for array in arrays]
        self._loans += 1

    def applied_to(self, state: State) -> State:
        """The state with the user's edits. Other layers keep their bits: converting back rounds."""
        loans = self._loans
        if loans == self._returned:
            return state
        is_held = self._is_held()  # before this function refers to them itself
        arrays, count = self._arrays(), len(state.network.biases)
        is_same = list(map(_matches, arrays, self._seen))
        if len(arrays) != 2 * count or not all(is_same):
            coefs, intercepts = self._lists
            layers = check_layers(coefs, intercepts, state.network, "{}_")
            state = state.copy()
            for index, layer in enumerate(layers):
                if not all(is_same[index::count]):
                    with np.errstate(over="ignore", invalid="ignore"):
                        state.set_users_layer(index, *layer)
            if not state.is_finite():
                raise ValueError(
                    f"coefs_ or intercepts_ is too large for {state.network.dtype} once it is scaled."
                )
            state.monitor = state.monitor and state.monitor._replace(has_given_weights=True)
            self._seen = list(map(_snapshot, arrays))
        if not is_held:
            self._returned = loans
        return state

    def _arrays(self) -> list[Floats]:
        try:
            return [np.asarray(array) for arrays in self._lists for array in arrays]
        except ValueError as error:
            raise ValueError(
                f"coefs_ and intercepts_ must hold arrays of numbers: {error}"
            ) from None

    def _is_held(self) -> bool:
        """Whether anything else refers to the lists or their arrays, as a view of one does."""
        if max(map(sys.getrefcount, self._lists)) > _UNSHARED:
            return True
        return any(
            max(map(sys.getrefcount, arrays), default=0) > _UNSHARED
            or not all(type(array) is np.ndarray and array.base is None for array in arrays)
            for arrays in self._lists
        )


def _snapshot(array: Floats) -> Snapshot:
    return array.shape, array.dtype, array.tobytes("A"), array.flags.fnc


def _matches(array: Floats, snapshot: Snapshot) -> bool:
    shape, dtype, content, is_by_column = snapshot
    if array.shape != shape or array.dtype != dtype:
        return False
    # Unlike ==, this compares the bytes where they lie.
    return content.startswith(np.ascontiguousarray(array.T if is_by_column else array).data)


def check_layers(
    coefs: Any, intercepts: Any, network: Network, naming: str, count: int | None = None
) -> Layers:
    """The weights and biases of all the layers, or the first `count`. A bias of None is zero."""
    coefs_name, intercepts_name = naming.format("coefs"), naming.format("intercepts")
    widths, count = network.widths, len(network.biases) if count is None else count
    if not hasattr(coefs, "__len__") or len(coefs) != count:
        raise ValueError(
            f"{coefs_name} must be a list of {len(network.biases)} arrays, one for each layer of a "
            f"network with {widths} units. from_weights makes a network of another shape."
        )
    if not hasattr(intercepts, "__len__") or len(intercepts) != count:
        raise ValueError(
            f"{intercepts_name} must be a list of {count} arrays, one for each of {coefs_name}. "
            "None in place of one stands for zeros."
        )
    layers = []
    for index, (given, bias) in enumerate(zip(coefs, intercepts, strict=True)):
        shape = widths[index : index + 2]
        row = np.zeros(shape[1]) if bias is None else np.atleast_1d(np.squeeze(bias))
        weights = check_numbers(given, shape, f"{coefs_name}[{index}]", network.dtype)
        row = check_numbers(row, shape[1:], f"{intercepts_name}[{index}]", network.dtype)
        layers.append((weights, row))
    return layers
