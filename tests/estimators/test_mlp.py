"""What the networks do beyond scikit-learn's."""

import pickle
import tracemalloc

import numpy as np
import oracle
import pytest
from sklearn.base import clone
from sklearn.metrics import log_loss, recall_score
from support import GATE_INPUTS, XOR, assert_same_bits, problem, weights_of

from rosenblatt import DivergenceError, MLPClassifier, MLPRegressor


def test_from_weights_predicts_and_can_go_on():
    coefs, intercepts = [[[1, 1], [1, 1]], [[10], [-20]]], [[0, -1], [-5]]
    model = MLPClassifier.from_weights(coefs, intercepts, classes=["same", "differ"])
    assert model.hidden_layer_sizes == (2,)
    assert model.predict(GATE_INPUTS).tolist() == ["same", "differ", "differ", "same"]
    np.testing.assert_array_equal(
        model.hidden_activations(GATE_INPUTS)[0], [[0, 0], [1, 0], [1, 0], [2, 1]]
    )
    assert model.partial_fit(GATE_INPUTS, model.predict(GATE_INPUTS)).loss_ < 0.02
    np.testing.assert_array_equal(
        MLPRegressor.from_weights(coefs, intercepts).predict(GATE_INPUTS), 10 * XOR - 5
    )


@pytest.mark.parametrize(
    "labels", [["b", "a", "c"], [10, -3, 7], [True, False], [0.5, 1.5], ["only"]], ids=str
)
@pytest.mark.parametrize("loss", ["log_loss", "squared_error"])
def test_any_labels(labels, loss):
    X, y = np.eye(len(labels)), np.array(labels)
    model = MLPClassifier(loss=loss, solver="lbfgs", random_state=0).fit(X, y)
    assert model.predict(X).tolist() == labels
    probabilities = model.predict_proba(X)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    np.testing.assert_allclose(np.log(probabilities), model.predict_log_proba(X), atol=1e-6)
    assert model.classes_[probabilities.argmax(axis=1)].tolist() == labels


@pytest.mark.parametrize("residual", [False, True])
def test_the_exported_weights_explain_the_predictions(residual):
    X, y = problem(classes=0)
    X, y = X * [1, 10, 1e3, 1e-3, 5, 1] + 2000, np.column_stack([y * 1e4 + 1e5, X[:, 0]])
    model = MLPRegressor((9, 9, 4), "gelu", residual=residual, max_iter=20, random_state=0).fit(
        X, y
    )
    z, hidden, _ = oracle.forward(
        list(zip(model.coefs_, model.intercepts_, strict=True)), X, "gelu", residual
    )
    np.testing.assert_allclose(model.predict(X), z, rtol=1e-7, atol=1e-7)
    for ours, expected in zip(model.hidden_activations(X), hidden, strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-7)


def test_edits_take_effect_and_leave_other_layers_their_bits():
    X, y = problem(classes=0, dtype=np.float32)
    X, y = X * 77 + 1000, y * 333
    model = MLPRegressor((8, 8), max_iter=5, random_state=0).fit(X, y)
    before, hidden, saved = model.predict(X), model.hidden_activations(X)[1], model.intercepts_
    model.intercepts_ = [*saved[:-1], saved[-1] + 100]
    np.testing.assert_allclose(model.predict(X), before + 100, atol=1e-3)
    np.testing.assert_array_equal(model.hidden_activations(X)[1], hidden)
    model.intercepts_ = saved
    np.testing.assert_allclose(model.predict(X), before, atol=1e-3)
    model.coefs_[-1].ravel()[:] = 0
    np.testing.assert_allclose(
        pickle.loads(pickle.dumps(model)).predict(X), saved[-1][0], rtol=1e-5
    )


@pytest.mark.parametrize(
    "hold",
    [lambda coefs: coefs, lambda coefs: [coefs[0]], lambda coefs: [coefs[0].T[:]]],
    ids=["list", "array", "view"],
)
def test_weights_that_are_held_can_be_edited_at_any_time(hold):
    X, y = problem(classes=0)
    model = MLPRegressor((8,), max_iter=1).fit(X, y)
    model.intercepts_[0][:] = 0
    model.predict(X)
    held = hold(model.coefs_)
    assert np.ptp(model.predict(X)) > 0
    held[0][...] = 0
    assert np.ptp(model.predict(X)) == 0


