"""Losses, and the output activations that go with them.

Here a matrix has a row for each output and a column for each example, so that a vector is full
however few outputs there are.
"""

from collections.abc import Callable
from typing import NamedTuple

from rosenblatt.engine.data import FACTOR, SHIFT
from rosenblatt.engine.functions import exp, exp_negative, log, precision, sigmoid
from rosenblatt.engine.vector.arrays import Array, Lanes
from rosenblatt.engine.vector.control import cases, steps, when
from rosenblatt.engine.vector.routines import Fields, routine
from rosenblatt.engine.vector.values import (
    Operand,
    Value,
    Variable,
    assemble,
    fma,
    maximum,
    minimum,
    where,
)

# Each formula takes an output's net input and its target, and gives the loss and its derivative.


def squared_error(z: Value, target: Value) -> tuple[Value, Value]:
    error = z - target
    return error * error * 0.5, error


def absolute_error(z: Value, target: Value) -> tuple[Value, Value]:
    error = z - target
    return abs(error), where(error > 0, 1, where(error < 0, -1, error))


def huber(z: Value, target: Value) -> tuple[Value, Value]:
    error = z - target
    clipped = minimum(maximum(error, -1), 1)
    return clipped * (error - clipped * 0.5), clipped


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


class Loss(NamedTuple):
    output: str
    formula: Callable[[Value, Value], tuple[Value, Value]] | None  # None if outputs interact
    is_robust: bool = False  # to outliers


LOSSES = {
    "log_loss": Loss("softmax", None),
    "binary_log_loss": Loss("logistic", binary_log_loss),
    "sigmoid_squared_error": Loss("logistic", sigmoid_squared_error),
    "squared_error": Loss("identity", squared_error),
    "absolute_error": Loss("identity", absolute_error, is_robust=True),
    "huber": Loss("identity", huber, is_robust=True),
    "poisson": Loss("exp", poisson),
}

OUTPUTS: dict[str, Callable[[Value], Value] | None] = {
    "identity": lambda z: z,
    "logistic": sigmoid,
    "exp": exp,
    "softmax": None,
}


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


@routine
def assess(code: Value, data: Fields, rows: Array, scaling: Array, z: Array, losses: Array) -> None:
    """Replace net inputs `z` with weighted deltas, and add each row's weighted loss to `losses`."""
    is_label = data.targets.columns < z.rows
    for examples in z.vectors():
        last = rows.columns - 1
        chosen = [rows[minimum(last.like(examples.start) + lane, last)] for lane in range(z.lanes)]

        def targets(column: Operand, chosen: list[Value] = chosen) -> Value:
            return assemble([data.targets[row, column] for row in chosen])

        first_target, weight, total = targets(0), Variable(z.full(1)), Variable(z.full(0))
        with when(data.weights.columns > 0):
            weight.set(assemble([data.weights[row] for row in chosen]))
        with when(code == list(LOSSES).index("log_loss")):
            total.set(_softmax_log_loss(z, examples, first_target, weight))
        with when(code != list(LOSSES).index("log_loss")):
            for output in steps(0, z.rows):
                target = Variable(first_target)
                with when(is_label):
                    target.set(where(first_target == output, z.full(1), 0))
                with when(~is_label & (output > 0)):
                    target.set(targets(output))
                scaled = (target - scaling[SHIFT, output]) * scaling[FACTOR, output]
                for loss in cases(code, LOSSES.values()):
                    if loss.formula:
                        value, delta = loss.formula(z[output, examples], scaled)
                        z[output, examples] = delta * weight
                        total += value
        weighted = total * weight
        for lane in range(z.lanes):
            with when(examples.start + lane <= last):
                losses[examples.start + lane] += weighted[lane]


@routine
def activate_outputs(code: Value, z: Array) -> None:
    for formula in cases(code, OUTPUTS.values()):
        for examples in z.vectors():
            total = 1 if formula else _exponentiate(z, examples)[1]
            for output in steps(0, z.rows):
                value = z[output, examples]
                z[output, examples] = formula(value) if formula else value / total
