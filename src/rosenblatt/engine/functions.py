"""Elementary functions of a vector, about as accurate as their rounded argument allows."""

import functools
import math
import operator
from collections.abc import Callable, Sequence

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from rosenblatt.engine.vector.control import repeat_while
from rosenblatt.engine.vector.values import (
    FLOAT32,
    Value,
    Variable,
    fma,
    halves,
    maximum,
    minimum,
    shuffle,
    where,
)


def precision(value: Value) -> "np.finfo[np.floating]":
    return np.finfo(np.float32 if value.element == FLOAT32 else np.float64)


def across(vector: Value, combine: Callable[[Value, Value], Value] = operator.add) -> Value:
    """Combine a vector's lanes into one number, halving it each time."""
    while vector.lanes > 2:
        vector = combine(*halves(vector))
    return combine(vector[0], vector[1])


def across_each(vectors: Sequence[Value]) -> Value:
    """A vector of the vectors' sums. There must be a power of two of them."""
    count = len(vectors)
    while vectors[0].lanes > count:
        vectors = [operator.add(*halves(vector)) for vector in vectors]
    while len(vectors) > 1:
        pairs = zip(vectors[::2], vectors[1::2], strict=True)
        vectors = [shuffle(first, second, range(2 * first.lanes)) for first, second in pairs]
        if vectors[0].lanes > count:  # add neighbouring lanes, which belong to the same sum
            even, odd = (range(start, vectors[0].lanes, 2) for start in (0, 1))
            vectors = [shuffle(both, both, even) + shuffle(both, both, odd) for both in vectors]
    return vectors[0]


def power(base: Value, exponent: Value) -> Value:
    """base ** exponent for a whole exponent, by squaring."""
    result, square, left = Variable(base.like(1)), Variable(base), Variable(exponent)
    for _ in repeat_while(lambda: left > 0):
        result.set(where(left & 1 > 0, result * square, result))
        square.set(square * square)
        left.set(left >> 1)
    return result


def polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """Estrin's scheme, whose chain of dependent steps is short. The constant term comes first."""
    terms = [x.like(coefficient) for coefficient in coefficients]
    while len(terms) > 1:
        paired = [fma(high, x, low) for low, high in zip(terms[::2], terms[1::2], strict=False)]
        terms, x = paired + terms[2 * len(paired) :], x * x
    return terms[0]


@functools.cache
def _fit(function: Callable[[float], float], low: float, high: float, degree: int) -> list[float]:
    """Coefficients of a near-best polynomial for `function` between `low` and `high`."""
    series = Chebyshev.interpolate(np.vectorize(function), degree, domain=[low, high])
    return [float(coefficient) for coefficient in series.convert(kind=Polynomial).coef]


def _exp_remainder(r: float) -> float:
    """(exp(r) − 1 − r) / r², from its series since the subtraction would cancel."""
    return sum(r**power / math.factorial(power + 2) for power in range(20))


def _exp_parts(x: Value) -> tuple[Value, Value]:
    """(2ⁿ, exp(r) − 1), where x = n·ln 2 + r and |r| ≤ ln 2 / 2. 2ⁿ must be a normal number."""
    info = precision(x)
    # Adding this leaves n, rounded and biased like an exponent, in the sum's lowest bits.
    rounder = 1.5 * 2.0**info.nmant + (info.maxexp - 1)
    rounded = fma(x, 1 / math.log(2), rounder)
    r = fma(rounded - rounder, -math.log(2), x)
    remainder = _fit(_exp_remainder, -0.35, 0.35, 4 if info.bits == 32 else 9)
    scale = (rounded.reinterpret() << int(info.nmant)).reinterpret()
    return scale, fma(r * r, polynomial(r, remainder), r)


def _underflow(x: Value) -> float:
    """Where `_exp_parts` gives a power of exactly zero."""
    return (precision(x).minexp - 1) * math.log(2)


def exp_negative(x: Value) -> Value:
    """exp(x) for x ≤ 0."""
    scale, excess = _exp_parts(maximum(x, _underflow(x)))
    return fma(excess, scale, scale)


def expm1_negative(x: Value) -> Value:
    """exp(x) − 1 for x ≤ 0, accurate near zero."""
    scale, excess = _exp_parts(maximum(x, _underflow(x)))
    return fma(excess, scale, scale - 1)


def exp(x: Value) -> Value:
    """exp(x), which overflows to infinity half a power of two early."""
    overflow = precision(x).maxexp * math.log(2)
    scale, excess = _exp_parts(minimum(maximum(x, _underflow(x)), overflow))
    return scale * (excess + 1)


def log(x: Value) -> Value:
    """ln(x) for a positive, normal x."""
    info = precision(x)
    # x = 2ⁿ·m, with m between √½ and √2.
    shifted = x.reinterpret() + (x.like(1).reinterpret() - x.like(0.5**0.5).reinterpret())
    biased = shifted >> int(info.nmant)
    m = (x.reinterpret() - ((biased - (info.maxexp - 1)) << int(info.nmant))).reinterpret()
    n = (biased | x.like(2.0**info.nmant).reinterpret()).reinterpret()
    n = n - (2.0**info.nmant + info.maxexp - 1)
    # ln m = 2·atanh(s)
    s = (m - 1) / (m + 1)
    series = [2 / (2 * term + 1) for term in range(5 if info.bits == 32 else 11)]
    return fma(n, math.log(2), s * polynomial(s * s, series))


def sigmoid(z: Value) -> Value:
    limit = -_underflow(z) - 1
    scale, excess = _exp_parts(minimum(maximum(-z, -limit), limit))
    return where(z < -limit, 0, 1 / fma(excess, scale, scale + 1))


_TAIL_BEND = 0.3


def _scaled_tail(u: float) -> float:
    """Φ(−z)·exp(z²/2), where u = 2 / (1 + bend·z) − 1. It is smooth, so a polynomial fits it."""
    z = (2 / (u + 1) - 1) / _TAIL_BEND
    return math.erfc(z / math.sqrt(2)) / 2 * math.exp(z * z / 2)


def normal_distribution(z: Value) -> tuple[Value, Value]:
    """The standard normal distribution function Φ(z), and its density."""
    # Beyond `reach`, the tail is below the type's precision.
    reach, degree = (5.5, 7) if precision(z).bits == 32 else (8.5, 18)
    bell = exp_negative(z * z * -0.5)
    u = 2 / fma(abs(z), _TAIL_BEND, 1) - 1
    tail = bell * polynomial(u, _fit(_scaled_tail, 2 / (1 + _TAIL_BEND * reach) - 1, 1, degree))
    return where(z > 0, 1 - tail, tail), bell * (2 * math.pi) ** -0.5
