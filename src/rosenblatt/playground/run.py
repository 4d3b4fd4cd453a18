"""One model in training. It moves only by public calls, and logs them so that they can be repeated."""

import time
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rosenblatt.engine.data import Examples
from rosenblatt.engine.network import Floats
from rosenblatt.estimators.classifier import MLPClassifier
from rosenblatt.estimators.perceptron import Perceptron
from rosenblatt.estimators.regressor import MLPRegressor
from rosenblatt.explain.copies import fit_with_listener, state_and_examples
from rosenblatt.playground.datasets import Dataset
from rosenblatt.playground.settings import PageSettings
from rosenblatt.training.history import DivergenceError
from rosenblatt.training.network_steps import NetworkStep
from rosenblatt.training.perceptron_steps import PerceptronStep
from rosenblatt.training.state import State
from rosenblatt.training.validation import ValidationResult, validate

_EXPLOSION = 1e3  # a loss this many times the first is not coming back
_LARGEST_WEIGHT = 1e6


class Place(NamedTuple):
    """Of a weight. Source 0 is the bias, as in `w_`."""

    layer: int
    source: int
    unit: int


@dataclass
class Passes:
    """So many calls of `partial_fit`, on the rows from `first` to the end."""

    first: int
    count: int


@dataclass
class SingleRows:
    first: int
    stop: int


@dataclass
class Edit:
    place: Place
    value: float


class Update(NamedTuple):
    """A step, and what its explanation needs. The step's rows count from `first`."""

    step: PerceptronStep | NetworkStep
    first: int
    before: list[Floats]
    states: tuple[State, State] | None = None  # a network's, before and after


def model_parameters(settings: PageSettings) -> dict[str, Any]:
    if settings.model == "perceptron":
        return {"eta": settings.rate}
    of_hidden_units = {"activation": settings.activation, "dropout": settings.dropout}
    solver = {
        "sgd": {"solver": "sgd", "momentum": 0},
        "momentum": {"solver": "sgd", "momentum": 0.9, "nesterovs_momentum": False},
        "adam": {"solver": "adam"},
    }
    return {
        "hidden_layer_sizes": settings.hidden if settings.model == "mlp" else (),
        **(of_hidden_units if settings.model == "mlp" else {}),
        **solver[settings.solver],  # type: ignore[dict-item]
        "learning_rate_init": settings.rate,
        "batch_size": settings.batch,
        "alpha": settings.alpha,
        "shuffle": False,  # the rows come shuffled, and keep their order so that one can step through
        "scale": False,
        "random_state": settings.seed,
    }


def _untrained(settings: PageSettings, dataset: Dataset) -> Any:
    parameters, classes = model_parameters(settings), dataset.classes
    if settings.model == "perceptron" and classes is not None:
        shape = (len(classes), 3) if len(classes) > 2 else (3,)
        return Perceptron.from_weights(np.zeros(shape), classes=classes, **parameters)
    kind: Any = MLPRegressor if classes is None else MLPClassifier
    y = np.zeros(1) if classes is None else classes
    state, _ = state_and_examples(kind(**parameters), np.zeros((len(y), 2)), y)
    named = {} if classes is None else {"classes": classes}
    return kind.from_weights(*zip(*state.layers, strict=True), **named, **parameters)


def _bias_first(state: State) -> list[Floats]:
    return [np.vstack([bias, weights]) for weights, bias in state.layers]


