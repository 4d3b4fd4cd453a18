"""Losses, and the output activations that go with them.

Here a matrix has a row for each output and a column for each example, so that a vector is full
however few outputs there are.
"""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

from rosenblatt.engine.activations import OUTPUT_ACTIVATIONS
from rosenblatt.engine.data import FACTOR, SHIFT
from rosenblatt.engine.functions import exp, exp_negative, log, precision, sigmoid
from rosenblatt.engine.network import Floats
from rosenblatt.engine.vector.arrays import Array, Lanes
from rosenblatt.engine.vector.control import both_ways, steps, when
from rosenblatt.engine.vector.routines import Fields, routine
from rosenblatt.engine.vector.values import (
    Operand,
    Value,
    Variable,
    assemble,
    convert,
    fma,
    maximum,
    minimum,
    where,
)

# Each formula takes an output's net input, its target and any parameters of the loss. It gives the
# loss and its derivative.


def squared_error(z: Value, target: Value) -> tuple[Value, Value]:
    error = z - target
    return error * error * 0.5, error


def absolute_error(z: Value, target: Value) -> tuple[Value, Value]:
    error = z - target
    return abs(error), where(error > 0, 1, where(error < 0, -1, error))


def huber(z: Value, target: Value, delta: Value) -> tuple[Value, Value]:
    error = z - target
    clipped = minimum(maximum(error, -delta), delta)
    return clipped * (error - clipped * 0.5), clipped


def quantile(z: Value, target: Value, level: Value) -> tuple[Value, Value]:
    slope = where(z > target, 1 - level, -level)
    return (z - target) * slope, slope


def poisson(z: Value, target: Value) -> tuple[Value, Value]:
    error = exp(z) - target
    log_target = log(maximum(target, float(precision(z).tiny)))
    return fma(target, log_target - z, error), error


def binary_log_loss(z: Value, target: Value) -> tuple[Value, Value]:
    odds = exp_negative(-abs(z))  # of the less likely answer, so that nothing overflows
    probability = where(z > 0, 1, odds) / (1 + odds)
    return maximum(z, 0) - target * z + log(1 + odds), probability - target


def sigmoid_squared_error(z: Value, target: Value) -> tuple[Value, Value]:
    answer = sigmoid(z)
    loss, error = squared_error(answer, target)
    return loss, error * answer * (1 - answer)


class Parameter(NamedTuple):
    name: str
    default: float
    low: float = 0.0  # it must lie strictly between these
    high: float = math.inf


class LossFunction(NamedTuple):
    output: str
    formula: Callable[..., tuple[Value, Value]] | None  # None if outputs interact
    is_robust: bool = False  # to outliers
    parameters: tuple[Parameter, ...] = ()

    @property
    def has_classes(self) -> bool:
        return self.output in ("softmax", "logistic")


LOSSES = {
    "log_loss": LossFunction("softmax", None),
    "binary_log_loss": LossFunction("logistic", binary_log_loss),
    "sigmoid_squared_error": LossFunction("logistic", sigmoid_squared_error),
    "squared_error": LossFunction("identity", squared_error),
    "absolute_error": LossFunction("identity", absolute_error, is_robust=True),
    "huber": LossFunction("identity", huber, is_robust=True, parameters=(Parameter("delta", 1.0),)),
    "quantile": LossFunction("identity", quantile, True, (Parameter("quantile", 0.5, high=1.0),)),
    "poisson": LossFunction("exp", poisson),
}


