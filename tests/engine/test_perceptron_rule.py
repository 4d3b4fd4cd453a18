"""The perceptron's kernels give the bits of the textbook's loop, however long the rows."""

import numpy as np
import oracle
import pytest
from scipy import sparse

from rosenblatt import Perceptron


@pytest.mark.parametrize("columns", [1, 2, 7, 12, 13, 15, 16, 17, 31, 32, 33, 63, 64, 65, 101])
@pytest.mark.parametrize("store", [np.array, sparse.csr_array])
def test_ties_break_as_in_a_plain_loop(columns, store):
    # Small whole numbers and eta=0.1 put many net inputs within rounding of zero.
    rng = np.random.default_rng(columns)
    X = rng.integers(-1, 3, (60, columns)) * (rng.random((60, columns)) < 0.5) * 1.0
    y = rng.integers(3, size=60)
    model = Perceptron(eta=0.1, n_iter=12).fit(store(X), y)
    runs = [oracle.perceptron(X.tolist(), np.where(y == unit, 1, -1), 0.1, 12) for unit in range(3)]
    np.testing.assert_array_equal(model.weights_history_, np.stack([w for w, _ in runs], axis=1))
    assert model.errors_ == np.sum([errors for _, errors in runs], axis=0).tolist()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("columns", [1, 5, 13, 31, 33, 67, 129])
def test_net_inputs_match_numpy_and_storage_changes_no_bit(columns, dtype):
    rng = np.random.default_rng(columns)
    X, y = rng.integers(0, 3, (80, columns)).astype(dtype), rng.integers(4, size=80)
    settings = {"eta": 0.1, "shuffle": True, "random_state": 0, "alpha": 0.01, "keep": "average"}
    model = Perceptron(**settings).fit(X, y)
    assert model.w_.dtype == dtype
    np.testing.assert_array_equal(model.w_, Perceptron(**settings).fit(sparse.csr_array(X), y).w_)
    expected = X.astype(float) @ model.coef_.T + model.intercept_
    np.testing.assert_allclose(model.net_input(X), expected, atol=1000 * np.finfo(dtype).eps)