class Run:
    def __init__(self, settings: PageSettings, dataset: Dataset) -> None:
        self.settings = self.first_settings = settings
        self.dataset, self.model = dataset, _untrained(settings, dataset)
        self.is_perceptron = isinstance(self.model, Perceptron)
        X, y = dataset.scaled()
        self.X, self.y = X[: dataset.training], y[: dataset.training]
        parts = (self.X, self.y), (X[dataset.training :], y[dataset.training :])
        self._parts = [part for part in parts if len(part[0])]
        self.examples: list[Examples] = [
            state_and_examples(self.model, *part)[1]
            for part in self._parts
            if not self.is_perceptron
        ]
        self.epoch = self.position = 0
        self.log: list[Passes | SingleRows | Edit | dict[str, Any]] = []
        self.update: Update | None = None
        self.has_diverged = False
        self.first_loss = self.validations()[0].loss if dataset.training else 0.0

    def weights(self) -> list[Floats]:
        """For each layer, sources × units."""
        if self.is_perceptron:
            return [np.atleast_2d(self.model.w_).T.copy()]
        return _bias_first(self.model.get_fitted().state)

    def validations(self) -> list[ValidationResult]:
        """On the training rows, and any test rows. A perceptron's loss is the share it gets wrong."""
        if not self.is_perceptron:
            return [validate(self.model.get_fitted().state, part, 1) for part in self.examples]
        scores = [float(np.mean(self.model.predict(X) == y)) for X, y in self._parts]
        return [ValidationResult(1 - score, score) for score in scores]

    def adjust(self, settings: PageSettings) -> None:
        old, new = model_parameters(self.settings), model_parameters(settings)
        self.settings = settings
        if changes := {name: value for name, value in new.items() if value != old[name]}:
            self.model.set_params(**changes)
            self.log.append(changes)
            self.update = None

    def check(self, place: Place) -> Place:
        weights = self.weights()
        shape = weights[place.layer].shape if 0 <= place.layer < len(weights) else (0, 0)
        if not (0 <= place.source < shape[0] and 0 <= place.unit < shape[1]):
            raise ValueError("The model has no such weight.")
        return place

    def edit(self, place: Place, value: float) -> None:
        layer, source, unit = self.check(place)
        if not abs(value) <= _LARGEST_WEIGHT:
            raise ValueError(f"A weight must be a number within ±{_LARGEST_WEIGHT:,.0f}.")
        if self.is_perceptron:
            np.atleast_2d(self.model.w_)[unit, source] = value
        elif source:
            self.model.coefs_[layer][source - 1, unit] = value
        else:
            self.model.intercepts_[layer][unit] = value
        if self.log and isinstance(last := self.log[-1], Edit) and last.place == place:
            self.log.pop()
        self.log.append(Edit(place, value))
        self.update = None
        if self._parts:  # a loss that the user has raised is no explosion
            self.first_loss = max(self.first_loss, self.validations()[0].loss)

    def step(self, is_one_row: bool) -> None:
        """One row, or the rest of the epoch, keeping the last update to explain."""
        if self._can_train():
            self._learn(is_one_row, explains=True)
            self._look_for_divergence()

    def play(self, epochs: int, seconds: float) -> None:
        """So many epochs, or as many as there is time for."""
        deadline, self.update = time.perf_counter() + seconds, None
        for _ in range(epochs):
            if not self._can_train():
                return
            self._learn(is_one_row=False, explains=False)
            if time.perf_counter() > deadline or self.has_converged():
                break
        self._look_for_divergence()

    def has_converged(self) -> bool:
        """A perceptron that has been through every row without an update will never move again."""
        last = self.log[-1] if self.log else None
        is_whole_epoch = isinstance(last, Passes) and last.first == 0
        return self.is_perceptron and is_whole_epoch and self.model.errors_[-1] == 0

    def _can_train(self) -> bool:
        return bool(self.dataset.training) and not self.has_diverged

    def _look_for_divergence(self) -> None:
        if self.examples and not self.validations()[0].loss <= _EXPLOSION * max(self.first_loss, 1):
            self.has_diverged = True

    def _learn(self, is_one_row: bool, explains: bool) -> None:
        first = self.position
        stop = first + 1 if is_one_row else len(self.X)
        X, y = self.X[first:stop], self.y[first:stop]
        try:
            if explains:
                self.update = self._explained_fit(X, y)
            else:
                self.model.partial_fit(X, y)
        except DivergenceError:  # the model is as it was before the call
            self.has_diverged, self.update = True, None
            return
        last = self.log[-1] if self.log else None
        if is_one_row and isinstance(last, SingleRows) and last.stop == first:
            last.stop = stop
        elif not is_one_row and isinstance(last, Passes) and last.first == first == 0:
            last.count += 1
        else:
            self.log.append(SingleRows(first, stop) if is_one_row else Passes(first, 1))
        self.epoch, self.position = divmod(self.epoch * len(self.X) + stop, len(self.X))

    def _explained_fit(self, X: Floats, y: Any) -> Update:
        if self.is_perceptron:
            before, updates, steps = self.weights(), [], list[PerceptronStep]()
            fit_with_listener(self.model, (X, y, None), steps.append, is_partial=True)
            for step in steps:
                updates.append(Update(step, self.position, before))
                before = [np.atleast_2d(step.weights).T]
            return ([each for each in updates if np.any(each.step.update)] or updates)[-1]  # type: ignore[union-attr]
        heard: list[tuple[NetworkStep, State]] = []
        fit_with_listener(self.model, (X, y, None), lambda *news: heard.append(news), True, True)
        last, earlier = heard[-1]
        states = earlier, self.model.get_fitted().state
        return Update(last, self.position, _bias_first(earlier), states)
