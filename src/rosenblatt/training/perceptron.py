"""Train perceptron units, and keep their last, average or best weights."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np

from rosenblatt.engine.data import Examples, Matrix, as_examples, entries_per_row
from rosenblatt.engine.network import Floats, Indices, round_up
from rosenblatt.engine.perceptron import ALL_VISITS, FACTOR, Rule, Run, block_rows, learn, respond
from rosenblatt.engine.team import Team
from rosenblatt.training.history import DivergenceError
from rosenblatt.training.prediction import row_blocks
from rosenblatt.training.threads import CALL_WORK, Crew, thread_count

HISTORY_NUMBERS = 1_000_000
_MOST_EPOCHS_PER_CALL = 4096


@dataclass(eq=False)
class PerceptronState:
    """Weights have a row for each unit, bias first."""

    weights: Floats  # that the rule goes on from
    seed: int
    keep: str = "last"
    epoch: int = 0
    sums: Floats | None = None  # of the weights after each visit to a row, for "average"
    visits: int = 0
    best: Floats | None = None

    def kept(self) -> Floats:
        if self.sums is not None and self.visits:
            return (self.sums / self.visits).astype(self.weights.dtype)
        return self.weights if self.best is None else self.best

    def overwritten(self, weights: Floats) -> "PerceptronState":
        """The state as if these had been the weights all along."""
        sums = None if self.sums is None else weights.astype(float) * self.visits
        return replace(self, weights=weights, sums=sums, best=None)

    def prepared(self, keep: str, is_sparse: bool) -> "PerceptronState":
        """A copy to train. For sparse rows, one cache line holds a column's weights for all units."""
        order: Any = "F" if is_sparse else "C"
        state = replace(self, keep=keep, weights=np.array(self.weights, order=order))
        if keep != self.keep:
            state.sums = state.best = None
        if keep == "average":
            if state.sums is None:
                state.sums, state.visits = np.zeros(state.weights.shape), 0
            state.sums = np.array(state.sums, order=order)
        return state


@dataclass
class PerceptronHistory:
    room: int  # how many more epochs' weights to keep
    errors: list[int] = field(default_factory=list)
    weights: list[Floats] = field(default_factory=list)


# Takes a state through one epoch, and adds it to the history.
Epoch: TypeAlias = Callable[[PerceptronState, PerceptronHistory], None]


def _work_per_row(entries: float, is_sparse: bool, units: int) -> float:
    return (entries * (32 if is_sparse else 4) + 200) * units


def net_input_blocks(
    weights: Floats, X: Matrix, threshold: float, n_jobs: int | None
) -> Iterator[tuple[slice, Floats]]:
    """(rows, each unit's net input for them)."""
    is_sparse, dtype = not isinstance(X, np.ndarray), weights.dtype
    work = _work_per_row(X.size / X.shape[0], is_sparse, len(weights))
    threads = thread_count(n_jobs, work * X.shape[0])
    stored = (weights if is_sparse else np.ascontiguousarray(weights)).view()
    stored.setflags(write=False)
    with Crew(threads) as crew:
        for block, part in row_blocks(X, len(weights), work):
            results = np.empty((part.shape[0], len(weights)), dtype)
            crew.run(
                respond,
                dtype,
                Team.of(threads, 1),
                as_examples(part, dtype),
                stored,
                threshold,
                results,
            )
            yield block, results


def answers(net_inputs: Floats, threshold: float) -> Indices:
    """The number of the class that the units choose."""
    if net_inputs.shape[1] == 1:
        return (net_inputs[:, 0] > np.float64(threshold)).astype(np.intp)
    return net_inputs.argmax(axis=1)  # type: ignore[no-any-return]


