"""The set-up of a network's fit: its state, scaling and validation rows, and then its attributes."""

from collections.abc import Sized
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from rosenblatt.engine.activations import OUTPUT_ACTIVATIONS
from rosenblatt.engine.network import Floats, Indices, Network
from rosenblatt.estimators.advice import advice
from rosenblatt.estimators.base import seed_of, warn_of_settings
from rosenblatt.estimators.editable import check_layers
from rosenblatt.estimators.fitted import FittedNetwork
from rosenblatt.estimators.fitting import Fit, extended
from rosenblatt.estimators.inputs import check_finite, check_some_weight
from rosenblatt.estimators.progress import Progress
from rosenblatt.estimators.schema import Task
from rosenblatt.estimators.warning import warn
from rosenblatt.training.datasets import Dataset, InMemory, Rows, Selection
from rosenblatt.training.history import DivergenceError, History
from rosenblatt.training.lbfgs import LbfgsLearner
from rosenblatt.training.network import NetworkLearner
from rosenblatt.training.rescaling import choose_scaling, revise_scaling
from rosenblatt.training.state import State

if TYPE_CHECKING:
    from rosenblatt.estimators.mlp import MLP

_ROWS_FOR_ADVICE = 256


class NetworkFit(Fit[NetworkLearner]):
    model: "MLP"

    def __init__(self, model: "MLP", is_partial: bool) -> None:
        warn_of_settings(model)
        is_continued = model.__sklearn_is_fitted__() and (is_partial or model.warm_start)
        self._earlier = earlier = model.get_fitted() if is_continued else None
        super().__init__(model, earlier.schema if earlier else None, is_partial)
        if earlier and not earlier.state.has_classes:  # the loss may be another by now
            self.schema = self.schema.with_task(model._task_with(self.schema.task.outputs))

    def run(self, *arguments: Any, **named: Any) -> NetworkLearner:
        try:
            return super().run(*arguments, **named)
        except DivergenceError as error:
            error.loss_curve_[:0] = [] if self.is_fresh else self.model.loss_curve_
            raise

    def start(
        self, dataset: Dataset, validation: Rows | None = None, held_out: Indices | None = None
    ) -> NetworkLearner:
        """`held_out` gives the positions of the validation rows, which are otherwise drawn."""
        model = self.model
        stops_early = model.early_stopping and not validation and model.solver != "lbfgs"
        if stops_early and self.is_partial and self.is_fresh:
            warn("early_stopping=True has no effect: it applies only with fit, not partial_fit.")
        state, selection = self.prepare(
            dataset, stops_early and not self.is_partial and held_out is None
        )
        if state.network.loss.activation != "identity":
            _warn_if_out_of_reach(state.output, dataset.sample(_ROWS_FOR_ADVICE).targets)
        selection = selection if held_out is None else selection._replace(held_out=held_out)
        if selection.held_out is not None:
            validation = dataset.take(selection.held_out)
        examples = None
        if validation:
            validation = validation.weighted(selection.class_weights)
            if validation.weights is not None:
                check_some_weight(validation.weights[validation.subset])
            examples = validation.examples(self.schema.dtype)
        kind = LbfgsLearner if model.solver == "lbfgs" else NetworkLearner
        return kind(state, model, dataset, selection, examples, self.is_partial)

    def prepare(
        self, dataset: Dataset, holds_out: bool = False, keeps_scaling: bool = False
    ) -> tuple[State, Selection]:
        """A state of the fit's own, which is scaled to suit the rows that it is to train on."""
        model, task = self.model, self.schema.task
        state = self._continued(self._earlier.state) if self._earlier else self._first_state()
        # Of two classes the rarer may be the event, so a first fit counts them.
        is_counted = self.is_fresh and task.class_count == 2
        by_class = self._class_weights(dataset, is_counted)
        fraction = model.validation_fraction
        held_out = dataset.hold_out(fraction, state.seed, state.has_classes) if holds_out else None
        selection = Selection(dataset.rows, held_out, by_class)
        if by_class is not None or not state.mean_weight:
            weights = dataset.totals(0) if by_class is None else dataset.totals(len(by_class))
            weights = weights if by_class is None else weights * by_class
            check_some_weight(weights)
        if not keeps_scaling:
            self._scale(state, dataset, selection)
        state.mean_weight = state.mean_weight or float(weights.sum()) / dataset.rows
        return state, selection

    def commit_first_weights(self) -> None:
        """Make the model fitted, without training."""
        self.model.__dict__.update(self._attributes_of(self._first_state(), History(), True))

    def _new_task(self, y: NDArray[Any], classes: Any) -> Task:
        return self.model._task(y, classes)

    def _network(self) -> Network:
        model, schema = self.model, self.schema
        widths = (schema.columns.width, *model.hidden_widths(), schema.task.outputs)
        activations, loss = model.layer_activations(), model._loss(schema.task)
        biases = model.layer_biases()
        return Network(widths, activations, loss, biases, bool(model.residual), schema.dtype)

    def _given_layers(self) -> int:
        coefs = (self.model.initial_weights or [None])[0]
        return len(coefs) if isinstance(coefs, Sized) else 0

    def _first_state(self) -> State:
        state = State.blank(self._network(), seed_of(self.model))
        given, count = self._given_layers(), len(state.network.biases)
        if given < count:
            state.randomise()
        if self.model.initial_weights is None:
            return state
        coefs, intercepts = self.model.initial_weights
        layers = check_layers(coefs, intercepts, state.network, "initial {}", min(given, count))
        for index, (weights, bias) in enumerate(layers):
            if bias.any() and not state.network.biases[index]:
                warn(
                    f"initial intercepts[{index}] has no effect: fit_intercept gives that layer no bias."
                )
            state.set_users_layer(index, weights, bias * state.network.biases[index])
        return state

    def _continued(self, earlier: State) -> State:
        """A copy to train, so that a failure loses nothing."""
        old, new = earlier.network, self._network()
        is_stuck = earlier.target_scaling.is_active and new.loss.output != earlier.output
        changes = {
            "hidden_layer_sizes": new.widths != old.widths,
            "fit_intercept": new.biases != old.biases,
            "loss": is_stuck and new.loss.function.output != old.loss.function.output,
            "output_activation": is_stuck,
        }
        for name, is_changed in changes.items():
            if is_changed:
                raise ValueError(
                    f"{name}={getattr(self.model, name)!r} does not suit the weights that this call "
                    "would continue from. Call fit with warm_start=False to start again."
                )
        state = earlier.copy()
        state.network, state.seed = new, seed_of(self.model, earlier.seed)
        return state

    def _scale(self, state: State, dataset: Dataset, selection: Selection) -> None:
        model, is_auto = self.model, isinstance(self.model.scale, str)
        given = self._given_layers()
        is_given = given >= len(state.network.biases)
        # Plain gradient descent from given weights is a textbook's exercise, to be met exactly.
        is_exercise = is_auto and is_given and model.solver == "sgd" and not model.momentum
        is_first = self.is_fresh or (given > 0 and state.mean_weight is None)
        if model.scale and is_first and not is_exercise:
            rows = _sample(dataset, selection)
            try:
                choose_scaling(state, rows, is_auto, given)
            except ValueError:
                check_finite(rows.X, "X")  # which says where, if that is the cause
                raise
        elif model.scale and state.monitor:
            revise_scaling(state, _sample(dataset, selection), self.is_partial)
        # `check` leaves the first rows to this, since measuring the columns has checked most.
        is_unchecked = self.is_fresh and (state.monitor is None or selection.held_out is not None)
        if is_unchecked and isinstance(dataset, InMemory):
            check_finite(dataset.sample().X, "X")

    def _attributes(self, learner: NetworkLearner, is_final: bool) -> dict[str, Any]:
        state = learner.state if is_final else learner.state.copy()
        return self._attributes_of(state, learner.history, is_final)

    def _attributes_of(self, state: State, history: History, is_final: bool) -> dict[str, Any]:
        def curve(name: str, values: list[float]) -> list[float]:
            return extended(None if self.is_fresh else getattr(self.model, name), values, is_final)

        earlier, best = self._earlier_epochs(), history.best_validation
        losses = curve("validation_loss_curve_", [each.loss for each in history.validations])
        scores = curve("validation_scores_", [each.score for each in history.validations])
        return {
            "loss_curve_": curve("loss_curve_", history.losses),
            "validation_loss_curve_": losses or None,
            "validation_scores_": scores or None,
            "best_epoch_": None if history.best_epoch is None else earlier + history.best_epoch,
            "best_validation_score_": best.score if best else None,
            "best_loss_": None if best else state.best_loss,
            "loss_": state.last_loss,
            "n_iter_": len(history.losses),
            "t_": state.rows_seen,
            "_editable": None,
            "_fitted": FittedNetwork(self.schema, state),
        }

    def _earlier_epochs(self) -> int:
        return 0 if self.is_fresh else len(self.model.loss_curve_)

    def _report(self, learner: NetworkLearner, progress: Progress) -> None:
        history = learner.history
        figures = f"loss = {history.losses[-1]:.8f}"
        if history.validations:
            loss, score = history.validations[-1]
            figures += f", validation loss = {loss:.8f}, validation score = {score:.6f}"
        progress.show(self._earlier_epochs() + len(history.losses), figures)

    def _advice(self, learner: NetworkLearner, dataset: Dataset) -> str:
        rows = _sample(dataset, learner.selection, _ROWS_FOR_ADVICE)
        data = rows.examples(self.schema.dtype, learner.state.mean_weight)
        return advice(learner.state, data, self.model, learner.history)


def _warn_if_out_of_reach(output: str, targets: Floats) -> None:
    activation, least, most = OUTPUT_ACTIVATIONS[output], targets.min(), targets.max()
    if least < activation.low or most > activation.high:
        warn(
            f"output_activation={output!r} answers from {activation.low:g} to {activation.high:g}, "
            f"so it cannot reach a target such as {least if least < activation.low else most:g}."
        )


def _sample(dataset: Dataset, selection: Selection, most: int | None = None) -> Rows:
    """Some of the training rows, unweighted if it happens that none of them has any weight."""
    sample = selection.of(dataset.sample(most))
    is_weightless = sample.weights is not None and not sample.weights.any()
    return sample._replace(weights=None) if is_weightless else sample
