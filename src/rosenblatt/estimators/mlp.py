"""Fitting a network: from the user's arrays to the training loop, and back."""

from typing import Any, Self

from numpy.typing import NDArray
from sklearn.callback import with_callbacks
from sklearn.exceptions import ConvergenceWarning

from rosenblatt.engine.data import Examples
from rosenblatt.engine.losses import LOSSES
from rosenblatt.engine.network import DType, Floats
from rosenblatt.estimators.advice import advice
from rosenblatt.estimators.base import warn
from rosenblatt.estimators.inputs import (
    check_finite,
    check_rows,
    check_some_weight,
    check_targets,
    check_weights,
)
from rosenblatt.estimators.mlp_model import MLPModel
from rosenblatt.estimators.progress import Progress
from rosenblatt.training.history import Ending, History
from rosenblatt.training.loop import train
from rosenblatt.training.rescaling import choose_scaling, revise_scaling
from rosenblatt.training.rows import Rows
from rosenblatt.training.state import State
from rosenblatt.training.validation import gives_classes, split_rows


def validation_of(
    X_val: Any = None, y_val: Any = None, sample_weight_val: Any = None
) -> tuple[Any, Any, Any] | None:
    if (X_val is None) != (y_val is None) or (X_val is None and sample_weight_val is not None):
        raise ValueError(
            "X_val and y_val must be given together, and sample_weight_val only with them."
        )
    return None if X_val is None else (X_val, y_val, sample_weight_val)


def can_fit_partially(estimator: "MLP") -> bool:
    if estimator.solver == "lbfgs":
        raise AttributeError(
            "partial_fit is only available for stochastic solvers, and lbfgs is not one."
        )
    return True


