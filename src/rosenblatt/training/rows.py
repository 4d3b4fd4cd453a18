"""A call's rows, once they have been checked."""

from typing import NamedTuple

import numpy as np

from rosenblatt.engine.data import Examples, Matrix, as_examples
from rosenblatt.engine.network import DType, Floats, Indices


class Rows(NamedTuple):
    """Checked data. The weights include the classes'."""

    X: Matrix
    targets: Floats
    weights: Floats | None
    subset: Indices | None = None

    def mean_weight(self) -> float:
        if self.weights is None:
            return 1.0
        return float((self.weights if self.subset is None else self.weights[self.subset]).mean())

    def examples(self, dtype: DType, mean_weight: float) -> Examples:
        weights = (
            np.ones(len(self.targets))
            if self.weights is None and mean_weight != 1
            else self.weights
        )
        relative = None if weights is None else weights / mean_weight
        return as_examples(self.X, dtype, self.targets, relative, self.subset)