def train_perceptron(
    state: PerceptronState,
    X: Matrix,
    data: Examples,
    rule: Rule,
    epochs: int,
    history: PerceptronHistory,
    n_jobs: int | None,
    observer: Callable[[PerceptronHistory], bool] | None = None,
    elsewhere: Epoch | None = None,
) -> None:
    """Train a prepared state on `data`, whose inputs are `X`. The observer may ask for a stop.

    If the epochs are taken `elsewhere`, `data` is only a sample by which to judge the best weights.
    """
    entries, units = entries_per_row(data), len(state.weights)
    work = _work_per_row(X.shape[1] if entries is None else entries, entries is not None, units)
    # Sparse rows keep all units' weights in the same cache lines, which threads would fight over.
    threads = (
        1 if entries is not None else min(units, thread_count(n_jobs, work * data.size * epochs))
    )
    pocket = _Pocket(state, X, data, rule, n_jobs) if state.keep == "best" else None
    rows_per_call = round_up(int(CALL_WORK // work) + 1, block_rows(rule.shrink))
    epochs_per_call = min(max(1, rows_per_call // data.size), _MOST_EPOCHS_PER_CALL)
    with Crew(threads) as crew:
        while len(history.errors) < epochs:
            count = 1 if pocket or observer else min(epochs_per_call, epochs - len(history.errors))
            if elsewhere:
                elsewhere(state, history)
            else:
                _advance(state, data, rule, count, rows_per_call, history, crew, threads)
            if not np.isfinite(state.weights).all():
                raise DivergenceError(
                    f"The weights overflowed by epoch {state.epoch}. Lower eta, or scale X down."
                )
            if pocket:
                pocket.offer(state.weights)
            if observer and observer(history):
                break


def _advance(
    state: PerceptronState,
    data: Examples,
    rule: Rule,
    epochs: int,
    rows_per_call: int,
    history: PerceptronHistory,
    crew: Crew,
    tasks: int,
) -> None:
    weights = state.weights
    sums = np.empty((0, 0)) if state.sums is None else state.sums
    errors, running = np.zeros((tasks, epochs), np.int64), np.zeros((tasks, 32))
    running[:, FACTOR] = 1
    kept = np.empty((min(epochs, history.room), *weights.shape), weights.dtype)
    rows = np.empty((tasks, block_rows(rule.shrink)), np.int64)
    try:
        for start in range(0, data.size, rows_per_call):
            stop = min(start + rows_per_call, data.size)
            run = Run(state.epoch, start, stop, errors, running, kept, rows)
            crew.run(learn, weights.dtype, Team.of(tasks, 1), data, weights, sums, rule, run)
    except KeyboardInterrupt:
        # An empty run to the epoch's end settles the weights.
        run = Run(state.epoch, data.size, data.size, errors, running, kept[:0], rows)
        crew.run(learn, weights.dtype, Team.of(tasks, 1), data, weights, sums, rule, run)
        raise
    finally:
        state.visits += int(running[0, ALL_VISITS])
    state.epoch += epochs
    history.errors.extend(errors.sum(axis=0).tolist())
    history.weights.extend(kept)
    history.room -= len(kept)


class _Pocket:
    """Keeps the weights that get the least weight of these rows wrong; of equals, the latest."""

    def __init__(
        self, state: PerceptronState, X: Matrix, data: Examples, rule: Rule, n_jobs: int | None
    ) -> None:
        self._state, self._X, self._threshold, self._n_jobs = state, X, rule.threshold, n_jobs
        self._labels = data.targets[:, 0]
        by_class = rule.class_weights[0] if len(state.weights) == 1 else rule.class_weights[:, 1]
        self._costs = by_class[self._labels.astype(np.intp)] * (
            data.weights if len(data.weights) else 1
        )
        self._least = np.inf
        if state.epoch > 0:
            self.offer(state.kept())

    def offer(self, weights: Floats) -> None:
        cost = sum(
            self._costs[block][answers(net_inputs, self._threshold) != self._labels[block]].sum()
            for block, net_inputs in net_input_blocks(
                weights, self._X, self._threshold, self._n_jobs
            )
        )
        if cost <= self._least:
            self._least, self._state.best = cost, weights.copy(order="K")
