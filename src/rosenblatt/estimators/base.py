"""What the perceptron and the networks share."""

import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Integral
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
import sklearn
from sklearn.base import BaseEstimator
from sklearn.callback import CallbackSupportMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from rosenblatt.engine.data import Matrix
from rosenblatt.engine.network import DType
from rosenblatt.estimators.inputs import check_finite, read_rows
from rosenblatt.estimators.labels import HasClasses
from rosenblatt.training.checks import NONE, Allowed, check_settings, number

Kind = TypeVar("Kind", bound=type)

RANDOM_STATE = (
    NONE
    | number("a whole number from 0 to 2**63 - 1", lambda value: 0 <= value < 2**63, Integral)
    | Allowed("a NumPy RandomState", lambda value: isinstance(value, np.random.RandomState))
)
_LIBRARIES = tuple(
    f"{folder}{os.sep}" for folder in (Path(__file__).parents[1], Path(sklearn.__file__).parent)
)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the user's own line."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_code.co_filename.startswith(_LIBRARIES):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)


def documented(parameters: str, attributes: str) -> Callable[[Kind], Kind]:
    """Fill shared parameters and attributes into a class's docstring."""

    def fill(kind: Kind) -> Kind:
        kind.__doc__ = (
            (kind.__doc__ or "")
            .replace("{parameters}", parameters)
            .replace("{attributes}", attributes)
        )
        return kind

    return fill


class Estimator(CallbackSupportMixin, BaseEstimator):  # type: ignore[misc]
    random_state: int | np.random.RandomState | None
    _state: Any

    def __sklearn_is_fitted__(self) -> bool:
        return "_state" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _fit(self, given: tuple[Any, ...], is_partial: bool, *, classes: Any = None) -> object:
        raise NotImplementedError

    def _fit_quietly(self, X: Any, y: Any, sample_weight: Any, classes: Any = None) -> Self:
        """`fit` without advice, for a model whose settings the user did not choose."""
        self._fit((X, y, sample_weight), is_partial=False, classes=classes)
        return self

    def _sizes(self) -> dict[str, int]:
        """What the attributes that give the weights' shape must be."""
        return {}

    def _require_fit(self) -> None:
        """Data is checked against the fitted attributes, so those must still suit the weights."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        for name, size in self._sizes().items():
            value = getattr(self, name, None)
            if not (type(value) is int or isinstance(value, Integral)) or value != size:
                raise ValueError(
                    f"{name} has been changed to {value!r}, but the weights are for {size}."
                )
        if isinstance(self, HasClasses):
            classes = self.classes_ = np.asarray(getattr(self, "classes_", ()))
            if classes.shape != self._balance.shares.shape:
                raise ValueError(
                    f"classes_ has been changed to shape {classes.shape}, but the weights are for "
                    f"{len(self._balance.shares)} classes."
                )

    def _check_settings(self) -> None:
        for message in check_settings(self):
            warn(message)

    def _seed(self, current: int | None = None) -> int:
        """A continued fit keeps its `current` seed, unless the user names one."""
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        if current is not None:
            return current
        return int(check_random_state(self.random_state).randint(2**63, dtype=np.int64))

    def _check_new_rows(self, X: Any, dtype: DType) -> Matrix:
        rows = read_rows(self, X, reset=False)
        check_finite(rows, "X", dtype)
        return rows

    @contextmanager
    def _all_or_nothing(self, is_fresh: bool) -> Iterator[None]:
        """Unless the block commits a new state, leave the estimator just as it was."""
        before = vars(self).copy()
        try:
            if is_fresh:
                for name in before:
                    if name.endswith("_") or name in ("_state", "_export"):
                        del self.__dict__[name]
            yield
        except BaseException:
            if vars(self).get("_state", before.get("_state")) is before.get("_state"):
                self.__dict__.clear()
                self.__dict__.update(before)
            raise
