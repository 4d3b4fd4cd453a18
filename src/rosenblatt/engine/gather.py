"""Read a batch's rows into the first layer, dense or sparse, scaling them on the way."""

from collections.abc import Iterator

from rosenblatt.engine.data import FACTOR, OFFSET, SHIFT
from rosenblatt.engine.products import PLUS
from rosenblatt.engine.vector.arrays import Array, Lanes
from rosenblatt.engine.vector.control import cases, cover, repeat_while, steps, when
from rosenblatt.engine.vector.routines import Fields, routine
from rosenblatt.engine.vector.target import CACHE_LINE
from rosenblatt.engine.vector.values import (
    INT64,
    Operand,
    Value,
    Variable,
    convert,
    fma,
    minimum,
    where,
)

# Shuffled rows defeat the processor's own prefetching, so we ask this far ahead.
_ROWS_AHEAD, _ENTRIES_AHEAD = 8, 8


def prefetch_row(matrix: Array, row: Value) -> None:
    # Past a few lines, the processor sees the pattern by itself.
    line = CACHE_LINE // matrix.dtype.itemsize
    for column in steps(0, minimum(matrix.columns, 8 * line), line):
        matrix.prefetch((row, column))
    matrix.prefetch((row, matrix.columns - 1))


@routine
def gather(dense: Array, targets: Array, rows: Array, scaling: Array, result: Array) -> None:
    """Copy and scale dense rows. An infinity becomes NaN, which no activation hides."""
    for top, height in cover(rows.columns, (4, 1)):
        indices = [top + offset for offset in range(height)]
        now = [rows[index] for index in indices]
        soon = [rows[minimum(index + _ROWS_AHEAD, rows.columns - 1)] for index in indices]
        for row in now:
            targets.prefetch((row, 0))
        for lanes in dense.exact_vectors():
            padded = result.at(lanes.start)
            shift, factor = scaling[SHIFT, padded], scaling[FACTOR, padded]
            vectors = [dense[row, lanes] for row in now]
            for later in soon:
                dense.prefetch((later, lanes))
            for index, vector in zip(indices, vectors, strict=True):
                result[index, padded] = (fma(vector, 0, vector) - shift) * factor


def _widths(weights: Array) -> Iterator[int]:
    """A lone output's weights lie one after another, so they go one number at a time."""
    return cases(
        where(weights.T.has_adjacent_columns(), weights.columns.like(0), 1), (1, weights.lanes)
    )


def _units(matrix: Array, width: int) -> Iterator[Lanes]:
    if width == 1:
        yield Lanes(0, 1)
    else:
        yield from matrix.vectors()


def _add_row(
    width: int, factor: Operand, source: Array, row: Operand, target: Array, into: Operand
) -> None:
    for units in _units(target, width):
        target[into, units] = fma(source[row, units], factor, target[into, units])


@routine
def centre_bias(
    scaling: Array, is_centred: Value, weights: Array, bias: Array, result: Array
) -> None:
    """The bias that does the work of centring sparse rows, which would fill their zeros in."""
    for width in _widths(weights):
        for units in _units(result, width):
            result[0, units] = bias[0, units]
        for feature in steps(0, where(is_centred, weights.rows, 0)):
            _add_row(width, scaling[OFFSET, feature], weights, feature, result, 0)


@routine
def multiply_sparse(
    inputs: Fields, rows: Array, scaling: Array, weights: Array, bias: Array, result: Array
) -> None:
    """result = scaled inputs[rows] @ weights + bias."""
    last_entry = inputs.columns.columns - 1
    for width in _widths(weights):
        for index in steps(0, rows.columns):
            for units in _units(result, width):
                result[index, units] = bias[0, units]
            for entry in steps(inputs.starts[rows[index]], inputs.starts[rows[index] + 1]):
                prefetch_row(weights, inputs.columns[minimum(entry + _ENTRIES_AHEAD, last_entry)])
                feature = inputs.columns[entry]
                value = inputs.values[entry] * scaling[FACTOR, feature]
                _add_row(width, value, weights, feature, result, index)


@routine
def sparse_gradient(
    inputs: Fields,
    rows: Array,
    scaling: Array,
    deltas: Array,
    first: Value,
    result: Array,
    join: Value,
) -> None:
    """result = scaled inputs[rows].T @ deltas, for the features from `first` on; ALONE or PLUS."""
    for width in _widths(result):
        with when(join != PLUS):
            # A lone unit's column is updated by whole vectors, so its padding is cleared too.
            padded = (result.rows + result.lanes - 1) & -result.lanes
            for feature in steps(0, padded if width == 1 else result.rows):
                for units in _units(result, width):
                    result[feature, units] = 0
        for index in steps(0, rows.columns):
            stop = inputs.starts[rows[index] + 1]
            entry = _first_entry_from(first, inputs.columns, inputs.starts[rows[index]], stop)
            end = _first_entry_from(first + result.rows, inputs.columns, entry, stop)
            for each in steps(entry, end):
                feature = convert(inputs.columns[each], INT64)
                value = inputs.values[each] * scaling[FACTOR, feature]
                _add_row(width, value, deltas, index, result, feature - first)


@routine
def centre_gradient(
    scaling: Array, deltas: Array, first: Value, totals: Array, result: Array
) -> None:
    """Add what centring contributes to a sparse gradient. `totals` is a spare row."""
    for width in _widths(result):
        for units in _units(totals, width):
            totals[0, units] = 0
        for row in steps(0, deltas.rows):
            _add_row(width, 1, deltas, row, totals, 0)
        for feature in steps(0, result.rows):
            _add_row(width, scaling[OFFSET, first + feature], totals, 0, result, feature)


def _first_entry_from(feature: Value, columns: Array, start: Value, stop: Value) -> Value:
    """Bisect a row's sorted columns."""
    low, high = Variable(start), Variable(stop)
    for _ in repeat_while(lambda: low < high):
        middle = (low + high) >> 1
        is_before = convert(columns[middle], INT64) < feature
        low.set(where(is_before, middle + 1, low))
        high.set(where(is_before, high, middle))
    return convert(low, INT64)
