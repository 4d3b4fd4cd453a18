"""Dense matrix products."""

from collections.abc import Iterator
from typing import TypeAlias

from rosenblatt.engine.activations import relu
from rosenblatt.engine.functions import across
from rosenblatt.engine.target import TILE_ROWS, TILE_VECTORS
from rosenblatt.engine.vector.arrays import Array, Lanes
from rosenblatt.engine.vector.control import cases, cover, steps, when
from rosenblatt.engine.vector.routines import routine
from rosenblatt.engine.vector.values import Value, Variable, fma, minimum, shuffle, where

# What `multiply` does with its `other` operand.
ALONE, PLUS, TIMES = range(3)

# A register tile: where each of its vectors belongs in the result, and its sum.
Tile: TypeAlias = list[tuple[tuple[Value, Lanes], Value]]


def _tile(left: Array, right: Array, top: Value, height: int, start: Value, width: int) -> Tile:
    # The bound never bites. It hides that the rows are evenly spaced, or LLVM would reach each
    # from the one before, in a chain of additions that is slower than the products.
    rows = [minimum(top + offset, left.rows - 1) for offset in range(height)]
    columns = [right.at(start + offset) for offset in range(0, width, right.lanes)]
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
            done = Variable(0)
            for top in steps(0, tall - (TILE_ROWS - 1), TILE_ROWS):
                yield _tile(left, right, top, TILE_ROWS, start, width)
                done.set(top + TILE_ROWS)
            for top, height in cover(rows, [size for size in (4, 2, 1) if size < TILE_ROWS], done):
                yield _tile(left, right, top, height, start, width)
    # A lone row needs wide tiles to have enough sums in flight.
    with when(rows == 1):
        for start, width in cover(padded, (8 * lanes, 4 * lanes, 2 * lanes, lanes)):
            yield _tile(left, right, rows.like(0), 1, start, width)


@routine
def multiply(left: Array, right: Array, result: Array, join: Value, other: Array) -> None:
    """result = left @ right, ALONE, or PLUS or TIMES `other` (which may be `result` itself)."""
    for tile in _tiles(left, right):
        for how in cases(join, (ALONE, PLUS, TIMES)):
            for at, total in tile:
                if how == ALONE:
                    result[at] = total
                else:
                    result[at] = total + other[at] if how == PLUS else total * other[at]


@routine
def multiply_layer(
    inputs: Array,
    weights: Array,
    bias: Array,
    rectifies: Value,
    values: Array,
    slopes: Array | None,
) -> None:
    """values = inputs @ weights + bias. ReLU is cheap enough to apply while they are in registers."""
    for tile in _tiles(inputs, weights):
        net_inputs = [(at, total + bias[0, at[1]]) for at, total in tile]
        with when(rectifies):
            for at, z in net_inputs:
                values[at], slope = relu(z)
                if slopes:
                    slopes[at] = slope
        with when(~rectifies):
            for at, z in net_inputs:
                values[at] = z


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


@routine
def copy(source: Array, result: Array) -> None:
    for row in steps(0, source.rows):
        for column in steps(0, source.columns):
            result[row, column] = source[row, column]


@routine
def transpose(source: Array, result: Array) -> None:
    size = source.lanes
    whole_rows, whole_columns = source.rows & -size, source.columns & -size
    for column in steps(0, whole_columns, size):
        for top in steps(0, whole_rows, size):
            square = [source[top + offset, source.at(column)] for offset in range(size)]
            for offset, vector in enumerate(_transposed(square)):
                result[column + offset, result.at(top)] = vector
        for row in steps(whole_rows, source.rows):
            for offset in range(size):
                result[column + offset, row] = source[row, column + offset]
    for column in steps(whole_columns, source.columns):
        for row in steps(0, source.rows):
            result[column, row] = source[row, column]


def _transposed(square: list[Value]) -> list[Value]:
    """Swap the off-diagonal quarters, then those of each quarter, and so on."""
    size = len(square)
    gap = size // 2
    while gap:
        upper = [lane if not lane & gap else size + lane - gap for lane in range(size)]
        lower = [pick + gap for pick in upper]
        square = [
            shuffle(square[row & ~gap], square[row | gap], lower if row & gap else upper)
            for row in range(size)
        ]
        gap //= 2
    return square
