"""The table estimators as plain models."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from rosenblatt.engine.network import Floats
from rosenblatt.estimators.labels import CLASS_WEIGHT
from rosenblatt.estimators.plain import RANDOM_STATE, PlainClassifier, PlainModel
from rosenblatt.estimators.plain_networks import PlainMLP, PlainMLPClassifier, PlainMLPRegressor
from rosenblatt.records.conformity import Record
from rosenblatt.tables.cells import Frame
from rosenblatt.tables.columns import Date
from rosenblatt.tables.dates import DATE_FORMAT
from rosenblatt.tables.drift import Drift
from rosenblatt.tables.fitted import FittedTable, ScaledRegression
from rosenblatt.tables.plain_encoder import KINDS_BY_NAME, PlainTableEncoder, Values
from rosenblatt.tables.source import Source
from rosenblatt.training.checks import (
    COUNT,
    JOBS,
    NONE,
    POSITIVE,
    VERBOSITY,
    Allowed,
    each,
    one_of,
    setting,
)

Parts = tuple[type[PlainTableEncoder], type[PlainMLP]]  # the classes of an encoder and a network

EFFORTS = {"low": 0.25, "normal": 1.0, "high": 4.0}
_NETWORK = Allowed("model='mlp'", lambda settings: settings.model == "mlp")


@dataclass(repr=False, eq=False, kw_only=True)
class PlainTableModel(PlainModel):
    effort: float | str = setting(1.0, POSITIVE | one_of(EFFORTS), _NETWORK)
    hidden_layer_sizes: int | Sequence[int] | None = setting(
        None, NONE | COUNT | each(COUNT), _NETWORK
    )
    kinds: Mapping[Any, str] | None = setting(None, KINDS_BY_NAME)
    date_format: str | None = setting(None, DATE_FORMAT)
    random_state: int | np.random.RandomState | None = setting(None, RANDOM_STATE)
    verbose: bool | int = setting(False, VERBOSITY)
    n_jobs: int | None = setting(None, JOBS)

    _PARTS: ClassVar[Parts]

    def get_fitted(self) -> FittedTable:
        fitted = super().get_fitted()
        assert isinstance(fitted, FittedTable)
        return fitted

    def answers(self, X: Any, drift: Drift | None = None) -> Floats:
        """The predictions, or the probabilities. Given a `drift` to count in, it does not warn."""
        encoder = self.get_fitted().encoder
        counted = drift or Drift(encoder.profiles_)
        values = encoder.values_of(Frame(X, self.n_jobs), counted)
        if not drift:
            counted.warn()
        return self.answers_to(values)

    def answers_to(self, values: Values) -> Floats:
        """The same, for rows that the encoder has read already."""
        fitted = self.get_fitted()
        task, members, means = fitted.schema.task, fitted.members, []
        method = "predict_proba" if task.class_count else "predict"
        for member in members:
            member.n_jobs = self.n_jobs
        for block in fitted.encoder.features_in_blocks(values):
            each = (getattr(member, method)(block) for member in members)
            means.append(sum(answers.astype(float) for answers in each) / len(members))
        mean = np.concatenate(means)
        if isinstance(task, ScaledRegression):
            return task.decode(mean)
        return mean / mean.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]

    def with_date_format(self, date_format: str) -> Self:
        """A copy that reads its dates in another format."""
        twin, encoder = copy.copy(self), copy.copy(self.get_fitted().encoder)
        encoder.columns_ = [
            replace(each, form=date_format) if isinstance(each, Date) else each
            for each in encoder.columns_
        ]
        twin._fitted = replace(twin.get_fitted(), encoder=encoder)
        return twin

    def _describe_fit(self) -> Record:
        source = getattr(self, "source_", None)
        return super()._describe_fit() | {"source": source and asdict(source)}

    def _restore_fit(self, record: Record) -> None:
        self._fitted = FittedTable.from_record(record, *self._PARTS)
        if record["source"] is not None:
            self.source_ = Source.from_record(record["source"])


@dataclass(repr=False, eq=False, kw_only=True)
class PlainTableClassifier(PlainTableModel, PlainClassifier):
    model: str = setting("mlp", one_of(["mlp", "logistic", "perceptron"]))
    class_weight: Mapping[Any, float] | str | None = setting(None, CLASS_WEIGHT)

    _PARTS: ClassVar[Parts] = PlainTableEncoder, PlainMLPClassifier


@dataclass(repr=False, eq=False, kw_only=True)
class PlainTableRegressor(PlainTableModel):
    model: str = setting("mlp", one_of(["mlp", "linear"]))

    _PARTS: ClassVar[Parts] = PlainTableEncoder, PlainMLPRegressor
