import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_digits, load_wine
from sklearn.preprocessing import StandardScaler, normalize
from support import GATE_INPUTS, assert_same_bits, problem, weights_of

from rosenblatt import MLPClassifier, MLPRegressor, load, save
from rosenblatt.training.scaling import measure_columns


def embeddings(rows, columns):
    """Rows of unit length in two classes. Their last three columns hold only rounding."""
    generator, y = np.random.default_rng(1), np.arange(rows) % 2
    X = generator.standard_normal((rows, columns)) + np.outer(y - 0.5, np.cos(range(columns))) / 2
    X[:, -3:] *= [1e-33, 1e-20, 1e-7]
    return normalize(X).astype(np.float32), y


rng = np.random.default_rng(0)
NORMAL, PIXELS = problem()[0], load_digits().data / 16
SANE = {
    "standardised": NORMAL,
    "with a constant": np.column_stack([NORMAL, np.full(120, 0.1)]),
    "gates": GATE_INPUTS,
    "images": PIXELS,
    "embeddings": embeddings(200, 384)[0],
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
    "off centre": NORMAL + 2.5,
    "inverted images": 1 - PIXELS,
}


@pytest.mark.parametrize("store", [np.array, sparse.csr_array])
@pytest.mark.parametrize("name", [*SANE, *FAR])
def test_only_data_far_from_unit_scale_is_scaled(name, store):
    X = {**SANE, **FAR}[name]
    model, y = MLPRegressor((3,), max_iter=1, random_state=0), (-1.0) ** np.arange(len(X))
    auto, off = clone(model).fit(store(X), y), model.set_params(scale=False).fit(store(X), y)
    assert np.array_equal(weights_of(auto), weights_of(off)) == (name in SANE)
    assert (auto.scaled_, off.scaled_) == (() if name in SANE else ("X",), ())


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


@pytest.mark.parametrize("scale", ["auto", True])
def test_given_weights_are_in_the_users_units(scale):
    X, y = load_wine(return_X_y=True)
    start = MLPClassifier(max_iter=20, random_state=0).fit(X, y)
    model = MLPClassifier(
        max_iter=1, initial_weights=(start.coefs_, start.intercepts_), learning_rate_init=1e-30
    )
    model.set_params(scale=scale).fit(X, y)
    assert model.scaled_ == ("X",)
    np.testing.assert_allclose(model.predict_proba(X), start.predict_proba(X))


@pytest.mark.parametrize("settings", [{}, {"solver": "sgd", "momentum": 0}], ids=str)
def test_untrained_weights_meet_raw_rows_as_they_are(settings):
    X, y = load_wine(return_X_y=True)
    start = MLPClassifier(max_iter=1, random_state=0).fit(X / X.max(), y)
    weights = [np.sin(layer * 1e3) / 5 for layer in start.coefs_], [None, None]
    model = MLPClassifier(max_iter=2, initial_weights=weights, random_state=0, **settings)
    assert_same_bits(clone(model).fit(X, y), model.set_params(scale=False).fit(X, y))


def curve(rows=900):
    """Standardised columns, and a standardised target that is not linear in them."""
    X = np.random.default_rng(2).standard_normal((rows, 3))
    y = X[:, 0] - X[:, 1] + abs(X[:, 2])
    return X, (y - y.mean()) / y.std()


@pytest.mark.parametrize("side", ["X", "y"])
@pytest.mark.parametrize("offset", [0, 0.9, 3, 1e4])
def test_the_score_has_no_dip_at_any_spread_or_offset(side, offset):
    X, y = curve(400)
    model = MLPRegressor((32,), batch_size=50, max_iter=100, random_state=0)
    for spread in (1e-7, 0.03, 0.2, 0.45, 0.75, 1, 2.9, 1e7):
        data = (X * spread + offset, y) if side == "X" else (X, y * spread + offset)
        assert model.fit(*data).score(*data) > 0.97, spread


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "huber", "poisson"])
@pytest.mark.parametrize("value", [0.002, 1, 7300])
def test_a_constant_target_is_met_alone_and_among_others(loss, value):
    X, y = curve(300)
    model, constant = MLPRegressor((16,), loss=loss, random_state=0), np.full(300, value)
    np.testing.assert_allclose(model.fit(X, constant).predict(X), value, rtol=1e-4)
    model.fit(X, np.column_stack([constant, np.exp(y / 3)]))
    np.testing.assert_allclose(model.predict(X)[:, 0], value, rtol=1e-4)
    assert model.scaled_ == ("y",)


@pytest.mark.parametrize("scale", ["auto", True])
@pytest.mark.parametrize("length", [1, 20])
def test_columns_of_rounding_are_not_blown_up(scale, length):
    X, y = embeddings(500, 384)
    model = MLPClassifier((16,), scale=scale, random_state=0).fit(length * X[:300], y[:300])
    assert model.score(length * (X[300:] + 1e-4), y[300:]) > 0.95


def test_a_tiny_column_among_a_few_is_not_taken_for_rounding():
    X, y = curve()
    X = X * [1e-11, 1, 1e6]
    assert MLPRegressor((32,), random_state=0).fit(X, y).score(X, y) > 0.97


