"""Sums over each column, in one pass and in float64."""

from collections.abc import Sequence

from rosenblatt.engine.data import SparseRows
from rosenblatt.engine.vector.arrays import Array, Lanes
from rosenblatt.engine.vector.control import cover, steps, when
from rosenblatt.engine.vector.entry_points import EntryPoint
from rosenblatt.engine.vector.routines import Fields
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


@EntryPoint
def sum_columns(data: Fields, first: Value, stop: Value, table: Array, total: Array) -> None:
    """Add the examples from `first` to `stop` to `table`, whose rows are padded to whole vectors."""

    def example(position: Value) -> tuple[Value, Value]:
        row, weight = Variable(position), Variable(1.0)
        with when(data.subset.columns > 0):
            row.set(data.subset[position])
        with when(data.weights.columns > 0):
            weight.set(data.weights[row])
        total[0] += weight
        return row, weight

    inputs = data.inputs
    if not isinstance(data.inputs, SparseRows):
        for top, height in cover(stop, (4, 1), first):
            rows, weights = zip(*(example(top + offset) for offset in range(height)), strict=True)
            for lanes in inputs.exact_vectors():
                values = [inputs[row, lanes] for row in rows]
                for row in rows:
                    inputs.prefetch((row + 2 * height, lanes))
                _observe(table, Lanes(lanes.start, lanes.count), values, weights)
    else:
        for position in steps(first, stop):
            row, weight = example(position)
            for entry in steps(inputs.starts[row], inputs.starts[row + 1]):
                _observe(table, Lanes(inputs.columns[entry], 1), [inputs.values[entry]], [weight])
