"""The threshold at which missed events and false alarms cost the least."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rosenblatt.engine.network import Floats
from rosenblatt.training.checks import POSITIVE

_FOLDS = 10


class Cost(NamedTuple):
    miss: float  # of an event that is not predicted
    alarm: float  # of one that is predicted, and does not happen

    @classmethod
    def of(cls, given: Any) -> "Cost":
        is_whole = isinstance(given, Mapping) and set(given) == set(cls._fields)
        if not (is_whole and all(map(POSITIVE.test, given.values()))):
            raise ValueError(
                f"The cost must give 'miss' and 'alarm', each {POSITIVE.description}, not {given!r}."
            )
        return cls(float(given["miss"]), float(given["alarm"]))

    def threshold(
        self, probabilities: Floats, is_event: NDArray[np.bool_], weights: Floats
    ) -> float:
        """The cheapest threshold for these rows. It lies between two of them, and has few digits."""
        values, places = np.unique(probabilities.astype(float), return_inverse=True)
        miss, alarm = np.array(self) / max(self)
        # What it adds to the cost to pass over all the rows below each candidate.
        rises = np.append(
            0, np.bincount(places, weights * np.where(is_event, miss, -alarm)).cumsum()
        )
        lows, highs = np.append(0, values), np.append(values, 1)
        rises[-1] = np.inf if values[-1] >= 1 else rises[-1]  # no threshold passes over certainty
        # Of candidates that are as cheap, this is nearest to the best for exact probabilities.
        cheapest = np.flatnonzero(rises <= rises.min() + 1e-12 * abs(rises.min()))
        middles = (lows + highs)[cheapest] / 2
        nearest = abs(middles - alarm / (miss + alarm)).argmin()
        low, high = lows[cheapest[nearest]], highs[cheapest[nearest]]
        rounded = (float(f"{middles[nearest]:.{digits}g}") for digits in range(2, 17))
        return next((each for each in rounded if low < each < high), float(high))

    def cross_validated(
        self, probabilities: Floats, is_event: NDArray[np.bool_], weights: Floats
    ) -> float:
        """The cost per row, if each stratified fold takes the threshold that suits the others.

        On the rows that chose it, a threshold seems cheaper than it will be on new ones.
        """
        folds = np.argsort(np.argsort(is_event, kind="stable")) % _FOLDS
        thresholds = [
            self.threshold(probabilities[rest], is_event[rest], weights[rest])
            for rest in (folds != fold for fold in range(_FOLDS))
        ]
        is_wrong = (probabilities >= np.take(thresholds, folds)) != is_event
        return float(np.average(is_wrong * np.where(is_event, *self), weights=weights))
