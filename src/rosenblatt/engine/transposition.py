"""Copy and transpose matrices."""

from rosenblatt.engine.vector.arrays import Array
from rosenblatt.engine.vector.control import steps
from rosenblatt.engine.vector.routines import routine
from rosenblatt.engine.vector.values import Value, shuffle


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
