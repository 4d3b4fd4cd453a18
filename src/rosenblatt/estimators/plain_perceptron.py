"""The textbook perceptron as a plain model."""

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from scipy import sparse

from rosenblatt.estimators.labels import CLASS_WEIGHT
from rosenblatt.estimators.plain import RANDOM_STATE
from rosenblatt.estimators.plain_units import PlainUnits
from rosenblatt.estimators.sparse_inputs import sound_csr
from rosenblatt.training.checks import (
    ANYTHING,
    COUNT,
    FINITE,
    FLAG,
    JOBS,
    NON_NEGATIVE,
    NONE,
    POSITIVE,
    VERBOSITY,
    check_settings,
    one_of,
    setting,
)

# What each activation answers for "no" and for "yes".
ANSWERS = {"sign": (-1, 1), "step": (0, 1)}


@dataclass(repr=False, eq=False)
class PlainPerceptron(PlainUnits):
    thresholds: float = setting(0.0, FINITE)
    eta: float = setting(0.01, POSITIVE)
    n_iter: int = setting(10, COUNT)
    _: KW_ONLY
    activation: str = setting("sign", one_of(ANSWERS))
    initial_weights: Any = setting(None, ANYTHING)
    keep: str = setting("last", one_of(["last", "average", "best"]))
    margin: float | None = setting(None, NONE | NON_NEGATIVE)
    alpha: float = setting(0.0, NON_NEGATIVE)
    class_weight: Mapping[Any, float] | str | None = setting(None, CLASS_WEIGHT)
    shuffle: bool = setting(False, FLAG)
    random_state: int | np.random.RandomState | None = setting(None, RANDOM_STATE)
    verbose: bool | int = setting(False, VERBOSITY)
    n_jobs: int | None = setting(None, JOBS)

    def checked_threshold(self) -> float:
        """`thresholds` as a float, which may have been set after the fit."""
        if not (type(self.thresholds) is float and math.isfinite(self.thresholds)):
            check_settings(self)
        return float(self.thresholds)

    def _as_table(self, X: Any) -> tuple[Any, bool]:
        if sparse.issparse(X):
            return (sound_csr(X, "X").reshape(1, -1), True) if X.ndim == 1 else (X, False)
        if isinstance(X, list | tuple):
            return ([X], True) if X and np.ndim(X[0]) == 0 else (X, False)
        if getattr(X, "ndim", 2) != 1:
            return X, False
        return (X.to_frame().T if hasattr(X, "to_frame") else X[None]), True