class Loss(NamedTuple):
    """One of the `LOSSES`, with a value for each of its parameters."""

    name: str
    values: tuple[float, ...] = ()
    activation: str = "identity"  # which the net inputs go through before the formula takes them

    @classmethod
    def of(
        cls, name: str, given: Mapping[str, float] | None = None, output: str | None = None
    ) -> "Loss":
        """The loss with those parameters and that output activation, and defaults for the rest."""
        parameters, given, usual = LOSSES[name].parameters, given or {}, LOSSES[name].output
        if output not in (None, usual) and usual != "identity":
            raise ValueError(f"loss={name!r} needs output_activation={usual!r}, not {output!r}.")
        if unknown := given.keys() - {each.name for each in parameters}:
            own = ", ".join(repr(each.name) for each in parameters) or "none"
            raise ValueError(f"loss={name!r} has no parameter {min(unknown)!r}. It has {own}.")
        values = tuple(float(given.get(each.name, each.default)) for each in parameters)
        for (key, _, low, high), value in zip(parameters, values, strict=True):
            if not low < value < high:
                raise ValueError(f"{key!r} of loss={name!r} must be between {low:g} and {high:g}.")
        return cls(name, values, output if output and output != usual else "identity")

    @property
    def output(self) -> str:
        """The activation that gives the answers."""
        return self.function.output if self.activation == "identity" else self.activation

    @property
    def function(self) -> LossFunction:
        return LOSSES[self.name]

    @property
    def parameters(self) -> dict[str, float]:
        return dict(zip((each.name for each in self.function.parameters), self.values, strict=True))


def _exponentiate(z: Array, examples: Lanes) -> tuple[Value, Value]:
    """Replace z with exp(z − top), where top is the largest. Returns top, and their sum."""
    top, total = Variable(z[0, examples]), Variable(z.full(0))
    for output in steps(1, z.rows):
        top.set(maximum(top, z[output, examples]))
    for output in steps(0, z.rows):
        z[output, examples] = power = exp_negative(z[output, examples] - top)
        total += power
    return top, total


def _softmax_log_loss(z: Array, examples: Lanes, label: Value, weight: Value) -> Value:
    labelled = Variable(z.full(0))
    for output in steps(0, z.rows):
        labelled.set(where(label == output, z[output, examples], labelled))
    top, total = _exponentiate(z, examples)
    share = weight / total
    for output in steps(0, z.rows):
        z[output, examples] = fma(z[output, examples], share, where(label == output, -weight, 0))
    return top - labelled + log(total)


class Objective(NamedTuple):
    """A loss as the routines take it."""

    name: str
    parameters: tuple[float, ...]
    activation: str
    target_scaling: Floats


@routine
def assess(loss: Fields, data: Fields, rows: Array, z: Array, losses: Array) -> None:
    """Replace net inputs `z` with weighted deltas, and add each row's weighted loss to `losses`."""
    formula, scaling = LOSSES[loss.name].formula, loss.target_scaling
    is_label = data.targets.columns < z.rows
    for examples in z.vectors():
        last = rows.columns - 1
        chosen = [rows[minimum(last.like(examples.start) + lane, last)] for lane in range(z.lanes)]

        def targets(column: Operand, chosen: list[Value] = chosen) -> Value:
            return assemble([data.targets[row, column] for row in chosen])

        first_target, weight, total = targets(0), Variable(z.full(1)), Variable(z.full(0))
        with when(data.weights.columns > 0):
            weight.set(assemble([data.weights[row] for row in chosen]))
        if not formula:
            total.set(_softmax_log_loss(z, examples, first_target, weight))
        else:
            for output in steps(0, z.rows):
                target = Variable(first_target)
                with when(is_label):
                    target.set(where(first_target == output, z.full(1), 0))
                with when(~is_label & (output > 0)):
                    target.set(targets(output))
                scaled = (target - scaling[SHIFT, output]) * scaling[FACTOR, output]
                answer, slope = OUTPUT_ACTIVATIONS[loss.activation].formula(z[output, examples])
                value, error = formula(answer, scaled, *map(z.full, loss.parameters))
                z[output, examples] = error * slope * weight
                total += value
        weighted = convert(total * weight, losses.element, z.lanes)
        for is_whole in both_ways(examples.start + z.lanes <= rows.columns):
            if is_whole:
                losses[examples] += weighted
            else:
                for index in steps(examples.start, rows.columns):
                    losses[index] += weighted[index - examples.start]


@routine
def activate_outputs(activation: str, z: Array) -> None:
    formula = None if activation == "softmax" else OUTPUT_ACTIVATIONS[activation].formula
    for examples in z.vectors():
        total = 1 if formula else _exponentiate(z, examples)[1]
        for output in steps(0, z.rows):
            value = z[output, examples]
            z[output, examples] = formula(value)[0] if formula else value / total
