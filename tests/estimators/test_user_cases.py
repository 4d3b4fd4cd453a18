"""What goes wrong with other tools, and the right result."""

import itertools
import re
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_digits, load_iris, load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.preprocessing import scale
from support import GATE_INPUTS, XOR, assert_same_bits, problem, weights_of

from rosenblatt import MLPClassifier, MLPRegressor, Perceptron
from rosenblatt.training.holdout import stratified_rows


@pytest.mark.filterwarnings("error")
def test_a_default_perceptron_learns_nand():
    assert Perceptron().fit(GATE_INPUTS, [1, 1, 1, 0]).score(GATE_INPUTS, [1, 1, 1, 0]) == 1


@pytest.mark.parametrize(("inputs", "separable"), [(1, 4), (2, 14), (3, 104), (4, 1882)])
@pytest.mark.slow
def test_just_the_separable_boolean_functions_are_learned(inputs, separable):
    X = np.array(list(itertools.product([0.0, 1.0], repeat=inputs)))
    learned = 0
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for y in np.array(list(itertools.product([-1, 1], repeat=len(X)))):
            model = Perceptron(n_iter=100).fit(X, y)
            if caught:
                assert caught.pop().category is ConvergenceWarning
            else:
                assert (model.predict(X) == y).all()
                learned += 1
    assert learned == separable


