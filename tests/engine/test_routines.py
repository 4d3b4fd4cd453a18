"""Single routines, on matrices fenced in by guard values."""

import os

import numpy as np
import oracle
import pytest
from llvmlite import binding

from rosenblatt.engine.activations import ACTIVATIONS, activate
from rosenblatt.engine.data import as_examples
from rosenblatt.engine.products import ALONE, PLUS, RECTIFIED, TIMES, WHERE_POSITIVE, Join, multiply
from rosenblatt.engine.random_numbers import choose_rows, drop_out, order_key
from rosenblatt.engine.skipping import multiply_either_way, multiply_skipping
from rosenblatt.engine.transposition import transpose
from rosenblatt.engine.vector import target
from rosenblatt.engine.vector.entry_points import EntryPoint

GUARD = 12345.0
DTYPES = [np.dtype(np.float32), np.dtype(np.float64)]


class Fenced:
    """A matrix padded to whole vectors, or not, inside a frame of guard values."""

    def __init__(self, values, padded=True):
        rows, columns = values.shape
        width = columns + -columns % target.lanes(values.dtype) * padded
        self.memory = np.full((rows + 2, width + 34), GUARD, values.dtype)
        self.inside = self.memory[1:-1, 17 : 17 + width]
        self.inside[...] = 0
        self.matrix = self.inside[:, :columns]
        self.matrix[...] = values

    def assert_intact(self):
        assert not self.inside[:, self.matrix.shape[1] :].any()
        assert (self.memory == GUARD).sum() == self.memory.size - self.inside.size


def awkward_sizes(dtype):
    edges = [target.lanes(dtype) * count for count in (1, 2, 4, 8)] + [target.TILE_ROWS]
    return [1, 2, 3, 13, 37, *(edge + step for edge in edges for step in (-1, 0, 1))]


def test_the_vector_width_is_the_targets():
    expected = os.environ.get("ROSENBLATT_TEST_VECTOR_BYTES")
    if expected is None:
        features = binding.get_host_cpu_features()
        expected = 64 if features.get("avx512f") else 32 if features.get("avx2") else 16

    def fill_one_vector(row):
        row[row.at(0)] = 1

    EntryPoint(fill_one_vector)(row := np.zeros(32, np.float32))
    assert row.sum() == int(expected) // 4


JOINED = {
    ALONE: lambda product, other: product,
    PLUS: lambda product, other: product + other,
    TIMES: lambda product, other: product * other,
    RECTIFIED: lambda product, other: np.maximum(product + other, 0),
    WHERE_POSITIVE: lambda product, other: 1.5 * product * (other > 0),
}


def product_by(routine):
    """A function of the left operand as it is stored, whether that is transposed, and the rest."""

    @EntryPoint
    def kernel(left, stored, *rest):
        routine(left.T if stored == "transposed" else left, *rest)

    def product(a, is_transposed, b, c, how, is_in_place, *spare):
        left, result = Fenced(a.T if is_transposed else a), Fenced(c)
        join = Join(how, result.matrix if is_in_place else Fenced(c).matrix, 1.5, None)
        stored = "transposed" if is_transposed else "as it is"
        kernel(left.matrix, stored, Fenced(b).matrix, result.matrix, join, *spare)
        result.assert_intact()
        return result.matrix

    return product


