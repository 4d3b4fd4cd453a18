"""One row against one linear unit: its net input, and its update. Weights have their bias first."""

import operator
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import NamedTuple

from rosenblatt.engine.functions import across, across_each, precision
from rosenblatt.engine.gather import prefetch_row
from rosenblatt.engine.vector.arrays import Array, Lanes
from rosenblatt.engine.vector.bits import as_bits, set_bits
from rosenblatt.engine.vector.control import both_ways, cover, steps, when
from rosenblatt.engine.vector.routines import Fields
from rosenblatt.engine.vector.target import VECTOR_BYTES
from rosenblatt.engine.vector.values import (
    FLOAT64,
    INT64,
    Operand,
    Value,
    Variable,
    convert,
    fma,
)

# Each form of sum gets a loop of its own, so that the loop holds only what that form needs:
# a unit at a time IN_ORDER; likewise ACROSS units whose weights lie side by side, a vector of
# them at a time; or ALONG a dense row, a vector of its columns at a time.
IN_ORDER, ACROSS, ALONG = "in order", "across", "along"
GROUP = 8 if VECTOR_BYTES == 64 else 4  # rows that are estimated at once, as registers allow
_SHORT_ROW = 4
ROWS_AHEAD = 24
Filter = Callable[[Value, Value], Value]  # of vectors of units and of their net inputs


def forms(inputs: Fields, weights: Array) -> Iterator[str]:
    """Loop over the forms that may suit these inputs. The body runs for just one."""
    if weights.strides[-1] is not None:  # Fortran's order
        return iter([ACROSS])
    if not isinstance(inputs, Array):
        return iter([IN_ORDER])
    return (IN_ORDER if each else ALONG for each in both_ways(inputs.columns <= _SHORT_ROW))


class Row(NamedTuple):
    """One row of the inputs, dense or sparse, and the form in which it is summed."""

    form: str
    inputs: Fields
    number: Value

    def entries(self) -> Iterator[tuple[Value, Value]]:
        """Loop over (the column of its weight, value) for each entry, from left to right."""
        _, inputs, row = self
        if isinstance(inputs, Array):
            for column in steps(0, inputs.columns):
                yield column + 1, inputs[row, column]
        else:
            for entry in steps(inputs.starts[row], inputs.starts[row + 1]):
                yield convert(inputs.columns[entry], INT64) + 1, inputs.values[entry]

    def pieces(self) -> Iterator[tuple[Value | Lanes, Value]]:
        """As `entries`, but ALONG a row a vector at a time."""
        form, inputs, row = self
        if form != ALONG:
            yield from self.entries()
            return
        for start, width in cover(inputs.columns, (inputs.lanes, 1)):
            yield Lanes(start + 1, width), inputs[row, Lanes(start, width)]


class Units(NamedTuple):
    """The units from `first` to `stop`, which are one task's."""

    weights: Array  # a row for each unit, bias first
    first: Operand
    stop: Value
    sums: Fields = None  # in training: float64, with no rows unless the weights are averaged
    wide_biases: Array | None = None  # if kept apart in float64; rows are then summed in that too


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
    count = max(len(rows), 4)
    totals, sizes = ([Variable(dense.full(0)) for _ in range(each)] for each in (count, 4))

    def add(lanes: Lanes, first_sum: int) -> None:
        stop = None if lanes.stop is None else lanes.stop + 1
        weight = weights[unit, Lanes(lanes.start + 1, lanes.count, stop)]
        for row in soon:
            dense.prefetch((row, lanes))
        for index, row in enumerate(rows, start=first_sum):
            value = dense[row, lanes]
            totals[index].set(fma(value, weight, totals[index]))
            sizes[index % 4].set(fma(abs(value), abs(weight), sizes[index % 4]))

    # A lone row takes several vectors at a time, to have as many sums in flight as a group.
    stride = count * dense.lanes
    whole = dense.columns & -stride if len(rows) == 1 else 0
    if len(rows) == 1:
        for start in steps(0, whole, stride):
            for part in range(count):
                add(dense.at(start + part * dense.lanes), part)
    for lanes in dense.exact_vectors(whole):
        add(lanes, 0)
    sums = across(reduce(operator.add, totals)) if len(rows) == 1 else across_each(totals)
    size, bias = across(reduce(operator.add, sizes)), weights[unit, 0]
    rounding = bias.like(dense.columns + 2 * GROUP) * float(precision(bias).eps)
    largest_factor = factor[0] if isinstance(factor, Value) and factor.lanes > 1 else factor
    return sums * factor + bias, (size * largest_factor + abs(bias)) * rounding


