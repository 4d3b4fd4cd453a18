"""How well probabilities put one class's rows ahead of the rest."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rosenblatt.engine.network import Floats
from rosenblatt.tables.histogram import Histogram

LIFT_SHARE = 0.1  # of the rows, from the top
_RESAMPLES = 200


class Ranking:
    """Rows in order of their probability of a class, in bounded memory."""

    def __init__(self, bins: int, can_resample: bool) -> None:
        self._histogram, self._can_resample = Histogram(bins), can_resample

    def add(self, probabilities: Floats, is_own: NDArray[np.bool_], weights: Floats) -> None:
        odds = probabilities / np.maximum(1 - probabilities, 1e-300)
        more = (weights**2, weights * probabilities) if self._can_resample else ()
        self._histogram.add(odds, weights * is_own, weights * ~is_own, *more)

    def figures(self) -> dict[str, float | None]:
        """AUC, average precision and lift, if there are rows both of the class and of the rest."""
        own, others = self._histogram.sums()[:2, ::-1]
        if not (own.any() and others.any()):
            return dict.fromkeys(("auc", "average_precision", "lift"))
        found, picked = own.cumsum(), (own + others).cumsum()
        # Rows that tie at the edge of the top count in proportion.
        at_top = np.interp(LIFT_SHARE * picked[-1], np.append(0, picked), np.append(0, found))
        return {
            "auc": float(others @ (found - own / 2) / (found[-1] * others.sum())),
            "average_precision": float(own @ (found / picked) / found[-1]),
            "lift": float(at_top / found[-1] / LIFT_SHARE),
        }

    def resamples(self) -> Iterator[tuple[Floats, NDArray[np.bool_], Floats]]:
        """A Poisson bootstrap, as arguments for `add`. A run of the commoner side is one row."""
        sums, generator = self._histogram.sums(), np.random.default_rng(0)
        is_rare = min(sums[:2] > 0, key=np.count_nonzero)
        starts = np.flatnonzero(np.append(True, is_rare[1:] | is_rare[:-1]))
        own, others, squares, probabilities = np.add.reduceat(sums, starts, axis=1)
        means, units = np.tile(np.array([probabilities, squares]) / (own + others), 2)
        is_own: Any = np.repeat([True, False], len(own))
        counts = np.append(own, others) / units
        for _ in range(_RESAMPLES):
            yield means, is_own, generator.poisson(counts) * units
