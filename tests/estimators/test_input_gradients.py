"""`input_gradients`, against finite differences of the model's own predictions."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from rosenblatt import MLPClassifier, MLPRegressor

UNITS = np.array([1e3, 1, 1e-3, 5, 1])
rng = np.random.default_rng(0)
UNIT_ROWS = rng.standard_normal((300, 5))
X = (UNIT_ROWS + 3) * UNITS
AMOUNTS = 1e4 * np.exp(UNIT_ROWS[:, :2] / 2)
CLASSES = UNIT_ROWS[:, :3].argmax(axis=1)
SETTINGS = {"hidden_layer_sizes": (12, 12), "max_iter": 30, "random_state": 0}

CASES = {
    "one number": (MLPRegressor(activation="tanh"), AMOUNTS[:, 0]),
    "two numbers": (MLPRegressor(activation=("gelu", "relu")), AMOUNTS),
    "counts": (MLPRegressor(loss="poisson"), AMOUNTS),
    "rectified": (MLPRegressor(output_activation="relu"), AMOUNTS),
    "residual": (MLPRegressor(activation="tanh", residual=True), AMOUNTS),
    "two classes": (MLPClassifier(), CLASSES == 0),
    "softmax": (MLPClassifier(activation="tanh"), CLASSES),
    "sigmoids": (MLPClassifier(loss="squared_error"), CLASSES),
    "labels": (MLPClassifier(), 1 * (UNIT_ROWS[:, :3] > 0)),
}


def differences(model, rows):
    """Rows × the columns of the predictions × inputs."""
    predict = getattr(model, "predict_proba", model.predict)
    slopes = [
        (predict(rows + step) - predict(rows - step)) / (2 * step.max())
        for step in np.diag(1e-6 * UNITS)
    ]
    return np.stack(slopes, axis=-1).reshape(len(rows), -1, len(UNITS))


@pytest.mark.parametrize("name", CASES)
def test_they_are_the_slopes_of_the_predictions_in_the_users_units(name):
    model, y = CASES[name]
    model.set_params(**SETTINGS).fit(X, y)
    assert "X" in model.scaled_
    expected = differences(model, X[:40]) * UNITS
    close = {"rtol": 1e-5, "atol": 1e-7 * abs(expected).max()}
    whole = expected[:, -1] if name in ("one number", "two classes") else expected
    np.testing.assert_allclose(model.input_gradients(X[:40]) * UNITS, whole, **close)
    chosen = np.arange(40) % expected.shape[1]
    found = model.input_gradients(X[:40], chosen)
    np.testing.assert_allclose(found * UNITS, expected[np.arange(40), chosen], **close)
    np.testing.assert_allclose(model.input_gradients(X[:40], 0) * UNITS, expected[:, 0], **close)


def test_a_linear_models_are_its_weights_whatever_holds_the_rows():
    frame = pd.DataFrame(X, columns=list("abcde"), dtype=np.float32)
    model = MLPRegressor((), max_iter=3).fit(frame, AMOUNTS[:, 0])
    found = model.input_gradients(frame)
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, np.tile(model.coefs_[0].T, (300, 1)), 1e-5)
    model = MLPRegressor(**SETTINGS).fit(X, AMOUNTS)
    assert np.array_equal(model.input_gradients(sparse.csr_array(X)), model.input_gradients(X))


def test_one_row_at_a_time_follows_edits_and_training():
    model = MLPRegressor(activation="tanh", **SETTINGS).fit(X, AMOUNTS)
    for change in (
        lambda: None,
        lambda: model.coefs_[1].fill(0.1),
        lambda: model.partial_fit(X, AMOUNTS),
    ):
        change()
        singly = [model.input_gradients(row[None])[0] for row in X[:3]]
        assert np.array_equal(singly, model.input_gradients(X[:3]))


def test_a_confident_answer_keeps_its_digits():
    model = MLPClassifier.from_weights([[[50.0, 0, 0]]], [None])
    assert model.input_gradients([[1.0]], 0)[0, 0] == pytest.approx(100 * np.exp(-50), abs=0)


def test_many_blocks_and_threads_give_the_same_bits(eager_threads):
    wide = rng.standard_normal((3000, 400))
    model = MLPClassifier(20, max_iter=1, n_jobs=2).fit(wide, np.arange(3000) % 3)
    whole, chosen = model.input_gradients(wide), np.arange(3000) % 3
    assert np.array_equal(model.set_params(n_jobs=1).input_gradients(wide[2990:]), whole[2990:])
    assert np.array_equal(model.input_gradients(wide, chosen), whole[np.arange(3000), chosen])


@pytest.mark.parametrize("output", [3, -1, "a", 0.5, [0, 1], True])
def test_a_bad_output_is_refused(output):
    model = MLPClassifier(**SETTINGS).fit(X, CLASSES)
    with pytest.raises(ValueError, match="position from 0 to 2, or one for each of the 300 rows"):
        model.input_gradients(X, output)


def test_bad_rows_are_refused():
    model = MLPClassifier(**SETTINGS).fit(X, CLASSES)
    with pytest.raises(ValueError, match="NaN"):
        model.input_gradients(X * np.nan)
    with pytest.raises(ValueError, match="4 features"):
        model.input_gradients(X[:, :4])
