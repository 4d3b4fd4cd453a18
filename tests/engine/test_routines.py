"""Single routines, on matrices fenced in by guard values."""

import os

import numba
import numpy as np
import oracle
import pytest

from rosenblatt.engine import target
from rosenblatt.engine.activations import ACTIVATIONS, activate
from rosenblatt.engine.data import as_examples
from rosenblatt.engine.products import ALONE, PLUS, TIMES, multiply, transpose
from rosenblatt.engine.random_numbers import choose_rows, drop_out, order_key

GUARD = 12345.0
DTYPES = [np.dtype(np.float32), np.dtype(np.float64)]


def compiled(function, dtype, arguments):
    """Compiled once, for matrices of any layout."""
    kinds = [
        numba.types.Array(numba.from_dtype(dtype), 2, "A") if a == "m" else numba.int64
        for a in arguments
    ]
    return numba.njit(numba.void(*kinds))(function)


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
        features = numba.core.registry.cpu_target.target_context.codegen().magic_tuple()[2]
        expected = 64 if "+avx512f" in features else 32 if "+avx2" in features else 16
    kernel = compiled(lambda a, b: multiply(a, a, b, ALONE, b), DTYPES[0], "mm")
    assert f"llvm.fmuladd.v{int(expected) // 4}f32" in kernel.inspect_llvm(kernel.signatures[0])


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_products_match_numpy(dtype):
    kernel = compiled(lambda a, b, c, how: multiply(a, b, c, how, c), dtype, "mmmi")
    rng = np.random.default_rng(0)
    for _ in range(400):
        rows, depth, columns = rng.choice(awkward_sizes(dtype), 3)
        a, b, c = (
            rng.standard_normal(shape).astype(dtype)
            for shape in ((rows, depth), (depth, columns), (rows, columns))
        )
        left = np.asfortranarray(a) if rng.random() < 0.5 else a
        result, how = Fenced(c), rng.choice([ALONE, PLUS, TIMES])
        kernel(left, Fenced(b).matrix, result.matrix, how)
        product = a.astype(float) @ b
        expected = {ALONE: product, PLUS: product + c, TIMES: product * c}[how]
        np.testing.assert_allclose(result.matrix, expected, atol=1000 * np.finfo(dtype).eps)
        result.assert_intact()


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_transposing_writes_only_the_result(dtype):
    kernel = compiled(lambda a, b: transpose(a, b), dtype, "mm")  # noqa: PLW0108
    rng = np.random.default_rng(0)
    for _ in range(200):
        source = rng.standard_normal(rng.choice(awkward_sizes(dtype), 2)).astype(dtype)
        result = Fenced(np.zeros_like(source.T), padded=False)
        kernel(source, result.matrix)
        np.testing.assert_array_equal(result.matrix, source.T)
        result.assert_intact()


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_activations_are_accurate_over_the_whole_range(dtype):
    kernel = compiled(lambda code, a, b: activate(code, a, a, b), dtype, "imm")
    magnitudes = np.concatenate([np.linspace(0, 12, 2000), np.geomspace(1e-12, 1e12, 1003)])
    z = np.concatenate([magnitudes, -magnitudes]).reshape(77, 78).astype(dtype)
    tolerance = 16 * np.finfo(dtype).eps
    for code, name in enumerate(ACTIVATIONS):
        values, slopes = Fenced(z), Fenced(z)
        kernel(code, values.matrix, slopes.matrix)
        value, slope = oracle.ACTIVATIONS[name](z.astype(float))
        np.testing.assert_allclose(values.matrix, value, tolerance, tolerance, err_msg=name)
        np.testing.assert_allclose(slopes.matrix, slope, tolerance, tolerance, err_msg=name)
        values.assert_intact()
        if name == "tanh":  # small values keep their precision
            np.testing.assert_allclose(values.matrix, value, tolerance)
        values.matrix[0, 0] = np.nan
        kernel(code, values.matrix, slopes.matrix)
        assert np.isnan(values.matrix[0, 0]), name


@numba.njit
def fill_order(data, seed, epoch, rows):
    choose_rows(data, order_key(seed, epoch, True), 0, rows)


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
    kernel = compiled(lambda a, b: drop_out(0.3, 7, 1, 0, a, b), DTYPES[0], "mm")
    values, slopes = (Fenced(np.ones((2000, 37), np.float32)) for _ in range(2))
    kernel(values.matrix, slopes.matrix)
    np.testing.assert_array_equal(values.matrix, slopes.matrix)
    np.testing.assert_allclose(np.unique(values.matrix), [0, 1 / 0.7], rtol=1e-6)
    assert (values.matrix == 0).mean() == pytest.approx(0.3, abs=0.01)
    assert abs(np.corrcoef(values.matrix.T) - np.eye(37)).max() < 0.1
    assert abs(np.corrcoef(values.matrix[1:].ravel(), values.matrix[:-1].ravel())[0, 1]) < 0.02
    values.assert_intact()
