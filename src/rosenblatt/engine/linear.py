"""One row against one linear unit: its net input, and its update. Weights have their bias first."""

import operator
from collections.abc import Iterator, Sequence
from functools import reduce

from rosenblatt.engine.data import SparseRows
from rosenblatt.engine.functions import across, across_each, precision
from rosenblatt.engine.gather import prefetch_row
from rosenblatt.engine.vector.arrays import Array, Lanes
from rosenblatt.engine.vector.control import both_ways, cover, steps, when
from rosenblatt.engine.vector.routines import Fields
from rosenblatt.engine.vector.values import (
    FLOAT64,
    INT64,
    Operand,
    Value,
    Variable,
    convert,
    fma,
    minimum,
)

# Each form of row gets a loop of its own, so that the loop holds only what that form needs.
# SPARSE_ACROSS is for a sparse row whose units' weights lie side by side, a vector at a time.
SPARSE, SPARSE_ACROSS, SHORT, LONG = range(4)
GROUP = 4  # long rows that are estimated at once
_SHORT_ROW = 7
_ROWS_AHEAD = 12


def forms(inputs: Fields, weights: Array) -> Iterator[int]:
    if isinstance(inputs, SparseRows):
        is_across = (weights.rows > 1) & weights.T.has_adjacent_columns()
        return (SPARSE_ACROSS if each else SPARSE for each in both_ways(is_across))
    return (SHORT if each else LONG for each in both_ways(inputs.columns <= _SHORT_ROW))


def _entries(form: int, inputs: Fields, row: Value) -> Iterator[tuple[Value, Value]]:
    """(the column of its weight, value) for each entry of a row, from left to right."""
    if form in (SPARSE, SPARSE_ACROSS):
        for entry in steps(inputs.starts[row], inputs.starts[row + 1]):
            yield convert(inputs.columns[entry], INT64) + 1, inputs.values[entry]
    else:
        for column in steps(0, inputs.columns):
            yield column + 1, inputs[row, column]


def estimate(
    dense: Array,
    rows: Sequence[Value],
    weights: Array,
    unit: Value,
    factor: Operand,
    soon: Sequence[Value] = (),
) -> tuple[Value, Value]:
    """The net inputs of some dense rows, one in each lane, summed in whatever order is fastest.

    The second result bounds how far any of them is from the sum in order. The rows `soon` are
    fetched meanwhile.
    """
    totals, sizes = ([Variable(dense.full(0)) for _ in range(GROUP)] for _ in range(2))

    def add(lanes: Lanes, first_sum: int) -> None:
        stop = None if lanes.stop is None else lanes.stop + 1
        weight = weights[unit, Lanes(lanes.start + 1, lanes.count, stop)]
        for row in soon:
            dense.prefetch((row, lanes))
        for index, row in enumerate(rows, start=first_sum):
            value = dense[row, lanes]
            totals[index].set(fma(value, weight, totals[index]))
            sizes[index].set(fma(abs(value), abs(weight), sizes[index]))

    # A lone row takes several vectors at a time, to have as many sums in flight as a group.
    stride = GROUP * dense.lanes
    whole = dense.columns & -stride if len(rows) == 1 else 0
    if len(rows) == 1:
        for start in steps(0, whole, stride):
            for part in range(GROUP):
                add(dense.at(start + part * dense.lanes), part)
    for lanes in dense.exact_vectors(whole):
        add(lanes, 0)
    sums = across(reduce(operator.add, totals)) if len(rows) == 1 else across_each(totals)
    size, bias = across(reduce(operator.add, sizes)), weights[unit, 0]
    rounding = bias.like(dense.columns + 8) * float(precision(bias).eps)
    largest_factor = factor[0] if isinstance(factor, Value) and factor.lanes > 1 else factor
    return sums * factor + bias, (size * largest_factor + abs(bias)) * rounding


