"""Private copies of a model, so that looking inside it never changes it."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline

from rosenblatt.engine.data import Examples
from rosenblatt.engine.network import DType
from rosenblatt.estimators.base import Model
from rosenblatt.estimators.mlp import MLP
from rosenblatt.estimators.network_fit import NetworkFit
from rosenblatt.estimators.perceptron import Perceptron
from rosenblatt.estimators.plain_perceptron import ANSWERS
from rosenblatt.estimators.threshold_units import ThresholdUnits
from rosenblatt.estimators.units_fit import UnitsFit
from rosenblatt.training.datasets import InMemory
from rosenblatt.training.network_steps import ReportingStepper
from rosenblatt.training.perceptron_steps import ReportingPerceptronStepper
from rosenblatt.training.state import State

_KINDS: dict[type, str] = {ThresholdUnits: "a Perceptron", MLP: "an MLPClassifier or MLPRegressor"}


def require(model: object, purpose: str, kind: type | None = None) -> None:
    """Raise unless the model is of that `kind`, or with none, of either."""
    kinds = (kind,) if kind else tuple(_KINDS)
    if isinstance(model, kinds):
        return
    wanted = ", or ".join(_KINDS[each] for each in kinds)
    message = f"{purpose} takes {wanted}, but got {type(model).__name__}."
    if isinstance(model, Pipeline):
        message += " Give it pipeline[-1], and for any rows, pipeline[:-1].transform(X)."
    raise TypeError(message)


def quiet_copy(model: Model) -> Model:
    """A copy that prints nothing and calls nobody back."""
    return copy.deepcopy(copy.copy(model).set_callbacks()).set_params(verbose=False)  # type: ignore[no-any-return]


def copy_to_fit(model: Model) -> Model:
    """A copy whose `fit` does what the model's would, and which holds nothing that `fit` drops."""
    twin = quiet_copy(model)
    return twin if getattr(model, "warm_start", False) else clone(twin)


def state_and_examples(
    model: MLP, X: Any, y: Any, sample_weight: Any = None, dtype: DType | None = None
) -> tuple[State, Examples]:
    """A copy of the network as it is, or else as `fit` would start it, and the checked rows."""
    fit = quiet_copy(model).new_fit(is_partial=True)
    rows = fit.check(X, y, sample_weight)
    state, selection = fit.prepare(InMemory(rows), keeps_scaling=not fit.is_fresh)
    dtype = state.network.dtype if dtype is None else dtype
    return state, selection.of(rows).examples(dtype, state.mean_weight)


def fit_with_listener(
    fit: UnitsFit | NetworkFit,
    given: Any,
    listener: Callable[..., None],
    only_last: bool = False,
) -> None:
    """Fit on the `given` X, y and weights, telling the listener of each step.

    A network also tells the state before the step, and with `only_last`, just each epoch's last.
    """
    if isinstance(fit, UnitsFit):
        answers = ANSWERS[fit.model.activation if isinstance(fit.model, Perceptron) else "sign"]
        fit.stepper_type = partial(ReportingPerceptronStepper, listener, answers)
    else:
        fit.stepper_type = partial(ReportingStepper, listener, only_last)
    fit.on_arrays(given)
