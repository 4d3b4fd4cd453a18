"""A fitted network: its weights, its attributes and its outputs."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from rosenblatt.engine.data import Matrix
from rosenblatt.engine.network import DType, Floats, Network
from rosenblatt.estimators.base import Estimator, warn
from rosenblatt.estimators.export import Export, check_layers
from rosenblatt.estimators.mlp_settings import MLPSettings
from rosenblatt.training.history import History
from rosenblatt.training.prediction import predict_blocks
from rosenblatt.training.state import State


class MLPModel(MLPSettings, Estimator):
    _state: State
    _export: Export | None = None
    n_features_in_: int
    n_outputs_: int
    loss_curve_: list[float]

    def _loss_name(self, outputs: int) -> str:
        """The engine's name for this estimator's loss."""
        raise NotImplementedError

    @property
    def coefs_(self) -> list[Floats]:
        return self._exported().lend(0)

    @coefs_.setter
    def coefs_(self, arrays: Sequence[Any]) -> None:
        self._exported().assign(0, arrays)

    @property
    def intercepts_(self) -> list[Floats]:
        return self._exported().lend(1)

    @intercepts_.setter
    def intercepts_(self, arrays: Sequence[Any]) -> None:
        self._exported().assign(1, arrays)

    @property
    def out_activation_(self) -> str:
        self._require_fit()
        return self._state.output

    @out_activation_.setter
    def out_activation_(self, name: str) -> None:
        if name != self.out_activation_:
            raise ValueError(
                f"out_activation_ cannot be set to {name!r}: the loss and the targets make it "
                f"{self.out_activation_!r}. Choose another loss, or transform the predictions."
            )

    @property
    def scaled_(self) -> tuple[str, ...]:
        self._require_fit()
        sides = zip(("X", "y"), self._state.scalings, strict=True)
        return tuple(name for name, scaling in sides if scaling.is_active)

    def hidden_activations(self, X: Any) -> list[Floats]:
        """Each hidden layer's values for the rows of X, as an array of rows × units."""
        state = self._current_state()
        rows, widths = self._check_new_rows(X, state.network.dtype), state.network.widths[1:-1]
        values = np.empty((rows.shape[0], sum(widths)), state.network.dtype)
        for _ in predict_blocks(state, rows, state.output, self.n_jobs, values):
            pass
        return np.split(values, np.cumsum(widths), axis=1)[:-1]

    def __getstate__(self) -> dict[str, Any]:
        if self._export:
            self._current_state()
        return {name: value for name, value in super().__getstate__().items() if name != "_export"}

    def _sizes(self) -> dict[str, int]:
        widths = self._state.network.widths
        return {"n_features_in_": widths[0], "n_outputs_": widths[-1]}

    def _exported(self) -> Export:
        self._require_fit()
        if self._export is None:
            self._export = Export(self._state)
        return self._export

    def _current_state(self) -> State:
        """The state, with any edits to `coefs_` and `intercepts_`."""
        self._require_fit()
        if self._export:
            self._state = self._export.applied_to(self._state)
        return self._state

    def _blocks(
        self, X: Any, activation: str | None = None
    ) -> tuple[int, Iterable[tuple[slice, Floats]]]:
        """The number of rows, and their outputs a block at a time."""
        state = self._current_state()
        rows: Matrix = self._check_new_rows(X, state.network.dtype)
        return rows.shape[0], predict_blocks(state, rows, activation or state.output, self.n_jobs)

    def _describe(self, inputs: int, outputs: int, dtype: DType) -> Network:
        widths = (inputs, *self._hidden_widths(), outputs)
        return Network(
            widths,
            self.activation,
            self._loss_name(outputs),
            self._biases(),
            bool(self.residual),
            dtype,
        )

    def _give_weights(self, state: State) -> None:
        if self.initial_weights is None:
            state.randomise()
            return
        coefs, intercepts = self.initial_weights
        layers = check_layers(
            coefs, intercepts, state.network, "initial coefs", "initial intercepts"
        )
        for index, ((weights, bias), has_bias) in enumerate(
            zip(layers, state.network.biases, strict=True)
        ):
            if bias.any() and not has_bias:
                warn(
                    f"initial intercepts[{index}] has no effect: fit_intercept gives that layer no bias."
                )
            state.set_users_layer(index, weights, bias * has_bias)

    @classmethod
    def _unfitted_with(
        cls, coefs: Sequence[Any], intercepts: Sequence[Any], settings: dict[str, Any]
    ) -> Self:
        arrays = [np.array(weights) for weights in coefs]
        if not arrays or any(weights.ndim != 2 or not weights.size for weights in arrays):
            raise ValueError("coefs must be a list with a matrix of inputs × units for each layer.")
        sizes = tuple(weights.shape[1] for weights in arrays[:-1])
        biases = [None if bias is None else np.array(bias) for bias in intercepts]
        model = cls(**{"hidden_layer_sizes": sizes, **settings}, initial_weights=(arrays, biases))
        model._check_settings()
        model.n_features_in_, model.n_outputs_ = len(arrays[0]), arrays[-1].shape[1]
        return model

    def _adopt_initial_weights(self) -> Self:
        coefs = self.initial_weights[0] if self.initial_weights else ()
        dtype: DType = np.dtype(
            np.float32 if all(weights.dtype == np.float32 for weights in coefs) else np.float64
        )
        state = State.blank(
            self._describe(self.n_features_in_, self.n_outputs_, dtype), self._seed()
        )
        self._give_weights(state)
        self.__dict__.update(self._attributes(state, History(), in_place=False))
        return self

    def _attributes(self, state: State, history: History, in_place: bool) -> dict[str, Any]:
        """The fitted attributes once `history` is added. Curves grow `in_place`, or are copied."""

        def extended(name: str, values: list[float]) -> list[float] | None:
            curve = getattr(self, name, None)
            if curve is None:
                return list(values) if values else None
            curve = curve if in_place else list(curve)
            curve.extend(values)
            return curve

        earlier, best = len(getattr(self, "loss_curve_", ())), history.best_verdict
        return {
            "loss_curve_": extended("loss_curve_", history.losses) or [],
            "validation_loss_curve_": extended(
                "validation_loss_curve_", [v.loss for v in history.verdicts]
            ),
            "validation_scores_": extended(
                "validation_scores_", [v.score for v in history.verdicts]
            ),
            "best_epoch_": None if history.best_epoch is None else earlier + history.best_epoch,
            "best_validation_score_": best.score if best else None,
            "best_loss_": None if best else state.best_loss,
            "loss_": state.last_loss,
            "n_iter_": len(history.losses),
            "t_": state.rows_seen,
            "n_layers_": len(state.network.widths),
            "_export": None,
            "_state": state,
        }
