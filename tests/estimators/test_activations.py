"""An activation for each hidden layer, and one for a regressor's outputs."""

import pickle

import numpy as np
import oracle
import pytest
from scipy.special import expit

from rosenblatt import MLPClassifier, MLPRegressor, check_gradients, load, save

X = np.random.default_rng(0).standard_normal((600, 3))
SIGNAL = X @ [1.0, -1.0, 0.5]
TARGETS = {
    "logistic": expit(SIGNAL),
    "tanh": np.tanh(SIGNAL),
    "relu": 1e5 * np.maximum(SIGNAL, 0),
    "leaky_relu": 1e-4 * np.maximum(SIGNAL, 0.01 * SIGNAL),
    "exp": 1e3 * np.exp(SIGNAL / 2),
}


def by_hand(model, activations, output="identity"):
    layers = list(zip(model.coefs_, model.intercepts_, strict=True))
    return oracle.OUTPUTS[output](oracle.forward(layers, X, activations)[0])[0].ravel()


def test_each_layer_has_its_own(tmp_path):
    names = ["relu", "tanh", "identity", "relu"]
    model = MLPClassifier((9, 8, 7, 6), names, max_iter=20, random_state=0).fit(X, SIGNAL > 0)
    save(model, tmp_path / "model")
    for each in (model, load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_allclose(each.predict_proba(X)[:, 1], by_hand(model, names, "logistic"))
    assert check_gradients(model, X[:20], SIGNAL[:20] > 0)


def test_one_name_is_the_same_as_that_name_for_each():
    first, second = (
        MLPRegressor((5, 5), names, max_iter=5, random_state=0).fit(X, SIGNAL).predict(X)
        for names in ("tanh", np.array(["tanh", "tanh"]))
    )
    assert np.array_equal(first, second)


@pytest.mark.parametrize("output", TARGETS)
def test_an_output_activation_learns_in_the_users_units(output, tmp_path):
    y = TARGETS[output]
    for seed in range(5):
        model = MLPRegressor(16, output_activation=output, learning_rate_init=0.01)
        assert model.set_params(random_state=seed).fit(X, y).score(X, y) > 0.97
    assert model.out_activation_ == output
    np.testing.assert_allclose(
        model.predict(X), by_hand(model, "relu", output), 1e-9, 1e-9 * y.max()
    )
    save(model, tmp_path / "model")
    assert np.array_equal(load(tmp_path / "model").predict(X), model.predict(X))
    far = model.predict(30 * X)
    assert far.min() >= {"tanh": -1, "leaky_relu": -np.inf}.get(output, 0)
    assert output not in ("logistic", "tanh") or far.max() <= 1


@pytest.mark.parametrize("output", TARGETS)
def test_a_stream_keeps_the_outputs_meaning(output):
    model, y = MLPRegressor(16, output_activation=output, learning_rate_init=0.01), TARGETS[output]
    for start in [*range(0, 600, 10)] * 10:
        model.set_params(random_state=0).partial_fit(X[start : start + 10], y[start : start + 10])
    assert model.score(X, y) > 0.9
    np.testing.assert_allclose(
        model.predict(X), by_hand(model, "relu", output), 1e-9, 1e-9 * y.max()
    )


def test_a_bounded_quantile():
    y = expit(SIGNAL + np.random.default_rng(1).standard_normal(600))
    model = MLPRegressor(
        8, loss="quantile", quantile=0.9, output_activation="logistic",
        learning_rate_init=0.01, random_state=0,
    ).fit(X, y)  # fmt: skip
    assert np.mean(y < model.predict(X)) == pytest.approx(0.9, abs=0.03)


def test_targets_out_of_reach_draw_a_warning():
    with pytest.warns(UserWarning, match="answers from 0 to 1, so it cannot reach .* 7"):
        MLPRegressor(output_activation="logistic", max_iter=1).fit(X[:3], [0, 1, 7])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            {"activation": ["relu", "tanh"]},
            "activation has 2 values, but there are 1 hidden layers",
        ),
        ({"activation": ["sigmoid"]}, "'activation' parameter"),
        ({"output_activation": "softmax"}, "'output_activation' parameter"),
        ({"output_activation": "relu", "loss": "poisson"}, "needs output_activation='exp'"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        MLPRegressor(**settings).fit(X, abs(SIGNAL))


def test_the_output_cannot_change_under_scaled_targets():
    model = MLPRegressor(max_iter=1).fit(X, TARGETS["relu"])
    with pytest.raises(ValueError, match="output_activation='relu' does not suit"):
        model.set_params(output_activation="relu").partial_fit(X, TARGETS["relu"])
