"""Plain models: an estimator's settings, fit and predictions, without scikit-learn.

Importing scikit-learn takes longer than all else in a small prediction, so the commands restore a
model file to one of these. Each estimator inherits from its plain model, and adds the training.
"""

from dataclasses import fields, replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from rosenblatt.estimators.fitted import Fitted
from rosenblatt.estimators.schema import Schema
from rosenblatt.records.conformity import Record, checked
from rosenblatt.training.checks import NONE, Allowed, check_settings, number

RANDOM_STATE = (
    NONE
    | number("a whole number from 0 to 2**63 - 1", lambda value: 0 <= value < 2**63, Integral)
    | Allowed("a NumPy RandomState", lambda value: isinstance(value, np.random.RandomState))
)


class Recorded:
    """Settings and a fit, which can be described in plain values and restored from them."""

    _REPORTS: ClassVar[dict[str, Any]] = {}  # fitted attributes that only inform, and their types

    @classmethod
    def public_name(cls) -> str:
        """The estimator's name, in files and messages."""
        return cls.__name__.removeprefix("Plain")

    def _require_fit(self) -> None:
        """Raise if there is no fit. A plain model always has one, since it comes from a record."""

    def _describe_fit(self) -> Record:
        raise NotImplementedError

    def _restore_fit(self, record: Record) -> None:
        raise NotImplementedError

    def to_record(self) -> Record:
        """The fitted estimator as plain values and arrays, in the model file's layout."""
        self._require_fit()
        reports = {name: getattr(self, name) for name in self._REPORTS}
        names = sorted(field.name for field in fields(self))  # type: ignore[arg-type]
        settings = {name: getattr(self, name) for name in names}
        record = {"class": self.public_name(), "settings": settings}
        return record | {"attributes": reports} | self._describe_fit()

    @classmethod
    def from_record(cls, record: Record) -> Self:
        """The inverse of `to_record`. It trusts nothing in the record."""
        model = cls(**record["settings"])
        check_settings(model)
        for name, annotation in cls._REPORTS.items():
            setattr(model, name, checked(record["attributes"][name], annotation, name))
        model._restore_fit(record)
        return model


class PlainModel(Recorded):
    """A predictor. All that it has learned is one `Fitted` value, which a fit replaces."""

    random_state: int | np.random.RandomState | None
    verbose: bool | int
    n_jobs: int | None
    _fitted: Fitted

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

    def _schema(self) -> Schema:
        self._require_fit()
        return self._fitted.schema

    def _describe_fit(self) -> Record:
        return self.get_fitted().to_record()


class PlainClassifier(PlainModel):
    """A predictor of classes, whose labels may be changed after a fit."""

    @property
    def classes_(self) -> NDArray[Any]:
        return self._schema().classification.classes

    @classes_.setter
    def classes_(self, classes: Any) -> None:
        schema = self._schema()
        renamed = schema.with_task(schema.classification.renamed(classes))
        self._fitted = replace(self._fitted, schema=renamed)
