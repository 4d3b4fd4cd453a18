"""Dense matrix products."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from rosenblatt.engine.functions import across
from rosenblatt.engine.vector.arrays import Array, Lanes
from rosenblatt.engine.vector.control import cases, cover, steps, when
from rosenblatt.engine.vector.routines import routine
from rosenblatt.engine.vector.target import TILE_ROWS, TILE_VECTORS
from rosenblatt.engine.vector.values import Operand, Value, Variable, fma, maximum, where

# What becomes of each sum in a product. The last two are ReLU and its slope.
_JOINS: tuple[Callable[[Value, Value, Value], Value], ...] = (
    lambda total, other, gain: total,
    lambda total, other, gain: total + other,
    lambda total, other, gain: total * other,
    lambda total, other, gain: maximum(total + other, 0),
    lambda total, other, gain: where(other > 0, total * gain, 0),
)
ALONE, PLUS, TIMES, RECTIFIED, WHERE_POSITIVE = range(len(_JOINS))


class Join(NamedTuple):
    """How a product is combined with another matrix, while its sums are still in registers."""

    how: Operand
    other: Array  # which may be the result itself
    gain: Operand = 1.0
    only_adds: bool = False  # then it is ALONE or PLUS, and the others need not be compiled

    def store(
        self, tile: Sequence[Sequence[Value]], result: Array, top: Operand, first: Value
    ) -> None:
        """Put rows of vectors into the result, from row `top` and column `first`."""
        for formula in cases(self.how, _JOINS[: PLUS + 1] if self.only_adds else _JOINS):
            gain = result.full(self.gain)
            rows = (
                each.from_column(first).each_row(top, len(tile)) for each in (result, self.other)
            )
            for sums, row, other in zip(tile, *rows, strict=True):
                for total, at in zip(sums, first_vectors(result, len(sums)), strict=True):
                    row[at] = formula(total, other[at], gain)


def first_vectors(matrix: Array, count: int) -> list[Lanes]:
    return [matrix.at(index * matrix.lanes) for index in range(count)]


def panels(matrix: Array, narrowest: int, widest: int) -> Iterator[tuple[Value, int]]:
    """Loop over (first column, vectors) for runs of a matrix's columns, of about equal width."""
    vectors = matrix.vector_count
    count, done = (vectors - 1) / widest + 1, Variable(0)
    for panel in steps(0, count):
        width = (vectors - done) / (count - panel)
        for size in cases(width - narrowest, range(narrowest, widest + 1)):
            yield done * matrix.lanes, size
        done += width


def _tiles(rows: Value, right: Array, widest: int) -> Iterator[tuple[Operand, int, Value, int]]:
    """Loop over (top row, height, first column, vectors) for tiles whose sums fit the registers."""
    with when(rows > 1):
        # A tile of two rows takes as long as one of four, so 6 + 2 rows are better as 4 + 4.
        tall = where((rows % TILE_ROWS == 2) & (TILE_ROWS == 6), rows - 8, rows)
        for vector, width in cover(right.vector_count, (TILE_VECTORS, 1)):
            done = Variable(0)
            for top in steps(0, tall - (TILE_ROWS - 1), TILE_ROWS):
                yield top, TILE_ROWS, vector * right.lanes, width
                done.set(top + TILE_ROWS)
            for top, height in cover(rows, [size for size in (4, 2, 1) if size < TILE_ROWS], done):
                yield top, height, vector * right.lanes, width
    # A lone row needs wide tiles to have enough sums in flight.
    with when(rows == 1):
        for first, width in panels(right, 1, widest):
            yield 0, 1, first, width


@routine
def multiply(left: Array, right: Array, result: Array, join: Join) -> None:
    """result = left @ right, joined with another matrix. `left` may be a transposed view.

    Each element is summed in order, so its bits do not depend on how the rows are shared out.
    """
    # A bias's gradient is a lone row in every step. Elsewhere one is rare, and not worth compiling for.
    for top, height, first, width in _tiles(left.rows, right, 8 if join.only_adds else 4):
        rows, panel = list(left.each_row(top, height)), right.from_column(first)
        tile = [[Variable(right.full(0)) for _ in range(width)] for _ in rows]
        for step in steps(0, left.columns):
            vectors = [panel[step, at] for at in first_vectors(right, width)]
            for row, sums in zip(rows, tile, strict=True):
                number = right.full(row[step])
                for vector, total in zip(vectors, sums, strict=True):
                    total.set(fma(number, vector, total))
        join.store(tile, result, top, first)


@routine
def multiply_by_one_unit(inputs: Array, weights: Array, bias: Array, result: Array) -> None:
    """result = inputs @ weights.T + bias, for weights stored as one row."""
    for top, height in cover(inputs.rows, (4, 1)):
        rows = list(inputs.each_row(top, height))
        sums = [Variable(inputs.full(0)) for _ in rows]
        for lanes in inputs.vectors():
            for row, total in zip(rows, sums, strict=True):
                total.set(fma(row[lanes], weights[0, lanes], total))
        for offset, total in enumerate(sums):
            result[top + offset, 0] = across(total) + bias[0, 0]


def add(first: Array, second: Array, result: Array) -> None:
    for row in steps(0, result.rows):
        for lanes in result.vectors():
            result[row, lanes] = first[row, lanes] + second[row, lanes]