@pytest.mark.parametrize("storage", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
@pytest.mark.parametrize("magnitude", [1, 300])
@pytest.mark.parametrize(
    "model",
    [
        MLPClassifier(max_iter=20, dropout=0.1, early_stopping=True),
        MLPClassifier((), solver="sgd", max_iter=20),
        MLPRegressor(solver="lbfgs", max_iter=10),
        MLPRegressor((), max_iter=20),
        Perceptron(shuffle=True, keep="best"),
    ],
    ids=repr,
)
def test_dense_and_sparse_rows_give_the_same_weights(model, magnitude, storage):
    X, y = problem(rows=300, columns=40)
    X = np.where(X > 0.5, X * magnitude, 0)
    model = clone(model).set_params(random_state=0)
    dense, stored = clone(model).fit(X, y), model.fit(storage(X), y)
    np.testing.assert_allclose(weights_of(stored), weights_of(dense), atol=1e-8)
    np.testing.assert_allclose(stored.predict(storage(X)), dense.predict(X), atol=1e-7)


def test_raw_house_prices(data_folder):
    houses = pd.read_csv(data_folder / "california_housing.csv").dropna().select_dtypes("number")
    prices = houses.pop("median_house_value")
    X, X_test, y, y_test = train_test_split(houses, prices, random_state=0)
    assert MLPRegressor(random_state=0).fit(X, y).score(X_test, y_test) >= 0.75


def test_raw_diabetes():
    X, y = load_diabetes(return_X_y=True)
    assert cross_val_score(MLPRegressor(random_state=0), X, y).mean() > 0.4


@pytest.mark.parametrize("seed", range(10))
def test_unscaled_wine(seed):
    assert (
        cross_val_score(MLPClassifier(random_state=seed), *load_wine(return_X_y=True)).mean()
        >= 0.95
    )


def test_early_stopping_on_iris():
    X, y = load_iris(return_X_y=True)
    X = scale(X)
    scores = [
        MLPClassifier(early_stopping=True, random_state=seed).fit(X, y).score(X, y)
        for seed in range(100)
    ]
    assert min(scores) >= 0.9


@pytest.mark.parametrize("fraction", [0.1, 0.5, 0.9])
@pytest.mark.parametrize("block", [64, 2**16])
def test_the_validation_split_is_stratified_and_leaves_each_class_a_row(
    fraction, block, monkeypatch
):
    monkeypatch.setattr("rosenblatt.training.holdout._BLOCK", block)
    y = np.repeat([0, 1, 2, 3, 4], [600, 300, 97, 2, 1])
    for seed in range(20):
        held = stratified_rows(y[:, None] * 1.0, None, True, fraction, seed)
        assert len(set(held)) == len(held)
        assert set(np.delete(y, held)) == {0, 1, 2, 3, 4}
        assert abs(np.bincount(y[held], minlength=5) - fraction * np.bincount(y)).max() <= 2


def test_a_plateau_on_xor_is_explained():
    for seed in range(30):
        model = MLPClassifier((3,), "logistic", random_state=seed)
        with pytest.warns(
            ConvergenceWarning, match="plateau with . of 4 training rows still wrong. Try"
        ):
            model.fit(GATE_INPUTS, XOR)


def test_the_advice_for_xor_works():
    models = (
        MLPClassifier((3,), "logistic", learning_rate_init=0.1, max_iter=1000, random_state=s)
        for s in range(30)
    )
    assert sum(model.fit(GATE_INPUTS, XOR).score(GATE_INPUTS, XOR) == 1 for model in models) >= 20


@pytest.mark.parametrize("solver", ["sgd", "adam"])
@pytest.mark.parametrize("schedule", ["constant", "invscaling"])
def test_three_ways_to_ten_epochs(solver, schedule):
    X, y = problem(rows=450)
    model = MLPClassifier(
        solver=solver, learning_rate=schedule, dropout=0.1, class_weight="balanced", random_state=0
    )
    whole = clone(model).set_params(max_iter=10).fit(X * 50, y)
    halves = clone(model).set_params(max_iter=5, warm_start=True).fit(X * 50, y).fit(X * 50, y)
    for _ in range(10):
        model.partial_fit(X * 50, y, classes=[0, 1, 2])
    for other in (halves, model):
        assert_same_bits(whole, other)
        assert other.loss_curve_ == whole.loss_curve_


@pytest.mark.parametrize(
    "change",
    [
        {"learning_rate_init": 0.1}, {"alpha": 1.0}, {"batch_size": 7}, {"beta_1": 0.5}, {"beta_2": 0.5},
        {"epsilon": 0.1}, {"solver": "sgd"}, {"shuffle": False}, {"dropout": 0.5}, {"weight_decay": 1.0},
        {"max_grad_norm": 0.01}, {"activation": "tanh"}, {"loss": "squared_error"}, {"random_state": 1},
        {"learning_rate": "invscaling"}, {"class_weight": {0: 5}}, {"residual": True},
        {"warmup_fraction": 0.5},
    ],
    ids=str,
)  # fmt: skip
def test_the_next_partial_fit_uses_changed_settings(change):
    X, y = problem()
    first, second = (
        MLPClassifier((8, 8), batch_size=20, random_state=0).partial_fit(X, y, classes=y)
        for _ in range(2)
    )
    first.partial_fit(X, y)
    second.set_params(**change).partial_fit(X, y)
    assert abs(weights_of(first) - weights_of(second)).max() > 1e-5


@pytest.mark.parametrize(
    "change", [{"hidden_layer_sizes": (5,)}, {"fit_intercept": False}], ids=str
)
def test_a_setting_that_cannot_change_is_refused(change):
    X, y = problem()
    with pytest.raises(ValueError, match=f"{next(iter(change))}.*start again"):
        MLPRegressor().partial_fit(X, y).set_params(**change).partial_fit(X, y)


def test_continuing_on_rows_that_lack_a_class():
    X, y = problem()
    network = MLPClassifier(warm_start=True, max_iter=2).fit(X, y)
    for model in (network.fit(X[y > 0], y[y > 0]), network, Perceptron().fit(X, y)):
        assert model.partial_fit(X[y == 1], y[y == 1]).classes_.tolist() == [0, 1, 2]


def test_partial_fit_continues_from_the_weights_that_early_stopping_kept():
    X, y = problem()
    model = MLPClassifier(early_stopping=True, learning_rate_init=0.05, random_state=0).fit(X, y)
    assert model.best_epoch_ < model.n_iter_
    kept = weights_of(model)
    model.set_params(learning_rate_init=1e-9).partial_fit(X, y)
    assert 0 < abs(weights_of(model) - kept).max() < 1e-7


@pytest.mark.parametrize("batch_size", [1, 2, 100])
def test_a_rows_weight_counts_at_any_batch_size(batch_size):
    y = np.tile([0.0, 1.0], 50)
    model = MLPRegressor(
        (), solver="sgd", batch_size=batch_size, max_iter=2000, tol=0, momentum=0.5, random_state=0
    )
    model.set_params(learning_rate_init=0.0002 * batch_size, n_iter_no_change=np.inf)
    assert model.fit(np.zeros((100, 1)), y, 1 + 8 * y).predict([[0]]) == pytest.approx(
        0.9, abs=0.01
    )


@pytest.mark.parametrize("schedule", ["adaptive", "invscaling", "cosine"])
def test_adam_honours_schedules(schedule):
    X, y = problem()
    model = MLPClassifier(tol=10, n_iter_no_change=8, max_iter=20, random_state=0)
    constant = clone(model).set_params(n_iter_no_change=99).fit(X, y)
    model.set_params(learning_rate=schedule).fit(X, y)
    assert model.n_iter_ == (20 if schedule == "adaptive" else 10)
    assert model.loss_ > constant.loss_curve_[model.n_iter_ - 1] * 1.01


@pytest.mark.parametrize(
    "settings",
    [
        {"momentum": 0.5}, {"solver": "sgd", "beta_1": 0.5}, {"power_t": 0.1}, {"max_fun": 5},
        {"validation_fraction": 0.3}, {"residual": True}, {"solver": "lbfgs", "dropout": 0.1},
        {"solver": "lbfgs", "early_stopping": True}, {"solver": "lbfgs", "learning_rate": "adaptive"},
    ],
    ids=str,
)  # fmt: skip
def test_a_setting_that_cannot_apply_draws_a_warning(settings):
    with pytest.warns(UserWarning, match=f"{list(settings)[-1]}=.* has no effect") as caught:
        MLPClassifier(max_iter=1, **settings).fit(*problem())
    assert caught[0].filename == __file__


@pytest.mark.parametrize("solver", ["sgd", "adam", "lbfgs"])
def test_every_solver_has_a_history(solver):
    X, y = problem()
    model = MLPClassifier(solver=solver, max_iter=7).fit(X, y, X_val=X, y_val=y)
    assert len(model.loss_curve_) == len(model.validation_loss_curve_) == model.n_iter_ == 7
    assert model.loss_ == model.loss_curve_[-1] < model.loss_curve_[0]


@pytest.mark.parametrize("solver", ["sgd", "adam", "lbfgs"])
@pytest.mark.parametrize("store", [np.array, sparse.csr_array])
def test_float32_throughout(solver, store):
    X, y = problem(dtype=np.float32)
    X = store(X * 100)
    classifier = MLPClassifier(solver=solver, max_iter=3).fit(X, y)
    regressor = MLPRegressor(solver=solver, max_iter=3).fit(X, y * 1000.0)
    perceptron = Perceptron(keep="average").fit(X, y)
    results = [
        *map(weights_of, (classifier, regressor, perceptron)), classifier.predict_proba(X),
        regressor.predict(X), classifier.predict_log_proba(X), perceptron.decision_function(X),
        *regressor.hidden_activations(X),
    ]  # fmt: skip
    assert {result.dtype for result in results} == {np.dtype(np.float32)}


def test_layer_sizes_come_first_in_the_regressor():
    assert MLPRegressor((10, 10), "tanh").hidden_layer_sizes == (10, 10)


@pytest.mark.parametrize(("activation", "depth"), [("logistic", 10), ("relu", 50)])
def test_deep_networks_with_residual_blocks(activation, depth):
    X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
    model = MLPClassifier((32,) * depth, activation, residual=True, random_state=0)
    assert model.fit(X, y).score(X_test, y_test) >= 0.93


def test_the_layers_where_gradients_vanished_are_named():
    X, y = load_digits(return_X_y=True)
    with pytest.warns(
        ConvergenceWarning, match="vanished in layers 1, 2, 3.*residual=True"
    ) as caught:
        MLPClassifier((32,) * 30, "logistic", random_state=0).fit(X, y)
    assert "30" not in re.search("layers (.*) of", str(caught[0].message))[1]
