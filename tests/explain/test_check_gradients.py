import pickle

import numpy as np
import oracle
import pytest
from scipy import sparse
from support import GATE_INPUTS, XOR, problem

from rosenblatt import MLPClassifier, MLPRegressor, Perceptron, check_gradients
from rosenblatt.training.stepper import Stepper


@pytest.mark.parametrize("activation", oracle.ACTIVATIONS)
def test_every_activation_passes(activation):
    model = MLPClassifier((6, 6), activation, residual=True, alpha=0.3, dropout=0.5, random_state=0)
    assert check_gradients(model, *problem()).error < 1e-6


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "huber", "poisson"])
def test_every_loss_passes_with_scaled_sparse_weighted_rows(loss):
    X, y = problem(classes=0)
    model = MLPRegressor((5,), loss=loss, fit_intercept=(True, False), random_state=0)
    result = check_gradients(model, sparse.csr_array(50 * X), 30 * abs(y), np.arange(120))
    assert result
    assert [each.part for each in result.comparisons] == ["weights", "bias", "weights"]


def test_a_fitted_float32_model_is_checked_at_its_weights_and_left_alone():
    X, y = problem(dtype=np.float32)
    model = MLPClassifier((4,), "tanh", alpha=0, max_iter=5, random_state=0).fit(X, y)
    before = pickle.dumps((model, X, y))
    result = check_gradients(model, X, y)
    assert pickle.dumps((model, X, y)) == before
    layers = list(zip(model.coefs_, model.intercepts_, strict=True))
    wanted = oracle.objective(layers, X.astype(float), np.eye(3)[y], "tanh", "log_loss")[1]
    assert result.passed
    np.testing.assert_allclose(result.comparisons[0].numerical, wanted[0][0].ravel(), atol=1e-8)


def test_a_wrong_gradient_is_caught(monkeypatch):
    measure = Stepper.measure

    def slightly_wrong(stepper):
        loss, gradient = measure(stepper)
        return loss, gradient * 1.001

    monkeypatch.setattr(Stepper, "measure", slightly_wrong)
    result = check_gradients(MLPClassifier((4,), random_state=0), *problem())
    assert not result
    assert result.error == pytest.approx(0.001, rel=0.05)
    assert "DIFFERS" in repr(result)


def test_a_relus_corner_is_no_failure():
    model = MLPClassifier.from_weights([[[1.0, 2], [3, 1]], [[1.0], [-2]]], [None, None])
    result = check_gradients(model, GATE_INPUTS, XOR)
    assert result.passed
    assert [each.kinks for each in result.comparisons] == [0, 2, 0, 0]


def test_what_would_prove_nothing_is_refused():
    model = MLPClassifier.from_weights([np.zeros((2, 2)), np.zeros((2, 1))], [None, None])
    with pytest.raises(ValueError, match="Every gradient is zero"):
        check_gradients(model, GATE_INPUTS, XOR)
    with pytest.raises(TypeError, match="got Perceptron"):
        check_gradients(Perceptron(), GATE_INPUTS, XOR)
