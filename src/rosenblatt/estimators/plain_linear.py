"""`linear_model.Perceptron` as a plain model, with scikit-learn's settings."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from rosenblatt.estimators.labels import CLASS_WEIGHT
from rosenblatt.estimators.plain import RANDOM_STATE
from rosenblatt.estimators.plain_units import PlainUnits
from rosenblatt.training.checks import (
    CLOSED_FRACTION,
    COUNT,
    FLAG,
    JOBS,
    NON_NEGATIVE,
    NONE,
    OPEN_FRACTION,
    POSITIVE,
    VERBOSITY,
    one_of,
    setting,
)


@dataclass(repr=False, eq=False, kw_only=True)
class PlainLinearPerceptron(PlainUnits):
    penalty: str | None = setting(None, one_of([None, "l2", "l1", "elasticnet"]))
    alpha: float = setting(0.0001, NON_NEGATIVE)
    l1_ratio: float = setting(0.15, CLOSED_FRACTION)
    fit_intercept: bool = setting(True, FLAG)
    max_iter: int = setting(1000, COUNT)
    tol: float | None = setting(0.001, NONE | NON_NEGATIVE)
    shuffle: bool = setting(True, FLAG)
    verbose: bool | int = setting(0, VERBOSITY)
    eta0: float = setting(1.0, POSITIVE)
    n_jobs: int | None = setting(None, JOBS)
    random_state: int | np.random.RandomState | None = setting(0, RANDOM_STATE)
    early_stopping: bool = setting(False, FLAG)
    validation_fraction: float = setting(0.1, OPEN_FRACTION)
    n_iter_no_change: int = setting(5, COUNT)
    class_weight: Mapping[Any, float] | str | None = setting(None, CLASS_WEIGHT)
    warm_start: bool = setting(False, FLAG)

    _REPORTS: ClassVar = PlainUnits._REPORTS | {"t_": float, "sparsified_": bool}

    @classmethod
    def public_name(cls) -> str:
        return "linear_model.Perceptron"
