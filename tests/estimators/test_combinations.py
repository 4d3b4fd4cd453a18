"""Seeded draws of many settings at once."""

import copy
import pickle

import numpy as np
import oracle
import pytest
from scipy import sparse
from sklearn.base import clone
from support import assert_same_bits, problem, weights_of

from rosenblatt import MLPClassifier, MLPRegressor

seeds = pytest.mark.parametrize("seed", range(60))


def draw(seed):
    """(model, X, y, sample weights, the oracle's loss and targets)"""
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    classes, dtype = pick(0, 0, 2, 5), pick(np.float32, np.float64)
    X, y = problem(pick(9, 64, 257), pick(1, 5, 17), classes, seed, dtype)
    X *= rng.random(X.shape) < 0.7
    if classes:
        model = MLPClassifier(loss=pick("log_loss", "squared_error"))
        loss = {"log_loss": "log_loss" if classes > 2 else "binary_log_loss"}.get(
            model.loss, "sigmoid_squared_error"
        )
        T = np.eye(classes)[y] if classes > 2 else y[:, None]
    else:
        model = MLPRegressor(loss=pick("squared_error", "absolute_error", "huber", "poisson"))
        y = abs(pick(y, np.column_stack([y, X[:, 0]]))).astype(dtype)
        loss, T = model.loss, y.reshape(len(y), -1)
    sizes = pick((), (1,), (17,), (8, 8), (33, 33, 33, 5))
    model.set_params(
        hidden_layer_sizes=sizes, activation=pick(*oracle.ACTIVATIONS), solver=pick("sgd", "adam", "lbfgs"),
        alpha=pick(0, 0.1), residual=len(sizes) > 1 and pick(True, False), random_state=seed, max_iter=4,
    )  # fmt: skip
    if model.solver != "lbfgs":
        model.set_params(
            batch_size=pick(1, 7, "auto"), dropout=pick(0, 0.2), weight_decay=pick(0, 0.1),
            max_grad_norm=pick(None, 0.5), learning_rate=pick("constant", "invscaling"),
        )  # fmt: skip
    weights = pick(None, rng.uniform(0, 3, len(y)))
    return model, pick(np.array, np.asfortranarray, sparse.csr_array)(X), y, weights, loss, T


@seeds
def test_a_step_follows_the_oracles_gradient(seed):
    model, X, y, weights, loss, T = draw(seed)
    start = clone(model).set_params(scale=False).fit(X, y, weights)
    shared = {
        name: getattr(model, name)
        for name in ("hidden_layer_sizes", "activation", "loss", "alpha", "residual")
    }
    stepped = type(model)(
        **shared, solver="sgd", momentum=0, learning_rate_init=1, max_iter=1, batch_size=1000,
        initial_weights=(start.coefs_, start.intercepts_),
    ).fit(X, y, weights)  # fmt: skip
    layers = [(W.astype(float), b) for W, b in zip(start.coefs_, start.intercepts_, strict=True)]
    dense, mean = X.toarray() if sparse.issparse(X) else X, 1 if weights is None else weights.mean()
    value, gradients = oracle.objective(
        layers, dense, T * 1.0, model.activation, loss, model.alpha, weights, model.residual
    )
    expected = np.concatenate(
        [part.ravel() for parts in zip(*gradients, strict=True) for part in parts]
    )
    tolerance = 1000 * float(np.finfo(X.dtype).eps)
    assert stepped.loss_ == pytest.approx(value / mean, abs=tolerance)
    np.testing.assert_allclose(
        weights_of(start) - weights_of(stepped), expected / mean, atol=tolerance
    )


@seeds
def test_a_pickle_predicts_and_continues_with_the_same_bits(seed):
    model, X, y, weights, *_ = draw(seed)
    X = X * X.dtype.type([1, 100][seed % 2])
    whole = clone(model).set_params(max_iter=8).fit(X, y, weights)
    model.set_params(warm_start=True).fit(X, y, weights)
    weights_of(model)  # looking at them must change nothing
    restored = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(restored.predict(X), model.predict(X))
    assert_same_bits(restored.fit(X, y, weights), model.fit(X, y, weights))
    if model.solver != "lbfgs":
        assert_same_bits(model, whole)


@seeds
def test_the_callers_arrays_are_never_changed(seed):
    model, X, y, weights, *_ = draw(seed)
    start = clone(model).fit(X, y)
    given = (X * X.dtype.type(100), y, weights, (start.coefs_, start.intercepts_))
    before = pickle.dumps(copy.deepcopy(given))
    model.set_params(
        initial_weights=given[3], scale=True, loss=start.loss.replace("poisson", "huber")
    )
    model.set_params(**{} if model.solver == "lbfgs" else {"max_grad_norm": 1}).fit(
        *given[:3]
    ).predict(given[0])
    assert pickle.dumps(copy.deepcopy(given)) == before
