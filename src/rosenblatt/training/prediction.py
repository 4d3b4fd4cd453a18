"""A network's outputs, a block of rows at a time."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from rosenblatt.engine.data import (
    CompactFeatures,
    Examples,
    Matrix,
    as_examples,
    entries_per_row,
    form_of,
)
from rosenblatt.engine.inference import Outputs, infer
from rosenblatt.engine.losses import Objective
from rosenblatt.engine.network import Floats
from rosenblatt.engine.partitioning import BLOCK_ROWS, work_per_row
from rosenblatt.engine.plan import prediction_plan
from rosenblatt.engine.team import Team
from rosenblatt.training.state import State
from rosenblatt.training.threads import CALL_WORK, ThreadPool, thread_count

_BLOCK_NUMBERS = 2**19  # in a block's outputs, and in its inputs if they are copied
_TYPICAL_ROWS = 256
_SMALL_WORK = 30_000_000  # multiply-adds, which take about as long as setting up threads


def row_blocks(
    X: Matrix, dtype: np.dtype[np.floating], outputs: int, work_per_row: float
) -> Iterator[tuple[slice, Matrix]]:
    """Blocks small enough to convert, and to return from in time for Ctrl-C."""
    rows = X.shape[0]
    is_ready = (
        isinstance(X, np.ndarray) and X.dtype == dtype and X.flags.c_contiguous and X.flags.aligned
    )
    size = block_size(outputs + (0 if is_ready else X.size / rows), work_per_row)
    for start in range(0, rows, size):
        block = slice(start, start + size)
        yield block, X if size >= rows else X[block]


def block_size(numbers_per_row: float, work_per_row: float) -> int:
    return int(max(48, min(_BLOCK_NUMBERS / numbers_per_row, CALL_WORK / work_per_row)))


class ForwardPass(ThreadPool):
    """The working memory and threads for so many rows that are `like` those."""

    def __init__(self, state: State, rows: int, like: Examples, n_jobs: int | None) -> None:
        self.rows = rows
        self.work_per_row = work_per_row(state.network, entries_per_row(like))
        threads = thread_count(n_jobs, rows * self.work_per_row)
        super().__init__(threads)
        plan = prediction_plan(state.network, min(rows, 1024), form_of(like), threads)
        self._net, self._partition = state.at_work(plan), plan.partition
        self._dtype = state.network.dtype
        self._target_scaling, self._has_nan = state.target_scaling, np.zeros(1)
        self._alone = Team.of(1, 1) if threads == 1 else None  # which may be used again

    def outputs(
        self, X: Matrix, activation: str, hidden: Floats | None, on_nan: Callable[[], None] | None
    ) -> Floats:
        data = as_examples(X, self._dtype)
        outputs = self.answer(data, 0, data.size, activation, hidden)
        if on_nan and self._has_nan[0]:
            self._has_nan[0] = 0
            on_nan()
        return outputs

    def answer(
        self,
        data: Examples,
        start: int,
        count: int,
        activation: str,
        hidden: Floats | None = None,
        loss: Objective | None = None,
        losses: Floats | None = None,
    ) -> Floats:
        """The outputs of so many rows, in the user's units."""
        outputs = np.empty((count, self._target_scaling.size), self._dtype)
        answers = Outputs(start, activation, outputs, self._has_nan, hidden, loss, losses)
        team = self._alone or Team.of(self._partition.tasks, 1)
        self.run(infer, team, self._net, data, answers, self._partition)
        return self._target_scaling.undo(outputs)


def predict_blocks(
    state: State,
    X: Matrix,
    activation: str,
    n_jobs: int | None,
    hidden: Floats | None = None,
    on_nan: Callable[[], None] | None = None,
) -> Iterable[tuple[slice, Floats]]:
    """(rows, their outputs in the user's units). Also fills in `hidden`, if given.

    A dense row that is not finite gives NaN, and then `on_nan` is called.
    """
    if n_jobs is not None:
        thread_count(n_jobs, 0)  # which refuses a bad one
    # Setting up costs more than a few rows do. Popping it keeps it from other threads meanwhile.
    predictor, rows = state.idle.pop(type(X), None), X.shape[0]
    if predictor is None and isinstance(X, np.ndarray | CompactFeatures):
        few = min(BLOCK_ROWS, int(_SMALL_WORK // work_per_row(state.network)) + 1)
        predictor = ForwardPass(state, few, _like(state, X), 1) if rows <= few else None
    try:
        if predictor and rows <= predictor.rows:
            return [(slice(None), predictor.outputs(X, activation, hidden, on_nan))]
        return _in_blocks(state, X, activation, n_jobs, hidden, on_nan)
    finally:
        state.idle[type(X)] = predictor


def _like(state: State, X: Matrix) -> Examples:
    return as_examples(X[:_TYPICAL_ROWS] if X.shape[0] > _TYPICAL_ROWS else X, state.network.dtype)


def _in_blocks(
    state: State,
    X: Matrix,
    activation: str,
    n_jobs: int | None,
    hidden: Floats | None,
    on_nan: Callable[[], None] | None,
) -> Iterator[tuple[slice, Floats]]:
    network = state.network
    with ForwardPass(state, X.shape[0], _like(state, X), n_jobs) as predictor:
        for block, part in row_blocks(X, network.dtype, network.widths[-1], predictor.work_per_row):
            values = None if hidden is None else hidden[block]
            yield block, predictor.outputs(part, activation, values, on_nan)


def assess_blocks(
    state: State, data: Examples, n_jobs: int | None
) -> Iterator[tuple[Floats, Floats, Floats, Floats]]:
    """(outputs in the user's units, targets, weights, weighted losses) of each block."""
    with ForwardPass(state, data.size, data, n_jobs) as predictor:
        size = block_size(4 * state.network.widths[-1] + 4, predictor.work_per_row)
        for start in range(0, data.size, size):
            count = min(size, data.size - start)
            block, losses = slice(start, start + count), np.zeros(count)
            outputs = predictor.answer(
                data, start, count, state.output, None, state.objective, losses
            )
            rows = data.subset[block] if len(data.subset) else block
            weights = data.weights[rows] if len(data.weights) else np.ones(count)
            yield outputs, data.targets[rows], weights, losses
