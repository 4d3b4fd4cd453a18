"""Sums over each column, in one pass and in float64."""

from collections.abc import Sequence

from rosenblatt.engine.compiler import EntryPoint
from rosenblatt.engine.data import Examples
from rosenblatt.engine.network import Floats
from rosenblatt.engine.vector.arrays import Array, Lanes
from rosenblatt.engine.vector.control import cover, steps, when
from rosenblatt.engine.vector.routines import Fields, routine
from rosenblatt.engine.vector.values import FLOAT64, Value, Variable, convert, fma, maximum, where

# The rows of a table of sums. Only non-zero values count, so that dense and sparse storage give
# the same bits; they are measured from PIVOT, so that a large mean does not swamp the variance.
PIVOT, WEIGHT, SUM, SQUARES, PEAK = range(5)


def _observe(table: Array, at: Lanes, values: Sequence[Value], weights: Sequence[Value]) -> None:
    pivot, weight, total, squares, peak = (table[row, at] for row in range(PEAK + 1))
    for raw, row_weight in zip(values, weights, strict=True):
        value = convert(raw, FLOAT64, at.count)
        share, deviation = where(value != 0, value.like(row_weight), 0), value - pivot
        weight += share
        total += share * deviation
        squares = fma(share * deviation, deviation, squares)
        peak = maximum(peak, where(share > 0, abs(value), 0))
    table[WEIGHT, at] = weight
    table[SUM, at] = total
    table[SQUARES, at] = squares
    table[PEAK, at] = peak


@routine
def _add_rows(data: Fields, first: Value, stop: Value, table: Array, total: Array) -> None:
    def example(position: Value) -> tuple[Value, Value]:
        row, weight = Variable(position), Variable(1.0)
        with when(data.subset.columns > 0):
            row.set(data.subset[position])
        with when(data.weights.columns > 0):
            weight.set(data.weights[row])
        total[0] += weight
        return row, weight

    inputs = data.inputs
    with when(inputs.starts.columns == 0):
        for top, height in cover(stop, (4, 1), first):
            rows, weights = zip(*(example(top + offset) for offset in range(height)), strict=True)
            for lanes in inputs.dense.exact_vectors():
                values = [inputs.dense[row, lanes] for row in rows]
                _observe(table, Lanes(lanes.start, lanes.count), values, weights)
    with when(inputs.starts.columns > 0):
        for position in steps(first, stop):
            row, weight = example(position)
            for entry in steps(inputs.starts[row], inputs.starts[row + 1]):
                _observe(table, Lanes(inputs.columns[entry], 1), [inputs.values[entry]], [weight])


@EntryPoint
def sum_columns(data: Examples, first: int, stop: int, table: Floats, total_weight: Floats) -> None:
    """Add the examples from `first` to `stop` to `table`, whose rows are padded to whole vectors."""
    _add_rows(data, first, stop, table, total_weight)
