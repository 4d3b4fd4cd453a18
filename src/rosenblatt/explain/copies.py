"""Private copies of a model, so that looking inside it never changes it."""

import copy
from typing import Any, TypeVar

from sklearn.base import clone
from sklearn.pipeline import Pipeline

from rosenblatt.engine.data import Examples
from rosenblatt.estimators.mlp import MLP
from rosenblatt.estimators.perceptron import Perceptron
from rosenblatt.training.state import State

Model = TypeVar("Model", bound=Perceptron | MLP)


def require(model: Any, purpose: str, *, perceptron: bool = True, network: bool = True) -> None:
    if (perceptron and isinstance(model, Perceptron)) or (network and isinstance(model, MLP)):
        return
    kinds = ["a Perceptron"] * perceptron + ["an MLPClassifier or MLPRegressor"] * network
    message = f"{purpose} takes {', or '.join(kinds)}, but got {type(model).__name__}."
    if isinstance(model, Pipeline):
        message += " Give it pipeline[-1], and for any rows, pipeline[:-1].transform(X)."
    raise TypeError(message)


def quiet_copy(model: Model) -> Model:
    """A deep copy that prints nothing and calls nobody back."""
    fields = {name: value for name, value in vars(model).items() if name != "_skl_callbacks"}
    twin: Model = object.__new__(type(model))
    twin.__dict__.update(copy.deepcopy(fields), verbose=False)
    return twin


def copy_to_fit(model: Model) -> Model:
    """A copy whose `fit` does what the model's would, and which holds nothing that `fit` drops."""
    twin = quiet_copy(model)
    return twin if getattr(model, "warm_start", False) else clone(twin)


def state_and_examples(
    model: MLP, X: Any, y: Any, sample_weight: Any = None
) -> tuple[State, Examples]:
    """A copy of the network as it is, or else as `fit` would start it, and the checked rows."""
    twin, given = quiet_copy(model), (X, y, sample_weight)
    twin._check_settings()
    if twin.__sklearn_is_fitted__():
        state = twin._current_state()
        rows = twin._check(given, state.network.dtype)
    else:
        rows = twin._check(given, None)
        state = twin._blank_state(rows.targets.dtype)
        twin._start(state, rows)
    state.mean_weight = state.mean_weight or rows.mean_weight()
    return state, rows.examples(state.network.dtype, state.mean_weight)
