"""A perceptron's learner, and the stepper that drives its compiled rule."""

import numpy as np

from rosenblatt.engine.data import as_examples, entries_per_row
from rosenblatt.engine.network import Floats, round_up
from rosenblatt.engine.perceptron import (
    ALL_VISITS,
    FACTOR,
    SPARE_ROWS,
    PerceptronRule,
    Visits,
    block_rows,
    learn,
)
from rosenblatt.engine.team import Team
from rosenblatt.records.conformity import Record, checked, require
from rosenblatt.training.datasets import Dataset, Rows, Selection
from rosenblatt.training.history import DivergenceError
from rosenblatt.training.loop import LearnerOf
from rosenblatt.training.perceptron import PerceptronState, answers, net_input_blocks, work_per_row
from rosenblatt.training.records import restore_perceptron_state
from rosenblatt.training.threads import CALL_WORK, ThreadPool, thread_count

_MOST_EPOCHS_PER_CALL = 4096


class PerceptronStepper(ThreadPool):
    """The threads that take a prepared state through some rows."""

    def __init__(
        self,
        state: PerceptronState,
        rows: Rows,
        rule: PerceptronRule,
        epochs: int,
        n_jobs: int | None,
    ) -> None:
        X, targets, weights, visited, _ = rows
        # An objective counts the loss and the penalty of every row, whatever its weight.
        if weights is not None and not rule.objective and not weights.all():
            visited = np.flatnonzero(weights) if visited is None else visited[weights[visited] > 0]
        self._data = data = as_examples(X, state.weights.dtype, targets, weights, visited)
        entries, units = entries_per_row(data), len(state.weights)
        work = work_per_row(X.shape[1] if entries is None else entries, entries is not None, units)
        # By column, all units' weights share cache lines, which threads would fight over.
        most = 1 if state.weights.flags.fnc else units
        tasks = min(most, thread_count(n_jobs, work * data.size * epochs))
        super().__init__(tasks)
        self._state, self._rule, self._tasks = state, rule, tasks
        self._rows_per_call = round_up(int(CALL_WORK // work) + 1, block_rows(rule.shrink))

    def sweep(self, most_epochs: int, room: int) -> tuple[list[float], Floats]:
        """Go through the rows at least once. Gives each pass's errors, and `room` passes' weights."""
        state, size, weights = self._state, self._data.size, self._state.weights
        epochs = min(max(1, self._rows_per_call // (size or 1)), _MOST_EPOCHS_PER_CALL, most_epochs)
        errors, running = np.zeros((self._tasks, epochs), np.int64), np.zeros((self._tasks, 32))
        running[:, FACTOR] = 1
        kept = np.empty((min(epochs - 1, room), *weights.shape), weights.dtype)
        rows = np.zeros((self._tasks, block_rows(self._rule.shrink) + SPARE_ROWS), np.int64)
        try:
            for start in range(0, size, self._rows_per_call):
                stop = min(start + self._rows_per_call, size)
                self._visit(Visits(state.epoch, start, stop, errors, running, kept, rows))
        except KeyboardInterrupt:
            # An empty run to the epoch's end settles the weights.
            self._visit(Visits(state.epoch, size, size, errors, running, kept[:0], rows))
            raise
        finally:
            state.visits += int(running[0, ALL_VISITS])
        return errors.sum(axis=0).tolist(), kept

    def _visit(self, visits: Visits) -> None:
        weights, sums, team = self._state.weights, self._state.sums, Team.of(self._tasks, 1)
        sums = np.empty((0, 0)) if sums is None else sums
        self.run(learn, team, self._data, weights, sums, self._rule, visits)


class PerceptronLearner(LearnerOf[PerceptronState, PerceptronStepper]):
    """Trains a prepared state for so many epochs, and keeps the weights of the first `room`."""

    stepper_type = PerceptronStepper
    rate_name = "eta"

    def __init__(
        self,
        state: PerceptronState,
        rule: PerceptronRule,
        dataset: Dataset,
        selection: Selection,
        epochs: int,
        room: int,
        n_jobs: int | None,
    ) -> None:
        super().__init__(dataset, selection, n_jobs)
        self.state, self.rule, self.epochs, self._room = state, rule, epochs, room
        self.seed = state.seed if rule.shuffle else None
        self.errors: list[int] = []
        self.weights: list[Floats] = []
        is_pocket = state.keep == "best"
        self.monitor = _Pocket(state, dataset.sample(), rule, n_jobs) if is_pocket else None

    @property
    def epochs_done(self) -> int:
        return len(self.errors)

    def to_record(self) -> Record:
        state = vars(self.state.prepared(self.state.keep, is_by_column=False))
        progress = {"state": state, "errors": list(self.errors), "weights": np.array(self.weights)}
        return super().to_record() | progress

    def restore(self, record: Record) -> None:
        super().restore(record)
        stored, like = restore_perceptron_state(record["state"]), self.state.weights
        require((stored.weights.shape, stored.weights.dtype) == (like.shape, like.dtype), "weights")
        vars(self.state).update(vars(stored.prepared(self.state.keep, like.flags.fnc)))
        self.errors = list(checked(record["errors"], list[int], "errors"))
        self.weights = list(record["weights"].reshape(-1, *like.shape))
        if self.monitor and self.state.best is not None:
            self.monitor.offer(self.state.best)

    def _new_stepper(self, rows: Rows, epochs: int) -> PerceptronStepper:
        return self.stepper_type(self.state, rows, self.rule, epochs, self.n_jobs)

    def _sweep(self, stepper: PerceptronStepper, done: int, epochs: int) -> list[float]:
        errors, kept = stepper.sweep(epochs, self._room - len(self.weights))
        self.weights.extend(kept)
        return errors

    def _epochs_unwatched(self) -> int:
        return 1 if self.monitor else self.epochs - self.epochs_done

    def _end_epochs(self, sums: list[float]) -> None:
        state = self.state
        state.epoch += len(sums)
        self.errors.extend(map(int, sums))
        if len(self.weights) < self._room:
            self.weights.append(state.weights.copy())
        if not state.is_finite():
            raise DivergenceError(
                f"The weights overflowed by epoch {state.epoch}. "
                f"Lower {self.rate_name}, or scale X down."
            )
        if self.monitor:
            self.monitor.offer(state.weights)


class _Pocket:
    """Keeps the weights that get the least weight of these rows wrong; of equals, the latest."""

    def __init__(
        self, state: PerceptronState, rows: Rows, rule: PerceptronRule, n_jobs: int | None
    ) -> None:
        by_class = rule.class_weights[0] if len(state.weights) == 1 else rule.class_weights[:, 1]
        self._state, self._rows, self._least = state, rows.weighted(by_class), np.inf
        self._threshold, self._n_jobs = rule.threshold, n_jobs
        if state.epoch > 0:
            self.offer(state.kept())

    def offer(self, weights: Floats) -> None:
        X, targets, costs, *_ = self._rows
        assert costs is not None
        cost = sum(
            costs[block][answers(net_inputs, self._threshold) != targets[block, 0]].sum()
            for block, net_inputs in net_input_blocks(weights, X, self._threshold, self._n_jobs)
        )
        if cost <= self._least:
            self._least, self._state.best = cost, weights.copy(order="K")
