"""What a table's networks answer together, and how far the truth may lie from that."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple, cast

import numpy as np

from rosenblatt.engine.data import CompactFeatures, Examples, as_examples, form_of
from rosenblatt.engine.inference import Outputs, infer
from rosenblatt.engine.network import Floats
from rosenblatt.engine.partitioning import BatchPartition
from rosenblatt.engine.passes import Net
from rosenblatt.engine.plan import prediction_plan
from rosenblatt.engine.team import Team
from rosenblatt.estimators.plain_networks import PlainMLP
from rosenblatt.tables.plain_encoder import expanded
from rosenblatt.training.datasets import Rows
from rosenblatt.training.prediction import predict_blocks
from rosenblatt.training.state import State
from rosenblatt.training.threads import in_threads, thread_count

_FEWEST_ROWS, _MOST_ROWS = 4096, 32_768  # in a block that is looked up
_MOST_FEATURES = 2**23  # in a block that is expanded
_ONE_ROW = "one row of a table"  # the key of a kept call, in a state's `idle`


class Trend(NamedTuple):
    """A straight line that goes on past a date column's last value, in the networks' net output."""

    column: int  # among the numbers
    last: float
    slope: float  # for each second


def looks_up(widths: Sequence[int]) -> bool:
    """Whether such a network takes compact features. A linear model needs them expanded."""
    return len(widths) > 2


def examples_for(state: State, rows: Rows) -> Examples:
    X = rows.X if looks_up(state.network.widths) else expanded(cast(CompactFeatures, rows.X))
    return rows._replace(X=X).examples(state.network.dtype)


def mean_outputs(states: Sequence[State], X: CompactFeatures, n_jobs: int | None) -> Floats:
    """Rows × outputs, as the mean over the networks."""
    # A kernel is quickest to call when its last call was of the same kind.
    states = sorted(states, key=attrgetter("network.activations"))
    rows, widths = len(X.coordinates), states[0].network.widths
    if rows == 1 and looks_up(widths) and all(each.vectors.dtype == X.dtype for each in states):
        return _mean_for_one_row(states, X)
    threads = thread_count(n_jobs, 2e4 * rows * len(states))
    size = _block_rows(rows, threads) if looks_up(widths) else _rows_to_expand(X)
    total = np.zeros((rows, widths[-1]))

    def add(start: int) -> None:
        own = total[start : start + size]
        some = X if rows <= size else X[start : start + size]
        features = some if looks_up(widths) else expanded(some)
        for state in states:
            for block, outputs in predict_blocks(state, features, state.output, 1):
                own[block] += outputs

    in_threads(add, range(0, rows, size), threads)
    return total / len(states)


def _block_rows(rows: int, threads: int) -> int:
    """The rows in a block. Blocks are few, since each sets up every network, and share out evenly."""
    blocks = threads * math.ceil(rows / threads / _MOST_ROWS)
    return max(_FEWEST_ROWS, math.ceil(rows / max(1, blocks)))


def _rows_to_expand(X: CompactFeatures) -> int:
    return _MOST_FEATURES // (X.expansion.width + 400) + 1


def _mean_for_one_row(states: Sequence[State], X: CompactFeatures) -> Floats:
    """`mean_outputs` by cached calls, since setting one up takes longer than its arithmetic."""
    data, outputs = as_examples(X, X.dtype), []
    for state in states:
        # Popping it keeps it from other threads meanwhile.
        call = state.idle.pop(_ONE_ROW, None) or _call_for_one_row(state, data)
        net, answers, partition, team = call
        infer(net, data, answers, partition, team, 0)
        outputs += state.target_scaling.undo(answers.outputs).tolist()
        state.idle[_ONE_ROW] = (
            call if answers.is_prepared else (net, answers._replace(is_prepared=True), *call[2:])
        )
    return np.add.reduce(outputs, keepdims=True) / len(states)


def _call_for_one_row(state: State, like: Examples) -> tuple[Net, Outputs, BatchPartition, Team]:
    plan = prediction_plan(state.network, 1, form_of(like), 1)
    outputs = np.empty((1, state.network.widths[-1]), state.network.dtype)
    answers = Outputs(0, state.output, outputs, np.zeros(1))
    return state.at_work(plan), answers, plan.partition, Team.of(1, 1)


@dataclass(frozen=True, eq=False)
class Ranges:
    """A model of the errors: each is its row's expected error times a draw from `ratios`."""

    networks: Sequence[PlainMLP]  # whose mean is that expected error
    ratios: Floats  # their quantiles, evenly spaced from 0 to 1

    def offsets(self, X: CompactFeatures, coverage: float, n_jobs: int | None) -> Floats:
        """Rows × 2, from the networks' mean to the ends of the range."""
        ends = np.array([1 - coverage, 1 + coverage]) / 2
        ratios = np.interp(ends, np.linspace(0, 1, len(self.ratios)), self.ratios)
        states = [each.get_fitted().state for each in self.networks]
        return np.outer(mean_outputs(states, X, n_jobs), ratios)
