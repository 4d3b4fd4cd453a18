"""What every predictor shares."""

import inspect
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

import numpy as np
from sklearn.utils import Tags, check_random_state

from rosenblatt.estimators.callbacks import CallbackSupport
from rosenblatt.estimators.plain import PlainModel
from rosenblatt.estimators.storable import Storable
from rosenblatt.estimators.warning import warn
from rosenblatt.training.checks import check_settings

Kind = TypeVar("Kind", bound=type)


def documented(parameters: str, attributes: str) -> Callable[[Kind], Kind]:
    """Fill shared parameters and attributes into a class's docstring."""

    def fill(kind: Kind) -> Kind:
        text = inspect.cleandoc(kind.__doc__ or "")  # as Python does itself from 3.13
        for name, lines in (("{parameters}", parameters), ("{attributes}", attributes)):
            text = text.replace(name, lines.replace("\n    ", "\n"))
        kind.__doc__ = text
        return kind

    return fill


class Estimator(CallbackSupport, Storable, PlainModel):  # type: ignore[misc]
    """A predictor that can be fitted, and that scikit-learn's tools accept."""

    _RECORDED: ClassVar[tuple[str, ...]] = ("_fitted",)

    def __sklearn_is_fitted__(self) -> bool:
        return "_fitted" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


Model = TypeVar("Model", bound=Estimator)


def check_partial_classes(model: Estimator, classes: Any) -> None:
    """Check the `classes` that `partial_fit` was given."""
    if not model.__sklearn_is_fitted__():
        if classes is None:
            raise ValueError("classes must be passed on the first call to partial_fit.")
    elif classes is not None and set(np.ravel(classes).tolist()) != set(model.classes_.tolist()):
        raise ValueError(f"classes={classes!r} is not the same as the model's, {model.classes_!r}.")


def warn_of_settings(model: Estimator) -> None:
    """Raise on a setting that is not allowed, and warn of each that has no effect."""
    for message in check_settings(model):
        warn(message)


def seed_of(model: Estimator, current: int | None = None) -> int:
    """The seed for a fit. A continued one keeps its `current` seed, unless the user names one."""
    if isinstance(model.random_state, int | np.integer):
        return int(model.random_state)
    if current is not None:
        return current
    return int(check_random_state(model.random_state).randint(2**63, dtype=np.int64))
