"""A first layer that looks a table's rows up in its weights, without expanding them into features.

A level is one row of the weights. A number's ramps, times their weights, are an interpolation
between two neighbouring rows of those weights' running sum. So the gradient is a scatter into two
rows, and a running sum the other way.
"""

from collections.abc import Iterator

from rosenblatt.engine.data import FACTOR
from rosenblatt.engine.expansion import leading_entry
from rosenblatt.engine.gather import prefetch_row
from rosenblatt.engine.products import PLUS, first_vectors, panels
from rosenblatt.engine.vector.arrays import Array
from rosenblatt.engine.vector.bits import set_bits
from rosenblatt.engine.vector.control import steps, when
from rosenblatt.engine.vector.routines import Fields, routine
from rosenblatt.engine.vector.values import INT64, Value, Variable, convert, fma, minimum, where

_WIDEST = 8  # vectors
_ROWS_AHEAD = 6


def _entries(inputs: Fields, row: Value) -> Iterator[tuple[Value, Value]]:
    """Loop over (row of the running sums, factor) for a row's numbers."""
    how, coordinates = inputs.expansion, inputs.coordinates.row(row)
    for column in steps(0, how.firsts.rows):
        yield leading_entry(coordinates, how, column)
        with when(how.ramps[column] > 0):
            position = coordinates[2 * column + 1]
            passed = minimum(convert(position, INT64), how.ramps[column] - 1)
            way_up, below = position - passed, how.firsts[column] + passed
            yield below, where(passed > 0, 1 - way_up, 0)  # below the first ramp, the sum is 0
            yield below + 1, way_up


def _levels(inputs: Fields, row: Value, scaling: Array) -> Iterator[tuple[Value, Value]]:
    """Loop over (feature, value) for a row's levels and words."""
    indicators = inputs.indicators
    for entry in steps(indicators.starts[row], indicators.starts[row + 1]):
        feature = inputs.expansion.width + convert(indicators.columns[entry], INT64)
        yield feature, indicators.values[entry] * scaling[FACTOR, feature]


def _ramps(how: Fields, scaling: Array) -> Iterator[tuple[Value, Value, Value]]:
    """Loop over (first feature, stop, height) for each number that has ramps."""
    for column in steps(0, how.firsts.rows):
        with when(how.ramps[column] > 0):
            first = how.firsts[column] + 1
            yield (
                first,
                first + how.ramps[column],
                how.ramp_heights[column] * scaling[FACTOR, first],
            )


def _others(how: Fields) -> Iterator[Value]:
    """Loop over the features of numbers that are not ramps."""
    for column in steps(0, how.firsts.rows):
        yield how.firsts[column]
        with when(how.flags[column] > how.firsts[column]):
            yield how.flags[column]


@routine
def sum_weights(
    how: Fields, scaling: Array, weights: Array, bias: Array, sums: Array, centred: Array
) -> None:
    """Fill in the running `sums`, and a bias that makes up for ramps that begin at −½."""
    for units in bias.vectors():
        centred[0, units] = bias[0, units]
    for feature in _others(how):
        factor = sums.full(scaling[FACTOR, feature])
        for units in sums.vectors():
            sums[feature, units] = weights[feature, units] * factor
    for first, stop, height in _ramps(how, scaling):
        for units in sums.vectors():
            total = Variable(sums.full(0))
            for feature in steps(first, stop):
                total.set(fma(weights[feature, units], height, total))
                sums[feature, units] = total
            centred[0, units] -= total * 0.5


@routine
def look_up(
    data: Fields,
    rows: Array,
    scaling: Array,
    weights: Array,
    sums: Array,
    bias: Array,
    result: Array,
) -> None:
    """result = the features of inputs[rows] @ weights + bias."""
    inputs = data.inputs
    for first, width in panels(result, 1, _WIDEST):
        columns = first_vectors(result, width)
        of_numbers, of_levels, start, into = (
            each.from_column(first) for each in (sums, weights, bias, result)
        )
        for index in steps(0, rows.columns):
            soon, later = (
                rows[minimum(index + each * _ROWS_AHEAD, rows.columns - 1)] for each in (1, 2)
            )
            prefetch_row(inputs.coordinates, soon)
            data.targets.prefetch((soon, 0))
            inputs.indicators.starts.prefetch(later)
            inputs.indicators.columns.prefetch(inputs.indicators.starts[soon])
            inputs.indicators.values.prefetch(inputs.indicators.starts[soon])
            totals = [Variable(start[0, at]) for at in columns]
            for table, entries in (
                (of_numbers, _entries(inputs, rows[index])),
                (of_levels, _levels(inputs, rows[index], scaling)),
            ):
                for feature, value in entries:
                    row, factor = table.row(feature), table.full(value)
                    for total, at in zip(totals, columns, strict=True):
                        total.set(fma(row[at], factor, total))
            for total, at in zip(totals, columns, strict=True):
                into[index, at] = total


@routine
def scatter(
    inputs: Fields,
    rows: Array,
    scaling: Array,
    deltas: Array,
    of_sums: Array,
    gradient: Array,
    marks: Array,
) -> None:
    """Add the rows' deltas to the gradient of the running sums, and to that of the levels' weights.

    The last row `of_sums` gets them all. `marks` gets a bit for each feature that is a level here.
    """
    for first, width in panels(deltas, 1, _WIDEST):
        columns = first_vectors(deltas, width)
        given, of_numbers, of_levels = (
            each.from_column(first) for each in (deltas, of_sums, gradient)
        )
        for index in steps(0, rows.columns):
            vectors = [given[index, at] for at in columns]

            def add(
                row: Array, value: Value, own: list[Value] = vectors, ats: Fields = columns
            ) -> None:
                factor = row.full(value)
                for vector, at in zip(own, ats, strict=True):
                    row[at] = fma(vector, factor, row[at])

            add(of_numbers.row(of_sums.rows - 1), deltas.full(1))
            for feature, value in _entries(inputs, rows[index]):
                add(of_numbers.row(feature), value)
            for feature, value in _levels(inputs, rows[index], scaling):
                add(of_levels.row(feature), value)
                marks[feature >> 6] |= feature.like(1) << (feature & 63)


@routine
def unsum_gradient(
    how: Fields, scaling: Array, of_sums: Array, gradient: Array, join: Value
) -> None:
    """Turn the running sums' gradient into the weights', ALONE or PLUS, and clear it."""
    every_row = of_sums.rows - 1

    def put(feature: Value, units: Fields, value: Value) -> None:
        gradient[feature, units] = value + where(join == PLUS, gradient[feature, units], 0)
        of_sums[feature, units] = 0

    for feature in _others(how):
        for units in of_sums.vectors():
            put(feature, units, of_sums[feature, units] * scaling[FACTOR, feature])
    for first, stop, height in _ramps(how, scaling):
        for units in of_sums.vectors():
            total = Variable(of_sums[every_row, units] * -0.5)
            for done in steps(0, stop - first):
                total += of_sums[stop - 1 - done, units]
                put(stop - 1 - done, units, total * height)
    for units in of_sums.vectors():
        of_sums[every_row, units] = 0


def marked_levels(marks: Array) -> Iterator[Value]:
    """Loop over the features that `scatter` has marked, and clear the marks."""
    for word in steps(0, marks.rows):
        for bit in set_bits(marks[word]):
            yield (word << 6) + bit
        marks[word] = 0
