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
from rosenblatt.tables import reasons
from rosenblatt.tables.cells import Frame
from rosenblatt.tables.columns import Date
from rosenblatt.tables.dates import DATE_FORMAT
from rosenblatt.tables.drift import Drift
from rosenblatt.tables.fitted import FittedTable
from rosenblatt.tables.plain_encoder import KINDS_BY_NAME, PlainTableEncoder, Values
from rosenblatt.tables.regression import LOSSES
from rosenblatt.tables.source import Source
from rosenblatt.training.checks import (
    COUNT,
    JOBS,
    NONE,
    POSITIVE,
    VERBOSITY,
    Allowed,
    each,
    number,
    one_of,
    setting,
)

Parts = tuple[type[PlainTableEncoder], type[PlainMLP]]  # the classes of an encoder and a network

EFFORTS = {"low": 0.25, "normal": 1.0, "high": 4.0}
_NO_FINDINGS = "The model is from release 0.1, or had too few rows to hold any out. Train it again."
_SHARE = number("a number between 0 and 1", lambda value: 0 < value < 1)
_QUANTILE_LOSS = Allowed("loss='quantile'", lambda settings: settings.loss == "quantile")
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

    @property
    def feature_importances_(self) -> Floats:
        if (importances := self.get_fitted().findings.importances) is None:
            raise AttributeError(f"There is no feature_importances_. {_NO_FINDINGS}")
        return importances[:, 0].copy()

    def values_of(self, X: Any, drift: Drift | None = None) -> Values:
        """The rows as the encoder reads them. Given a `drift` to count in, it does not warn."""
        encoder = self.get_fitted().encoder
        counted = drift or Drift(encoder.profiles_)
        values = encoder.values_of(Frame(X, self.n_jobs), counted)
        if not drift:
            counted.warn()
        return values

    def answers(self, X: Any) -> Floats:
        """The predictions, or the probabilities."""
        return self.answers_to(self.values_of(X))

    def answers_to(self, values: Values) -> Floats:
        """The predictions or probabilities, for rows that the encoder has read already."""
        return self.get_fitted().answers(values, self.n_jobs)

    def explain(self, X: Any) -> reasons.Explanation:
        """Why each row gets its prediction, as a contribution from each of its columns.

        The result's `contributions` and `baseline` add up to the prediction, or to the probability
        of the event or of the predicted class.
        """
        return reasons.explain(self, X)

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
    loss: str = setting("squared_error", one_of(LOSSES))
    quantile: float = setting(0.5, _SHARE, _QUANTILE_LOSS)

    _PARTS: ClassVar[Parts] = PlainTableEncoder, PlainMLPRegressor

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Floats:
        """Rows × 2: the lowest and highest value of a range that holds that share of such rows' targets."""
        return self.intervals_of(self.values_of(X), coverage)

    def intervals_of(self, values: Values, coverage: float) -> Floats:
        """The prediction intervals, for rows that the encoder has read already."""
        if not _SHARE.test(coverage):
            raise ValueError(f"The coverage must be {_SHARE.description}, not {coverage!r}.")
        if not (fitted := self.get_fitted()).findings.ranges:
            raise ValueError(f"There are no ranges. {_NO_FINDINGS}")
        return fitted.answers(values, self.n_jobs, coverage)
