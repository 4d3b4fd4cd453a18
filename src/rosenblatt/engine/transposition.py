"""Transpose and copy matrices."""

from rosenblatt.engine.vector.arrays import Array, Lanes
from rosenblatt.engine.vector.control import both_ways, cases, steps
from rosenblatt.engine.vector.routines import routine
from rosenblatt.engine.vector.values import Value, as_value, minimum, shuffle, where


@routine
def transpose(source: Array, result: Array) -> None:
    """Transpose by the largest squares that fit. The last each way overlaps its neighbour."""
    sizes = sorted({1, min(4, source.lanes), source.lanes})
    choice = as_value(0)
    for index, size in enumerate(sizes):
        choice = where(minimum(source.rows, source.columns) >= size, index, choice)
    for size in cases(choice, sizes):
        if size == 1:
            for is_tall in both_ways(source.rows > source.columns):
                copy(*((source.T, result) if is_tall else (source, result.T)))
            continue
        for first_column in steps(0, source.columns, size):
            column = minimum(first_column, source.columns - size)
            for first_row in steps(0, source.rows, size):
                top = minimum(first_row, source.rows - size)
                square = [row[Lanes(column, size)] for row in source.each_row(top, size)]
                for row, vector in zip(
                    result.each_row(column, size), _transposed(square), strict=True
                ):
                    row[Lanes(top, size)] = vector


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


def copy(source: Array, result: Array) -> None:
    for row in steps(0, source.rows):
        for column in steps(0, source.columns):
            result[row, column] = source[row, column]
