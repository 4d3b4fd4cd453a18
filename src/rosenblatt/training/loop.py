"""The one loop, through which every fit goes: of any model, on any dataset."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Generic, Self, TypeVar

from rosenblatt.records.conformity import Record, checked, require
from rosenblatt.training.datasets import Dataset, InMemory, Rows, Selection
from rosenblatt.training.perceptron import PerceptronState
from rosenblatt.training.state import State
from rosenblatt.training.threads import ThreadPool

Model = TypeVar("Model", State, PerceptronState)
Worker = TypeVar("Worker", bound=ThreadPool)


def train(
    learners: Sequence["Learner"],
    dataset: Dataset,
    threads: int = 1,
    after_turn: Callable[[], object] | None = None,
) -> None:
    """Train until every learner is done. After an error, each holds what it had reached."""
    try:
        advance = dataset.executor(learners, threads)
        while active := [learner for learner in learners if not learner.is_done]:
            advance(active)
            if after_turn:
                after_turn()
    finally:
        for learner in learners:
            learner.finish()


class LearnerOf(ABC, Generic[Model, Worker]):
    """A model in the middle of a fit. `step` computes, anywhere, and `count` ends the epochs."""

    state: Model
    stepper_type: Callable[..., Worker]  # a trace puts in one that takes notes
    epochs: int  # at most
    batch_size: int = 1
    seed: int | None  # of the rows' order, or None to keep it

    def __init__(self, dataset: Dataset, selection: Selection, n_jobs: int | None) -> None:
        self.selection, self.n_jobs, self._parts_of = selection, n_jobs, dataset.parts_of
        self.rows = selection.size if isinstance(dataset, InMemory) else dataset.rows  # in an epoch
        self.done, self._sum = 0, 0.0  # this epoch's rows so far, and their loss or errors
        self.observer: Callable[[], bool] | None = None  # hears of each epoch, and may ask to stop
        self.is_stopped = False
        self._stepper: Worker | None = None

    @property
    @abstractmethod
    def epochs_done(self) -> int:
        """The number in this fit."""

    @property
    def is_done(self) -> bool:
        return self.is_stopped or self.epochs_done >= self.epochs

    @property
    def share_done(self) -> float:
        return 1.0 if self.is_done else (self.epochs_done + self.done / self.rows) / self.epochs

    def take(self, portion: Rows) -> None:
        """Train on the next rows of the epoch. All the rows may be gone through several times."""
        is_whole = portion.positions is None
        epochs = self._epochs_unwatched() if is_whole and not self.observer else 1
        self.count(self.step(portion, self.done, epochs), self.rows if is_whole else portion.size)

    def step(self, portion: Rows, done: int, epochs: int = 1) -> list[float]:
        """Update the state from rows that follow `done` others. Gives each pass's loss or errors."""
        if not self._parts_of:
            return self._step(portion, done, epochs)
        total = 0.0
        for part in self._parts_of(
            portion, self.batch_size, [self.seed or 0, self.state.epoch, done]
        ):
            total, done = total + self._step(part, done, 1)[0], done + part.size
        return [total]

    def _step(self, portion: Rows, done: int, epochs: int) -> list[float]:
        is_whole = portion.positions is None
        if self._stepper is None:  # one for all the rows serves every epoch
            rows = self.selection.of(portion)
            self._stepper = self._new_stepper(rows, self.epochs if is_whole else 1)
        try:
            return self._sweep(self._stepper, done, epochs)
        finally:
            if not is_whole:
                self._close()

    def count(self, sums: list[float], rows: int) -> None:
        """Note that steps were taken for so many rows, and end any epochs that they complete."""
        self.done, self._sum = self.done + rows, self._sum + sums[0]
        if self.done >= self.rows:
            sums, self.done, self._sum = [self._sum, *sums[1:]], 0, 0.0
            self._end_epochs(sums)
            self.is_stopped = bool(self.observer and self.observer())

    def finish(self) -> None:
        """Leave the state as the fit's result."""
        self._close()

    def to_record(self) -> Record:
        """A copy of all that it takes to go on from here."""
        return {"done": self.done, "sum": self._sum}

    def restore(self, record: Record) -> None:
        """Bring a learner that has just begun to where the record's was."""
        self.done, self._sum = checked(record["done"], int, "counts"), float(record["sum"])
        require(0 <= self.done < self.rows, "counts")

    def for_stepping(self, n_jobs: int | None) -> Self:
        """A copy that is light enough to send to a worker, and can only `step`."""
        twin = object.__new__(type(self))
        light = {name: value for name, value in vars(self).items() if name != "monitor"}
        vars(twin).update(light, n_jobs=n_jobs, observer=None)
        return twin

    def _close(self) -> None:
        if self._stepper is not None:
            self._stepper.close()
        self._stepper = None

    @abstractmethod
    def _new_stepper(self, rows: Rows, epochs: int) -> Worker: ...

    @abstractmethod
    def _sweep(self, stepper: Worker, done: int, epochs: int) -> list[float]: ...

    @abstractmethod
    def _epochs_unwatched(self) -> int:
        """How many epochs can pass before one needs to be looked at."""

    @abstractmethod
    def _end_epochs(self, sums: list[float]) -> None: ...


Learner = LearnerOf[Any, Any]