def draw_operands(rng, sizes, dtype):
    rows, depth, columns = rng.choice(sizes, 3)
    shapes = (rows, depth), (depth, columns), (rows, columns)
    return [rng.standard_normal(shape).astype(dtype) for shape in shapes]


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_products_match_numpy(dtype):
    product, rng = product_by(multiply), np.random.default_rng(0)
    for _ in range(400):
        a, b, c = draw_operands(rng, awkward_sizes(dtype), dtype)
        how = int(rng.choice(list(JOINED)))
        result = product(a, rng.random() < 0.5, b, c, how, rng.random() < 0.5)
        expected = JOINED[how](a.astype(float) @ b, c)
        np.testing.assert_allclose(result, expected, atol=1000 * np.finfo(dtype).eps)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_skipping_zeros_gives_the_bits_of_the_dense_product(dtype):
    dense, skipping, rng = (
        product_by(multiply),
        product_by(multiply_skipping),
        np.random.default_rng(0),
    )
    for _ in range(300):
        a, b, c = draw_operands(rng, [*awkward_sizes(dtype), 64, 65, 177, 257, 400], dtype)
        a *= rng.random(a.shape) < rng.choice([0, 0.05, 0.3, 0.5, 0.9])
        arguments = a, rng.random() < 0.5, b, c, int(rng.choice(list(JOINED))), rng.random() < 0.2
        np.testing.assert_array_equal(skipping(*arguments), dense(*arguments))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_zeros_are_skipped_on_either_side(dtype):
    """Zero times NaN is NaN, so a finite result shows that the zeros were left out."""
    dense, either, rng = (
        product_by(multiply),
        product_by(multiply_either_way),
        np.random.default_rng(0),
    )
    for trial in range(40):
        a, b, c = draw_operands(rng, [64, 65, 100, 161, 177, 330], dtype)
        thin, full = (a.T, b) if trial % 2 else (b, a.T)
        thin *= rng.random(thin.shape) < 0.2
        thin[3] = 0
        expected = dense(a, True, b, c, ALONE, True)
        full[3] = np.nan
        vector = target.lanes(dtype)
        spare = Fenced(np.zeros((-(-c.shape[1] // vector) * vector, 10 * vector), dtype))
        np.testing.assert_array_equal(either(a, True, b, c, ALONE, True, spare.matrix), expected)
        spare.assert_intact()


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_transposing_writes_only_the_result(dtype):
    kernel = EntryPoint(lambda a, b: transpose(a, b))  # noqa: PLW0108
    rng = np.random.default_rng(0)
    for _ in range(200):
        source = rng.standard_normal(rng.choice(awkward_sizes(dtype), 2)).astype(dtype)
        result = Fenced(np.zeros_like(source.T), padded=False)
        kernel(source, result.matrix)
        np.testing.assert_array_equal(result.matrix, source.T)
        result.assert_intact()


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_activations_are_accurate_over_the_whole_range(dtype):
    kernel = EntryPoint(lambda name, a, b: activate(name, a, b))  # noqa: PLW0108
    magnitudes = np.concatenate([np.linspace(0, 12, 2000), np.geomspace(1e-12, 1e12, 1003)])
    z = np.concatenate([magnitudes, -magnitudes]).reshape(77, 78).astype(dtype)
    tolerance = 16 * np.finfo(dtype).eps
    for name in ACTIVATIONS:
        values, slopes = Fenced(z), Fenced(z)
        kernel(name, values.matrix, slopes.matrix)
        value, slope = oracle.ACTIVATIONS[name](z.astype(float))
        np.testing.assert_allclose(values.matrix, value, tolerance, tolerance, err_msg=name)
        np.testing.assert_allclose(slopes.matrix, slope, tolerance, tolerance, err_msg=name)
        values.assert_intact()
        if name == "tanh":  # small values keep their precision
            np.testing.assert_allclose(values.matrix, value, tolerance)
        values.matrix[0, 0] = np.nan
        kernel(name, values.matrix, slopes.matrix)
        assert np.isnan(values.matrix[0, 0]), name


@EntryPoint
def fill_order(data, seed, epoch, rows):
    choose_rows(data, order_key(seed, epoch, seed >= 0), 0, rows)


def order(size, seed, epoch):
    rows = np.empty(size, np.int64)
    fill_order(as_examples(np.empty((size, 1)), DTYPES[1]), seed, epoch, rows)
    return rows


def test_every_order_is_a_permutation():
    for size in [*range(1, 70), 255, 256, 257, 1009, 65537]:
        np.testing.assert_array_equal(np.sort(order(size, size, 3)), np.arange(size))


@pytest.mark.parametrize("size", [2, 4, 7, 30])
def test_each_row_is_as_likely_at_each_position(size):
    orders = np.array([order(size, 1, epoch) for epoch in range(200 * size)])
    counts = (orders[:, :, None] == np.arange(size)).sum(axis=0)
    assert abs(counts - 200).max() < 5 * 200**0.5


def test_batches_of_sorted_rows_are_as_mixed_as_by_chance():
    shares = (order(100_000, 0, 0) < 50_000).reshape(-1, 100).mean(axis=1)
    assert shares.std() == pytest.approx(0.05, rel=0.1)


def test_dropout_is_independent_between_rows_and_units():
    kernel = EntryPoint(lambda a, b: drop_out(0.3, 7, 1, 0, a, b))
    values, slopes = (Fenced(np.ones((2000, 37), np.float32)) for _ in range(2))
    kernel(values.matrix, slopes.matrix)
    np.testing.assert_array_equal(values.matrix, slopes.matrix)
    np.testing.assert_allclose(np.unique(values.matrix), [0, 1 / 0.7], rtol=1e-6)
    assert (values.matrix == 0).mean() == pytest.approx(0.3, abs=0.01)
    assert abs(np.corrcoef(values.matrix.T) - np.eye(37)).max() < 0.1
    assert abs(np.corrcoef(values.matrix[1:].ravel(), values.matrix[:-1].ravel())[0, 1]) < 0.02
    values.assert_intact()
