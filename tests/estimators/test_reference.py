"""The textbook's values."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import scale
from support import GATE_INPUTS, XOR, problem

from rosenblatt import MLPClassifier, MLPRegressor, Perceptron

AND_WEIGHTS = [
    [0.2, 0.2, 0.2],
    [0, 0.4, 0.2],
    [-0.2, 0.4, 0.2],
    [-0.2, 0.4, 0.4],
    *[[-0.4, 0.4, 0.2]] * 6,
]
BACKPROPAGATION = {
    "hidden_layer_sizes": (3,), "activation": "logistic", "loss": "squared_error", "solver": "sgd",
    "momentum": 0, "alpha": 0, "learning_rate_init": 4, "max_iter": 1000, "n_iter_no_change": 1000,
}  # fmt: skip


def test_the_first_three_parameters():
    defaults, given = Perceptron(), Perceptron(0.5, 0.1, 3)
    assert (defaults.thresholds, defaults.eta, defaults.n_iter) == (0.0, 0.01, 10)
    assert (given.thresholds, given.eta, given.n_iter) == (0.5, 0.1, 3)


def test_and_epoch_by_epoch(capsys):
    model = Perceptron(eta=0.1, verbose=True)
    assert model.fit(GATE_INPUTS, [-1, -1, -1, 1]) is model
    assert model.errors_ == [1, 3, 3, 2, 1, 0, 0, 0, 0, 0]
    np.testing.assert_allclose(model.weights_history_, AND_WEIGHTS, atol=1e-15)
    np.testing.assert_allclose(model.w_, [-0.4, 0.4, 0.2])
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == 10
    assert lines[0] == "Epoch 1: weights [0.2, 0.2, 0.2], errors 1"


def test_a_table_or_a_single_row():
    model = Perceptron(eta=0.1).fit(GATE_INPUTS, [-1, -1, -1, 1])
    assert model.predict(GATE_INPUTS).tolist() == [-1, -1, -1, 1]
    np.testing.assert_allclose(model.net_input(GATE_INPUTS), [-0.4, -0.2, 0, 0.2], atol=1e-15)
    for row in ([1, 1], (1, 1), np.array([1, 1])):
        assert np.ndim(model.predict(row)) == 0
        assert model.predict(row) == 1
        assert model.net_input(row) == pytest.approx(0.2)


def test_the_answer_is_yes_only_strictly_above_the_threshold():
    model = Perceptron.from_weights([0, 1, 1], thresholds=1)
    assert model.predict(GATE_INPUTS).tolist() == [-1, -1, -1, 1]
    assert model.decision_function(GATE_INPUTS).tolist() == [-1, 0, 0, 1]


@pytest.mark.parametrize(
    ("targets", "errors", "weights"),
    [
        ([0, 1, 1, 1], [1, 1, 1, 1, 1, 1, 0, 0, 0, 0], [-0.1, 0.5, 0.5]),
        ([0, 0, 0, 1], [3, 3, 2, 0, 0, 0, 0, 0, 0, 0], [-0.3, 0.2, 0.2]),
    ],
)
def test_the_zero_one_perceptron(targets, errors, weights):
    model = Perceptron(eta=0.1, activation="step", initial_weights=[0.5, 0.5, 0.5]).fit(
        GATE_INPUTS, targets
    )
    assert model.errors_ == errors
    np.testing.assert_allclose(model.w_, weights)
    assert model.predict(GATE_INPUTS).tolist() == targets


def test_or_from_weights():
    model = Perceptron.from_weights([-0.1, 0.5, 0.5], activation="step")
    assert model.predict(GATE_INPUTS).tolist() == [0, 1, 1, 1]


def test_xor_defeats_a_perceptron():
    with pytest.warns(ConvergenceWarning, match="errors in epoch 10.*not linearly separable"):
        model = Perceptron().fit(GATE_INPUTS, XOR)
    assert model.errors_[-1] > 0


@pytest.mark.parametrize("load", [load_breast_cancer, load_iris])
@pytest.mark.parametrize("C", [0.1, 1])
def test_one_sigmoid_unit_is_logistic_regression(load, C):
    X, y = load(return_X_y=True)
    X = scale(X)
    ours = MLPClassifier(
        (), solver="lbfgs", alpha=1 / C, tol=1e-10, max_iter=5000, random_state=0
    ).fit(X, y)
    penalty = {"alpha": 1 / C} if "alpha" in LogisticRegression().get_params() else {"C": C}
    theirs = LogisticRegression(**penalty, tol=1e-10, max_iter=5000).fit(X, y)
    np.testing.assert_allclose(ours.coefs_[0].T, theirs.coef_, atol=1e-5)
    difference = ours.intercepts_[0] - theirs.intercept_
    np.testing.assert_allclose(
        difference, difference.mean() if len(difference) > 1 else 0, atol=1e-5
    )


def test_one_linear_unit_is_ridge_regression():
    X, y = problem(classes=0)
    ours = MLPRegressor((), solver="lbfgs", alpha=3, tol=1e-10, random_state=0).fit(X, y)
    np.testing.assert_allclose(ours.predict(X), Ridge(alpha=3).fit(X, y).predict(X), atol=1e-7)


def xor_start(seed, output_bias=True):
    rng = np.random.default_rng(seed)
    W1, W2, b1, b2 = (rng.uniform(-1, 1, shape) for shape in ((2, 3), (3, 1), 3, 1))
    return [W1, W2], [b1, b2 * output_bias]


@pytest.mark.parametrize("output_bias", [True, False])
def test_xor_by_backpropagation_equals_the_plain_loop(output_bias):
    model = MLPClassifier(
        **BACKPROPAGATION,
        initial_weights=xor_start(0, output_bias),
        fit_intercept=(True, output_bias),
    ).fit(GATE_INPUTS, XOR)
    (W1, W2), (b1, b2) = xor_start(0, output_bias)
    for _ in range(1000):
        hidden = expit(GATE_INPUTS @ W1 + b1)
        answer = expit(hidden @ W2 + b2)
        delta = (answer - XOR[:, None]) * answer * (1 - answer)
        hidden_delta = delta @ W2.T * hidden * (1 - hidden)
        W2, b2 = W2 - hidden.T @ delta, b2 - delta.sum(axis=0) * output_bias
        W1, b1 = W1 - GATE_INPUTS.T @ hidden_delta, b1 - hidden_delta.sum(axis=0)
    for ours, plain in zip(model.coefs_ + model.intercepts_, (W1, W2, b1, b2), strict=True):
        assert ours.shape == plain.shape  # one bias for each unit, not for each row
        np.testing.assert_allclose(ours, plain, rtol=0, atol=1e-9)


@pytest.mark.parametrize(("output_bias", "share"), [(True, 0.97), (False, 0.81)])
def test_how_many_starts_learn_xor(output_bias, share):
    models = (
        MLPClassifier(
            **BACKPROPAGATION,
            initial_weights=xor_start(seed, output_bias),
            fit_intercept=(True, output_bias),
        )
        for seed in range(500)
    )
    learned = [
        model.fit(GATE_INPUTS, XOR).score(GATE_INPUTS[::-1], XOR[::-1]) == 1 for model in models
    ]
    assert np.mean(learned) == pytest.approx(share, abs=3 * (share * (1 - share) / 500) ** 0.5)
