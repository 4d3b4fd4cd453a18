"""Private copies of a model, so that looking inside it never changes it."""

import copy
from collections.abc import Callable
from functools import partial
from itertools import compress
from typing import Any, TypeVar

from sklearn.base import clone
from sklearn.pipeline import Pipeline

from rosenblatt.engine.data import Examples
from rosenblatt.estimators.mlp import MLP
from rosenblatt.estimators.perceptron import Perceptron
from rosenblatt.estimators.perceptron_fit import ANSWERS
from rosenblatt.training.datasets import InMemory
from rosenblatt.training.network_steps import ReportingStepper
from rosenblatt.training.perceptron_steps import ReportingPerceptronStepper
from rosenblatt.training.state import State

Model = TypeVar("Model", bound=Perceptron | MLP)


def require(model: Any, purpose: str, *, perceptron: bool = True, network: bool = True) -> None:
    if (perceptron and isinstance(model, Perceptron)) or (network and isinstance(model, MLP)):
        return
    kinds = compress(("a Perceptron", "an MLPClassifier or MLPRegressor"), (perceptron, network))
    message = f"{purpose} takes {', or '.join(kinds)}, but got {type(model).__name__}."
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
    model: MLP, X: Any, y: Any, sample_weight: Any = None
) -> tuple[State, Examples]:
    """A copy of the network as it is, or else as `fit` would start it, and the checked rows."""
    fit = quiet_copy(model).new_fit(is_partial=True)
    rows = fit.check(X, y, sample_weight)
    state, selection = fit.prepare(InMemory(rows), keeps_scaling=not fit.is_fresh)
    return state, selection.of(rows).examples(state.network.dtype, state.mean_weight)


def fit_with_listener(
    model: Model,
    given: tuple[Any, Any, Any],
    listener: Callable[..., None],
    is_partial: bool = False,
    only_last_batch: bool = False,
) -> Model:
    """Fit the model, and tell the listener of each step. For a network it also gets the state before."""
    fit = model.new_fit(is_partial)
    if isinstance(model, Perceptron):
        fit.stepper_type = partial(ReportingPerceptronStepper, listener, ANSWERS[model.activation])
    else:
        fit.stepper_type = partial(ReportingStepper, listener, only_last_batch)
    fit.on_arrays(given)
    return model
