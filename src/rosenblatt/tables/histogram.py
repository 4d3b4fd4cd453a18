"""Sums for each value of a key, in bounded memory."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


class Histogram:
    """Sums by key, exact for one `add` or while keys are few. Then keys lose their last bits."""

    def __init__(self, bins: int) -> None:
        self._bins, self._dropped_bits = bins, 0
        self._keys: list[NDArray[np.int64]] = []
        self._amounts: list[NDArray[np.float64]] = []

    def add(self, keys: NDArray[Any], *amounts: NDArray[Any]) -> None:
        if sum(map(len, self._keys)) > 2 * self._bins:
            self._merge(self._bins)
        # As integers, floats sort by their magnitude, so negative ones are turned round.
        bits = (np.asarray(keys, float) + 0.0).view(np.int64)
        self._keys.append(np.where(bits < 0, bits ^ (2**63 - 1), bits) >> self._dropped_bits)
        self._amounts.append(np.array(amounts, float))

    def sums(self) -> NDArray[np.float64]:
        """A row for each kind of amount, in order of the keys."""
        self._merge(np.inf)
        return self._amounts[0]

    def _merge(self, most: float) -> None:
        keys = np.concatenate(self._keys)
        order = np.argsort(keys)
        keys = keys[order]
        while np.count_nonzero(changes := keys[1:] != keys[:-1]) >= most:
            keys >>= 1
            self._dropped_bits += 1
        starts = np.flatnonzero(np.append(True, changes))
        amounts = np.concatenate(self._amounts, axis=1)[:, order]
        self._keys, self._amounts = [keys[starts]], [np.add.reduceat(amounts, starts, axis=1)]
