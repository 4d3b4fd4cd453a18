"""The autoencoder, and networks that start from its layers."""

import pickle

import numpy as np
import oracle
import pandas as pd
import pytest
from scipy import linalg, sparse
from sklearn.datasets import load_diabetes, load_digits, load_wine
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPRegressor as TheirRegressor
from sklearn.preprocessing import StandardScaler

from rosenblatt import Autoencoder, MLPClassifier, MLPRegressor, load, save, streaming

DIGITS, LABELS = load_digits(return_X_y=True)
WINE = load_wine(as_frame=True).data


def test_a_linear_one_finds_the_principal_components_of_the_standardised_columns():
    model = Autoencoder(3, solver="lbfgs", alpha=0, tol=1e-9, max_iter=2000, random_state=0)
    scaler = StandardScaler().fit(WINE)
    peer = PCA(3).fit(rows := scaler.transform(WINE))
    expected = scaler.inverse_transform(peer.inverse_transform(peer.transform(rows)))
    np.testing.assert_allclose(
        model.inverse_transform(model.fit_transform(WINE)), expected, 1e-3, 1e-3
    )
    angles = linalg.subspace_angles((model.coefs_[1] / scaler.scale_).T, peer.components_.T)
    assert angles.max() < 1e-3


@pytest.mark.parametrize("unit", [1, 1 / 16])
def test_by_default_it_rebuilds_unseen_digits_better_than_pca(unit):
    train, test = unit * DIGITS[::2], unit * DIGITS[1::2]
    model, peer = Autoencoder(random_state=0).fit(train), PCA(2).fit(train)
    ours, theirs = (
        ((each.inverse_transform(each.transform(test)) - test) ** 2).sum() for each in (model, peer)
    )
    assert ours < 0.9 * theirs
    assert model.score(test) == pytest.approx(1 - ours / ((test - test.mean(axis=0)) ** 2).sum())
    assert model.scaled_ == (("X", "y") if unit == 1 else ())


def test_it_takes_the_steps_of_scikit_learns_regressor_on_its_own_input():
    X, settings = DIGITS[:200] / 16, {"activation": "tanh", "shuffle": False, "batch_size": 50}
    peer = TheirRegressor(
        hidden_layer_sizes=(20, 4, 20), solver="sgd", momentum=0, **settings
    ).partial_fit(X, X)
    model = Autoencoder(
        (20, 4),
        solver="sgd",
        momentum=0,
        initial_weights=(peer.coefs_, peer.intercepts_),
        **settings,
    ).partial_fit(X)
    rebuilt = model.inverse_transform(model.transform(X))
    np.testing.assert_allclose(rebuilt, peer.partial_fit(X, X).predict(X), atol=1e-10)


