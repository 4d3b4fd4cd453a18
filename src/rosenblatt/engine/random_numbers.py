"""Shuffling and dropout. Each is a hash of where it applies, so any thread can find any part."""

from rosenblatt.engine.vector.arrays import Array, Lanes
from rosenblatt.engine.vector.bits import as_bits
from rosenblatt.engine.vector.control import cover, repeat_while, steps, when
from rosenblatt.engine.vector.routines import Fields, routine
from rosenblatt.engine.vector.values import (
    FLOAT32,
    INT32,
    INT64,
    Operand,
    Value,
    Variable,
    convert,
    lane_numbers,
    where,
)

# Odd multipliers with well-spread bits: the golden ratio's, and SplitMix64's and MurmurHash3's.
_GOLDEN_64, _FIRST_64, _SECOND_64 = 0x1E3779B97F4A7C15, 0x3F58476D1CE4E5B9, 0x14D049BB133111EB
_FIRST_32, _SECOND_32 = -0x7A143595, -0x3D4D51CB

IN_ORDER = -1


def _derive(key: Value, number: Value) -> Value:
    """A non-negative key, as good as random, for each `number` under `key`."""
    bits = key + (number + 1) * _GOLDEN_64
    bits = (bits ^ (bits >> 30)) * _FIRST_64
    bits = (bits ^ (bits >> 27)) * _SECOND_64
    return (bits ^ (bits >> 31)) >> 1


def order_key(seed: Value, epoch: Value, shuffle: Value) -> Value:
    return where(shuffle, _derive(seed, 2 * epoch), IN_ORDER)


def dropout_key(seed: Value, step: Value) -> Value:
    return _derive(seed, 2 * step + 1)


def _scramble(number: Value, key: Value) -> Value:
    """32 random bits in each lane, for a 64-bit `key`."""
    bits = (number + convert(key, INT32)) * _FIRST_32
    return (bits ^ (bits >> 15) ^ convert(key >> 31, INT32)) * _SECOND_32


@routine
def choose_rows(data: Fields, key: Value, first: Value, rows: Array) -> None:
    """The rows at positions `first` onwards of the order that `key` gives.

    The order is a Feistel permutation of a nearly square grid of positions: each coordinate in
    turn is moved by a hash of the other. One that lands past the last row is permuted again.
    """
    bits = Variable(0)
    for _ in repeat_while(lambda: (data.size - 1) >> (2 * bits) > 0):
        bits.set(bits + 1)
    mask = (bits.like(1) << bits) - 1
    height = (data.size + mask) >> bits
    keys = [_derive(key, key.like(turn)) for turn in range(4)]

    def moved(coordinate: Value, extent: Value, other: Value, round_key: Value) -> Value:
        share = convert(_scramble(other, round_key) >> 8, FLOAT32, other.lanes)
        limit = convert(extent, INT32, other.lanes)
        total = coordinate + other.like(share * (convert(extent, FLOAT32) * 2.0**-24))
        return where(total >= limit, total - limit, total)

    def permuted(position: Value) -> Value:
        x, y = (
            convert(part, INT32, position.lanes) for part in (position & mask, position >> bits)
        )
        for x_key, y_key in (keys[:2], keys[2:]):
            x = moved(x, mask + 1, y, x_key)
            y = moved(y, height, x, y_key)
        return (position.like(y) << bits) + position.like(x)

    for index, width in cover(rows.columns, (32, 4, 1)):
        positions = convert(lane_numbers(width) if width > 1 else 0, INT64, width) + (first + index)
        chosen = Variable(positions)
        with when(key != IN_ORDER):
            chosen.set(permuted(positions))
        rows[Lanes(index, width)] = chosen
        with when(as_bits(chosen >= data.size) != 0):
            for each in steps(index, index + width):
                for _ in repeat_while(lambda: rows[each] >= data.size):  # noqa: B023
                    rows[each] = permuted(rows[each])
    for index in steps(0, where(data.subset.columns > 0, rows.columns, 0)):
        rows[index] = data.subset[rows[index]]


@routine
def drop_out(
    rate: Value, key: Value, layer: Value, first: Operand, values: Array, slopes: Array | None
) -> None:
    """Silence a share `rate` of the units, and scale up the rest. Rows count from `first`."""
    layer_key = _derive(key, layer)
    threshold, boost = convert((rate - 0.5) * 2.0**32, INT32), values.full(1 / (1 - rate))
    for row in steps(0, values.rows):
        row_key = _derive(layer_key, row + first)
        for units in values.vectors():
            bits = _scramble(units.numbers(), row_key)
            factor = where(bits >= threshold, boost, 0)
            values[row, units] *= factor
            if slopes:
                slopes[row, units] *= factor