def raw(kind, rows):
    X, y = curve(rows)
    return X * [3e4, 0.001, 2] + [1e5, 0, 1990], y > 0 if kind is MLPClassifier else y * 40 + 7000


def feed(model, X, y, size, store=np.asarray):
    named = {"classes": [False, True]} if isinstance(model, MLPClassifier) else {}
    for start in range(0, len(y), size):
        model.partial_fit(store(X[start : start + size]), y[start : start + size], **named)
    return model


both_kinds = pytest.mark.parametrize("kind", [MLPClassifier, MLPRegressor])


@both_kinds
def test_fine_tuning_keeps_what_was_learned(kind):
    X, y = raw(kind, 600)
    start = kind((32,), random_state=0).fit(X, y)
    weights, settings = (start.coefs_, start.intercepts_), {"max_iter": 2, "random_state": 0}
    for model in (
        kind((32,), initial_weights=weights, **settings).fit(X, y),
        kind.from_weights(*weights, warm_start=True, **settings).fit(X, y),
        kind.from_weights(*weights, solver="sgd", **settings).partial_fit(X, y),
        feed(kind.from_weights(*weights, **settings), X[:10], y[:10], 1),
        feed(kind.from_weights(*weights, **settings), X[:100], y[:100], 1),
    ):
        assert model.score(X, y) > start.score(X, y) - 0.03


def test_fine_tuning_weights_that_were_trained_without_scaling():
    X, y = curve(2000)
    X, y = X * [100, 20, 1] + [300, 0, 0], y * 20
    start = MLPRegressor((32,), scale=False, random_state=0).fit(X, y)
    model = MLPRegressor.from_weights(start.coefs_, start.intercepts_, random_state=0)
    assert model.partial_fit(X[:500], y[:500]).score(X, y) > start.score(X, y) - 0.03


BAD_STARTS = {
    "one wild row": lambda X, y: (X[:1] * 1e6, y[:1]),
    "rows of zeros": lambda X, y: (np.zeros((100, 3)), np.zeros(100, y.dtype)),
    "a constant column": lambda X, y: (X[:1500] * [0, 1, 1], y[:1500]),
    "a constant target": lambda X, y: (X[:1500], np.full(1500, y[0])),
    "tiny targets": lambda X, y: (X[:50], (y[:50] * 1e-9).astype(y.dtype)),
    "the least rows": lambda X, y: (X[y.argsort()[:200]], np.sort(y)[:200]),
}


@both_kinds
@pytest.mark.parametrize("start", BAD_STARTS)
def test_a_stream_recovers_from_a_bad_start(kind, start):
    X, y = raw(kind, 9000)
    dense, stored = (kind((32,), learning_rate_init=0.003, random_state=0) for _ in range(2))
    for model, store in ((dense, np.asarray), (stored, sparse.csr_array)):
        feed(feed(model, *BAD_STARTS[start](X, y), 20, store), X, y, 20, store)
    assert dense.score(X, y) > 0.93
    np.testing.assert_allclose(weights_of(stored), weights_of(dense), rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_the_same_rows_again_and_again_mend_a_bad_start(method):
    X, y = raw(MLPRegressor, 300)
    model = MLPRegressor((32,), batch_size=30, max_iter=1, warm_start=True, random_state=0)
    model.partial_fit(np.zeros((700, 3)), np.zeros(700))
    for _ in range(80):
        getattr(model, method)(X, y)
    assert model.score(X, y) > 0.95


def test_a_revision_keeps_a_trained_networks_answers():
    X, y = raw(MLPRegressor, 300)
    model = MLPRegressor((16,), warm_start=True, random_state=0).fit(X, y)
    before, factor = model.predict(X), model.get_fitted().state.target_scaling.factor
    model.set_params(learning_rate_init=1e-30).fit(np.add(X, [5e4, 0, 0]), y * 5 - 28000)
    np.testing.assert_allclose(model.get_fitted().state.target_scaling.factor, factor / 5)
    np.testing.assert_allclose(model.predict(X), before)


@pytest.mark.parametrize("size", [1, 50])
def test_an_outlier_does_not_move_the_scale(size):
    X, y = raw(MLPRegressor, 3000)
    model = MLPRegressor((32,), random_state=0).fit(X[:500], y[:500])
    before, wild = [scaling.table for scaling in model.get_fitted().state.scalings], y.copy()
    wild[[100, 2000]] = 1e9
    feed(model, X, wild, size)
    for scaling, table in zip(model.get_fitted().state.scalings, before, strict=True):
        np.testing.assert_array_equal(scaling.table, table)


@both_kinds
def test_a_stream_that_is_saved_goes_on_with_the_same_bits(kind, tmp_path):
    X, y = raw(kind, 600)
    X[:70] = 0
    model = feed(kind((4,), random_state=0), X[:100], y[:100], 2)
    save(model, tmp_path / "model")
    copies = load(tmp_path / "model"), pickle.loads(pickle.dumps(model))
    feed(model, X[100:], y[100:], 2)
    for restored in copies:
        assert_same_bits(feed(restored, X[100:], y[100:], 2), model)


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