@pytest.mark.parametrize("sizes", [(7, 5, 3), (4, 1), (1,)])
def test_the_halves_are_the_networks_own_layers(sizes, tmp_path):
    names = ["gelu", "relu", "tanh"][-len(sizes) :]
    model = Autoencoder(sizes, names, output_activation="relu", max_iter=5, random_state=0).fit(
        WINE
    )
    assert [len(bias) for bias in model.intercepts_] == [*sizes, *sizes[-2::-1], 13]
    model.coefs_[0] *= 0.9
    layers = list(zip(model.coefs_, model.intercepts_, strict=True))
    z, hidden, _ = oracle.forward(layers, WINE.to_numpy(), names + names[-2::-1])
    save(model, tmp_path / "model")
    for each in (model, load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_allclose(codes := each.transform(WINE), hidden[len(sizes) - 1], atol=1e-9)
        np.testing.assert_allclose(each.inverse_transform(codes), np.maximum(z, 0), atol=1e-9)
    assert np.array_equal(model.encoder_.predict(WINE).reshape(codes.shape), codes)
    save(model.decoder_, tmp_path / "decoder")
    assert np.array_equal(load(tmp_path / "decoder").predict(codes), model.inverse_transform(codes))


def test_training_on_a_half_leaves_the_autoencoder_alone():
    model = Autoencoder(max_iter=2).fit(WINE)
    codes, encoder = model.transform(WINE), model.encoder_
    encoder.partial_fit(WINE, codes + 1).coefs_[0][...] = 0
    assert np.array_equal(model.transform(WINE), codes)
    assert not np.array_equal(model.partial_fit(WINE).transform(WINE), codes)


def test_frames_sparse_rows_validation_and_searches():
    model = Autoencoder((8, 2), max_iter=5, random_state=0).set_output(transform="pandas")
    codes = model.fit(WINE, X_val=WINE[:20]).transform(WINE)
    assert isinstance(codes, pd.DataFrame)
    assert list(codes) == ["autoencoder0", "autoencoder1"]
    assert model.inverse_transform(codes).shape == WINE.shape
    assert len(model.validation_loss_curve_) == 5
    dense, stored = (
        Autoencoder((8, 2), max_iter=5, random_state=0).fit_transform(X)
        for X in (DIGITS, sparse.csr_array(DIGITS))
    )
    np.testing.assert_allclose(stored, dense, atol=1e-8)
    search = GridSearchCV(
        Autoencoder(solver="lbfgs", max_iter=30), {"hidden_layer_sizes": [1, 9]}, cv=2
    )
    assert search.fit(DIGITS).best_params_ == {"hidden_layer_sizes": 9}


def test_what_it_cannot_do_is_refused():
    with pytest.raises(ValueError, match="not empty"):
        Autoencoder(()).fit(DIGITS)
    with pytest.raises(
        ValueError, match="activation has 3 values, but there are 2 encoding layers"
    ):
        Autoencoder((8, 2), ["relu"] * 3).fit(DIGITS)
    with pytest.raises(ValueError, match="X has 3 features, but Autoencoder is expecting 2"):
        Autoencoder(max_iter=1).fit(DIGITS).inverse_transform(np.ones((1, 3)))
    with pytest.raises(TypeError, match="predictors"):
        streaming.fit(Autoencoder(), "rows.csv", "y")


def test_layerwise_pretraining_lets_a_deep_sigmoid_network_learn():
    sizes, coefs, intercepts, values = (48,) * 12, [], [], DIGITS
    for size in sizes:
        layer = Autoencoder(size, "logistic", learning_rate_init=0.01, max_iter=30, random_state=0)
        values = layer.fit_transform(values)
        coefs, intercepts = coefs + layer.coefs_[:1], intercepts + layer.intercepts_[:1]
    settings = {"solver": "sgd", "learning_rate_init": 0.05, "max_iter": 30, "random_state": 0}
    fresh = MLPClassifier(sizes, "logistic", **settings).fit(DIGITS, LABELS)
    started = MLPClassifier(sizes, "logistic", initial_weights=(coefs, intercepts), **settings)
    assert (
        fresh.score(DIGITS, LABELS) < 0.5 < 0.8 < started.fit(DIGITS, LABELS).score(DIGITS, LABELS)
    )


def test_given_first_layers_keep_their_meaning_and_the_rest_suit_the_targets():
    X, y = load_diabetes(return_X_y=True, scaled=False)
    encoder = Autoencoder((16, 8), random_state=0).fit(X).encoder_
    model = MLPRegressor(
        (16, 8), ("relu", "identity"), initial_weights=(encoder.coefs_, encoder.intercepts_),
        learning_rate_init=1e-12, max_iter=1, random_state=0,
    ).fit(X, 1e6 * y)  # fmt: skip
    np.testing.assert_allclose(model.hidden_activations(X)[-1], encoder.predict(X), atol=1e-6)
    assert (
        model.set_params(learning_rate_init=0.01, max_iter=100).fit(X, 1e6 * y).score(X, 1e6 * y)
        > 0.4
    )


def test_one_can_be_made_from_weights():
    model = Autoencoder((6, 2), max_iter=3, random_state=0).fit(rows := WINE.to_numpy())
    twin = Autoencoder.from_weights(model.coefs_, model.intercepts_)
    assert twin.hidden_layer_sizes == (6, 2)
    np.testing.assert_allclose(twin.transform(rows), model.transform(rows), atol=1e-9)
    assert twin.score(rows) == pytest.approx(model.score(rows))
    assert twin.partial_fit(rows).t_ == len(rows)
    for coefs in (model.coefs_[:2], [np.eye(3)]):
        with pytest.raises(ValueError, match="must mirror"):
            Autoencoder.from_weights(coefs, [None] * len(coefs))


def test_with_no_layers_given_all_start_at_random():
    given, usual = (
        MLPClassifier((4,), initial_weights=start, max_iter=2, random_state=0).fit(DIGITS, LABELS)
        for start in (([], []), None)
    )
    np.testing.assert_array_equal(given.predict_proba(DIGITS), usual.predict_proba(DIGITS))
