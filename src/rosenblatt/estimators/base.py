"""What every predictor shares."""

import os
import sys
import warnings
from collections.abc import Callable
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import numpy as np
import sklearn
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.callback import CallbackSupportMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from rosenblatt.estimators.fitted import Fitted
from rosenblatt.estimators.schema import Schema
from rosenblatt.estimators.storable import Storable
from rosenblatt.records.conformity import Record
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
        text = (kind.__doc__ or "").replace("{parameters}", parameters)
        kind.__doc__ = text.replace("{attributes}", attributes)
        return kind

    return fill


class Estimator(CallbackSupportMixin, Storable):  # type: ignore[misc]
    """A predictor. All that it has learned is one `Fitted` value, which a fit replaces."""

    random_state: int | np.random.RandomState | None
    verbose: bool | int
    n_jobs: int | None
    _fitted: Fitted
    _FITTED: ClassVar[type[Fitted]]
    _RECORDED: ClassVar[tuple[str, ...]] = ("_fitted",)

    def __sklearn_is_fitted__(self) -> bool:
        return "_fitted" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def get_fitted(self) -> Fitted:
        """What the model has learned, with any edits to its weights. This is for other packages."""
        self._require_fit()
        return self._fitted

    @property
    def n_features_in_(self) -> int:
        return self._schema().columns.width

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        if (names := self._schema().columns.names) is None:
            raise AttributeError("feature_names_in_ is not there, since X had no column names.")
        return names

    @feature_names_in_.setter
    def feature_names_in_(self, names: Any) -> None:
        schema = self._schema()
        if len(names := np.array(names, object)) != schema.columns.width:
            raise ValueError(f"The model has {schema.columns.width} columns, not {len(names)}.")
        named = replace(schema, columns=schema.columns._replace(names=names))
        self._fitted = replace(self._fitted, schema=named)

    def _require_fit(self) -> None:
        if "_fitted" not in vars(self):
            check_is_fitted(self)

    def _schema(self) -> Schema:
        self._require_fit()
        return self._fitted.schema

    def _describe_fit(self) -> Record:
        return self.get_fitted().to_record()

    def _restore_fit(self, record: Record) -> None:
        self._fitted = self._FITTED.from_record(record, isinstance(self, Classifier))


class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    """A predictor of classes, whose labels may be changed after a fit."""

    @property
    def classes_(self) -> NDArray[Any]:
        return self._schema().classification.classes

    @classes_.setter
    def classes_(self, classes: Any) -> None:
        schema = self._schema()
        renamed = schema.with_task(schema.classification.renamed(classes))
        self._fitted = replace(self._fitted, schema=renamed)


Model = TypeVar("Model", bound=Estimator)


def check_partial_classes(model: Classifier, classes: Any) -> None:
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
