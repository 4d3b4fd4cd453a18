"""Follow a fit from epoch to epoch, and say when it ends."""

import math

from rosenblatt.engine.data import Examples
from rosenblatt.training import schedule
from rosenblatt.training.history import DivergenceError, Ending, History
from rosenblatt.training.settings import Settings
from rosenblatt.training.state import State
from rosenblatt.training.validation import validate

_EXPLOSION = 1e6  # a loss this many times its earlier self is not coming back
_NEW_OBJECTIVE = 1.1  # a continued fit whose loss jumps by this factor is on other data


class ConvergenceMonitor:
    """The stopping rule, which also fills in the history and keeps the best weights.

    All that it remembers is in the state and the history, so saving those saves the fit.
    """

    def __init__(
        self, state: State, settings: Settings, validation: Examples | None, is_partial: bool
    ) -> None:
        self._state, self._settings = state, settings
        self.history = history = History()
        self.validation, self._is_partial = validation, is_partial
        self._stops_early = bool(settings.early_stopping and validation)
        self.epochs = 1 if is_partial else int(settings.max_iter)
        if self._stops_early and validation and state.epoch > 0:
            # More training must beat the weights that it starts from.
            history.best_epoch = 0
            history.best_validation = validate(state, validation, settings.n_jobs)
            history.best_parameters = state.parameters.copy()

    def epochs_before_a_stop(self) -> int:
        """How many epochs can go in one compiled call, since only the last could end the fit."""
        patience = max(1, self._settings.n_iter_no_change + 1 - self._state.stale_epochs)
        return 1 if self.validation else int(min(patience, self.epochs - len(self.history.losses)))

    def end_epochs(self, losses: list[float]) -> None:
        """Take the objectives of epochs that the state has just been through."""
        history = self.history
        self._check_for_divergence(losses)
        for loss in losses:
            history.ending = self._record(loss)
        if history.ending is Ending.NOT_YET and len(history.losses) == self.epochs:
            history.ending = Ending.LIMIT

    def _check_for_divergence(self, losses: list[float]) -> None:
        first = (self.history.losses or losses)[0]
        is_tame = math.isfinite(sum(losses)) and losses[-1] <= _EXPLOSION * max(first, 1)
        if not (is_tame and self._state.is_finite()):
            raise DivergenceError(
                f"Training diverged by epoch {self._state.epoch}: the loss is {losses[-1]:.3g}, and "
                "the weights have grown without bound. Lower learning_rate_init from "
                f"{self._settings.learning_rate_init:g}, set max_grad_norm, or bring the inputs and "
                "targets near unit scale.",
                self.history.losses + losses,
            )

    def _record(self, loss: float) -> Ending:
        state, settings, history = self._state, self._settings, self.history
        if not (history.losses or self._is_partial) and loss > _NEW_OBJECTIVE * state.last_loss:
            state.best_loss, state.stale_epochs = math.inf, 0
        history.losses.append(loss)
        gain = state.best_loss - loss
        state.best_loss, state.last_loss = min(state.best_loss, loss), loss
        if self.validation:
            history.validations.append(validate(state, self.validation, settings.n_jobs))
        if self._stops_early:
            latest, best = history.validations[-1], history.best_validation
            gain = best.loss - latest.loss if best else math.inf
            if gain > 0:
                history.best_epoch, history.best_validation = len(history.losses), latest
                history.best_parameters = state.parameters.copy()

        if gain >= settings.tol or schedule.is_warming_up(settings, len(history.losses)):
            state.stale_epochs = 0
            return Ending.NOT_YET
        state.stale_epochs += 1
        if state.stale_epochs <= settings.n_iter_no_change:
            return Ending.NOT_YET
        state.stale_epochs = 0
        if schedule.slow_down(settings, state):
            return Ending.NOT_YET
        return Ending.VALIDATED if self._stops_early else Ending.PLATEAU
