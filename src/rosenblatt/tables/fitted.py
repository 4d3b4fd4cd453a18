"""A fitted table model as typed data, and as a record for files and pickles."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from rosenblatt.engine.network import Floats
from rosenblatt.estimators.fitted import Fitted, restore_classification
from rosenblatt.estimators.inputs import Columns
from rosenblatt.estimators.plain import PlainClassifier
from rosenblatt.estimators.plain_networks import PlainMLP
from rosenblatt.estimators.schema import Schema, Task
from rosenblatt.records.conformity import Record, checked, checked_tensor, require
from rosenblatt.tables.columns import Number
from rosenblatt.tables.plain_encoder import PlainTableEncoder, Values
from rosenblatt.tables.prediction import Ranges, Trend, looks_up, mean_outputs
from rosenblatt.tables.regression import ScaledRegression

MOST_CLASSES = 1000
FEATURE_TYPE = np.dtype(np.float32)


class Findings(NamedTuple):
    """What the first networks showed on rows that they held out. A model of format 1 has none."""

    importances: Floats | None = None  # for each input column, its share and that share's error
    trends: Sequence[Trend] = ()
    ranges: Ranges | None = None


@dataclass(frozen=True, eq=False)
class FittedTable(Fitted):
    encoder: PlainTableEncoder
    members: Sequence[PlainMLP]  # which take its features, and are averaged
    findings: Findings

    @classmethod
    def of(
        cls, encoder: PlainTableEncoder, task: Task, members: Sequence[PlainMLP], findings: Findings
    ) -> Self:
        columns = Columns(encoder.n_features_in_, getattr(encoder, "feature_names_in_", None))
        return cls(Schema(columns, FEATURE_TYPE, task), encoder, members, findings)

    def answers(self, values: Values, n_jobs: int | None, coverage: float | None = None) -> Floats:
        """The probabilities or the predictions; or given a `coverage`, the ends of their ranges."""
        X, task = self.encoder.compact(values), self.schema.task
        states = [member.get_fitted().state for member in self.members]
        if any(state.network.widths[0] != X.shape[1] for state in states):
            raise ValueError("The networks do not take this encoder's features.")
        outputs = mean_outputs(states, X, n_jobs)
        if not isinstance(task, ScaledRegression):
            if outputs.shape[1] == 1:
                return np.hstack([1 - outputs, outputs])
            return outputs / outputs.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]
        if coverage is not None:
            assert self.findings.ranges
            outputs = outputs + self.findings.ranges.offsets(X, coverage, n_jobs)
        for column, last, slope in self.findings.trends:
            outputs = task.continued(
                outputs, slope * np.fmax(values.numbers[:, [column]] - last, 0)
            )
        return task.decode(outputs if coverage is not None else outputs[:, 0])

    def to_record(self) -> Record:
        task, (importances, trends, ranges) = self.schema.task, self.findings
        return super().to_record() | {
            "attributes": task.to_record() if isinstance(task, ScaledRegression) else {},
            "encoder": self.encoder.to_record(),
            "networks": [member.to_record() for member in self.members],
            "importances": importances,
            "trends": [list(trend) for trend in trends],
            "ranges": ranges and {
                "networks": [each.to_record() for each in ranges.networks], "ratios": ranges.ratios,
            },
        }  # fmt: skip

    @classmethod
    def from_record(
        cls, record: Record, encoder_kind: type[PlainTableEncoder], kind: type[PlainMLP]
    ) -> Self:
        """The fit, with an encoder and networks of those classes."""
        task: Task
        if issubclass(kind, PlainClassifier):
            task = restore_classification(record)
            require(1 < task.class_count <= MOST_CLASSES, "classes")
        else:
            task = ScaledRegression.from_record(record["attributes"])
        require(record["encoder"]["class"] == "TableEncoder", "parts")
        encoder = encoder_kind.from_record(record["encoder"])

        def networks(records: Sequence[Record]) -> list[PlainMLP]:
            require({each["class"] for each in records} == {kind.public_name()}, "parts")
            restored = list(map(kind.from_record, records))
            for each in restored:
                _check_network(each, restored[0], encoder, task)
            return restored

        ranges = record.get("ranges")
        if ranges is not None:
            ratios = checked(ranges["ratios"], np.ndarray, "ranges")
            checked_tensor(ratios, (max(2, len(ratios)),), np.dtype(np.float64), "ranges")
            require(not task.class_count and (np.diff(ratios) >= 0).all(), "ranges")
            ranges = Ranges(networks(ranges["networks"]), ratios)
        if (importances := record.get("importances")) is not None:
            checked_tensor(
                importances, (encoder.n_features_in_, 2), np.dtype(np.float64), "importances"
            )
        trends = [Trend(*each) for each in record.get("trends", [])]
        numbers = sum(isinstance(column, Number) for column in encoder.columns_)
        for column, last, slope in trends:
            require(
                0 <= checked(column, int, "trends") < numbers and math.isfinite(last + slope),
                "trends",
            )
        return cls.of(
            encoder, task, networks(record["networks"]), Findings(importances, trends, ranges)
        )


def _check_network(
    network: PlainMLP, first: PlainMLP, encoder: PlainTableEncoder, task: Task
) -> None:
    fitted = network.get_fitted()
    own, widths = fitted.schema, fitted.state.network.widths
    require(own.columns.width == encoder.width and own.columns.names is None, "networks")
    require(own.task.outputs == task.outputs and network.solver != "lbfgs", "networks")
    require(looks_up(widths) == looks_up(first.get_fitted().state.network.widths), "networks")
    require(own.task.class_count == task.class_count, "classes")
    labels = getattr(network, "classes_", np.arange(0)).tolist()
    require(labels == list(range(task.class_count)), "classes")
