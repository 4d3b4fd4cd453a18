"""A product that skips the zeros of its left operand, as ReLU and dropout make and pixels have.

It sums in the same order as the dense product, and so gives the same bits. The choice between the
two is therefore free, and is made for each operand as it comes.
"""

from itertools import pairwise

from rosenblatt.engine.network import Network
from rosenblatt.engine.products import ALONE, Join, first_vectors, multiply, panels
from rosenblatt.engine.transposition import transpose
from rosenblatt.engine.vector.arrays import Array, local_integers
from rosenblatt.engine.vector.bits import as_bits, count_bits, set_bits
from rosenblatt.engine.vector.control import both_ways, steps, when
from rosenblatt.engine.vector.routines import routine
from rosenblatt.engine.vector.target import SKIPPING_VECTORS, lanes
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
    is_apart = (result.data != join.other.data) | (join.how == ALONE)
    for skips in both_ways(is_apart & _pays(left, right)):
        (_skip if skips else multiply)(left, right, result, join)


@routine
def multiply_either_way(left: Array, right: Array, result: Array, join: Join, spare: Array) -> None:
    """As `multiply_skipping`, but if the zeros are on the right it skips those, by the transposes.

    `spare` has a row for each column of the result and of its padding, or else no rows.
    """
    flips = Variable((spare.rows > 0) & (join.how == ALONE))
    with when(flips):
        flips.set(~_pays(left, right) & _pays(right.T, left.T))
    with when(~flips):
        multiply_skipping(left, right, result, join)
    with when(flips):
        count = (left.rows - 1) / spare.columns + 1
        for part in steps(0, count):
            top, stop = (
                (left.rows * each / count + left.lanes - 1) & -left.lanes
                for each in (part, part + 1)
            )
            height = minimum(stop, left.rows) - top
            flipped = spare.strip(0, height)
            _skip(right.T, left.T.strip(top, height), flipped.band(0, right.columns), join)
            transpose(flipped, result.band(top, height))


def _pays(left: Array, right: Array) -> Value:
    """Whether skipping is faster, to judge by a few rows."""
    vectors, pays = right.vector_count, Variable(left.rows < 0)
    with when((vectors >= _NARROWEST) & (left.columns >= _SHALLOWEST)):
        stored = left if left.strides[-1] is None else left.T
        filled, seen = Variable(0), Variable(0)
        for row in steps(0, stored.rows, stored.rows / _SAMPLES + 1):
            for at in stored.vectors():
                filled += count_bits(as_bits(stored[row, at] != 0))
            seen += stored.columns
        # Finding a number takes as long as multiplying it by three vectors.
        width = minimum(vectors, 8)
        pays.set(filled * (width + 3) < seen * width)
    return pays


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


@routine
def _skip(left: Array, right: Array, result: Array, join: Join) -> None:
    """The sums so far wait in the result, from one run of the left operand's columns to the next."""
    masks = local_integers(_HEIGHT)
    for top in steps(0, left.rows, _HEIGHT):
        own = top, minimum(left.rows - top, _HEIGHT)
        for first in steps(0, left.columns, _DEPTH):
            run = first, minimum(left.columns - first, _DEPTH)
            how = where(first + _DEPTH < left.columns, ALONE, join.how)
            joined = join._replace(how=how, other=join.other.band(*own))
            part = left.band(*own).strip(*run)
            _mark(part, masks)
            _add_marked(part, masks, right.band(*run), result.band(*own), first > 0, joined)


@routine
def _add_marked(
    left: Array, masks: Array, right: Array, result: Array, goes_on: Value, join: Join
) -> None:
    for first, width in panels(right, _NARROWEST, SKIPPING_VECTORS):
        panel, columns = right.from_column(first), first_vectors(right, width)
        earlier = result.from_column(first)
        for row in steps(0, left.rows):
            sums = [Variable(right.full(0)) for _ in columns]
            with when(goes_on):
                for total, at in zip(sums, columns, strict=True):
                    total.set(earlier[row, at])
            for step in set_bits(masks[row]):
                number = right.full(left[row, step])
                for total, at in zip(sums, columns, strict=True):
                    total.set(fma(number, panel[step, at], total))
            join.store([sums], result, row, first)
