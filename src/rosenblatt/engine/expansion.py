"""A table's numbers as features: each one softly limited, a ramp over each bin, a flag where missing.

A number is kept as two *coordinates*, from which its features follow: its limited value, or NaN, and
its position among the bins. At 2.25 it is past two ramps and a quarter of the way up the third.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rosenblatt.engine.vector.arrays import Array, Lanes
from rosenblatt.engine.vector.bits import as_bits, count_bits
from rosenblatt.engine.vector.control import cover, steps
from rosenblatt.engine.vector.entry_points import EntryPoint
from rosenblatt.engine.vector.routines import Fields
from rosenblatt.engine.vector.values import (
    FLOAT32,
    Value,
    Variable,
    convert,
    maximum,
    minimum,
    sqrt,
    where,
)

SOFT_LIMIT = 6.0  # no scaled number goes beyond this
HARD_LIMIT = 1e6  # in scaled units, so that float32 can square it
KNOT_ROOM = 80  # for each number: a whole number of vectors


class Expansion(NamedTuple):
    """How numbers become features. Each array has an entry for each number in a row."""

    centres: NDArray[np.float64]
    spreads: NDArray[np.float64]
    ceilings: NDArray[np.float64]  # to which it is lowered first
    firsts: NDArray[np.int64]  # its first feature, which its ramps follow
    ramps: NDArray[np.int64]  # how many
    flags: NDArray[np.int64]  # the feature that marks it missing, or else its first
    ramp_heights: NDArray[np.float32]
    bends: NDArray[np.float32]  # 1 / limit², or 0 for no limit
    knots: NDArray[np.float32]  # the bins' edges, and then infinities
    width: int  # the features of all the numbers


def _share(value: Value) -> Value:
    return minimum(maximum(value, 0), 1)


@EntryPoint
def locate(numbers: Array, how: Fields, coordinates: Array) -> None:
    """Find the coordinates of some rows. A missing number has the position of the centre."""
    for row in steps(0, numbers.rows):
        for column in steps(0, numbers.columns):
            knots, ramps, passed = how.knots.row(column), how.ramps[column], Variable(0)
            offset = minimum(numbers[row, column], how.ceilings[column]) - how.centres[column]
            scaled = minimum(maximum(offset / how.spreads[column], -HARD_LIMIT), HARD_LIMIT)
            value = convert(scaled, FLOAT32)
            coordinates[row, 2 * column] = value / sqrt(value * value * how.bends[column] + 1)
            known = where(value != value, 0, value)
            for lanes in knots.band(0, ramps).vectors():
                passed += count_bits(as_bits(knots[lanes] <= known))
            ramp = maximum(minimum(passed, ramps) - 1, 0)
            way_up = _share((known - knots[ramp]) / (knots[ramp + 1] - knots[ramp]))
            coordinates[row, 2 * column + 1] = where(ramps > 0, way_up + ramp, 0)


@EntryPoint
def expand(coordinates: Array, how: Fields, features: Array) -> None:
    """Write the rows' features over zeros."""
    for row in steps(0, coordinates.rows):
        for column in steps(0, how.firsts.rows):
            first, position = how.firsts[column], coordinates[row, 2 * column + 1]
            feature, value = leading_entry(coordinates.row(row), how, column)
            features[row, feature] = value
            for ramp, count in cover(how.ramps[column], (8, 1)):
                starts = Lanes(ramp, count).numbers() if count > 1 else ramp
                shares = _share(convert(position, FLOAT32, count) - starts)
                heights = (shares - 0.5) * how.ramp_heights[column]
                features[row, Lanes(first + 1 + ramp, count)] = heights


def leading_entry(coordinates: Array, how: Fields, column: Value) -> tuple[Value, Value]:
    """(feature, value) for a number's own value, or if it is missing, for its flag."""
    value, first, flag = coordinates[2 * column], how.firsts[column], how.flags[column]
    is_missing = value != value
    flagged = where(flag > first, value.like(1), 0)
    return where(is_missing, flag, first), where(is_missing, flagged, value)
