"""A network's learner, which trains it by gradient descent."""

import numpy as np

from rosenblatt.engine.data import Examples
from rosenblatt.engine.network import Floats
from rosenblatt.engine.optimisers import UpdateRule
from rosenblatt.records.conformity import Record, require
from rosenblatt.training import schedule
from rosenblatt.training.convergence import ConvergenceMonitor
from rosenblatt.training.datasets import Dataset, Rows, Selection
from rosenblatt.training.history import Ending, History
from rosenblatt.training.loop import LearnerOf
from rosenblatt.training.records import (
    describe_history,
    describe_state,
    restore_history,
    restore_state,
)
from rosenblatt.training.settings import Settings
from rosenblatt.training.state import State
from rosenblatt.training.stepper import Stepper

_AUTO_BATCH_SIZE = 200


class NetworkLearner(LearnerOf[State, Stepper]):
    """Trains a state for `max_iter` epochs or until a stop, or for one if `is_partial`."""

    stepper_type = Stepper

    def __init__(
        self,
        state: State,
        settings: Settings,
        dataset: Dataset,
        selection: Selection,
        validation: Examples | None,
        is_partial: bool,
    ) -> None:
        super().__init__(dataset, selection, settings.n_jobs)
        if state.solver != settings.solver:
            state.solver, state.step, state.vectors[1:] = settings.solver, 0, 0
        if not is_partial:
            state.schedule_start = state.epoch
        self.state, self.settings, self.rule = state, settings, _rule(settings, state)
        self.monitor = ConvergenceMonitor(state, settings, validation, is_partial)
        self.epochs, self.seed = self.monitor.epochs, state.seed if settings.shuffle else None
        size = settings.batch_size
        self.batch_size = min(_AUTO_BATCH_SIZE if isinstance(size, str) else int(size), self.rows)
        self.batches = -(-self.rows // self.batch_size)

    @property
    def history(self) -> History:
        return self.monitor.history

    @property
    def epochs_done(self) -> int:
        return len(self.history.losses)

    @property
    def is_done(self) -> bool:
        return self.is_stopped or self.history.ending is not Ending.NOT_YET

    def rates(self, first: int, stop: int) -> Floats:
        """The learning rates of those steps, counted from the start of this epoch."""
        return schedule.rates(self.settings, self.state, self.rows, self.batches, first, stop)

    def finish(self) -> None:
        super().finish()
        if self.history.best_parameters is not None:
            self.state.parameters[...] = self.history.best_parameters

    def to_record(self) -> Record:
        history = describe_history(self.history, self.state.network)
        return super().to_record() | {"state": describe_state(self.state.copy())} | history

    def restore(self, record: Record) -> None:
        super().restore(record)
        stored = restore_state(record["state"])
        require(stored.network == self.state.network, "layers")
        vars(self.state).update(vars(stored))
        self.monitor.history = restore_history(record, stored)

    def _new_stepper(self, rows: Rows, epochs: int) -> Stepper:
        data = rows.examples(self.state.network.dtype, self.state.mean_weight)
        size, shuffle = min(self.batch_size, data.size), self.seed is not None
        return self.stepper_type(self.state, data, self.rule, size, shuffle, epochs, self.n_jobs)

    def _sweep(self, stepper: Stepper, done: int, epochs: int) -> list[float]:
        first = min(done // self.batch_size, self.batches - stepper.batches)
        return stepper.sweep(epochs, lambda start, stop: self.rates(first + start, first + stop))

    def _epochs_unwatched(self) -> int:
        return self.monitor.epochs_before_a_stop()

    def _end_epochs(self, sums: list[float]) -> None:
        self.state.epoch += len(sums)
        self.state.rows_seen += len(sums) * self.selection.size
        self.monitor.end_epochs([each / self.rows for each in sums])


def _rule(settings: Settings, state: State) -> UpdateRule:
    is_nesterov = settings.solver == "sgd" and settings.nesterovs_momentum
    optimiser = "nesterov" if is_nesterov else settings.solver
    return UpdateRule(
        optimiser=optimiser,
        alpha=float(settings.alpha) / (state.mean_weight or 1.0),
        weight_decay=float(settings.weight_decay),
        momentum=float(settings.momentum),
        beta_1=float(settings.beta_1),
        beta_2=float(settings.beta_2),
        epsilon=max(float(settings.epsilon), float(np.finfo(state.network.dtype).tiny)),
        max_grad_norm=float(settings.max_grad_norm or 0) or None,
        dropout=float(settings.dropout) or None,
    )
