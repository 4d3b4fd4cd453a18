"""The residual block h + f(rms_norm(h)·W + b) / depth, around an ordinary layer."""

from rosenblatt.engine.functions import across
from rosenblatt.engine.vector.arrays import Array
from rosenblatt.engine.vector.control import steps
from rosenblatt.engine.vector.routines import routine
from rosenblatt.engine.vector.values import Value, Variable, fma, sqrt

NORM_EPSILON = 1e-6


def _mean_product(first: Array, second: Array, row: Value) -> Value:
    total = Variable(first.full(0))
    for units in first.vectors():
        total.set(fma(first[row, units], second[row, units], total))
    return across(total) / first.columns


@routine
def normalise(stream: Array, normalised: Array, factors: Array) -> None:
    """Divide each row by its root mean square, and keep the factor for the backward pass."""
    for row in steps(0, stream.rows):
        factors[row, 0] = 1 / sqrt(_mean_product(stream, stream, row) + NORM_EPSILON)
    for row in steps(0, stream.rows):
        factor = factors[row, 0]
        for units in stream.vectors():
            normalised[row, units] = stream[row, units] * factor


@routine
def add_to_stream(stream: Array, share: Value, values: Array, slopes: Array | None) -> None:
    for row in steps(0, values.rows):
        for units in values.vectors():
            values[row, units] = fma(values[row, units], share, stream[row, units])
            if slopes:
                slopes[row, units] *= share


@routine
def back_through_block(errors: Array, normalised: Array, factors: Array, skipped: Array) -> None:
    """Turn the errors of the normalised rows into the stream's, and add those that `skipped`."""
    for row in steps(0, errors.rows):
        along, factor = -_mean_product(errors, normalised, row), factors[row, 0]
        for units in errors.vectors():
            sideways = fma(normalised[row, units], along, errors[row, units])
            errors[row, units] = fma(sideways, factor, skipped[row, units])


@routine
def multiply_each(slopes: Array, errors: Array, deltas: Array) -> None:
    for row in steps(0, slopes.rows):
        for units in slopes.vectors():
            deltas[row, units] = slopes[row, units] * errors[row, units]
