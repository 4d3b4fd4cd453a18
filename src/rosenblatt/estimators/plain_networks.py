"""The networks as plain models."""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from rosenblatt.engine.activations import OUTPUT_ACTIVATIONS
from rosenblatt.engine.losses import LOSSES
from rosenblatt.engine.network import Floats
from rosenblatt.estimators.fitted import FittedNetwork
from rosenblatt.estimators.inputs import check_finite, read_rows
from rosenblatt.estimators.labels import CLASS_WEIGHT
from rosenblatt.estimators.mlp_settings import MLPSettings
from rosenblatt.estimators.plain import PlainClassifier, PlainModel
from rosenblatt.records.conformity import Record
from rosenblatt.training.checks import FINITE, NONE, OPEN_FRACTION, Allowed, one_of, setting
from rosenblatt.training.prediction import predict_blocks

REGRESSION_LOSSES = [name for name, loss in LOSSES.items() if not loss.has_classes]
_QUANTILE_LOSS = Allowed(
    "loss='quantile', and no quantile in loss_params",
    lambda settings: settings.loss == "quantile" and "quantile" not in (settings.loss_params or ()),
)
_LOSS_PARAMS = NONE | Allowed(
    "a dict of numbers by name",
    lambda value: (
        isinstance(value, Mapping)
        and all(isinstance(name, str) and FINITE.test(each) for name, each in value.items())
    ),
)


class PlainMLP(MLPSettings, PlainModel):
    _fitted: FittedNetwork
    _REPORTS: ClassVar = {
        "loss_curve_": list[float],
        "validation_loss_curve_": list[float] | None,
        "validation_scores_": list[float] | None,
        "best_epoch_": int | None,
        "best_validation_score_": float | None,
        "best_loss_": float | None,
        "loss_": float,
        "n_iter_": int,
        "t_": int,
    }

    def get_fitted(self) -> FittedNetwork:
        return self._fitted

    def _restore_fit(self, record: Record) -> None:
        self._fitted = FittedNetwork.from_record(record, isinstance(self, PlainClassifier))

    def _blocks(
        self, X: Any, activation: str | None = None, fitted: FittedNetwork | None = None
    ) -> tuple[int, Iterable[tuple[slice, Floats]]]:
        """The number of rows, and their outputs a block at a time."""
        fitted = fitted or self.get_fitted()
        state, dtype = fitted.state, fitted.schema.dtype
        rows = read_rows(X, fitted.schema.columns, self.public_name())[0]
        check = functools.partial(check_finite, rows, "X", dtype)
        # Otherwise the kernel notices, which saves reading the rows twice.
        if rows.dtype != dtype or not isinstance(rows, np.ndarray):
            check()
        output = activation or state.output
        return rows.shape[0], predict_blocks(state, rows, output, self.n_jobs, None, check)


@dataclass(repr=False, eq=False, kw_only=True)
class PlainMLPClassifier(PlainMLP, PlainClassifier):
    loss: str = setting("log_loss", one_of(["log_loss", "squared_error"]))
    class_weight: Mapping[Any, float] | str | None = setting(None, CLASS_WEIGHT)

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class of each row, or a 0 or 1 for each label."""
        rows, blocks = self._blocks(X, "identity")
        task = self._fitted.schema.classification
        shape = (rows, task.outputs) if task.is_multilabel else (rows,)
        labels = np.empty(shape, int if task.is_multilabel else task.classes.dtype)
        for block, z in blocks:
            if task.is_multilabel:
                labels[block] = z > 0
            else:
                chosen = z[:, 0] > 0 if task.is_binary else z.argmax(axis=1)
                labels[block] = task.classes.take(chosen)
        return labels

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class in `classes_`, or of each label."""
        task, state = self._schema().classification, self._fitted.state
        if state.output == "logistic" and not (task.is_binary or task.is_multilabel):
            logs = self.predict_log_proba(X)
            return np.exp(logs, out=logs)
        rows, blocks = self._blocks(X)
        if not task.is_binary:
            return joined(rows, blocks)
        probabilities = np.empty((rows, 2), state.network.dtype)
        for block, outputs in blocks:
            probabilities[block, :1], probabilities[block, 1:] = 1 - outputs, outputs
        return probabilities

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithms of `predict_proba`, which stay finite where it rounds to zero."""
        from scipy.special import log_expit, log_softmax  # noqa: PLC0415 (slow to import)

        rows, blocks = self._blocks(X, "identity")
        task, state = self._fitted.schema.classification, self._fitted.state
        logs = np.empty((rows, len(task.classes)), state.network.dtype)
        for block, z in blocks:
            if task.is_binary or task.is_multilabel:
                logs[block] = log_expit(np.hstack([-z, z]) if task.is_binary else z)
            else:  # each class's own sigmoid, under the squared error, is a share of their sum
                logs[block] = log_softmax(z if state.output == "softmax" else log_expit(z), axis=1)
        return logs


@dataclass(repr=False, eq=False, kw_only=True)
class PlainNumericMLP(PlainMLP):
    """A network whose targets are numbers."""

    loss: str = setting("squared_error", one_of(REGRESSION_LOSSES))
    quantile: float = setting(0.5, OPEN_FRACTION, _QUANTILE_LOSS)
    loss_params: Mapping[str, float] | None = setting(None, _LOSS_PARAMS)
    output_activation: str | None = setting(None, NONE | one_of(OUTPUT_ACTIVATIONS))


@dataclass(repr=False, eq=False, kw_only=True)
class PlainMLPRegressor(PlainNumericMLP):
    def predict(self, X: Any) -> Floats:
        """A number for each row, or a row of numbers if there are several outputs."""
        predictions = joined(*self._blocks(X))
        return predictions.ravel() if predictions.shape[1] == 1 else predictions


def joined(rows: int, blocks: Iterable[tuple[slice, Floats]]) -> Floats:
    """The blocks as one array, without holding them all beside it."""
    whole = None
    for block, outputs in blocks:
        if len(outputs) == rows:
            whole = outputs
        else:
            whole = np.empty((rows, outputs.shape[1]), outputs.dtype) if whole is None else whole
            whole[block] = outputs
    assert whole is not None
    return whole
