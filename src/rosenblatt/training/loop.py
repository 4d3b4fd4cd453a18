"""The one function through which every kind of fit advances a state."""

import functools
import math
from collections.abc import Callable
from contextvars import ContextVar

import numpy as np

from rosenblatt.engine.data import Examples
from rosenblatt.engine.optimisers import OPTIMISERS, Rule
from rosenblatt.training import schedule
from rosenblatt.training.history import DivergenceError, Ending, History, Observer
from rosenblatt.training.lbfgs import minimise
from rosenblatt.training.settings import Settings
from rosenblatt.training.state import State
from rosenblatt.training.stepper import Stepper
from rosenblatt.training.validation import judge

_AUTO_BATCH_SIZE = 200
_EXPLOSION = 1e6  # a loss this many times its earlier self is not coming back
_NEW_OBJECTIVE = 1.1  # a continued fit whose loss jumps by this factor is on other data

# A trace puts a stepper here that takes notes, and so watches a real fit.
STEPPER: ContextVar[Callable[..., Stepper]] = ContextVar("stepper", default=Stepper)


def train(
    state: State,
    data: Examples,
    settings: Settings,
    history: History,
    *,
    is_partial: bool = False,
    validation: Examples | None = None,
    observer: Observer | None = None,
) -> None:
    """Train for `max_iter` epochs or until a stop, or for one if `is_partial`.

    `history` is filled in as it goes, so that it survives a KeyboardInterrupt.
    """
    if state.solver != settings.solver:
        state.solver, state.step, state.vectors[1:] = settings.solver, 0, 0
    if settings.solver == "lbfgs":
        minimise(state, data, settings, history, validation, observer)
        return
    if not is_partial:
        state.schedule_start = state.epoch
    epochs = 1 if is_partial else int(settings.max_iter)
    size = _AUTO_BATCH_SIZE if isinstance(settings.batch_size, str) else int(settings.batch_size)
    rule, shuffle = _rule(settings, state), bool(settings.shuffle)
    watch = _Watch(state, settings, history, validation, is_partial)
    try:
        with STEPPER.get()(
            state, data, rule, min(size, data.size), shuffle, epochs, settings.n_jobs
        ) as stepper:
            rates = functools.partial(schedule.rates, settings, state, data.size, stepper.batches)
            while history.ending is Ending.NOT_YET:
                unwatched = 1 if validation or observer else watch.epochs_before_a_stop()
                losses = stepper.advance(int(min(epochs - len(history.losses), unwatched)), rates)
                _check_for_divergence(state, settings, history.losses[:1] + losses)
                for loss in losses:
                    history.ending = watch.record(loss)
                if history.ending is Ending.NOT_YET and len(history.losses) == epochs:
                    history.ending = Ending.LIMIT
                if observer and observer(history):
                    history.ending = Ending.ASKED
    finally:
        watch.keep_best()


def _rule(settings: Settings, state: State) -> Rule:
    is_nesterov = settings.solver == "sgd" and settings.nesterovs_momentum
    return Rule(
        optimiser=list(OPTIMISERS).index("nesterov" if is_nesterov else settings.solver),
        alpha=float(settings.alpha) / (state.mean_weight or 1.0),
        weight_decay=float(settings.weight_decay),
        momentum=float(settings.momentum),
        beta_1=float(settings.beta_1),
        beta_2=float(settings.beta_2),
        epsilon=max(float(settings.epsilon), float(np.finfo(state.network.dtype).tiny)),
        max_grad_norm=float(settings.max_grad_norm or 0),
        dropout=float(settings.dropout),
    )


def _check_for_divergence(state: State, settings: Settings, losses: list[float]) -> None:
    if (
        math.isfinite(sum(losses))
        and losses[-1] <= _EXPLOSION * max(losses[0], 1)
        and state.is_finite()
    ):
        return
    raise DivergenceError(
        f"Training diverged by epoch {state.epoch}: the loss is {losses[-1]:.3g}, and the weights "
        f"have grown without bound. Lower learning_rate_init from {settings.learning_rate_init:g}, "
        "set max_grad_norm, or bring the inputs and targets near unit scale."
    )


class _Watch:
    """Follows the loss, says when to stop, and keeps the best weights under early stopping."""

    def __init__(
        self,
        state: State,
        settings: Settings,
        history: History,
        validation: Examples | None,
        is_partial: bool,
    ) -> None:
        self._state, self._settings, self._history = state, settings, history
        self._validation, self._is_partial = validation, is_partial
        self._stops_early = bool(settings.early_stopping and validation)
        self._best_parameters = None
        if self._stops_early and validation and state.epoch > 0:
            # More training must beat the weights that it starts from.
            history.best_epoch, history.best_verdict = 0, judge(state, validation, settings.n_jobs)
            self._best_parameters = state.parameters.copy()

    def epochs_before_a_stop(self) -> float:
        """So many can go in one compiled call, since only the last could end the fit."""
        return max(1, self._settings.n_iter_no_change + 1 - self._state.stale_epochs)

    def record(self, loss: float) -> Ending:
        state, settings, history = self._state, self._settings, self._history
        if not (history.losses or self._is_partial) and loss > _NEW_OBJECTIVE * state.last_loss:
            state.best_loss, state.stale_epochs = math.inf, 0
        history.losses.append(loss)
        gain = state.best_loss - loss
        state.best_loss, state.last_loss = min(state.best_loss, loss), loss
        if self._validation:
            history.verdicts.append(judge(state, self._validation, settings.n_jobs))
        if self._stops_early:
            verdict, best = history.verdicts[-1], history.best_verdict
            gain = best.loss - verdict.loss if best else math.inf
            if gain > 0:
                history.best_epoch, history.best_verdict = len(history.losses), verdict
                self._best_parameters = state.parameters.copy()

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

    def keep_best(self) -> None:
        if self._best_parameters is not None:
            self._state.parameters[...] = self._best_parameters