def net_input(row: Row, units: Units, unit: Value, factor: Operand, edge: Value) -> Value:
    """factor·(x·w) + bias, on the same side of `edge` as the textbook's loop would find it.

    That loop sums rounded products from left to right. Longer dense rows are summed by vectors,
    and again in order only if rounding could decide the side. So ties break alike for dense and
    sparse rows, on every processor.
    """
    weights = units.weights
    bias = units.wide_biases[unit] if units.wide_biases else weights[unit, 0]

    def in_order() -> Value:
        total = Variable(bias.like(0))
        for column, value in row.entries():
            total += value * weights[unit, column]
        return bias + convert(total * factor, weights.element)

    if row.form != ALONG:
        return in_order()
    quick, doubt = estimate(row.inputs, [row.number], weights, unit, factor)
    net = Variable(bias.like(quick))
    with when(abs(net - edge) <= doubt, likely=False):
        net.set(in_order())
    return net


def net_inputs(
    row: Row, units: Units, factor: Operand, edge: Value, wanted: Filter | None = None
) -> Iterator[tuple[Value, Value]]:
    """Loop over (unit, its net input). Units that fail `wanted` may be left out."""
    if row.form != ACROSS:
        for unit in steps(units.first, units.stop):
            yield unit, net_input(row, units, unit, factor, edge)
        return
    weights = units.weights
    for first in steps(units.first, units.stop, weights.lanes):
        lanes = Lanes(first, weights.lanes, units.stop)
        bias = units.wide_biases[lanes] if units.wide_biases else weights.T[0, lanes]
        total = Variable(bias.like(0))
        for column, value in row.entries():
            total += weights.T[column, lanes] * value
        nets = bias + convert(total * factor, weights.element, total.lanes)
        chosen = lanes.numbers() < units.stop
        for lane in set_bits(as_bits(chosen & wanted(lanes.numbers(), nets) if wanted else chosen)):
            yield first + lane, nets[lane]


def add_row(row: Row, update: Value, units: Units, unit: Value, visits: Value) -> None:
    """Add update·x to the unit's weights. The `visits` before now must not count it in the sums."""
    update = convert(update, units.weights.element)
    working = FLOAT64 if units.wide_biases else update.element
    for at, values in row.pieces():
        add_to_weight(convert(values, working, values.lanes) * update, units, (unit, at), visits)


def add_to_weight(change: Value, units: Units, at: tuple[Value, Fields], visits: Value) -> None:
    before = units.weights[at]
    units.weights[at] = after = before.like(change + before)
    with when(units.sums.rows > 0):
        actual = convert(after, FLOAT64, after.lanes) - convert(before, FLOAT64, after.lanes)
        units.sums[at] -= actual * visits


def fetch_ahead(form: str, data: Fields, rows: Array, index: Value, weights: Array) -> Value:
    """Start reading a row that comes soon, and return it: a shuffle hides it from the processor.

    A long row is left to `estimate`, which spreads the requests out between its sums.
    """

    def ahead(count: int) -> Value:
        return rows[index + count]

    inputs, row = data.inputs, ahead(ROWS_AHEAD)
    data.targets.prefetch((row, 0))
    if isinstance(inputs, Array):
        inputs.prefetch((row, inputs.columns - 1))
        if form != ALONG:
            prefetch_row(inputs, row)
        return row
    # Each of these is needed to find the next: where the row starts, its entries, their weights.
    inputs.starts.prefetch(row)
    for entry in steps(inputs.starts[ahead(4)], inputs.starts[ahead(4) + 1] + 7, 8):
        inputs.columns.prefetch(entry)
        inputs.values.prefetch(entry)
    for column, _ in Row(form, inputs, ahead(1)).entries():
        if form == IN_ORDER:
            weights.prefetch((0, column))
        else:
            prefetch_row(weights.T, column)
    return row
