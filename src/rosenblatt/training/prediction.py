"""A network's outputs, a block of rows at a time."""

from collections.abc import Iterable, Iterator

import numpy as np

from rosenblatt.engine.data import Examples, Matrix, as_examples, entries_per_row
from rosenblatt.engine.inference import Outputs, infer
from rosenblatt.engine.network import Floats
from rosenblatt.engine.partitioning import work_per_row
from rosenblatt.engine.plan import prediction_plan
from rosenblatt.engine.team import Team
from rosenblatt.training.state import State
from rosenblatt.training.threads import CALL_WORK, ThreadPool, thread_count

_FEW_ROWS = 16
_BLOCK_NUMBERS = 2**19  # in a block's inputs and outputs


def row_blocks(X: Matrix, outputs: int, work_per_row: float) -> Iterator[tuple[slice, Matrix]]:
    """Blocks small enough to convert, and to return from in time for Ctrl-C."""
    rows = X.shape[0]
    size = block_size(X.size / rows + outputs, work_per_row)
    for start in range(0, rows, size):
        block = slice(start, start + size)
        yield block, X if size >= rows else X[block]


def block_size(numbers_per_row: float, work_per_row: float) -> int:
    return int(max(48, min(_BLOCK_NUMBERS / numbers_per_row, CALL_WORK / work_per_row)))


class ForwardPass(ThreadPool):
    """The working memory and threads for so many rows. `entries` is their mean, if sparse."""

    def __init__(self, state: State, rows: int, entries: float | None, n_jobs: int | None) -> None:
        self.work_per_row = work_per_row(state.network, entries)
        threads = thread_count(n_jobs, rows * self.work_per_row)
        super().__init__(threads)
        self._plan = prediction_plan(state.network, min(rows, 1024), entries is not None, threads)
        self._net, self._dtype = state.at_work(self._plan), state.network.dtype
        self._target_scaling = state.target_scaling

    def outputs(self, X: Matrix, activation: str, hidden: Floats | None) -> Floats:
        outputs = np.empty((X.shape[0], self._target_scaling.size), self._dtype)
        self.fill(as_examples(X, self._dtype), Outputs(0, activation, outputs, hidden))
        return self._target_scaling.undo(outputs)

    def fill(self, data: Examples, answers: Outputs) -> None:
        partition = self._plan.partition
        team = Team.of(partition.tasks, 1)
        self.run(infer, team, self._net, data, answers, partition)


def predict_blocks(
    state: State, X: Matrix, activation: str, n_jobs: int | None, hidden: Floats | None = None
) -> Iterable[tuple[slice, Floats]]:
    """(rows, their outputs in the user's units). Also fills in `hidden`, if given."""
    rows = X.shape[0]
    if rows > _FEW_ROWS or not isinstance(X, np.ndarray):
        return _in_blocks(state, X, activation, n_jobs, hidden)
    # Setting up costs more than a few rows do. Popping it keeps it from other threads meanwhile.
    predictor = state.idle.pop(ForwardPass, None) or ForwardPass(state, _FEW_ROWS, None, 1)
    outputs = predictor.outputs(X, activation, hidden)
    state.idle[ForwardPass] = predictor
    return [(slice(rows), outputs)]


def _in_blocks(
    state: State, X: Matrix, activation: str, n_jobs: int | None, hidden: Floats | None
) -> Iterator[tuple[slice, Floats]]:
    entries = None if isinstance(X, np.ndarray) else X.nnz / X.shape[0]
    with ForwardPass(state, X.shape[0], entries, n_jobs) as predictor:
        for block, part in row_blocks(X, state.network.widths[-1], predictor.work_per_row):
            values = None if hidden is None else hidden[block]
            yield block, predictor.outputs(part, activation, values)


def assess_blocks(
    state: State, data: Examples, n_jobs: int | None
) -> Iterator[tuple[Floats, Floats, Floats, Floats]]:
    """(outputs in the user's units, targets, weights, weighted losses) of each block."""
    network = state.network
    with ForwardPass(state, data.size, entries_per_row(data), n_jobs) as predictor:
        size = block_size(4 * network.widths[-1] + 4, predictor.work_per_row)
        for start in range(0, data.size, size):
            count = min(size, data.size - start)
            outputs, losses = np.empty((count, network.widths[-1]), network.dtype), np.zeros(count)
            predictor.fill(
                data, Outputs(start, state.output, outputs, None, state.objective, losses)
            )
            block = slice(start, start + count)
            rows = data.subset[block] if len(data.subset) else block
            weights = data.weights[rows] if len(data.weights) else np.ones(count)
            yield state.target_scaling.undo(outputs), data.targets[rows], weights, losses