def test_reading_the_weights_leaves_predictions_cheap(monkeypatch):
    X, y = problem(rows=10, columns=1000)
    model = MLPClassifier((200,), max_iter=1).fit(X, y)
    held = model.coefs_
    model.predict(X[:1])
    tracemalloc.start()
    model.predict(X[:1])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < held[0].nbytes / 10
    del held
    model.predict(X[:1])
    monkeypatch.delattr("rosenblatt.estimators.editable._matches")  # nothing is compared any more
    model.predict(X[:1])


def test_the_output_activation_cannot_be_changed():
    model = MLPRegressor.from_weights([[[2.0]]], [[1.0]])
    model.out_activation_ = "identity"
    with pytest.raises(ValueError, match="out_activation_ cannot be set to 'exp'"):
        model.out_activation_ = "exp"


def test_assigning_weights_keeps_the_optimisers_state():
    X, y = problem()
    model, twin = (MLPClassifier(max_iter=5, random_state=0).fit(X, y) for _ in range(2))
    original = [weights.copy() for weights in model.coefs_]
    model.coefs_ = [weights * 0 for weights in original]
    assert len(set(model.predict(X))) == 1
    model.coefs_ = given = [weights.copy() for weights in original]
    assert_same_bits(model.partial_fit(X, y), twin.partial_fit(X, y))
    np.testing.assert_array_equal(given[0], original[0])


@pytest.mark.parametrize("kind", [MLPClassifier, MLPRegressor])
def test_early_stopping_keeps_the_epoch_with_the_least_validation_loss(kind):
    X, y = problem(rows=160)
    y[::3] = y[::3][::-1]
    train, held, weights = (X[:80], y[:80]), (X[80:], y[80:]), np.linspace(0.5, 2, 80)
    model = kind(early_stopping=True, learning_rate_init=0.01, random_state=0)
    model.fit(*train, X_val=held[0], y_val=held[1], sample_weight_val=weights)
    assert model.best_epoch_ == np.argmin(model.validation_loss_curve_) + 1 < model.n_iter_ < 200
    assert model.best_validation_score_ == pytest.approx(model.score(*held, weights))
    assert model.best_validation_score_ == model.validation_scores_[model.best_epoch_ - 1]
    if kind is MLPClassifier:
        loss = log_loss(held[1], model.predict_proba(held[0]), sample_weight=weights)
    else:
        loss = np.average((model.predict(held[0]) - held[1]) ** 2, weights=weights) / 2
    assert min(model.validation_loss_curve_) == pytest.approx(loss)
    stopped_there = (
        clone(model).set_params(early_stopping=False, max_iter=model.best_epoch_).fit(*train)
    )
    assert_same_bits(model, stopped_there)
    model.set_params(warm_start=True).fit(
        *train, X_val=held[0], y_val=held[1], sample_weight_val=weights
    )
    assert_same_bits(model, stopped_there)


def test_a_warm_start_on_harder_data_is_not_stopped_by_the_old_best_loss():
    X, y = problem()
    model = MLPClassifier(learning_rate_init=0.01, warm_start=True, random_state=0).fit(X, y)
    assert model.fit(X, (y + 1) % 3).score(X, (y + 1) % 3) > 0.95


@pytest.mark.parametrize("remedy", [{"dropout": 0.6}, {"weight_decay": 1.0}], ids=str)
def test_remedies_for_overfitting(remedy):
    X, y = problem(rows=2100, classes=2)
    y = np.where(np.random.default_rng(0).random(2100) < 0.25, 1 - y, y)
    model = MLPClassifier((64, 64), learning_rate_init=0.01, max_iter=60, random_state=0)
    plain, mended = (
        log_loss(
            y[100:],
            clone(model).set_params(**settings).fit(X[:100], y[:100]).predict_proba(X[100:]),
        )
        for settings in ({}, remedy)
    )
    assert mended < 0.8 * plain


def test_the_cosine_schedule_with_warm_up():
    # The absolute error's gradient is 1 while the prediction is too high, so each step is its rate.
    model = MLPRegressor(
        (), loss="absolute_error", solver="sgd", momentum=0, learning_rate="cosine", warmup_fraction=0.2,
        learning_rate_init=1, max_iter=10, initial_weights=([[[0]]], [[100]]),
    ).fit([[0]], [0])  # fmt: skip
    rates = -np.diff([*model.loss_curve_, model.intercepts_[0][0]])
    np.testing.assert_allclose(rates, [0.5, 1, *(1 + np.cos(np.pi * np.arange(8) / 8)) / 2])


