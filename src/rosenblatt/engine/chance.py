"""Shuffling and dropout. Both are hashes of where they apply, so any thread can compute any part."""

from rosenblatt.engine.data import Examples
from rosenblatt.engine.vector.arrays import Array
from rosenblatt.engine.vector.control import repeat_while, steps, when
from rosenblatt.engine.vector.routines import inlined, routine
from rosenblatt.engine.vector.values import INT32, Value, Variable, convert, where

# Odd multipliers with well-spread bits: the golden ratio's, and SplitMix64's and MurmurHash3's.
_GOLDEN_64, _FIRST_64, _SECOND_64 = 0x1E3779B97F4A7C15, 0x3F58476D1CE4E5B9, 0x14D049BB133111EB
_GOLDEN_32, _FIRST_32, _SECOND_32 = -0x61C88647, -0x7A143595, -0x3D4D51CB

IN_ORDER = -1


@inlined
def derive(key: Value, number: Value) -> Value:
    """A non-negative key, as good as random, for each `number` under `key`."""
    bits = key + (number + 1) * _GOLDEN_64
    bits = (bits ^ (bits >> 30)) * _FIRST_64
    bits = (bits ^ (bits >> 27)) * _SECOND_64
    return (bits ^ (bits >> 31)) >> 1


@inlined
def order_key(seed: Value, epoch: Value, shuffle: Value) -> Value:
    return where(shuffle, derive(seed, 2 * epoch), IN_ORDER)


@inlined
def dropout_key(seed: Value, step: Value) -> Value:
    return derive(seed, 2 * step + 1)


def _scramble(number: Value, key: Value) -> Value:
    """32 random bits."""
    bits = (number + key) * _FIRST_64
    return ((bits ^ (bits >> 32)) * _SECOND_64) >> 32


@routine
def choose_rows(data: Examples, key: Value, first: Value, rows: Array) -> None:
    """The rows at positions `first` onwards of the order that `key` gives.

    The order is a Feistel permutation of a nearly square grid of positions: each coordinate in
    turn is moved by a hash of the other. One that lands past the last row is permuted again.
    """
    bits = Variable(0)
    for _ in repeat_while(lambda: (data.size - 1) >> (2 * bits) > 0):
        bits += 1
    mask = (bits.like(1) << bits) - 1
    height = (data.size + mask) >> bits
    keys = [derive(key, key.like(turn)) for turn in range(4)]

    def permuted(position: Value) -> Value:
        x, y = position & mask, position >> bits
        for x_key, y_key in (keys[:2], keys[2:]):
            x = (x + _scramble(y, x_key)) & mask
            y += (_scramble(x, y_key) * height) >> 32
            y = where(y >= height, y - height, y)
        return (y << bits) + x

    for index in steps(0, rows.columns):
        position = Variable(first + index)
        with when(key != IN_ORDER):
            position.set(permuted(position))
            for _ in repeat_while(lambda: position >= data.size):  # noqa: B023
                position.set(permuted(position))
        with when(data.subset.columns > 0):
            position.set(data.subset[position])
        rows[index] = position


@routine
def drop_out(rate: Value, key: Value, first: Value, values: Array, slopes: Array) -> None:
    """Silence a share `rate` of the units, and scale up the rest. Rows count from `first`."""
    threshold, boost = convert((rate - 0.5) * 2.0**32, INT32), values.full(1 / (1 - rate))
    for row in steps(0, values.rows):
        row_key = derive(key, first + row)
        for units in values.vectors():
            bits = (units.numbers() + row_key) * _GOLDEN_32 ^ (row_key >> 31)
            bits = (bits ^ (bits >> 16)) * _FIRST_32
            bits = (bits ^ (bits >> 13)) * _SECOND_32
            factor = where(bits >= threshold, boost, 0)
            values[row, units] *= factor
            slopes[row, units] *= factor
