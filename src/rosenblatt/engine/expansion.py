"""A table's numbers as features: each one softly limited, a ramp over each bin, a flag where missing."""

from typing import NamedTuple

from rosenblatt.engine.network import Floats, Indices
from rosenblatt.engine.vector.arrays import Array, Lanes
from rosenblatt.engine.vector.control import cover, steps, when
from rosenblatt.engine.vector.entry_points import EntryPoint
from rosenblatt.engine.vector.routines import Fields
from rosenblatt.engine.vector.values import FLOAT32, Value, convert, maximum, minimum, sqrt, where

SOFT_LIMIT = 6.0  # no scaled number goes beyond this
HARD_LIMIT = 1e6  # in scaled units, so that float32 can square it


class Expansion(NamedTuple):
    # For each column:
    centres: Floats
    spreads: Floats
    ramp_heights: Floats  # float32
    firsts: Indices  # its first feature, which the ramps follow
    ramp_stops: Indices
    flags: Indices  # its gap flag, or 0 if it has none
    # For each feature that is a ramp, in float32:
    middles: Floats
    widths: Floats


def _clipped(value: Value, limit: float) -> Value:
    return minimum(maximum(value, -limit), limit)


@EntryPoint
def expand(numbers: Array, how: Fields, features: Array) -> None:
    """`how` is an `Expansion`, and `features` begins as zeros. A NaN is given the centre."""
    for row in steps(0, numbers.rows):
        for column in steps(0, numbers.columns):
            value, first = numbers[row, column], how.firsts[column]
            is_known = abs(value) >= 0
            exact = _clipped((value - how.centres[column]) / how.spreads[column], HARD_LIMIT)
            scaled = convert(where(is_known, exact, 0), FLOAT32)
            features[row, first] = scaled / sqrt(scaled * scaled / SOFT_LIMIT**2 + 1)
            for ramp, count in cover(how.ramp_stops[column], (8, 1), first + 1):
                at = Lanes(ramp, count)
                slope = (convert(scaled, FLOAT32, count) - how.middles[at]) / how.widths[at]
                features[row, at] = _clipped(slope, 0.5) * how.ramp_heights[column]
            with when(~is_known & (how.flags[column] > 0)):
                features[row, how.flags[column]] = 1
