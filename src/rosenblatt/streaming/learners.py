"""An estimator in the middle of a fit whose rows come a portion at a time."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rosenblatt.engine.data import Matrix, as_examples
from rosenblatt.engine.network import DType, Floats, Indices
from rosenblatt.estimators.advice import advice
from rosenblatt.estimators.labels import Balance, class_numbers, weighed
from rosenblatt.estimators.mlp import MLP
from rosenblatt.estimators.perceptron import Perceptron
from rosenblatt.files.states import (
    Record,
)
from rosenblatt.streaming.unfinished import (
    describe_network,
    describe_perceptron,
    resume_network,
    resumed_perceptron,
)
from rosenblatt.training.history import Ending, History
from rosenblatt.training.loop import batch_size, train_portion
from rosenblatt.training.perceptron import HISTORY_NUMBERS, PerceptronHistory, train_perceptron
from rosenblatt.training.rows import Rows
from rosenblatt.training.watch import Watch


class Portion(NamedTuple):
    X: Matrix
    targets: NDArray[Any]  # numbers, or positions among the labels


class Outline(NamedTuple):
    """What a learner has to know of the rows before they come."""

    rows: int
    sample: Portion  # which fixes the scaling
    validation: Portion | None
    labels: NDArray[Any] | None  # in any order, and perhaps with repeats
    counts: Indices | None  # of each label
    names: Sequence[str] | None = None  # of the columns

    def given(self) -> tuple[Any, NDArray[Any], None]:
        """The sample, as a user would pass it to `fit`."""
        X, targets = self.sample
        rows = X if self.names is None else pd.DataFrame(X, columns=self.names, copy=False)
        return rows, targets if self.labels is None else self.labels[targets], None


def _class_numbers_and_weights(
    model: Any, outline: Outline, dtype: DType
) -> tuple[Floats, Floats | None]:
    """Each label's class number, and each class's weight given the whole table's counts."""
    assert outline.labels is not None
    numbers = class_numbers(outline.labels, model.classes_, dtype)
    model._balance = Balance(np.zeros(len(model.classes_))).including(
        numbers, np.array(outline.counts, float)
    )
    return numbers, model._class_weights(numbers, None, counts=False)


class NetworkLearner:
    def __init__(self, model: MLP, outline: Outline) -> None:
        if model.solver == "lbfgs":
            raise ValueError("solver='lbfgs' needs all the rows at once. Use 'adam' or 'sgd'.")
        self.model, self._rows = model, outline.rows
        earlier = model._current_state() if model.__sklearn_is_fitted__() else None
        sample = model._check(
            outline.given(), earlier.network.dtype if earlier else None, outline.labels
        )
        self._dtype = dtype = sample.targets.dtype
        self._state = state = model._continue(earlier) if earlier else model._blank_state(dtype)
        model._start(state, sample, is_fresh=not earlier)
        self._numbers = self._by_class = None
        mean_weight = 1.0
        if outline.labels is not None:
            self._numbers, self._by_class = _class_numbers_and_weights(model, outline, dtype)
        if self._by_class is not None:
            mean_weight = float(self._by_class @ model._balance.shares)
        state.mean_weight, state.schedule_start = state.mean_weight or mean_weight, state.epoch
        self._sample = sample.examples(dtype, state.mean_weight)
        held = self._checked(outline.validation) if outline.validation else None
        validation = held.examples(dtype, held.mean_weight()) if held else None
        self._history, self._loss = History(), 0.0
        self._watch = Watch(state, model, self._history, validation)
        self.batch_size, self.epochs = batch_size(model, outline.rows), self._watch.epochs
        self.seed = state.seed

    @property
    def is_done(self) -> bool:
        return self._history.ending is not Ending.NOT_YET

    def take(self, portion: Portion, done: int) -> None:
        data = self._checked(portion).examples(self._dtype, self._state.mean_weight or 1.0)
        self._loss += train_portion(self._state, data, self.model, done, self._rows)

    def end_epoch(self) -> None:
        self._state.epoch += 1
        self._state.rows_seen += self._rows
        self._watch.end_epochs([self._loss / self._rows])
        self._loss = 0.0

    def finish(self) -> None:
        self._watch.keep_best()
        self.model.__dict__.update(
            self.model._attributes(self._state, self._history, in_place=True)
        )

    def advice(self) -> str:
        return advice(self._state, self._sample, self.model, self._history)

    def describe(self) -> Record:
        return describe_network(self._state, self._history) | {"loss": self._loss}

    def restore(self, record: Record) -> None:
        resume_network(record, self._state, self._history)
        self._loss = float(record["loss"])

    def _checked(self, portion: Portion) -> Rows:
        X, targets = portion
        if self._numbers is None:
            return Rows(X, *self.model._encode(targets, None, self._dtype, "the target"))
        numbers = self._numbers[targets]
        return Rows(X, numbers, weighed(numbers, None, self._by_class))


class PerceptronLearner:
    batch_size = 1

    def __init__(self, model: Perceptron, outline: Outline) -> None:
        if model.keep == "best":
            raise ValueError("keep='best' needs all the rows at once. Use keep='average'.")
        self.model, self.epochs = model, int(model.n_iter)
        self._state, *_ = model._prepare(outline.given(), None, outline.labels)
        self._dtype, self.seed = self._state.weights.dtype, self._state.seed
        self._numbers, by_class = _class_numbers_and_weights(model, outline, self._dtype)
        self._rule = model._rule(by_class, self._state)
        self._history, self._errors = (
            PerceptronHistory(HISTORY_NUMBERS // self._state.weights.size),
            0,
        )

    @property
    def is_done(self) -> bool:
        return len(self._history.errors) >= self.epochs

    def take(self, portion: Portion, done: int) -> None:
        X, counted = portion.X, PerceptronHistory(room=0)
        data = as_examples(X, self._dtype, self._numbers[portion.targets])
        train_perceptron(self._state, X, data, self._rule, 1, counted, self.model.n_jobs)
        self._state.epoch = len(self._history.errors)  # that was only a part of one
        self._errors += counted.errors[0]

    def end_epoch(self) -> None:
        history = self._history
        history.errors.append(self._errors)
        history.weights += [self._state.weights.copy()][: history.room - len(history.weights)]
        self._state.epoch, self._errors = len(history.errors), 0

    def finish(self) -> None:
        self.model._commit(self._state, self._history)

    def advice(self) -> str:
        return self.model._advice()

    def describe(self) -> Record:
        record = describe_perceptron(self._state, [*self._history.errors, self._errors])
        return record | {"history": np.array(self._history.weights)}

    def restore(self, record: Record) -> None:
        self._state, (*self._history.errors, self._errors) = resumed_perceptron(record, self._state)
        self._history.weights = list(record["history"].reshape(-1, *self._state.weights.shape))


Learner = NetworkLearner | PerceptronLearner
