"""A product that skips the zeros of its left operand, as ReLU and dropout make and pixels have.

It sums in the same order as the dense product, and so gives the same bits. The choice between the
two is therefore free, and is made for each operand as it comes.
"""

from collections.abc import Iterator
from itertools import pairwise

from rosenblatt.engine.network import Network
from rosenblatt.engine.products import ALONE, JOINS, Join, multiply
from rosenblatt.engine.target import SKIPPING_VECTORS, lanes
from rosenblatt.engine.vector.arrays import Array, Lanes, local_integers
from rosenblatt.engine.vector.bits import as_bits, count_bits, set_bits
from rosenblatt.engine.vector.control import both_ways, cases, steps, when
from rosenblatt.engine.vector.routines import routine
from rosenblatt.engine.vector.values import (
    INT64,
    Value,
    Variable,
    convert,
    fma,
    minimum,
    where,
)

_DEPTH = 64  # columns of the left operand at a time, which have a bit each in a mask
_HEIGHT = 256  # rows that have a mask at a time
_NARROWEST = 4  # vectors
_SHALLOWEST = 24  # columns of the left operand
_SAMPLES = 8


def may_skip(network: Network) -> bool:
    """Whether any product is large enough. If not, nobody need wait for this to compile."""
    narrowest = (_NARROWEST - 1) * lanes(network.dtype)
    return any(
        min(pair) >= _SHALLOWEST and max(pair) > narrowest for pair in pairwise(network.widths)
    )


@routine
def multiply_skipping(left: Array, right: Array, result: Array, join: Join) -> None:
    """As `multiply`. The left operand, too, must be padded to whole vectors."""
    is_possible = (right.columns > (_NARROWEST - 1) * right.lanes) & (left.columns >= _SHALLOWEST)
    pays = Variable(is_possible & ((result.data != join.other.data) | (join.how == ALONE)))
    with when(pays):
        pays.set(_has_many_zeros(left, right))
    for skips in both_ways(pays):
        (_skip if skips else multiply)(left, right, result, join)


def _has_many_zeros(left: Array, right: Array) -> Value:
    stored = left if left.strides[-1] is None else left.T
    filled, seen = Variable(0), Variable(0)
    for row in steps(0, stored.rows, stored.rows / _SAMPLES + 1):
        for at in stored.vectors():
            filled += count_bits(as_bits(stored[row, at] != 0))
        seen += stored.columns
    vectors = minimum((right.columns - 1) / right.lanes + 1, 8)
    return filled * THRESHOLD < seen * vectors * 10


THRESHOLD = 110


def _mark(left: Array, masks: Array) -> None:
    """For each row, a bit for each column that is not zero."""
    if left.strides[-1] is None:
        wanted = left.columns.like(-1) >> (_DEPTH - left.columns)  # a divergence can spoil padding
        for row in steps(0, left.rows):
            mask = Variable(0)
            for at in left.vectors():
                mask.set(mask | as_bits(left[row, at] != 0) << at.start)
            masks[row] = mask & wanted
    else:
        for rows in left.T.vectors():
            mask = Variable(convert(0, INT64, left.lanes))
            for column in steps(0, left.columns):
                mask.set(where(left.T[column, rows] != 0, mask | column.like(1) << column, mask))
            masks[rows] = mask


def _panels(right: Array) -> Iterator[list[Lanes]]:
    """The right operand's columns, in runs of about equal width that the first cache can hold."""
    vectors = (right.columns - 1) / right.lanes + 1
    count = (vectors - 1) / SKIPPING_VECTORS + 1
    for panel in steps(0, count):
        first, stop = vectors * panel / count, vectors * (panel + 1) / count
        for width in cases(stop - first - _NARROWEST, range(_NARROWEST, SKIPPING_VECTORS + 1)):
            yield [right.at((first + offset) * right.lanes) for offset in range(width)]


@routine
def _skip(left: Array, right: Array, result: Array, join: Join) -> None:
    masks, gain = local_integers(_HEIGHT), result.full(join.gain)
    for top in steps(0, left.rows, _HEIGHT):
        height = minimum(left.rows - top, _HEIGHT)
        for first in steps(0, left.columns, _DEPTH):
            depth = minimum(left.columns - first, _DEPTH)
            part, below = left.band(top, height).strip(first, depth), right.band(first, depth)
            _mark(part, masks)
            _add_marked(part, masks, below, result.band(top, height), first == 0)
        for how in cases(join.how - 1, JOINS[1:]):
            for row in steps(top, top + height):
                for at in result.vectors():
                    result[row, at] = how(result[row, at], join.other[row, at], gain)


@routine
def _add_marked(left: Array, masks: Array, right: Array, result: Array, is_first: Value) -> None:
    for columns in _panels(right):
        for row in steps(0, left.rows):
            sums = [Variable(right.full(0)) for _ in columns]
            with when(~is_first):
                for total, at in zip(sums, columns, strict=True):
                    total.set(result[row, at])
            for step in set_bits(masks[row]):
                number = right.full(left[row, step])
                for total, at in zip(sums, columns, strict=True):
                    total.set(fma(number, right[step, at], total))
            for total, at in zip(sums, columns, strict=True):
                result[row, at] = total