class MLP(MLPModel):
    def _learn_outputs(self, y: NDArray[Any], classes: Any) -> None:
        """On a first fit, set `n_outputs_` and whatever else describes the targets."""
        raise NotImplementedError

    def _encode(
        self, y: NDArray[Any], weights: Floats | None, dtype: DType, name: str
    ) -> tuple[Floats, Floats | None]:
        """The engine's targets, and each row's whole weight."""
        raise NotImplementedError

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Train on the rows of X.

        `X_val` and `y_val` give validation curves, and early stopping watches them in place of a
        share of X. If the fit fails, the estimator stays as it was; after Ctrl-C it holds the
        weights that it had reached.
        """
        validation = validation_of(X_val, y_val, sample_weight_val)
        data, history = self._fit((X, y, sample_weight), False, validation)
        if message := advice(self._state, data, self, history):
            warn(message, ConvergenceWarning)
        return self

    def _fit(
        self,
        given: tuple[Any, ...],
        is_partial: bool,
        given_validation: Any = None,
        classes: Any = None,
    ) -> tuple[Examples, History]:
        self._check_settings()
        is_fresh = not (self.__sklearn_is_fitted__() and (is_partial or self.warm_start))
        earlier = None if is_fresh else self._current_state()
        with self._all_or_nothing(is_fresh):
            rows = self._check(given, earlier.network.dtype if earlier else None, classes)
            dtype = rows.targets.dtype
            state = self._continue(earlier) if earlier else self._blank_state(dtype)
            held_out = None
            if given_validation:
                held_out = self._check(given_validation, dtype, suffix="_val")
            elif self.early_stopping and self.solver != "lbfgs" and not is_partial:
                kept, held = split_rows(
                    rows.targets,
                    rows.weights,
                    gives_classes(state),
                    self.validation_fraction,
                    state.seed,
                )
                rows, held_out = rows._replace(subset=kept), rows._replace(subset=held)
            elif self.early_stopping and is_partial and is_fresh:
                warn(
                    "early_stopping=True has no effect: it applies only with fit, not partial_fit."
                )
            self._start(state, rows, is_fresh, is_partial)
            state.mean_weight = state.mean_weight or rows.mean_weight()
            data = rows.examples(dtype, state.mean_weight)
            validation = held_out.examples(dtype, held_out.mean_weight()) if held_out else None
            return data, self._train(state, data, validation, is_partial, given)

    def _check(
        self, given: tuple[Any, ...], dtype: DType | None, classes: Any = None, suffix: str = ""
    ) -> Rows:
        """Without a `dtype` these are the first rows, which settle the columns and the outputs."""
        X, y, sample_weight = given
        X = check_rows(self, X, reset=dtype is None, dtype=dtype)
        y = check_targets(self, y, X.shape[0], f"y{suffix}")
        weights = check_weights(sample_weight, X.shape[0], f"sample_weight{suffix}")
        if dtype is None:
            self._learn_outputs(y, classes)
        else:
            check_finite(X, f"X{suffix}", dtype)
        targets, weights = self._encode(y, weights, dtype or X.dtype, f"y{suffix}")
        check_some_weight(weights)
        return Rows(X, targets, weights)

    def _blank_state(self, dtype: DType) -> State:
        return State.blank(
            self._describe(self.n_features_in_, self.n_outputs_, dtype), self._seed()
        )

    def _start(
        self, state: State, rows: Rows, is_fresh: bool = True, is_partial: bool = False
    ) -> None:
        """Give a fresh state its weights, and suit any state's scaling to the rows."""
        is_given = self.initial_weights is not None
        if is_fresh:
            self._give_weights(state)
        if self.scale and (is_fresh or (is_given and state.mean_weight is None)):
            # Plain gradient descent from given weights is a textbook's exercise, to be met exactly.
            is_exercise = is_given and self.solver == "sgd" and not self.momentum
            is_auto = isinstance(self.scale, str)
            if not (is_auto and is_exercise):
                try:
                    choose_scaling(state, rows, is_auto, is_given)
                except ValueError:
                    check_finite(rows.X, "X")  # which says where, if that is the cause
                    raise
        elif self.scale and state.survey:
            revise_scaling(state, rows, is_partial)
        # Measuring the columns has already checked all the rows that it read.
        if is_fresh and (state.survey is None or rows.subset is not None):
            check_finite(rows.X, "X")

    def _continue(self, earlier: State) -> State:
        """A copy to train, so that a failure loses nothing."""
        old = earlier.network
        new = self._describe(old.widths[0], old.widths[-1], old.dtype)
        for name, is_changed in (
            ("hidden_layer_sizes", new.widths != old.widths),
            ("fit_intercept", new.biases != old.biases),
            (
                "loss",
                earlier.target_scaling.is_active and LOSSES[new.loss].output != earlier.output,
            ),
        ):
            if is_changed:
                raise ValueError(
                    f"{name}={getattr(self, name)!r} does not suit the weights that this call would "
                    "continue from. Call fit with warm_start=False to start again."
                )
        state = earlier.copy()
        state.network, state.seed = new, self._seed(earlier.seed)
        return state

    @with_callbacks  # type: ignore[untyped-decorator]
    def _train(
        self,
        state: State,
        data: Examples,
        validation: Examples | None,
        is_partial: bool,
        given: tuple[Any, ...],
        resumed: History | None = None,
    ) -> History:
        history, earlier = resumed or History(), len(getattr(self, "loss_curve_", ()))

        def observe(_: History) -> bool:
            figures = f"loss = {history.losses[-1]:.8f}"
            if history.verdicts:
                loss, score = history.verdicts[-1]
                figures += f", validation loss = {loss:.8f}, validation score = {score:.6f}"
            progress.show(earlier + len(history.losses), figures)
            is_last = history.ending is not Ending.NOT_YET
            return progress.end_epoch(
                lambda: self._attributes(state.copy(), history, in_place=False), is_last
            )

        with Progress(self, 1 if is_partial else self.max_iter, *given) as progress:
            try:
                observer = observe if progress else None
                train(
                    state,
                    data,
                    self,
                    history,
                    is_partial=is_partial,
                    validation=validation,
                    observer=observer,
                )
            except KeyboardInterrupt:
                if state.is_finite():
                    self.__dict__.update(self._attributes(state, history, in_place=True))
                raise
            self.__dict__.update(self._attributes(state, history, in_place=True))
            progress.end_fit()
        return history
