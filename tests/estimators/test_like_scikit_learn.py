"""The estimators stand in for scikit-learn's."""

import inspect
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import linear_model, neural_network
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier
from sklearn.inspection import permutation_importance
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)
from support import problem, weights_of

from rosenblatt import Autoencoder, MLPClassifier, MLPRegressor, Perceptron

ORDER_DEPENDENT = "the rule depends on the order of rows, and the check shuffles the weighted ones"


def excused(estimator):
    if not isinstance(estimator, Perceptron):
        return {}
    return {
        "check_fit2d_predict1d": "the textbook predicts one bare row",
        "check_sample_weight_equivalence_on_dense_data": ORDER_DEPENDENT,
        "check_sample_weight_equivalence_on_sparse_data": ORDER_DEPENDENT,
    }


@parametrize_with_checks(
    [MLPClassifier(), MLPRegressor(), Perceptron(), Autoencoder()], expected_failed_checks=excused
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", [MLPClassifier, MLPRegressor, Perceptron, Autoencoder])
def test_column_names_are_checked(kind):
    check_dataframe_column_names_consistency(kind.__name__, kind())


@pytest.mark.parametrize("kind", [MLPClassifier, MLPRegressor])
def test_parameters_methods_and_attributes_are_all_there(kind):
    X, y = problem()
    theirs = getattr(neural_network, kind.__name__)
    assert theirs().get_params().items() <= kind().get_params().items()
    expected = list(inspect.signature(theirs.partial_fit).parameters)
    if "sample_weight" not in expected:  # as in scikit-learn 1.6
        expected.insert(3, "sample_weight")
    assert list(inspect.signature(kind.partial_fit).parameters) == expected
    fitted, ours = (make(max_iter=3, early_stopping=True).fit(X, y) for make in (theirs, kind))
    for name in dir(fitted):
        if not name.startswith("_") and name != "loss":
            assert type(getattr(ours, name)) in {type(getattr(fitted, name)), float} or callable(
                getattr(ours, name)
            ), name
    for name in (
        "n_iter_",
        "t_",
        "n_layers_",
        "n_outputs_",
        "out_activation_",
        "n_features_in_",
        "best_loss_",
    ):
        assert getattr(ours, name) == getattr(fitted, name), name


def test_the_perceptron_keeps_its_counterparts_argument_order():
    ours, theirs = (
        inspect.signature(kind.partial_fit) for kind in (Perceptron, linear_model.Perceptron)
    )
    assert list(ours.parameters) == list(theirs.parameters)


def targets(task):
    X, y = problem(rows=230, classes={"binary": 2, "multiclass": 4}.get(task, 0))
    two = np.column_stack([y, X[:, 0] * X[:, 1]])
    return X, {
        "multilabel": (two > 0) * 1,
        "multioutput": two,
        "poisson": np.round(np.exp(y / 2)),
    }.get(task, y)


@pytest.mark.parametrize(
    "task", ["binary", "multiclass", "multilabel", "regression", "multioutput", "poisson"]
)
@pytest.mark.parametrize("activation", ["identity", "logistic", "tanh", "relu"])
@pytest.mark.parametrize(
    "solver",
    [
        {"solver": "adam", "beta_1": 0.8, "learning_rate_init": 0.003},
        {"solver": "sgd", "learning_rate_init": 0.01},
        {
            "solver": "sgd",
            "nesterovs_momentum": False,
            "learning_rate": "invscaling",
            "power_t": 0.2,
        },
        {"solver": "sgd", "learning_rate": "adaptive", "tol": 10, "n_iter_no_change": 1},
    ],
    ids=["adam", "nesterov", "invscaling", "adaptive"],
)
def test_from_the_same_start_the_weights_follow(task, activation, solver):
    if task == "poisson" and "loss" not in neural_network.MLPRegressor().get_params():
        pytest.skip("this scikit-learn has no Poisson network to compare with")
    X, y = targets(task)
    name = "MLPClassifier" if task in ("binary", "multiclass", "multilabel") else "MLPRegressor"
    settings = {
        "hidden_layer_sizes": (13, 7), "activation": activation, "shuffle": False, "alpha": 0.01,
        "batch_size": 50, "max_iter": 12, "random_state": 0, **solver,
    } | ({"loss": "poisson"} if task == "poisson" else {})  # fmt: skip
    theirs = getattr(neural_network, name)(**settings)
    # A step too small to change a weight shows where the same seed starts.
    start = clone(theirs).set_params(learning_rate_init=1e-300, max_iter=1).fit(X, y)
    kind = MLPClassifier if name == "MLPClassifier" else MLPRegressor
    ours = kind(**settings, initial_weights=(start.coefs_, start.intercepts_)).fit(X, y)
    theirs.fit(X, y)
    np.testing.assert_allclose(weights_of(ours), weights_of(theirs), rtol=0, atol=1e-8)
    if task != "multioutput":  # scikit-learn reports a mean over outputs, but descends their sum
        np.testing.assert_allclose(ours.loss_curve_, theirs.loss_curve_, rtol=1e-8)
    for method in ("predict", "predict_proba", "predict_log_proba"):
        if hasattr(theirs, method):
            np.testing.assert_allclose(
                getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-7
            )


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("extra", ["plain", "penalty", "weights", "average"])
def test_the_perceptron_with_margin_zero_is_scikit_learns(classes, extra):
    X, y = problem(rows=200, columns=20, classes=classes)
    sample_weight = np.linspace(0.1, 2, 200) if extra == "weights" else None
    shared = {"class_weight": {0: 3, 1: 0.5}} if extra == "weights" else {}
    theirs = linear_model.SGDClassifier(
        loss="perceptron", learning_rate="constant", eta0=0.6, max_iter=7, tol=None, shuffle=False,
        penalty="l2" if extra == "penalty" else None, alpha=0.05, average=extra == "average", **shared,
    ).fit(X, y, sample_weight=sample_weight)  # fmt: skip
    ours = Perceptron(
        margin=0, eta=0.3, n_iter=7, alpha=0.05 * (extra == "penalty"),
        keep="average" if extra == "average" else "last", **shared,
    ).fit(X, y, sample_weight)  # fmt: skip
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-9)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-9)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-8)
    if extra == "plain":
        plain = linear_model.Perceptron(eta0=0.6, max_iter=7, tol=None, shuffle=False).fit(X, y)
        np.testing.assert_allclose(ours.coef_, plain.coef_, atol=1e-9)


