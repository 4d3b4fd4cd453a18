"""Activations. Each formula gives a unit's value and its slope."""

import math
from collections.abc import Callable
from typing import NamedTuple

from rosenblatt.engine.functions import exp, expm1_negative, normal_distribution, sigmoid
from rosenblatt.engine.vector.arrays import Array
from rosenblatt.engine.vector.control import steps, when
from rosenblatt.engine.vector.routines import routine
from rosenblatt.engine.vector.values import Value, fma, maximum, where

LEAK = 0.01


def identity(z: Value) -> tuple[Value, Value]:
    return z, z.like(1)


def logistic(z: Value) -> tuple[Value, Value]:
    value = sigmoid(z)
    return value, value * (1 - value)


def tanh(z: Value) -> tuple[Value, Value]:
    excess = expm1_negative(abs(z) * -2)
    negative = excess / (excess + 2)
    return where(z > 0, -negative, negative), fma(-negative, negative, 1)


def relu(z: Value) -> tuple[Value, Value]:
    return maximum(z, 0), where(z > 0, z.like(1), 0)


def leaky_relu(z: Value) -> tuple[Value, Value]:
    slope = where(z > 0, z.like(1), LEAK)
    return z * slope, slope


def silu(z: Value) -> tuple[Value, Value]:
    gate = sigmoid(z)
    value = z * gate
    return value, fma(value, 1 - gate, gate)


def gelu(z: Value) -> tuple[Value, Value]:
    gate, density = normal_distribution(z)
    return z * gate, fma(z, density, gate)


def exponential(z: Value) -> tuple[Value, Value]:
    value = exp(z)
    return value, value


class Activation(NamedTuple):
    formula: Callable[[Value], tuple[Value, Value]]
    gain: float = 1  # how much larger initial weights must be to make up for what it shrinks
    low: float = -math.inf  # its values lie between these
    high: float = math.inf
    is_homogeneous: bool = False  # whether f(c·z) = c·f(z) for every c above 0


ACTIVATIONS = {
    "identity": Activation(identity, is_homogeneous=True),
    "logistic": Activation(logistic, gain=4, low=0, high=1),
    "tanh": Activation(tanh, low=-1, high=1),
    "relu": Activation(relu, gain=2**0.5, low=0, is_homogeneous=True),
    "leaky_relu": Activation(leaky_relu, gain=2**0.5, is_homogeneous=True),
    "silu": Activation(silu, gain=2**0.5, low=-0.279),
    "gelu": Activation(gelu, gain=2**0.5, low=-0.17),
}
OUTPUT_ACTIVATIONS = ACTIVATIONS | {"exp": Activation(exponential, low=0)}


@routine
def activate(activation: str, values: Array, slopes: Array | None) -> None:
    """Replace each unit's net input with its value, and keep its slope for the backward pass."""
    formula = OUTPUT_ACTIVATIONS[activation].formula
    for row in steps(0, values.rows):
        for units in values.vectors():
            values[row, units], slope = formula(values[row, units])
            if slopes:
                slopes[row, units] = slope
    # An activation need not be zero at zero, but the padding must be.
    last = values.at(values.columns & -values.lanes)
    with when(values.columns > last.start):
        is_unit = where(last.numbers() < values.columns, values.full(1), 0)
        for row in steps(0, values.rows):
            values[row, last] *= is_unit
