"""Dense matrix products."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

from rosenblatt.engine.functions import across
from rosenblatt.engine.target import TILE_ROWS, TILE_VECTORS
from rosenblatt.engine.vector.arrays import Array, Lanes
from rosenblatt.engine.vector.control import cases, cover, steps, when
from rosenblatt.engine.vector.routines import routine
from rosenblatt.engine.vector.values import Operand, Value, Variable, fma, maximum, minimum, where

# What becomes of each sum in a product. The last two are ReLU and its slope.
JOINS: tuple[Callable[[Value, Value, Operand], Value], ...] = (
    lambda total, other, gain: total,
    lambda total, other, gain: total + other,
    lambda total, other, gain: total * other,
    lambda total, other, gain: maximum(total + other, 0),
    lambda total, other, gain: where(other > 0, total * gain, 0),
)
ALONE, PLUS, TIMES, RECTIFIED, WHERE_POSITIVE = range(len(JOINS))


class Join(NamedTuple):
    """How a product is combined with another matrix, while its sums are still in registers."""

    how: Operand
    other: Array  # which may be the result itself
    gain: Operand = 1.0


# A register tile: where each of its vectors belongs in the result, and its sum.
Tile: TypeAlias = list[tuple[tuple[Value, Lanes], Value]]


def _tile(left: Array, right: Array, top: Value, height: int, columns: list[Lanes]) -> Tile:
    # The bound never bites. It hides that the rows are evenly spaced, or LLVM would reach each
    # from the one before, in a chain of additions that is slower than the products.
    rows = [minimum(top + offset, left.rows - 1) for offset in range(height)]
    sums = [[Variable(right.full(0)) for _ in columns] for _ in rows]
    for step in steps(0, left.columns):
        vectors = [right[step, lanes] for lanes in columns]
        for row, totals in zip(rows, sums, strict=True):
            number = right.full(left[row, step])
            for vector, total in zip(vectors, totals, strict=True):
                total.set(fma(number, vector, total))
    return [
        ((top + offset, lanes), total)
        for offset, totals in enumerate(sums)
        for lanes, total in zip(columns, totals, strict=True)
    ]


def panels(matrix: Array, narrowest: int, widest: int) -> Iterator[list[Lanes]]:
    """Loop over a matrix's columns, in runs of vectors that are about equally wide."""
    vectors = (matrix.columns - 1) / matrix.lanes + 1
    count, first = (vectors - 1) / widest + 1, Variable(0)
    for panel in steps(0, count):
        width = (vectors - first) / (count - panel)
        for size in cases(width - narrowest, range(narrowest, widest + 1)):
            yield [matrix.at((first + offset) * matrix.lanes) for offset in range(size)]
        first += width


def _tiles(left: Array, right: Array) -> Iterator[Tile]:
    """All of left @ right. `left` may have any strides, so a transposed view costs nothing.

    Each element is summed in order, so its bits do not depend on how the rows are shared out.
    """
    lanes, rows = right.lanes, left.rows
    padded = (right.columns + lanes - 1) & -lanes
    with when(rows > 1):
        # A tile of two rows takes as long as one of four, so 6 + 2 rows are better as 4 + 4.
        tall = where((rows % TILE_ROWS == 2) & (TILE_ROWS == 6), rows - 8, rows)
        for start, width in cover(padded, (TILE_VECTORS * lanes, lanes)):
            columns = [right.at(start + offset) for offset in range(0, width, lanes)]
            done = Variable(0)
            for top in steps(0, tall - (TILE_ROWS - 1), TILE_ROWS):
                yield _tile(left, right, top, TILE_ROWS, columns)
                done.set(top + TILE_ROWS)
            for top, height in cover(rows, [size for size in (4, 2, 1) if size < TILE_ROWS], done):
                yield _tile(left, right, top, height, columns)
    # A lone row needs wide tiles to have enough sums in flight.
    with when(rows == 1):
        for columns in panels(right, 1, 8):
            yield _tile(left, right, rows.like(0), 1, columns)


@routine
def multiply(left: Array, right: Array, result: Array, join: Join) -> None:
    """result = left @ right, joined with another matrix."""
    gain = result.full(join.gain)
    for tile in _tiles(left, right):
        for how in cases(join.how, JOINS):
            for at, total in tile:
                result[at] = how(total, join.other[at], gain)


def add(first: Array, second: Array, result: Array) -> None:
    for row in steps(0, result.rows):
        for lanes in result.vectors():
            result[row, lanes] = first[row, lanes] + second[row, lanes]


@routine
def multiply_by_one_unit(inputs: Array, weights: Array, bias: Array, result: Array) -> None:
    """result = inputs @ weights.T + bias, for weights stored as one row."""
    for top, height in cover(inputs.rows, (4, 1)):
        sums = [Variable(inputs.full(0)) for _ in range(height)]
        for lanes in inputs.vectors():
            for offset, total in enumerate(sums):
                total.set(fma(inputs[top + offset, lanes], weights[0, lanes], total))
        for offset, total in enumerate(sums):
            result[top + offset, 0] = across(total) + bias[0, 0]
