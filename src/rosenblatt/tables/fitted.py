"""A fitted table model as typed data, and as a record for files and pickles."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rosenblatt.engine.network import DType, Floats
from rosenblatt.estimators.fitted import Fitted, restore_classification
from rosenblatt.estimators.inputs import Columns
from rosenblatt.estimators.plain import PlainClassifier
from rosenblatt.estimators.plain_networks import PlainMLP
from rosenblatt.estimators.schema import Regression, Schema, Task, as_numbers
from rosenblatt.records.conformity import Record, checked, require
from rosenblatt.tables.plain_encoder import PlainTableEncoder

MOST_CLASSES = 1000
FEATURE_TYPE = np.dtype(np.float32)


@dataclass(frozen=True)
class ScaledRegression(Regression):
    """A regression whose networks predict the target less its `mean`, over its `spread`."""

    mean: float = 0.0
    spread: float = 1.0
    is_non_negative: bool = True  # whether no target so far was below 0

    @classmethod
    def of(cls, y: NDArray[Any], weights: Floats | None) -> Self:
        numbers = as_numbers(y, "y").astype(float)
        size = float(abs(numbers).max()) or 1.0  # so that no square overflows
        mean = np.average(numbers / size, weights=weights)
        spread = np.sqrt(np.average((numbers / size - mean) ** 2, weights=weights)) * size
        return cls(mean=float(mean * size), spread=float(spread) or 1.0)

    def encode(self, y: NDArray[Any], dtype: DType, name: str = "y") -> Floats:
        scaled = (as_numbers(y, name).astype(float) - self.mean) / self.spread
        return super().encode(scaled, dtype, name)

    def decode(self, outputs: Floats) -> Floats:
        predictions = outputs * self.spread + self.mean
        return np.maximum(predictions, 0) if self.is_non_negative else predictions


def having_met(task: Task, y: NDArray[Any]) -> Task:
    """The task, once it has been trained on these targets too."""
    if isinstance(task, ScaledRegression) and as_numbers(y, "y").min() < 0:
        return replace(task, is_non_negative=False)
    return task


@dataclass(frozen=True, eq=False)
class FittedTable(Fitted):
    encoder: PlainTableEncoder
    members: Sequence[PlainMLP]  # which take its features, and are averaged

    @classmethod
    def of(cls, encoder: PlainTableEncoder, task: Task, members: Sequence[PlainMLP]) -> Self:
        columns = Columns(encoder.n_features_in_, getattr(encoder, "feature_names_in_", None))
        return cls(Schema(columns, FEATURE_TYPE, task), encoder, members)

    def to_record(self) -> Record:
        task, attributes = self.schema.task, {}
        if isinstance(task, ScaledRegression):
            values = task.mean, task.spread, task.is_non_negative
            attributes = dict(zip(_OF_THE_TARGET, values, strict=True))
        return super().to_record() | {
            "attributes": attributes,
            "encoder": self.encoder.to_record(),
            "networks": [member.to_record() for member in self.members],
        }

    @classmethod
    def from_record(
        cls, record: Record, encoder_kind: type[PlainTableEncoder], kind: type[PlainMLP]
    ) -> Self:
        """The fit, with an encoder and networks of those classes."""
        task = _restore_task(record, issubclass(kind, PlainClassifier))
        classes = [each["class"] for each in (record["encoder"], *record["networks"])]
        require(classes[0] == "TableEncoder" and {*classes[1:]} == {kind.public_name()}, "parts")
        encoder = encoder_kind.from_record(record["encoder"])
        members = list(map(kind.from_record, record["networks"]))
        for member in members:
            own = member.get_fitted().schema
            require(own.columns.width == encoder.width and own.columns.names is None, "networks")
            require(own.task.outputs == task.outputs and member.solver != "lbfgs", "networks")
            require(own.task.class_count == task.class_count, "classes")
            labels = getattr(member, "classes_", np.arange(0)).tolist()
            require(labels == list(range(task.class_count)), "classes")
        return cls.of(encoder, task, members)


_OF_THE_TARGET = {"target_mean_": float, "target_spread_": float, "is_non_negative_": bool}


def _restore_task(record: Record, has_classes: bool) -> Task:
    if has_classes:
        task = restore_classification(record)
        require(1 < task.class_count <= MOST_CLASSES, "classes")
        return task
    mean, spread, is_non_negative = (
        checked(record["attributes"][name], kind, name) for name, kind in _OF_THE_TARGET.items()
    )
    require(math.isfinite(mean) and 0 < spread < math.inf, "target")
    return ScaledRegression(mean=mean, spread=spread, is_non_negative=is_non_negative)
