"""Accuracy and errors, over rows that come a block at a time. Every score is made from these."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rosenblatt.engine.network import Floats


class Metrics:
    """Weighted sums. Targets and answers have a column for each output, or one of class numbers."""

    def __init__(self, has_classes: bool) -> None:
        self._has_classes, self._pivot = has_classes, np.empty(0)
        self.weight, self._sums = 0.0, np.zeros(1)

    def add(self, targets: NDArray[Any], answers: NDArray[Any], weights: Floats) -> None:
        self.weight += float(weights.sum(dtype=float))
        if self._has_classes:
            self._sums += weights[(answers == targets).all(axis=1)].sum(dtype=float)
            return
        # Measured from one of themselves, large targets keep their variance.
        self._pivot = self._pivot if len(self._pivot) else targets[0].astype(float)
        deviations, errors = targets - self._pivot, targets - answers.astype(float)
        terms = [deviations, deviations**2, errors**2, abs(errors)]
        self._sums = self._sums + np.einsum("r,sro->so", weights, terms)

    @property
    def accuracy(self) -> float:
        return float(self._sums[0] / self.weight)

    @property
    def variances(self) -> Floats:
        """The variance of each output's targets."""
        mean, squares = self._sums[:2] / self.weight
        return np.maximum(squares - mean**2, 0)  # type: ignore[no-any-return]

    @property
    def rmse(self) -> float:
        return float(np.sqrt(self._sums[2].mean() / self.weight))

    @property
    def mae(self) -> float:
        return float(self._sums[3].mean() / self.weight)

    @property
    def r2(self) -> float:
        """R². As in scikit-learn, a constant target scores 1 if it is met exactly, and 0 if not."""
        errors, variances = self._sums[2] / self.weight, self.variances
        return float(1 - np.divide(errors, variances, np.sign(errors), where=variances > 0).mean())
