"""Rules that turn a gradient into a change of the parameters."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from rosenblatt.engine.functions import across, power
from rosenblatt.engine.network import Floats
from rosenblatt.engine.vector.arrays import Array, Lanes
from rosenblatt.engine.vector.control import steps
from rosenblatt.engine.vector.processor import reciprocal
from rosenblatt.engine.vector.routines import Fields
from rosenblatt.engine.vector.values import Value, Variable, fma, sqrt, where

MOMENTS = 2  # the most that any optimiser keeps for a parameter


class UpdateRule(NamedTuple):
    """The settings of a step."""

    optimiser: str
    alpha: float = 0.0  # relative to the mean sample weight
    weight_decay: float = 0.0
    momentum: float = 0.0
    beta_1: float = 0.0
    beta_2: float = 0.0
    epsilon: float = 0.0
    max_grad_norm: float | None = None
    dropout: float | None = None
    group_lasso: Floats | None = None  # for each of a table's features, over the highest rate


def sgd(rule: Fields, rate: Value, gradient: Value, moments: Array, at: Lanes) -> Value:
    moments[0, at] = velocity = fma(moments[0, at], rule.momentum, gradient * -rate)
    return velocity


def nesterov(rule: Fields, rate: Value, gradient: Value, moments: Array, at: Lanes) -> Value:
    return fma(sgd(rule, rate, gradient, moments, at), rule.momentum, gradient * -rate)


def adam(rule: Fields, rate: Value, gradient: Value, moments: Array, at: Lanes) -> Value:
    moments[0, at] = mean = fma(moments[0, at], rule.beta_1, gradient * (1 - rule.beta_1))
    moments[1, at] = square = fma(
        moments[1, at], rule.beta_2, gradient * gradient * (1 - rule.beta_2)
    )
    return mean * -rate * reciprocal(sqrt(square) + square.like(rule.epsilon))


def adam_correction(rule: Fields, step: Value) -> Value:
    """The bias correction, for moments that started at zero."""
    return sqrt(1 - power(rule.beta_2, step)) / (1 - power(rule.beta_1, step))


class Optimiser(NamedTuple):
    change: Callable[[Fields, Value, Value, Array, Lanes], Value] | None
    correction: Callable[[Fields, Value], Value] | None = None


MEASURE = "measure"
OPTIMISERS = {
    MEASURE: Optimiser(None),  # changes nothing, and leaves the finished gradient in place
    "sgd": Optimiser(sgd),
    "nesterov": Optimiser(nesterov),
    "adam": Optimiser(adam, adam_correction),
}


class Step(NamedTuple):
    """One pass over parameters. Its gradient is (Σ partial gradients + alpha·weight)·factor."""

    optimiser: str
    alpha: Value
    factor: Value
    rate: Value
    decay: Value  # the share of each weight that it removes


def corrected_rate(rule: Fields, rate: Value, step: Value) -> Value:
    """The rate for the optimiser's `step`-th step, counted from 1."""
    correction = OPTIMISERS[rule.optimiser].correction
    return rate * correction(rule, step) if correction else rate


def shrink_row(weights: Array, feature: Value, amount: Value) -> None:
    """Lower the root mean square of a feature's weights by so much, or to zero: the group lasso.

    Adam's steps are in units of the gradient's noise, so only a feature with a steady pull stays.
    """
    squares = Variable(weights.full(0))
    for units in weights.vectors():
        squares.set(fma(weights[feature, units], weights[feature, units], squares))
    size = sqrt(across(squares) / weights.columns)
    kept = weights.full(where(size > amount, 1 - size.like(amount) / size, 0))
    for units in weights.vectors():
        weights[feature, units] *= kept


def _offsets(region: Fields, lanes: int) -> Iterator[Value]:
    for row in steps(0, region.rows):
        yield from steps(row * region.pitch, row * region.pitch + region.columns, lanes)


def update(
    rule: Fields,
    step: Step,
    piece: Fields,
    gradients: Array,
    parameters: Array,
    moments: Array,
) -> tuple[Value, Value]:
    """Update one piece of the parameters from its partial `gradients`.

    It gives the sum of the squared weights before the step, and if measuring, that of the gradient.
    """
    alpha, kept = piece.penalised * step.alpha, 1 - step.decay * piece.penalised
    weight_squares, gradient_squares = Variable(parameters.full(0)), Variable(parameters.full(0))
    first, first_partial = piece.numbers.start, piece.gradient.start
    for offset in _offsets(piece.numbers, parameters.lanes):
        at, partial = parameters.at(first + offset), gradients.at(first_partial + offset)
        weight, total = parameters[at], Variable(gradients[0, partial])
        for chunk in steps(1, gradients.rows):
            total += gradients[chunk, partial]
        gradient = fma(weight, alpha, total) * step.factor
        weight_squares.set(fma(weight, weight, weight_squares))
        if change := OPTIMISERS[step.optimiser].change:
            parameters[at] = fma(weight, kept, change(rule, step.rate, gradient, moments, at))
        else:
            gradients[0, partial] = gradient
            gradient_squares.set(fma(gradient, gradient, gradient_squares))
    return across(weight_squares), across(gradient_squares)