def test_class_weights_are_sample_weights():
    X, _ = problem(rows=1000)
    y = X[:, 0] + np.random.default_rng(1).standard_normal(1000) > 2
    model = MLPClassifier((), max_iter=300, learning_rate_init=0.01, random_state=0)
    by_row = clone(model).fit(X, y, np.where(y, 5, 1))
    assert_same_bits(by_row, clone(model).set_params(class_weight={True: 5}).fit(X, y))
    assert recall_score(y, clone(model).fit(X, y).predict(X)) < 0.5
    assert recall_score(y, model.set_params(class_weight="balanced").fit(X, y).predict(X)) > 0.75


@pytest.mark.parametrize("loss", ["absolute_error", "huber"])
def test_robust_losses_ignore_outliers(loss):
    X, _ = problem(rows=1000)
    clean = X[:, 0] * 50 + 300
    y = clean + 1e5 * (np.arange(1000) % 25 == 0)
    model = MLPRegressor((), loss=loss, learning_rate_init=0.02, tol=0, random_state=0)
    assert model.fit(X, y).score(X, clean) > 0.99
    assert model.set_params(loss="squared_error").fit(X, y).score(X, clean) < 0


def test_poisson_on_large_counts():
    X, _ = problem(rows=1000)
    mean = np.exp(9 + X[:, 0] / 2)
    model = MLPRegressor((), loss="poisson", solver="lbfgs", random_state=0).fit(
        X, np.random.default_rng(0).poisson(mean)
    )
    np.testing.assert_allclose(
        [model.intercepts_[0][0], model.coefs_[0][0, 0]], [9, 0.5], atol=0.01
    )


def test_layers_without_a_bias_have_none_even_when_scaled():
    X, y = problem(classes=0)
    model = MLPRegressor((4,), fit_intercept=False, max_iter=5).fit(X * 100 + 500, y * 100 + 50)
    assert not np.concatenate(model.intercepts_).any()
    assert model.predict(np.zeros((1, 6))) == 0
    with pytest.warns(UserWarning, match=r"intercepts\[0\] has no effect"):
        MLPRegressor.from_weights([[[1]]], [[1]], fit_intercept=False)


@pytest.mark.parametrize("activation", ["relu", "leaky_relu", "silu", "gelu", "tanh", "logistic"])
def test_initial_weights_carry_a_signal_through_ten_layers(activation):
    X, y = problem(rows=200, columns=64)
    model = MLPClassifier(
        (64,) * 10, activation, learning_rate_init=1e-30, max_iter=1, random_state=0
    ).fit(X, y)
    first, *_, last = (values.std(axis=0).mean() for values in model.hidden_activations(X))
    assert 0.01 < last / first < 3


def test_a_fit_that_went_well_is_silent(recwarn):
    X, y = problem(rows=500)
    MLPClassifier(learning_rate_init=0.01, max_iter=1000, random_state=0).fit(X, y)
    MLPRegressor(solver="lbfgs", tol=1e-2, random_state=0).fit(X, y)
    assert not recwarn.list


def test_random_states():
    X, y = problem()

    def fitted(state):
        return weights_of(MLPClassifier(max_iter=1, random_state=state).fit(X, y)).tobytes()

    assert len({fitted(None), fitted(None), fitted(0), fitted(1), fitted(np.int64(1))}) == 4
    assert fitted(np.random.RandomState(3)) == fitted(np.random.RandomState(3))


def test_a_divergence_error_carries_the_curve_of_gradient_descent():
    """On y = x with x = ±1, a rate of 12 multiplies the error by −11, and the loss by 121."""
    X, y = [[1.0], [-1.0]], [1.0, -1.0]
    model = MLPRegressor(
        (),
        solver="sgd",
        momentum=0,
        alpha=0,
        learning_rate_init=12,
        initial_weights=([[[0.0]]], [None]),
    ).partial_fit(X, y)
    with pytest.raises(DivergenceError) as caught:
        model.set_params(warm_start=True).fit(X, y)
    curve = pickle.loads(pickle.dumps(caught.value)).loss_curve_
    assert len(curve) > 4
    assert curve == pytest.approx(0.5 * 121.0 ** np.arange(len(curve)))
    assert model.loss_curve_ == [0.5]
