"""A table's numeric target, and the scale on which its networks predict it."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rosenblatt.engine.network import DType, Floats
from rosenblatt.estimators.schema import Regression, Task, as_numbers
from rosenblatt.records.conformity import Record, checked, require

LOSSES = ("squared_error", "absolute_error", "poisson", "quantile")
_SKEWED = 1.0
LARGEST_LOG = 700.0  # whose exponential is still a number
STEEPEST = 30.0  # the logarithm of the most that a trend multiplies by
_ATTRIBUTES = {
    "target_mean_": "mean", "target_spread_": "spread", "target_floor_": "floor", "is_log_": "is_log",
    "loss_": "loss",
}  # fmt: skip


@dataclass(frozen=True)
class ScaledRegression(Regression):
    """The networks predict the target, or its logarithm, less its `mean` and over its `spread`."""

    mean: float = 0.0
    spread: float = 1.0
    floor: float = math.inf  # below which nothing is predicted
    is_log: bool = False
    is_count: bool = False  # then a target below 0 is an error

    @classmethod
    def of(cls, y: NDArray[Any], weights: Floats | None, loss: str) -> Self:
        """The task for these targets, with a log link if they are skewed and never negative.

        Effects then multiply. Poisson's loss does that for a mean. Quantiles are the same on either scale.
        """
        numbers = as_numbers(y, "y").astype(float)
        mean, spread, skewness = _moments(numbers, weights)
        task = cls(loss=loss, mean=mean, spread=spread, floor=_floor(numbers))
        if loss == "poisson" or (
            loss == "squared_error" and task.floor >= 0 and skewness > _SKEWED
        ):
            return replace(
                task, loss="poisson", mean=0.0, spread=abs(mean) or 1.0, is_count=loss == "poisson"
            )
        if task.floor > 0 and skewness > _SKEWED:
            mean, spread, _ = _moments(np.log(numbers), weights)
            return replace(task, mean=mean, spread=spread, is_log=True)
        return task

    def encode(self, y: NDArray[Any], dtype: DType, name: str = "y") -> Floats:
        numbers = as_numbers(y, name).astype(float)
        if self.is_count and numbers.min() < 0:
            raise ValueError(
                f"loss='poisson' needs targets of at least 0, but {name} has {numbers.min():g}."
            )
        if self.is_log:  # a later row may be 0 or less, and is then just very small
            numbers = np.log(
                np.maximum(numbers, math.exp(max(self.mean - 8 * self.spread, -LARGEST_LOG)))
            )
        return Regression().encode((numbers - self.mean) / self.spread, dtype, name)

    def continued(self, outputs: Floats, rises: Floats) -> Floats:
        """The networks' outputs, had their net outputs been so much higher."""
        if self.loss == "poisson":
            return outputs * np.exp(np.minimum(rises, STEEPEST))
        return outputs + rises

    def decode(self, outputs: Floats) -> Floats:
        values = outputs * self.spread + self.mean
        return np.maximum(
            np.exp(np.minimum(values, LARGEST_LOG)) if self.is_log else values, self.floor
        )

    def to_record(self) -> Record:
        return {key: getattr(self, name) for key, name in _ATTRIBUTES.items()}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        if "is_non_negative_" in record:  # in format 1
            floor = 0.0 if checked(record["is_non_negative_"], bool, "target") else -math.inf
            record = {**record, "target_floor_": floor, "is_log_": False, "loss_": "squared_error"}
        kinds = cls.__annotations__ | {"loss": str}
        task = cls(
            **{name: checked(record[key], kinds[name], key) for key, name in _ATTRIBUTES.items()}
        )
        require(math.isfinite(task.mean) and 0 < task.spread < math.inf, "target")
        require(task.floor < math.inf and task.loss in LOSSES, "target")
        return task


def having_met(task: Task, y: NDArray[Any]) -> Task:
    """The task, once it has been trained on these targets too."""
    if not isinstance(task, ScaledRegression):
        return task
    return replace(task, floor=min(task.floor, _floor(as_numbers(y, "y"))))


def _floor(numbers: NDArray[Any]) -> float:
    """The lowest prediction allowed. It keeps a positive target positive, with room for a trend."""
    lowest = float(numbers.min())
    return lowest / 10 if lowest >= 0 else -math.inf


def _moments(numbers: Floats, weights: Floats | None) -> tuple[float, float, float]:
    """The mean, the standard deviation (or 1 if there is none) and the skewness."""
    size = float(abs(numbers).max()) or 1.0  # so that no power overflows
    mean = np.average(numbers / size, weights=weights)
    variance, third = (np.average((numbers / size - mean) ** k, weights=weights) for k in (2, 3))
    skewness = third / variance**1.5 if variance > 1e-30 else 0.0
    return float(mean * size), float(np.sqrt(variance) * size) or 1.0, float(skewness)
