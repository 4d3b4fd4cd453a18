import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_digits, load_wine
from sklearn.preprocessing import StandardScaler
from support import GATE_INPUTS, assert_same_bits, problem, weights_of

from rosenblatt import MLPClassifier, MLPRegressor
from rosenblatt.training.scaling import measure_columns

rng = np.random.default_rng(0)
NORMAL, PIXELS = problem()[0], load_digits().data / 16
SANE = {
    "standardised": NORMAL,
    "with a constant": np.column_stack([NORMAL, np.full(120, 0.1)]),
    "gates": GATE_INPUTS,
    "images": PIXELS,
    "inverted images": 1 - PIXELS,
    "rare words": sparse.random_array((200, 30), density=0.02, rng=0).toarray(),
    "one small row": NORMAL[:1] / 100,
}
FAR = {
    "wine": load_wine().data,
    "diabetes": load_diabetes().data,
    "bytes": PIXELS * 255,
    "one large column": NORMAL * [1, 1, 1, 1, 1, 100],
    "one tiny column": NORMAL * [1, 1, 1, 1, 1, 1e-4],
    "one narrow column": NORMAL * [1, 1, 1, 1, 1, 1e-4] + 1,
    "years": NORMAL + 2000,
}


@pytest.mark.parametrize("store", [np.array, sparse.csr_array])
@pytest.mark.parametrize("name", [*SANE, *FAR])
def test_only_data_far_from_unit_scale_is_scaled(name, store):
    X = {**SANE, **FAR}[name]
    model, y = MLPRegressor((3,), max_iter=1, random_state=0), np.ones(len(X))
    auto, off = clone(model).fit(store(X), y), model.set_params(scale=False).fit(store(X), y)
    assert np.array_equal(weights_of(auto), weights_of(off)) == (name in SANE)


def test_scaling_inside_is_scaling_by_hand():
    X, y = problem(classes=0)
    X, y = X * [1, 10, 1e3, 1e-3, 5, 1] + 300, y * 1e4 + 1e5
    model = MLPRegressor(max_iter=30, alpha=0.1, random_state=0)
    standard = StandardScaler().fit_transform(X)
    by_hand = clone(model).fit(standard, (y - y.mean()) / y.std())
    model.fit(X, y)
    np.testing.assert_allclose(
        model.predict(X), by_hand.predict(standard) * y.std() + y.mean(), rtol=1e-7
    )
    np.testing.assert_allclose(model.loss_curve_, by_hand.loss_curve_, rtol=1e-7)


def test_given_weights_turn_automatic_scaling_off_and_are_in_the_users_units():
    X, y = load_wine(return_X_y=True)
    start = MLPClassifier(max_iter=20, random_state=0).fit(X, y)
    model = MLPClassifier(
        max_iter=1, initial_weights=(start.coefs_, start.intercepts_), random_state=0
    )
    assert_same_bits(clone(model).fit(X, y), clone(model).set_params(scale=False).fit(X, y))
    model.set_params(scale=True, learning_rate_init=1e-30).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X), start.predict_proba(X))


def test_targets_far_outside_the_first_calls_scale_draw_a_warning():
    with pytest.warns(UserWarning, match="scale that the first call fixed"):
        MLPRegressor().partial_fit([[1.0]], [0]).partial_fit([[2.0]], [200_000])


def test_rows_of_no_weight_do_not_set_the_scale():
    X, y = problem()
    X[0], weights = 1e9, 1.0 * (np.arange(120) > 0)
    model = MLPClassifier(solver="lbfgs", max_iter=10, random_state=0)
    np.testing.assert_allclose(
        weights_of(clone(model).fit(X, y, weights)), weights_of(model.fit(X[1:], y[1:])), atol=1e-8
    )


@pytest.mark.parametrize("first_rows", [1, 2, 32])
def test_a_small_first_batch_gives_a_usable_scale(first_rows):
    X, y = load_digits(return_X_y=True)
    model = MLPClassifier(random_state=0).partial_fit(
        X[:first_rows] * 16, y[:first_rows], classes=range(10)
    )
    for _ in range(30):
        model.partial_fit(X[::2] * 16, y[::2])
    assert model.score(X[1::2] * 16, y[1::2]) > 0.9


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("columns", [1, 7, 16, 33])
def test_column_statistics(columns, dtype):
    X = (rng.standard_normal((103, columns)) * (rng.random((103, columns)) < 0.7)).astype(dtype)
    X[:, 0] += 1e6
    weights, subset = rng.random(103).astype(dtype), np.arange(0, 103, 2)
    found = measure_columns(X, weights, subset)
    mean = np.average(X[subset].astype(float), 0, weights[subset])
    np.testing.assert_allclose(found.mean, mean)
    np.testing.assert_allclose(
        found.spread**2, np.average((X[subset] - mean) ** 2, 0, weights[subset])
    )
    np.testing.assert_array_equal(found.peak, abs(X[subset]).max(axis=0))
    np.testing.assert_array_equal(
        found[:4], measure_columns(sparse.csr_array(X), weights, subset)[:4]
    )