def net_input(
    form: int, inputs: Fields, row: Value, weights: Array, unit: Value, factor: Operand, edge: Value
) -> Value:
    """factor·(x·w) + bias, on the same side of `edge` as the textbook's loop would find it.

    That loop sums rounded products from left to right. Longer dense rows are summed by vectors,
    and again in order only if rounding could decide the side. So ties break alike for dense and
    sparse rows, on every processor.
    """
    bias = weights[unit, 0]

    def in_order() -> Value:
        total = Variable(bias.like(0))
        for column, value in _entries(form, inputs, row):
            total += value * weights[unit, column]
        return total * factor + bias

    if form != LONG:
        return in_order()
    quick, doubt = estimate(inputs, [row], weights, unit, factor)
    net = Variable(quick)
    with when(abs(net - edge) <= doubt, likely=False):
        net.set(in_order())
    return net


def net_inputs(
    form: int,
    inputs: Fields,
    row: Value,
    weights: Array,
    units: tuple[Operand, Value],
    factor: Operand,
    edge: Value,
) -> Iterator[tuple[Value, Value]]:
    """(unit, its net input) for a range of units. `edge` matters only for a LONG row."""
    if form != SPARSE_ACROSS:
        for unit in steps(*units):
            yield unit, net_input(form, inputs, row, weights, unit, factor, edge)
        return
    for first in steps(*units, weights.lanes):
        lanes, total = Lanes(first, weights.lanes, units[1]), Variable(weights.full(0))
        for column, value in _entries(form, inputs, row):
            total += weights.T[column, lanes] * value
        nets = total * factor + weights.T[0, lanes]
        for unit in steps(first, minimum(first + weights.lanes, units[1])):
            yield unit, nets[unit - first]


def add_row(
    form: int,
    inputs: Fields,
    row: Value,
    update: Value,
    weights: Array,
    sums: Array,
    unit: Value,
    visits: Value,
) -> None:
    """Add update·x to the unit's weights. The `visits` before now must not count it in `sums`."""
    if form != LONG:
        for column, value in _entries(form, inputs, row):
            add_to_weight(value * update, weights, sums, unit, column, visits)
    else:
        for start, width in cover(inputs.columns, (weights.lanes, 1)):
            change = inputs[row, Lanes(start, width)] * update
            add_to_weight(change, weights, sums, unit, Lanes(start + 1, width), visits)


def add_to_weight(
    change: Value, weights: Array, sums: Array, unit: Value, at: Lanes | Value | int, visits: Value
) -> None:
    before = weights[unit, at]
    weights[unit, at] = after = before + change
    with when(sums.rows > 0):
        actual = convert(after, FLOAT64, after.lanes) - convert(before, FLOAT64, after.lanes)
        sums[unit, at] -= actual * visits


def fetch_ahead(form: int, data: Fields, rows: Array, index: Value, weights: Array) -> Value:
    """Start reading a row that comes soon, and return it: a shuffle hides it from the processor.

    A long row is left to `estimate`, which spreads the requests out between its sums.
    """

    def ahead(count: int) -> Value:
        return rows[minimum(index + count, rows.columns - 1)]

    inputs, row = data.inputs, ahead(_ROWS_AHEAD)
    data.targets.prefetch((row, 0))
    if form in (SHORT, LONG):
        inputs.prefetch((row, inputs.columns - 1))
        if form == SHORT:
            inputs.prefetch((row, 0))
        return row
    # Each of these is needed to find the next: where the row starts, its entries, their weights.
    inputs.starts.prefetch(row)
    for entry in steps(inputs.starts[ahead(4)], inputs.starts[ahead(4) + 1] + 7, 8):
        inputs.columns.prefetch(entry)
        inputs.values.prefetch(entry)
    for column, _ in _entries(form, inputs, ahead(1)):
        if form == SPARSE:
            weights.prefetch((0, column))
        else:
            prefetch_row(weights.T, column)
    return row
