"""Watch a perceptron's real fit, one row at a time."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rosenblatt.engine.network import Floats
from rosenblatt.engine.perceptron import FACTOR, PerceptronRule, Visits
from rosenblatt.training.datasets import Rows
from rosenblatt.training.perceptron import PerceptronState, net_input_blocks
from rosenblatt.training.perceptron_learner import PerceptronStepper


class PerceptronStep(NamedTuple):
    """One visit to a row. With more than two classes, the last four have an entry for each unit."""

    epoch: int  # from 1
    row: int  # of X, from 0
    inputs: Floats
    net_input: Any
    answer: Any
    target: Any
    update: Any  # added to the bias; by the textbook, each weight gets that times its input
    weights: Floats  # afterwards, shaped like `w_`


class ReportingPerceptronStepper(PerceptronStepper):
    """A stepper that reports each visit to a row. `answers` are the unit's "no" and "yes"."""

    def __init__(
        self,
        listener: Callable[[PerceptronStep], None],
        answers: tuple[int, int],
        state: PerceptronState,
        rows: Rows,
        rule: PerceptronRule,
        *_: Any,
    ) -> None:
        super().__init__(state, rows, rule, 1, 1)
        self._listener, self._answers, self._X = listener, answers, rows.X
        self._rows_per_call, self._weights = 1, state.weights.copy()

    def _visit(self, visits: Visits) -> None:
        super()._visit(visits)
        if visits.start == visits.stop:
            return
        row, before, weights = int(visits.rows[0, 0]), self._weights, self._state.weights.copy()
        weights[:, 1:] *= visits.running[0, FACTOR]  # the engine shrinks them lazily
        (no, yes), units, threshold = self._answers, len(weights), self._rule.threshold
        inputs, self._weights = self._X[row : row + 1], weights
        ((_, (net_input,)),) = net_input_blocks(before, inputs, threshold, 1)
        is_own = (np.arange(units) if units > 1 else np.ones(1)) == self._data.targets[row, 0]
        by_unit = (
            net_input,
            np.where(net_input > np.float64(threshold), yes, no),
            np.where(is_own, yes, no),
            weights[:, 0] - before[:, 0],
        )
        net, answer, target, update = (each if units > 1 else each.item() for each in by_unit)
        dense = inputs.copy() if isinstance(inputs, np.ndarray) else inputs.toarray()
        after = weights if units > 1 else weights[0]
        step = PerceptronStep(visits.epoch + 1, row, dense[0], net, answer, target, update, after)
        self._listener(step)
