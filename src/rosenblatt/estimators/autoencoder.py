"""A network that learns to give its input back through a narrow code."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.metrics import mean_squared_error
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from rosenblatt.engine.losses import Loss
from rosenblatt.engine.network import Floats
from rosenblatt.estimators.base import documented
from rosenblatt.estimators.fitted import FittedNetwork
from rosenblatt.estimators.inputs import Columns, check_finite, read_rows
from rosenblatt.estimators.mlp import can_fit_partially, widths_of
from rosenblatt.estimators.mlp_settings import ACTIVATION_NAMES, ATTRIBUTES, TRAINING
from rosenblatt.estimators.plain_autoencoder import PlainAutoencoder
from rosenblatt.estimators.plain_networks import joined
from rosenblatt.estimators.regressor import LOSS, MLPRegressor, NumericMLP
from rosenblatt.estimators.schema import Regression, Schema
from rosenblatt.training.memory import require_memory
from rosenblatt.training.state import State

_LAYERS = f"""hidden_layer_sizes : int or sequence of int, default=(100, 2)
        The encoder's layers, of which the last is the code. The decoder has the others in reverse.
    activation : str or sequence of str, default=None
        For all of those layers, or for each: one of
        {ACTIVATION_NAMES}.
        None is "relu" with a linear code, none of whose units can die."""


@documented(f"{_LAYERS}\n    {TRAINING}\n    {LOSS}", ATTRIBUTES)
@dataclass(repr=False, eq=False, kw_only=True)
class Autoencoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, PlainAutoencoder, NumericMLP):  # type: ignore[misc]
    """A transformer that compresses each row to a code, from which it learns to rebuild the row.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    encoder_, decoder_ : MLPRegressor
        A copy of each half, which predicts the codes from the rows, or the rows from the codes.
    {attributes}
    """

    @classmethod
    def from_weights(cls, coefs: Sequence[Any], intercepts: Sequence[Any], **settings: Any) -> Self:
        """An autoencoder with these weights, the encoder's and then the decoder's, without a fit."""
        widths = widths_of(coefs)
        if len(coefs) % 2 or widths != widths[::-1]:
            raise ValueError(f"The decoder must mirror the encoder, but the layers are {widths}.")
        encoding = {"hidden_layer_sizes": widths[1 : len(coefs) // 2 + 1]}
        return cls._with_weights(coefs, intercepts, encoding | settings)

    def fit(  # type: ignore[override]
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Learn to rebuild the rows of X. `y` is ignored, and `X_val` is as in `MLPRegressor.fit`."""
        targets = self._as_targets(X)
        check_finite(targets, "X")  # or the message would blame y
        y_val = None if X_val is None else self._as_targets(X_val, "X_val")
        validation = {"X_val": X_val, "y_val": y_val, "sample_weight_val": sample_weight_val}
        return super().fit(X, targets, sample_weight, **validation)

    @available_if(can_fit_partially)  # type: ignore[untyped-decorator]
    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Train for one more epoch, on these rows."""
        fit, targets = self.new_fit(is_partial=True), self._as_targets(X)
        if fit.is_fresh:
            check_finite(targets, "X")
        fit.on_arrays((X, targets, sample_weight))
        return self

    def transform(self, X: Any) -> Floats:
        """The code of each row."""
        return joined(*self._blocks(X, fitted=self.halves()[0]))

    def inverse_transform(self, X: Any) -> Floats:
        """The row that each code stands for, in the units of your data."""
        codes = X.to_numpy() if hasattr(X, "to_numpy") else X  # whatever its columns are called
        return joined(*self._blocks(codes, fitted=self.halves()[1]))

    def halves(self) -> tuple[FittedNetwork, FittedNetwork]:
        """The encoder and the decoder. This is for other packages."""
        fitted = self.get_fitted()
        state = fitted.state
        if (halves := state.idle.get("halves")) is None:
            halves = state.idle["halves"] = _cut_at_the_code(state)
        encoder, decoder = halves
        code = Columns(decoder.network.widths[0])
        return _reading(fitted.schema.columns, encoder), _reading(code, decoder)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The share of the rows' variance that is rebuilt, in the units of your data."""
        rebuilt = joined(*self._blocks(X))
        rows = self._as_targets(X).reshape(rebuilt.shape).astype(float)
        mean = np.broadcast_to(np.average(rows, 0, sample_weight), rows.shape)
        error, variance = (
            mean_squared_error(rows, each, sample_weight=sample_weight) for each in (rebuilt, mean)
        )
        return float(1 - error / variance) if variance else 0.0

    @property
    def encoder_(self) -> MLPRegressor:
        return _as_regressor(self.halves()[0])

    @property
    def decoder_(self) -> MLPRegressor:
        return _as_regressor(self.halves()[1])

    @property
    def _n_features_out(self) -> int:
        return self.halves()[0].schema.task.outputs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _as_targets(self, X: Any, name: str = "X") -> NDArray[Any]:
        rows = read_rows(X, None, type(self).__name__)[0]
        if not isinstance(rows, np.ndarray):
            size = rows.shape[0] * rows.shape[1] * rows.dtype.itemsize
            require_memory(size, f"A dense copy of {name}", "Use partial_fit on fewer rows.")
            rows = rows.toarray()
        return rows[:, 0] if rows.shape[1] == 1 else rows


def _cut_at_the_code(state: State) -> tuple[State, State]:
    network, depth = state.network, len(state.layers) // 2

    def half(first: int, loss: Loss) -> State:
        layers = network._replace(
            widths=network.widths[first : first + depth + 1],
            activations=network.activations[first : first + depth - 1],
            biases=network.biases[first : first + depth],
            loss=loss,
        )
        part = State.blank(layers, state.seed)
        for (weights, bias), own in zip(part.layers, state.layers[first:], strict=False):
            weights[...], bias[...] = own
        return part

    encoder = half(0, Loss.of("squared_error", output=network.activations[depth - 1]))
    decoder = half(depth, network.loss)
    encoder.input_scaling, decoder.target_scaling = state.scalings
    return encoder, decoder


def _reading(columns: Columns, state: State) -> FittedNetwork:
    network = state.network
    task = Regression(network.widths[-1], network.loss.name)
    return FittedNetwork(Schema(columns, network.dtype, task), state)


def _as_regressor(half: FittedNetwork) -> MLPRegressor:
    network = half.state.network
    model = MLPRegressor.from_weights(
        *zip(*half.state.layers, strict=True),
        activation=network.activations,
        output_activation=network.loss.output,
        loss=network.loss.name,
        loss_params=network.loss.parameters or None,
        fit_intercept=network.biases,
    )
    model.initial_weights, model._fitted = None, replace(half, state=half.state.copy())
    return model
