"""One row against one linear unit: its net input, and its update."""

from collections.abc import Iterator
from typing import Any

from rosenblatt.engine.data import Examples, Inputs
from rosenblatt.engine.functions import across, precision
from rosenblatt.engine.gather import prefetch_row
from rosenblatt.engine.vector.arrays import Array, Lanes
from rosenblatt.engine.vector.control import cover, steps, when
from rosenblatt.engine.vector.routines import inlined
from rosenblatt.engine.vector.values import FLOAT64, INT64, Value, Variable, convert, minimum

# The numbers that stand between stored and true weights: see `perceptron.Units`.
FACTOR, FACTOR_SUM, VISITS, ALL_VISITS = range(4)

_SHORT_ROW = 12
_ROWS_AHEAD = 12


def _entries(inputs: Inputs, row: Value) -> Iterator[tuple[Value, Value]]:
    """(the column of its weight, value) for each entry of a sparse row."""
    for entry in steps(inputs.starts[row], inputs.starts[row + 1]):
        yield convert(inputs.columns[entry], INT64) + 1, inputs.values[entry]


def _quick_sum(dense: Array, row: Value, weights: Array, unit: Value) -> tuple[Value, Value]:
    """Σ x·w in whatever order is fastest, and Σ |x·w|."""

    def product(lanes: Lanes) -> Value:
        stop = None if lanes.stop is None else lanes.stop + 1
        return dense[row, lanes] * weights[unit, Lanes(lanes.start + 1, lanes.count, stop)]

    total, size, done = Variable(dense.full(0)), Variable(dense.full(0)), Variable(0)
    for start in steps(0, dense.columns - (4 * dense.lanes - 1), 4 * dense.lanes):
        a, b, c, d = (product(dense.at(start + part * dense.lanes)) for part in range(4))
        total += (a + b) + (c + d)
        size += (abs(a) + abs(b)) + (abs(c) + abs(d))
        done += 4 * dense.lanes
    for lanes in dense.exact_vectors(done):
        term = product(lanes)
        total += term
        size += abs(term)
    return across(total), across(size)


@inlined
def net_input(
    inputs: Inputs, row: Value, weights: Array, unit: Value, factor: Value, edge: Value
) -> Value:
    """factor·(x·w) + bias, on the same side of `edge` as the textbook's loop would find it.

    That loop sums rounded products from left to right. Long dense rows are summed by vectors,
    and again in order only if rounding could decide the side. So ties break alike for dense and
    sparse rows, on every processor.
    """
    dense, bias = inputs.dense, weights[unit, 0]
    total, is_in_doubt = Variable(bias.like(0)), Variable(dense.columns > 0)
    with when(dense.columns > _SHORT_ROW):
        quick, size = _quick_sum(dense, row, weights, unit)
        total.set(quick)
        rounding = (size * factor + abs(bias)) * (dense.columns + 4) * float(precision(bias).eps)
        is_in_doubt.set(abs(quick * factor + bias - edge) <= rounding)
    with when(is_in_doubt):
        total.set(0)
        for column in steps(0, dense.columns):
            total += dense[row, column] * weights[unit, column + 1]
    with when(dense.columns == 0):
        for column, value in _entries(inputs, row):
            total += value * weights[unit, column]
    return total * factor + bias


@inlined
def add_row(inputs: Inputs, row: Value, update: Value, units: Any, unit: Value) -> None:
    """Add update·x to the unit's true weights, and `update` to its bias."""
    dense, weights, sums, running = inputs.dense, units.weights, units.sums, units.running
    stored_update, earlier = update / running[FACTOR], running[FACTOR_SUM]

    def add(at: Lanes | Value, change: Value, visits: Value) -> None:
        before = weights[unit, at]
        weights[unit, at] = after = before + change
        with when(sums.rows > 0):
            # The rows visited earlier must not count the change.
            actual = convert(after, FLOAT64, after.lanes) - convert(before, FLOAT64, after.lanes)
            sums[unit, at] -= actual * visits

    add(unit.like(0), convert(update, weights.element), running[VISITS])
    for start, width in cover(dense.columns, (dense.lanes, 1)):
        add(Lanes(start + 1, width), dense[row, Lanes(start, width)] * stored_update, earlier)
    with when(dense.columns == 0):
        for column, value in _entries(inputs, row):
            add(column, value * stored_update, earlier)


@inlined
def fetch_ahead(data: Examples, rows: Array, index: Value) -> None:
    """Start reading a row that comes soon: a shuffled order hides it from the processor."""
    inputs, last = data.inputs, rows.columns - 1
    row = rows[minimum(index + _ROWS_AHEAD, last)]
    data.targets.prefetch((row, 0))
    data.weights.prefetch(row)
    with when(inputs.dense.columns > 0):
        prefetch_row(inputs.dense, row)
    with when(inputs.dense.columns == 0):
        inputs.starts.prefetch(row)
        start = inputs.starts[rows[minimum(index + _ROWS_AHEAD // 3, last)]]
        for offset in range(0, 64, 16):
            inputs.columns.prefetch(start + offset)
            inputs.values.prefetch(start + offset)
