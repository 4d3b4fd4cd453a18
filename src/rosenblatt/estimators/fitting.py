"""The one set-up of a fit. Arrays, files, clusters, traces and table models all go through it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeAlias, TypeVar

from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from rosenblatt.engine.network import Floats
from rosenblatt.estimators.base import Estimator
from rosenblatt.estimators.callbacks import with_callbacks
from rosenblatt.estimators.inputs import (
    as_engine_rows,
    check_some_weight,
    check_targets,
    check_weights,
    read_rows,
)
from rosenblatt.estimators.progress import Progress
from rosenblatt.estimators.schema import Classification, Schema, Task
from rosenblatt.estimators.warning import warn
from rosenblatt.training.datasets import Dataset, InMemory, Rows
from rosenblatt.training.loop import Learner, train

Kind = TypeVar("Kind", bound=Learner)
Given: TypeAlias = tuple[Any, Any, Any]  # X, y and the sample weights, as the user passed them
# Brings learners to where an earlier run left them, and gives what saves their progress.
Resumer: TypeAlias = Callable[[Sequence[Learner]], Callable[[], object]]


class Fit(ABC, Generic[Kind]):
    """One call that trains an estimator, which stays as it was unless the call succeeds.

    `check` turns the user's rows into the engine's, and `run` trains on a dataset of those.
    """

    def __init__(self, model: Estimator, schema: Schema | None, is_partial: bool) -> None:
        """A `schema` is that of the fit which this one continues."""
        self.model, self.is_partial, self.is_fresh = model, is_partial, schema is None
        self.stepper_type: Callable[..., Any] | None = None  # in place of the learner's own
        # After each epoch, it is given a function that makes a copy of the model as it is then.
        self.after_epoch: Callable[[Callable[[], Estimator]], None] | None = None
        self._schema = schema

    @property
    def schema(self) -> Schema:
        assert self._schema is not None, "no rows have been checked yet"
        return self._schema

    @schema.setter
    def schema(self, schema: Schema) -> None:
        self._schema = schema

    def check(
        self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None, suffix: str = ""
    ) -> Rows:
        """The rows as the engine takes them. A fresh fit's first rows settle its schema."""
        schema, owner = self._schema, type(self.model).__name__
        if schema is None:
            X, columns = read_rows(X, None, owner)
            X = as_engine_rows(X, None)
        else:
            X = as_engine_rows(schema.check_rows(X, owner, f"X{suffix}"), schema.dtype)
        y = check_targets(owner, y, X.shape[0], f"y{suffix}")
        weights = check_weights(sample_weight, X.shape[0], f"sample_weight{suffix}")
        check_some_weight(weights)
        if schema is None:
            schema = self._schema = Schema(columns, X.dtype, self._new_task(y, classes))
        return Rows(X, schema.task.encode(y, schema.dtype, f"y{suffix}"), weights)

    def on_arrays(
        self, given: Given, classes: Any = None, validation: Given | None = None
    ) -> tuple[Kind, Dataset]:
        """Train on the `given` X, y and sample weights."""
        dataset = InMemory(self.check(*given, classes))
        return self.run(dataset, validation, given), dataset

    def run(
        self,
        dataset: Dataset,
        validation: Given | None = None,
        given: Given = (None, None, None),
        resume: Resumer | None = None,
    ) -> Kind:
        """Train, and give the model the result. Callbacks are shown what the user has `given`."""
        learner = self.start(dataset, validation and self.check(*validation, None, "_val"))
        if self.stepper_type:
            learner.stepper_type = self.stepper_type
        _train(self.model, self, learner, dataset, given, resume([learner]) if resume else None)
        return learner

    def commit(self, learner: Kind) -> None:
        self.model.__dict__.update(self._attributes(learner, is_final=True))

    def advise(self, learner: Kind, dataset: Dataset) -> None:
        """Warn if the fit fell short."""
        if not learner.is_stopped and (message := self._advice(learner, dataset)):
            warn(message, ConvergenceWarning)

    @abstractmethod
    def start(self, dataset: Dataset, validation: Rows | None = None) -> Kind:
        """A learner with a state of its own, which has its first weights."""

    def _class_weights(self, dataset: Dataset, always_counts: bool = False) -> Floats | None:
        task = self.schema.task
        if not isinstance(task, Classification):
            return None
        setting = getattr(self.model, "class_weight", None)
        if task.class_count and (isinstance(setting, str) or always_counts):
            task = task.counting(dataset.totals(task.class_count))
            self._schema = self.schema.with_task(task)
        return task.class_weights(setting)

    @abstractmethod
    def _new_task(self, y: NDArray[Any], classes: Any) -> Task: ...

    @abstractmethod
    def _attributes(self, learner: Kind, is_final: bool) -> dict[str, Any]:
        """The model's fitted attributes. Unless they are final, they share nothing that may change."""

    @abstractmethod
    def _report(self, learner: Kind, progress: Progress) -> None:
        """Show the last epoch, if the model is verbose."""

    @abstractmethod
    def _advice(self, learner: Kind, dataset: Dataset) -> str: ...


@with_callbacks
def _train(
    model: Estimator,
    fit: Fit[Kind],
    learner: Kind,
    dataset: Dataset,
    given: Given,
    save: Callable[[], object] | None,
) -> None:
    def snapshot() -> Estimator:
        twin: Estimator = object.__new__(type(model))
        twin.__dict__.update(vars(model) | fit._attributes(learner, False))
        return twin

    def observe() -> bool:
        fit._report(learner, progress)
        if fit.after_epoch:
            fit.after_epoch(snapshot)
        return progress.end_epoch(lambda: fit._attributes(learner, False), learner.is_done)

    with Progress(model, learner.epochs, *given) as progress:
        learner.observer = observe if progress or fit.after_epoch else None
        try:
            train([learner], dataset, after_turn=save)
        except KeyboardInterrupt:
            if learner.state.is_finite():
                fit.commit(learner)
            raise
        fit.commit(learner)
        progress.end_fit()


def extended(earlier: list[Any] | None, values: list[Any], is_final: bool) -> list[Any]:
    """A curve with more values. In the end it grows in place, so that many short calls stay quick."""
    curve = earlier if earlier is not None and is_final else list(earlier or ())
    curve.extend(values)
    return curve
