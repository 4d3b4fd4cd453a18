"""A fitted network or perceptron as typed data, and as a record for files and pickles.

A record may be anyone's work, and the kernels check no bounds, so restoring checks every shape and
type that they rely on.
"""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Self

import numpy as np

from rosenblatt.engine.network import Floats
from rosenblatt.estimators.inputs import Columns
from rosenblatt.estimators.labels import Balance
from rosenblatt.estimators.schema import Classification, Regression, Schema, Task
from rosenblatt.records.conformity import Record, checked, checked_tensor, require
from rosenblatt.training.perceptron import HISTORY_NUMBERS, PerceptronState, public_shape
from rosenblatt.training.records import describe_state, restore_perceptron_state, restore_state
from rosenblatt.training.state import State


@dataclass(frozen=True, eq=False)
class Fitted:
    """All that a model has learned."""

    schema: Schema

    def to_record(self) -> Record:
        task = self.schema.task
        if not isinstance(task, Classification):
            return {}
        return {"classes": task.classes, "balance": list(task.balance)}


def restore_classification(record: Record, is_multilabel: bool = False) -> Classification:
    classes, (shares, total) = checked(record["classes"], np.ndarray, "classes"), record["balance"]
    require(classes.ndim == 1 and len(classes), "classes")
    are_labels = classes.dtype != object or all(isinstance(each, str | Real) for each in classes)
    require(are_labels and 0 <= checked(total, float, "balance") < math.inf, "classes")
    checked_tensor(shares, classes.shape, np.dtype(np.float64), "balance")
    return Classification(np.asarray(classes), Balance(shares, float(total)), is_multilabel)


def _restore_columns(record: Record, count: int) -> Columns:
    if record["names"] is None:
        return Columns(count)
    names = list(record["names"])
    require(len(names) == count and all(isinstance(name, str) for name in names), "column names")
    return Columns(count, np.array(names, object))


@dataclass(frozen=True, eq=False)
class FittedNetwork(Fitted):
    state: State

    def to_record(self) -> Record:
        task = self.schema.task
        return super().to_record() | {
            "names": self.schema.columns.names,
            "state": describe_state(self.state),
            "multilabel": isinstance(task, Classification) and task.is_multilabel,
        }

    @classmethod
    def from_record(cls, record: Record, has_classes: bool) -> Self:
        state = restore_state(record["state"])
        network = state.network
        require(state.has_classes == has_classes, "loss")
        task: Task = Regression(network.widths[-1], network.loss.name)
        if has_classes:
            task = restore_classification(record, checked(record["multilabel"], bool, "classes"))
            require(task.outputs == network.widths[-1], "classes")
            has_sigmoids = task.is_binary or task.is_multilabel
            require(state.output == "logistic" or not has_sigmoids, "loss")
            require(not state.target_scaling.is_active, "scaling")
        return cls(Schema(_restore_columns(record, network.widths[0]), network.dtype, task), state)


@dataclass(frozen=True, eq=False)
class FittedPerceptron(Fitted):
    state: PerceptronState
    weights: Floats  # those that predict, which the user may edit; a row for each unit
    history: list[Floats]  # the rule's weights after each of the first epochs

    def stacked_history(self) -> Floats:
        """The history as one array, in which each epoch is shaped like `w_`."""
        return np.array(self.history, self.weights.dtype).reshape(-1, *public_shape(self.weights))

    def to_record(self) -> Record:
        return super().to_record() | {
            "names": self.schema.columns.names,
            "state": dict(vars(self.state)),
            "history": self.stacked_history(),
        }

    @classmethod
    def from_record(cls, record: Record) -> Self:
        state, task = restore_perceptron_state(record["state"]), restore_classification(record)
        (units, width), dtype = state.weights.shape, state.weights.dtype
        history = np.asarray(checked(record["history"], np.ndarray, "history"))
        require(len(task.classes) > 1 and units == task.outputs, "classes")
        require(history.dtype == dtype and history.size <= HISTORY_NUMBERS, "history")
        require(history.shape[1:] == public_shape(state.weights), "history")
        schema = Schema(_restore_columns(record, width - 1), dtype, task)
        return cls(schema, state, state.kept().copy(), list(history.reshape(-1, units, width)))
