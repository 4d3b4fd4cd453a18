"""A perceptron whose units each stop by themselves, by scikit-learn's rule."""

from typing import Any, NamedTuple

import numpy as np

from rosenblatt.engine.network import Floats
from rosenblatt.engine.perceptron_objective import (
    BIAS,
    IS_ACTIVE,
    LEDGER_COLUMNS,
    SIZES,
    SQUARES,
    Lasso,
    PerceptronObjective,
)
from rosenblatt.training.datasets import Rows
from rosenblatt.training.perceptron import net_input_blocks
from rosenblatt.training.perceptron_learner import PerceptronLearner

_MOST_EPOCHS_UNWATCHED = 64


class Penalty(NamedTuple):
    """The objective adds l1·Σ|w| + l2·Σw²/2 to each row's loss."""

    l1: float = 0.0
    l2: float = 0.0


class Stopping(NamedTuple):
    """A unit stops after `patience` epochs in a row that beat its best by less than `tolerance`."""

    tolerance: float | None
    patience: int
    validation: Rows | None  # whose accuracy is watched, in place of the objective


def new_objective(
    weights: Floats, step: float, penalty: Penalty, bias_rate: float, is_watched: bool
) -> PerceptronObjective:
    """The objective of a fit from these weights. Its costs matter only if it `is_watched`."""
    ledger = np.zeros_like(weights, float, shape=(len(weights), LEDGER_COLUMNS))
    ledger[:, IS_ACTIVE], ledger[:, BIAS] = 1, weights[:, 0]
    charged = penalty if is_watched else Penalty()
    if any(charged):
        ledger[:, SQUARES] = np.square(weights[:, 1:], dtype=float).sum(axis=1)
        ledger[:, SIZES] = np.abs(weights[:, 1:]).sum(axis=1)
    wipes = step * penalty.l2 >= 1
    lasso = Lasso(step * penalty.l1, np.zeros_like(weights), wipes) if penalty.l1 or wipes else None
    costs = np.zeros((_MOST_EPOCHS_UNWATCHED, len(weights)))
    return PerceptronObjective(ledger, costs, bias_rate, charged.l2 / 2, charged.l1, lasso)


class StoppingLearner(PerceptronLearner):
    """A learner that is done when its last unit has stopped. Its rule must have an objective."""

    rate_name = "eta0"

    def __init__(self, stopping: Stopping, *arguments: Any) -> None:
        super().__init__(*arguments)
        assert self.rule.objective
        self._stopping, self._objective = stopping, self.rule.objective
        units = len(self.state.weights)
        # Of each unit that has not stopped: its least cost, and the epochs since that last fell enough.
        self._progress = dict.fromkeys(range(units), (np.inf, 0))

    @property
    def is_done(self) -> bool:
        return super().is_done or not self._progress

    def _epochs_unwatched(self) -> int:
        left, (tolerance, patience, validation) = super()._epochs_unwatched(), self._stopping
        if tolerance is None:
            return left
        stalest = max(stale for _, stale in self._progress.values())
        return 1 if validation else min(left, patience - stalest, _MOST_EPOCHS_UNWATCHED)

    def _end_epochs(self, sums: list[float]) -> None:
        super()._end_epochs(sums)
        tolerance, patience, validation = self._stopping
        if tolerance is None:
            return
        costs = self._objective.costs[: len(sums)] / self.rows
        by_unit = (-self._accuracies(validation)[None] if validation else costs).T.tolist()
        for unit in list(self._progress):
            least, stale = self._progress[unit]
            for cost in by_unit[unit]:
                stale = stale + 1 if cost > least - tolerance else 0
                least = min(least, cost)
            self._progress[unit] = least, stale
            if stale >= patience:
                del self._progress[unit]
                self._objective.ledger[unit, IS_ACTIVE] = 0

    def _accuracies(self, validation: Rows) -> Floats:
        """Each unit's accuracy at telling its own class from the rest."""
        weights = self.state.weights.copy(order="K")
        weights[:, 1:] /= self._shrinking_left_out()
        classes = np.arange(len(weights)) if len(weights) > 1 else np.ones(1)
        is_right = np.empty((validation.size, len(weights)), bool)
        for block, net_inputs in net_input_blocks(weights, validation.X, 0.0, self.n_jobs):
            is_right[block] = (net_inputs > 0) == (validation.targets[block] == classes)
        return np.average(is_right, axis=0, weights=validation.weights)

    def _shrinking_left_out(self) -> float:
        """scikit-learn validates weights that lack their L2 shrinking, until that passes a limit."""
        if (shrink := self.rule.shrink) == 1:
            return 1.0
        limit = 1e-6 if self.state.weights.dtype == np.float32 else 1e-9
        period = int(np.log(limit) / np.log(shrink)) + 1
        return float(shrink ** (self.epochs_done * self.rows % period))
