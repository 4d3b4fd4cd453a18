"""One model in training. It moves only by public calls, and logs them so that they can be repeated."""

import copy
import time
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rosenblatt.engine.network import Floats
from rosenblatt.estimators.mlp import MLP
from rosenblatt.explain.copies import fit_with_listener, state_and_examples
from rosenblatt.playground.datasets import PageData
from rosenblatt.playground.models import (
    bias_first,
    first_weights,
    model_parameters,
    model_with,
    signs_of,
)
from rosenblatt.playground.settings import PageSettings
from rosenblatt.training.history import DivergenceError
from rosenblatt.training.network_steps import NetworkStep
from rosenblatt.training.perceptron_steps import PerceptronStep
from rosenblatt.training.state import State
from rosenblatt.training.validation import ValidationResult, validate

_EXPLOSION = 1e3  # a loss this many times the first is not coming back
_LARGEST_WEIGHT = 1e6


class Place(NamedTuple):
    """The position of a weight. Source 0 is the bias, as in `w_`."""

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
    weight: str  # as Python names it, such as coefs_[0][1, 2]
    value: float


class Update(NamedTuple):
    """A step, and what its explanation needs."""

    step: PerceptronStep | NetworkStep
    rows: list[int]  # among the training rows
    before: list[Floats]
    state: State | None = None  # a network's, before the step


def _share_right(outputs: Floats, signs: Floats) -> float:
    if signs.ndim == 1:
        return float(np.mean((outputs > 0) == (signs > 0)))
    return float(np.mean(outputs.argmax(axis=1) == signs.argmax(axis=1)))


class Run:
    def __init__(self, settings: PageSettings, data: PageData) -> None:
        self.settings = self.first_settings = settings
        self.data, self.is_perceptron = data, settings.model == "perceptron"
        # Adaline is a regressor of its classes' signs, so the model knows no classes.
        self.is_adaline = settings.model == "adaline" and data.classes is not None
        self.model_classes = None if self.is_adaline else data.classes
        self.model = model_with(first_weights(settings, data.classes), settings, self.model_classes)
        X, y = data.scaled()
        y = signs_of(y, data.classes) if self.is_adaline else y
        self.X, self.y = X[: data.training], y[: data.training]
        parts = (self.X, self.y), (X[data.training :], y[data.training :])
        self._parts = [part for part in parts if len(part[0])]
        self.examples = []
        if isinstance(self.model, MLP):
            self.examples = [state_and_examples(self.model, *part)[1] for part in self._parts]
        self.epoch = self.position = 0
        self.log: list[Passes | SingleRows | Edit | dict[str, Any]] = []
        self.update: Update | None = None
        self.has_diverged = False
        self.repeats_itself = False  # whether a perceptron's last epoch ended as it began
        self._epoch_start: Floats | None = None  # its weights, unless the user has stepped in since
        self.first_loss = self.validations()[0].loss if data.training else 0.0

    def copy(self) -> "Run":
        twin = copy.copy(self)
        twin.model, twin.log = copy.deepcopy((self.model, self.log))
        return twin

    @property
    def state(self) -> State:
        assert isinstance(self.model, MLP)
        return self.model.get_fitted().state

    def weights(self) -> list[Floats]:
        """Each layer's weights, as sources × units."""
        if self.is_perceptron:
            return [np.atleast_2d(self.model.w_).T.copy()]
        return bias_first(self.state)

    def validations(self) -> list[ValidationResult]:
        """The results on the training rows and any test rows. A perceptron's loss is its error rate."""
        if not self.is_perceptron:
            results = [validate(self.state, part, 1) for part in self.examples]
            if not self.is_adaline:
                return results
            shares = [_share_right(self.model.predict(X), signs) for X, signs in self._parts]
            return list(map(ValidationResult, (result.loss for result in results), shares))
        scores = [float(np.mean(self.model.predict(X) == y)) for X, y in self._parts]
        return [ValidationResult(1 - score, score) for score in scores]

    def adjust(self, settings: PageSettings) -> None:
        old, new = model_parameters(self.settings), model_parameters(settings)
        self.settings = settings
        if changes := {name: value for name, value in new.items() if value != old[name]}:
            self.model.set_params(**changes)
            self._step_in(changes)

    def _step_in(self, change: Edit | dict[str, Any]) -> None:
        self.log.append(change)
        self.update, self._epoch_start, self.repeats_itself = None, None, False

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
            name, array = "w_", self.model.w_
            index = [unit, source] if array.ndim > 1 else [source]
        elif source:
            name, array, index = f"coefs_[{layer}]", self.model.coefs_[layer], [source - 1, unit]
        else:
            name, array, index = f"intercepts_[{layer}]", self.model.intercepts_[layer], [unit]
        array[tuple(index)] = value
        edit = Edit(f"{name}{index}", value)
        if self.log and isinstance(last := self.log[-1], Edit) and last.weight == edit.weight:
            self.log.pop()
        self._step_in(edit)
        if self._parts:  # a loss that the user has raised is no explosion
            self.first_loss = max(self.first_loss, self.validations()[0].loss)

    def step(self, is_one_row: bool) -> None:
        """Learn one row, or the rest of the epoch, keeping the last update to explain."""
        if self._can_train():
            self._learn(is_one_row, explains=True)
            self._look_for_divergence()

    def play(self, epochs: int, seconds: float) -> None:
        """Train for so many epochs, or as many as there is time for."""
        deadline, self.update = time.perf_counter() + seconds, None
        for _ in range(epochs):
            if not self._can_train():
                return
            self._learn(is_one_row=False, explains=False)
            if time.perf_counter() > deadline or self.has_converged():
                break
        self._look_for_divergence()

    def has_learned(self) -> bool:
        """Whether each of a perceptron's units answers every row rightly, and so never moves."""
        if not (self.is_perceptron and self.data.training):
            return False
        is_on = self.model.decision_function(self.X) > 0
        return np.array_equal(is_on, signs_of(self.y, self.data.classes) > 0)

    def has_converged(self) -> bool:
        """Whether it has also been through a whole epoch to find that out."""
        return self.repeats_itself and self.has_learned()

    def _can_train(self) -> bool:
        return bool(self.data.training) and not self.has_diverged

    def _look_for_divergence(self) -> None:
        if self.examples and not self.validations()[0].loss <= _EXPLOSION * max(self.first_loss, 1):
            self.has_diverged = True

    def _learn(self, is_one_row: bool, explains: bool) -> None:
        first = self.position
        stop = first + 1 if is_one_row else len(self.X)
        X, y = self.X[first:stop], self.y[first:stop]
        if self.is_perceptron and not first:
            self._epoch_start = self.weights()[0]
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
        if self._epoch_start is not None and not self.position:
            self.repeats_itself = np.array_equal(self._epoch_start, self.weights()[0])

    def _explained_fit(self, X: Floats, y: Any) -> Update:
        """Train on the rows, and give the last step: for a perceptron, the last that moved it."""
        fit, given = self.model.new_fit(is_partial=True), (X, y, None)
        if not self.is_perceptron:
            heard: list[tuple[NetworkStep, State]] = []
            fit_with_listener(fit, given, lambda *news: heard.append(news), only_last=True)
            step, state = heard[-1]
            return Update(step, (self.position + step.rows).tolist(), bias_first(state), state)
        before, steps = self.weights(), list[PerceptronStep]()
        fit_with_listener(fit, given, steps.append)
        last = ([step for step in steps if np.any(step.update)] or steps)[-1]
        if last.row:
            before = [np.atleast_2d(steps[last.row - 1].weights).T]
        return Update(last, [self.position + last.row], before)
