"""Bad input gets an error that names the cause, and costs the user nothing."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.exceptions import NotFittedError
from support import problem, weights_of

from rosenblatt import DivergenceError, MLPClassifier, MLPRegressor, Perceptron

X, y = problem()
every_estimator = pytest.mark.parametrize("kind", [MLPClassifier, MLPRegressor, Perceptron])


def spoiled(array, value, place=(7, 2)):
    array = array.astype(float)
    array[place] = value
    return array


def malformed(part, position, value, kind=sparse.csr_array):
    matrix = kind(X)
    getattr(matrix, part)[position] = value
    return matrix


BAD_DATA = {
    "NaN, first at row 7, column 2": (spoiled(X, np.nan), y),
    "infinity.*row 7, column 2": (spoiled(X, -np.inf), y),
    "X contains NaN, first at row 7, column 2": (sparse.csr_array(spoiled(X, np.nan)), y),
    "y contains NaN, first at row 5": (X, spoiled(y, np.nan, 5)),
    "0 sample": (X[:0], y[:0]),
    "0 feature": (X[:, :0], y),
    "X has 120 rows, but y has 119": (X, y[1:]),
    "Expected 2D array": (X[:, 0], y),
    "could not convert string": (np.full((120, 6), "a"), y),
    "target y is None": (X, None),
    "masked": (np.ma.masked_greater(X, 1), y),
    "malformed sparse.*indices must be < 6": (malformed("indices", 3, 10**6), y),
    "malformed sparse.*indices must be >= 0": (malformed("indices", 3, -1, sparse.csc_array), y),
    "malformed sparse.*non-decreasing": (malformed("indptr", 3, 10**6), y),
    "malformed sparse.*exceeds": (malformed("row", 3, 10**6, sparse.coo_array), y),
    "sample_weight has shape": (X, y, np.ones(3)),
    "sample_weight must not be negative": (X, y, -np.ones(120)),
    "sample_weight contains NaN": (X, y, np.full(120, np.nan)),
    "weight is zero": (X, y, np.zeros(120)),
}


@every_estimator
@pytest.mark.parametrize("message", BAD_DATA)
def test_bad_data_is_named_and_the_model_is_kept(kind, message):
    arguments = dict(zip(("X", "y", "sample_weight"), BAD_DATA[message], strict=False))
    fresh, fitted = kind(), kind().fit(X, y)
    before = fitted.predict(X)
    for call in (fresh.fit, fitted.fit, fitted.partial_fit):
        with pytest.raises(ValueError, match=message):
            call(**arguments)
    np.testing.assert_array_equal(fitted.predict(X), before)
    assert vars(fresh) == vars(kind())


@pytest.mark.parametrize("settings", [{"scale": False}, {"early_stopping": True}])
def test_a_nan_is_found_in_any_row(settings):
    for row in range(120):
        weights = 1.0 * (np.arange(120) != row)
        with pytest.raises(ValueError, match=f"NaN, first at row {row},"):
            MLPRegressor(**settings).fit(
                spoiled(X, np.nan, (row, 0)), y, weights if row % 2 else None
            )


@every_estimator
def test_bad_rows_to_predict(kind):
    with pytest.raises(NotFittedError):
        kind().predict(X)
    model = kind().fit(X.astype(np.float32), y)
    for rows, message in [
        (spoiled(X, np.nan), "NaN"),
        (spoiled(np.tile(X, (50, 1)), np.inf, (5000, 1)), "infinity.*row 5000"),
        (spoiled(X, 1e300), "too large for float32"),
        (X[:, :5], "5 features"),
        (malformed("indices", 3, 6), "malformed"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.predict(rows)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (X[:, 0], "continuous"),
        (["a", np.nan, "b"] * 40, "missing label"),
        (["a", None, "b"] * 40, "missing label"),
        (pd.Series(["a", None, "b"] * 40, dtype="string"), "missing label"),
        (["a", 1, "b"] * 40, "int and str"),
    ],
)
@pytest.mark.parametrize("kind", [MLPClassifier, Perceptron])
def test_bad_labels(kind, labels, message):
    with pytest.raises(ValueError, match=message):
        kind().fit(X, labels)


@pytest.mark.parametrize("kind", [MLPClassifier, Perceptron])
def test_labels_outside_the_classes(kind):
    with pytest.raises(ValueError, match="classes must be passed"):
        kind().partial_fit(X, y)
    for classes in ([0, 1], [0, 1, 5], ["0", "1", "2"]):
        with pytest.raises(ValueError, match="not among the model's classes"):
            kind().partial_fit(X, y, classes=classes)
    with pytest.raises(ValueError, match="not the same"):
        kind().fit(X, y).partial_fit(X, y, classes=[0, 1, 2, 3])
    with pytest.raises(ValueError, match="class_weight names 7"):
        kind(class_weight={7: 2}).fit(X, y)


@every_estimator
@pytest.mark.parametrize(
    "value", ["nonsense", -2.5j, np.nan, [[0]], object()], ids=lambda value: type(value).__name__
)
def test_every_setting_is_checked(kind, value):
    for name in kind().get_params():
        with pytest.raises(ValueError, match=name):
            kind(**{name: value}).fit(X, y)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (MLPClassifier((5, 0)), "hidden_layer_sizes"),
        (MLPClassifier((2.5,)), "hidden_layer_sizes"),
        (MLPClassifier(dropout=1), "dropout"),
        (MLPClassifier(n_jobs=0), "n_jobs"),
        (MLPClassifier(fit_intercept=[True]), "1 values, but there are 2 layers"),
        (
            MLPClassifier((), initial_weights=([np.ones((5, 3))], [np.ones(3)])),
            r"shape \(5, 3\).*\(6, 3\)",
        ),
        (MLPClassifier((), initial_weights=([[[1]]] * 2, [None] * 2)), "list of 1 arrays"),
        (MLPClassifier(initial_weights=([[[1]]], [])), "one for each of initial coefs"),
        (MLPClassifier(early_stopping=True, validation_fraction=0), "validation set is too small"),
        (Perceptron(initial_weights=np.ones((3, 6))), "bias, and then a weight for each column"),
        (Perceptron(alpha=100), "Keep alpha below 50"),
    ],
    ids=str,
)
def test_settings_that_do_not_fit(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)


def test_targets_that_do_not_fit():
    with pytest.raises(ValueError, match="poisson.*at least 0"):
        MLPRegressor(loss="poisson").fit(X, -y)
    with pytest.raises(ValueError, match="must hold numbers"):
        MLPRegressor().fit(X, ["a"] * 120)
    with pytest.raises(ValueError, match="only 0 and 1"):
        MLPClassifier().fit(X, np.column_stack([y, y]))
    with pytest.raises(ValueError, match="2 columns, but the model has 1"):
        MLPRegressor().partial_fit(X, y).partial_fit(X, X[:, :2])
    with pytest.raises(ValueError, match="together"):
        MLPRegressor().fit(X, y, X_val=X)
    with pytest.raises(ValueError, match="X_val contains NaN"):
        MLPRegressor().fit(X, y, X_val=spoiled(X, np.nan), y_val=y)
    with pytest.raises(ValueError, match="too large to standardise"):
        MLPRegressor().fit(X * 1e200, y)


@pytest.mark.parametrize("sizes", [(10**6, 10**6), (10**30,)])
def test_a_network_too_large_for_memory(sizes):
    with pytest.raises(MemoryError, match="GB.*hidden_layer_sizes"):
        MLPClassifier(sizes).fit(X, y)


def test_a_perceptron_too_large_for_memory():
    with pytest.raises(MemoryError, match="120 units"):
        Perceptron().fit(sparse.csr_array((120, 2**31 - 2)), np.arange(120))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("rate", [3, 1e3, 1e30])
@pytest.mark.parametrize("activation", ["relu", "identity"])
def test_divergence_is_an_error_that_keeps_the_old_weights(activation, rate, dtype):
    model = MLPRegressor((20, 20), activation, solver="sgd", max_iter=30, random_state=0).fit(
        X.astype(dtype), y
    )
    before, curve = weights_of(model), list(model.loss_curve_)
    for is_warm in (True, False):
        with pytest.raises(DivergenceError, match="diverged.*learning_rate_init"):
            model.set_params(learning_rate_init=rate, warm_start=is_warm).fit(X.astype(dtype), y)
        np.testing.assert_array_equal(weights_of(model), before)
        assert model.loss_curve_ == curve


def test_overflow_in_the_other_solvers():
    with pytest.raises(DivergenceError, match="starting weights"):
        MLPRegressor(solver="lbfgs", scale=False).fit(X * 1e200, y)
    with pytest.raises(DivergenceError, match="overflowed"):
        Perceptron(eta=1e300).fit(X * 1e300, y)


def test_bad_edits_to_weights():
    network, perceptron = MLPRegressor(max_iter=1).fit(X, y), Perceptron().fit(X, y)
    network.coefs_[0][0, 0] = perceptron.w_[0, 0] = np.nan
    for model in (network, perceptron):
        for call in (lambda m: m.predict(X), lambda m: m.partial_fit(X, y)):
            with pytest.raises(ValueError, match=r"(coefs_\[0\]|w_) contains NaN"):
                call(model)
    network.coefs_[0] = np.zeros((6, 1000))
    with pytest.raises(ValueError, match=r"coefs_\[0\] has shape"):
        network.predict(X)
    with pytest.raises(ValueError, match="w_ has shape"):
        perceptron.w_ = np.zeros(3)


@pytest.mark.parametrize("quantile", [0, 1])
def test_a_quantile_lies_strictly_between_0_and_1(quantile):
    with pytest.raises(ValueError, match="above 0 and below 1"):
        MLPRegressor(loss="quantile", quantile=quantile).fit([[0], [1]], [0, 1])


def test_a_quantile_that_loss_params_overrules_draws_a_warning():
    model = MLPRegressor((2,), loss="quantile", quantile=0.2, loss_params={"quantile": 0.9})
    with pytest.warns(UserWarning, match="no quantile in loss_params"):
        model.partial_fit([[0], [1]], [0, 1])
