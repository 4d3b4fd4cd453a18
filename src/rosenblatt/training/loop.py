"""The one function through which every kind of fit advances a state."""

import functools
from collections.abc import Callable
from contextvars import ContextVar

import numpy as np

from rosenblatt.engine.data import Examples
from rosenblatt.engine.network import Floats
from rosenblatt.engine.optimisers import OPTIMISERS, Rule
from rosenblatt.training import schedule
from rosenblatt.training.history import Ending, History, Observer
from rosenblatt.training.lbfgs import minimise
from rosenblatt.training.settings import Settings
from rosenblatt.training.state import State
from rosenblatt.training.stepper import Stepper
from rosenblatt.training.watch import Watch

_AUTO_BATCH_SIZE = 200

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

    `history` is filled in as it goes, so that it survives a KeyboardInterrupt. One that has
    epochs in it already resumes the fit that they came from.
    """
    if state.solver != settings.solver:
        state.solver, state.step, state.vectors[1:] = settings.solver, 0, 0
    if settings.solver == "lbfgs":
        minimise(state, data, settings, history, validation, observer)
        return
    if not (is_partial or history.losses):
        state.schedule_start = state.epoch
    size, rule = batch_size(settings, data.size), _rule(settings, state)
    watch = Watch(state, settings, history, validation, is_partial)
    try:
        with STEPPER.get()(
            state, data, rule, size, bool(settings.shuffle), watch.epochs, settings.n_jobs
        ) as stepper:
            rates = functools.partial(schedule.rates, settings, state, data.size, stepper.batches)
            while history.ending is Ending.NOT_YET:
                unwatched = 1 if validation or observer else watch.epochs_before_a_stop()
                watch.end_epochs(stepper.advance(unwatched, rates))
                if observer and observer(history):
                    history.ending = Ending.ASKED
    finally:
        watch.keep_best()


def train_portion(state: State, data: Examples, settings: Settings, done: int, rows: int) -> float:
    """Take the steps for `data`, which follows `done` of an epoch's `rows`, in whole batches.

    Returns the objective, summed over its rows. Whoever ends the epoch counts it in the state.
    """
    state.solver, size = settings.solver, batch_size(settings, rows)
    rule, first, batches = _rule(settings, state), done // size, -(-rows // size)

    def rates(start: int, stop: int) -> Floats:
        return schedule.rates(settings, state, rows, batches, first + start, first + stop)

    with Stepper(
        state, data, rule, min(size, data.size), bool(settings.shuffle), 1, settings.n_jobs
    ) as stepper:
        return float(stepper.sweep(1, rates)[0])


def batch_size(settings: Settings, rows: int) -> int:
    size = settings.batch_size
    return min(_AUTO_BATCH_SIZE if isinstance(size, str) else int(size), rows)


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
