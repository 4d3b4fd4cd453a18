"""SciPy's L-BFGS on the engine's objective."""

import functools
import math
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from rosenblatt.engine.data import Examples
from rosenblatt.engine.network import Floats, pack, parameter_layout
from rosenblatt.training.datasets import Rows
from rosenblatt.training.history import DivergenceError, Ending
from rosenblatt.training.memory import require_memory
from rosenblatt.training.network import NetworkLearner
from rosenblatt.training.stepper import full_batch
from rosenblatt.training.validation import validate

_SCIPY_BYTES_PER_PARAMETER = 400
_SCIPY_FTOL = 1e7 * np.finfo(float).eps


class LbfgsLearner(NetworkLearner):
    """SciPy has its own loop, which needs all the rows at once."""

    def take(self, portion: Rows) -> None:
        rows = self.selection.of(portion)
        _minimise(self, rows.examples(self.state.network.dtype, self.state.mean_weight))


def _minimise(learner: NetworkLearner, data: Examples) -> None:
    from scipy.optimize import minimize  # noqa: PLC0415 (slow to import, and only needed here)

    state, settings, history = learner.state, learner.settings, learner.history
    size = parameter_layout(state.network).size
    needed = size * _SCIPY_BYTES_PER_PARAMETER
    require_memory(needed, "L-BFGS on this network", "Use solver='adam'.")
    places = pack(state.network, np.arange(size))
    accepted = state.parameters[places].astype(float)
    first_loss = math.nan

    def objective(point: Floats) -> tuple[float, Floats]:
        nonlocal first_loss
        with np.errstate(over="ignore"):
            state.parameters[places] = point
        loss, padded = stepper.measure()
        gradient = padded[places].astype(float)
        if math.isfinite(loss) and np.isfinite(gradient).all():
            first_loss = loss if math.isnan(first_loss) else first_loss
            return loss, gradient
        if math.isnan(first_loss):
            raise DivergenceError(
                f"The loss is {loss:.3g} at the starting weights, or its gradient overflows. "
                "Bring the inputs, targets and initial weights near unit scale."
            )
        # A trial step overflowed. The line search backs away from a high loss, but not from inf.
        return 10 * first_loss + 1, np.zeros_like(gradient)

    def after_iteration(intermediate_result: Any) -> None:
        state.parameters[places] = accepted[...] = intermediate_result.x
        if not state.is_finite():
            message = "L-BFGS overflowed. Bring alpha and the data near unit scale."
            raise DivergenceError(message, history.losses)
        state.epoch += 1
        state.rows_seen += data.size
        history.losses.append(float(intermediate_result.fun))
        state.best_loss = state.last_loss = history.losses[-1]
        if validation := learner.monitor.validation:
            history.validations.append(validate(state, validation, settings.n_jobs))
        if len(history.losses) == settings.max_iter:
            history.ending = Ending.LIMIT
        if learner.observer and learner.observer():
            learner.is_stopped = True
            raise StopIteration

    options: Any = {"maxiter": settings.max_iter, "maxfun": settings.max_fun, "gtol": settings.tol}
    # Near a minimum the loss moves as the gradient squared. SciPy's own limit would overrule a tight tol.
    options["ftol"] = min(_SCIPY_FTOL, min(settings.tol, 1) ** 2)
    stepper = full_batch(state, data, float(settings.alpha), learner.epochs, settings.n_jobs)
    try:
        with stepper, _one_blas_thread():
            hooks = {"jac": True, "callback": after_iteration, "options": options}
            result = minimize(objective, accepted.copy(), method="L-BFGS-B", **hooks)
    finally:
        state.parameters[places] = accepted
    if not history.losses:  # it began at the minimum
        state.best_loss = state.last_loss = first_loss
    if history.ending is Ending.NOT_YET:
        history.ending = Ending.LIMIT if result.status == 1 else Ending.PLATEAU


_blas_lock = threading.Lock()
_controller = functools.cache(ThreadpoolController)
if hasattr(os, "register_at_fork"):  # the fit that holds it does not go on in the child
    os.register_at_fork(after_in_child=lambda: globals().update(_blas_lock=threading.Lock()))


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """BLAS's threads would spin on our cores, and SciPy's sums would depend on their number.

    The limit is the whole process's, so of several fits at once only one sets and lifts it.
    """
    with ExitStack() as stack:
        if _blas_lock.acquire(blocking=False):
            stack.callback(_blas_lock.release)
            stack.enter_context(_controller().select(user_api="blas").limit(limits=1))
        yield
