"""A perceptron's weights in training, and its units' answers."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rosenblatt.engine.data import Matrix, as_examples
from rosenblatt.engine.network import Floats, Indices
from rosenblatt.engine.perceptron import respond
from rosenblatt.engine.team import Team
from rosenblatt.training.prediction import row_blocks
from rosenblatt.training.threads import ThreadPool, thread_count

HISTORY_NUMBERS = 1_000_000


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

    def is_finite(self) -> bool:
        return bool(np.isfinite(self.weights).all())

    def overwritten(self, weights: Floats) -> "PerceptronState":
        """The state as if these had been the weights all along."""
        sums = None if self.sums is None else weights.astype(float) * self.visits
        return replace(self, weights=weights, sums=sums, best=None)

    def prepared(self, keep: str, is_by_column: bool) -> "PerceptronState":
        """A copy to train. By column, all units' weights for an input lie side by side."""
        order: Any = "F" if is_by_column else "C"
        state = replace(self, keep=keep, weights=np.array(self.weights, order=order))
        if keep != self.keep:
            state.sums = state.best = None
        if keep == "average":
            if state.sums is None:
                state.sums, state.visits = np.zeros(state.weights.shape), 0
            state.sums = np.array(state.sums, order=order)
        return state


def public_shape(weights: Floats) -> tuple[int, ...]:
    """The shape of `w_`, which for a lone unit is a vector."""
    return weights.shape[1:] if len(weights) == 1 else weights.shape


def is_faster_by_column(X: Matrix, units: int) -> bool:
    """Whether a vector is better filled with units than with a row's values."""
    return not isinstance(X, np.ndarray) or (units > 3 and X.shape[1] < 8 * units)


def work_per_row(entries: float, is_sparse: bool, units: int) -> float:
    return (entries * (32 if is_sparse else 4) + 200) * units


def net_input_blocks(
    weights: Floats, X: Matrix, threshold: float, n_jobs: int | None
) -> Iterator[tuple[slice, Floats]]:
    """(rows, each unit's net input for them)."""
    is_sparse, dtype = not isinstance(X, np.ndarray), weights.dtype
    work = work_per_row(X.size / X.shape[0], is_sparse, len(weights))
    threads = thread_count(n_jobs, work * X.shape[0])
    stored = weights if is_sparse and weights.flags.fnc else np.ascontiguousarray(weights)
    with ThreadPool(threads) as pool:
        for block, part in row_blocks(X, dtype, len(weights), work):
            results = np.empty((part.shape[0], len(weights)), dtype)
            team = Team.of(threads, 1)
            pool.run(respond, team, as_examples(part, dtype), stored, threshold, results)
            yield block, results


def answers(net_inputs: Floats, threshold: float) -> Indices:
    """The number of the class that the units choose."""
    if net_inputs.shape[1] == 1:
        return (net_inputs[:, 0] > np.float64(threshold)).astype(np.intp)
    return net_inputs.argmax(axis=1)  # type: ignore[no-any-return]