CLASSIFIERS = [
    MLPClassifier((16,), learning_rate_init=0.02, random_state=0),
    Perceptron(keep="average"),
]


@pytest.mark.parametrize("model", CLASSIFIERS, ids=["mlp", "perceptron"])
def test_in_meta_estimators(model):
    X, _ = problem(rows=300)
    y = np.where(X[:, 0] + X[:, 1] > 0, "yes", "no")
    grid = {f"{type(model).__name__.lower()}__alpha": [0, 0.01]}
    search = GridSearchCV(
        make_pipeline(StandardScaler(), model), grid, n_jobs=2, error_score="raise"
    )
    serial = clone(search).set_params(n_jobs=1).fit(X, y)
    assert search.fit(X, y).best_score_ == serial.best_score_ > 0.9
    assert CalibratedClassifierCV(model).fit(X, y).score(X, y) > 0.9
    assert BaggingClassifier(model, 3, max_samples=0.8, random_state=0).fit(X, y).score(X, y) > 0.9
    importances = permutation_importance(clone(model).fit(X, y), X, y, n_jobs=2, random_state=0)
    assert set(np.argsort(importances.importances_mean)[-2:]) == {0, 1}


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("model", CLASSIFIERS, ids=["mlp", "perceptron"])
def test_data_frames(model, frame):
    X, y = problem(columns=3)
    table = frame({"a": X[:, 0], "b": X[:, 1], "c": X[:, 2]})
    fitted = pickle.loads(pickle.dumps(clone(model).fit(table, y)))
    assert fitted.feature_names_in_.tolist() == ["a", "b", "c"]
    np.testing.assert_array_equal(fitted.predict(table), clone(model).fit(X, y).predict(X))
    with pytest.raises(ValueError, match="same order"):
        fitted.predict(table[["b", "a", "c"]])
    assert not hasattr(fitted.fit(X, y), "feature_names_in_")
