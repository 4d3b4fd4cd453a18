"""Whatever is done to a fitted estimator, the kernels get only what suits them."""

import copy
import sys

import numpy as np
import pytest
from scipy import sparse
from stressing import ROUNDS, SEED, pick, result_or_clear_error
from support import assert_same_bits, problem
from tabular import answers

from rosenblatt import (
    DivergenceError,
    MLPClassifier,
    MLPRegressor,
    Perceptron,
    TableClassifier,
    load,
    save,
    to_onnx,
)
from rosenblatt.training.threads import thread_count

X, y = problem()
every_estimator = pytest.mark.parametrize("kind", [MLPClassifier, MLPRegressor, Perceptron])


def fitted(kind, rows=X):
    settings = {} if kind is Perceptron else {"hidden_layer_sizes": (5, 5), "max_iter": 2}
    return kind(random_state=0, **settings).fit(rows, y)


def assert_every_use_is_refused(model, message, folder, rows=X, labels=y):
    for use in (
        lambda: model.predict(rows),
        lambda: answers(model, rows),
        lambda: model.partial_fit(rows, labels),
        lambda: save(model, folder / "model"),
        lambda: to_onnx(model),
    ):
        with pytest.raises(ValueError, match=message):
            use()


@every_estimator
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("columns", [1, 5000])
def test_the_width_cannot_be_edited_to_let_other_rows_in(kind, form, columns):
    model, rows = fitted(kind), form(np.ones((len(y), columns)))
    with pytest.raises(AttributeError, match="n_features_in_"):
        model.n_features_in_ = columns
    with pytest.raises(AttributeError, match="n_features_in_"):
        del model.n_features_in_  # without which scikit-learn checks no width
    with pytest.raises(ValueError, match="The model has 6 columns"):
        model.feature_names_in_ = ["a"] * columns
    for use in (lambda: model.predict(rows), lambda: model.partial_fit(rows, y)):
        with pytest.raises(ValueError, match="expecting 6 features"):
            use()


def test_the_number_of_outputs_cannot_be_edited():
    model = MLPRegressor(max_iter=1).fit(X, X)
    with pytest.raises(AttributeError, match="n_outputs_"):
        model.n_outputs_ = 2


@pytest.mark.parametrize("kind", [MLPClassifier, Perceptron, TableClassifier])
@pytest.mark.parametrize("classes", [[0, 1], range(9), [[0, 1, 2]], [0, 0, 1], None], ids=repr)
def test_another_number_of_classes_is_refused(kind, classes):
    model = TableClassifier(model="logistic").fit(X, y) if kind is TableClassifier else fitted(kind)
    with pytest.raises(ValueError, match="need 3 distinct classes"):
        model.classes_ = classes
    assert model.classes_.tolist() == [0, 1, 2]


@pytest.mark.parametrize("kind", [MLPClassifier, Perceptron])
def test_classes_may_be_renamed(kind):
    model, twin, names = fitted(kind), fitted(kind), np.array(["c", "a", "b"])
    model.classes_ = names.tolist()
    assert_same_bits(model.partial_fit(X, names[y], classes=names), twin.partial_fit(X, y))
    np.testing.assert_array_equal(model.predict(X), names[twin.predict(X)])


def test_reshaping_the_perceptrons_weights_in_place_changes_nothing():
    model = fitted(Perceptron)
    expected = model.net_input(X)
    model.w_.resize((7, 3), refcheck=False)
    with pytest.raises(ValueError, match="does not own its data"):
        model.w_.resize((3, 2), refcheck=False)
    np.testing.assert_array_equal(model.net_input(X), expected)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda model: model.coefs_[0].resize((2, 2), refcheck=False), r"coefs_\[0\] has shape"),
        (lambda model: model.intercepts_[1].resize(99, refcheck=False), r"intercepts_\[1\] has"),
        (lambda model: model.coefs_.pop(), "list of 3 arrays"),
        (lambda model: model.intercepts_.append(np.ones(1)), "list of 3 arrays"),
        (lambda model: model.coefs_.insert(0, [[1], []]), "must hold arrays of numbers"),
        (lambda model: model.coefs_.reverse(), "has shape"),
        (lambda model: model.intercepts_[0].fill(np.inf), "infinity"),
        (lambda model: model.coefs_[0].fill(1e38), "too large for float32 once it is scaled"),
        (lambda model: setattr(model, "coefs_", [1j * w for w in model.coefs_]), "complex"),
        (lambda model: setattr(model, "coefs_", ["a", "b", "c"]), "array of numbers"),
    ],
)
def test_edited_layers(edit, message, tmp_path):
    model = fitted(MLPRegressor, 1000 * X.astype(np.float32))
    edit(model)
    assert_every_use_is_refused(model, message, tmp_path)


@every_estimator
@pytest.mark.parametrize("n_jobs", [0, 2.5, "2"])
def test_threads_set_after_the_fit(kind, n_jobs):
    with pytest.raises(ValueError, match="n_jobs"):
        fitted(kind).set_params(n_jobs=n_jobs).predict(X)


@every_estimator
@pytest.mark.usefixtures("eager_threads")
def test_threads_counted_in_a_small_numpy_type(kind):
    expected = fitted(kind).predict(X)
    np.testing.assert_array_equal(fitted(kind).set_params(n_jobs=np.int8(7)).predict(X), expected)
    assert thread_count(10**12, 1e18) < 1000


@pytest.mark.parametrize("threshold", [np.nan, None, 10**400])
def test_a_threshold_set_after_the_fit(threshold):
    with pytest.raises(ValueError, match="thresholds"):
        fitted(Perceptron).set_params(thresholds=threshold).predict(X)


def test_extreme_settings_overflow_nothing():
    for settings in (
        {"learning_rate": "cosine", "max_iter": sys.maxsize, "batch_size": 7},
        {"learning_rate": "invscaling", "power_t": 1e6},
    ):
        assert fitted(MLPRegressor).set_params(**settings).partial_fit(X, y).t_ == 3 * len(X)
    assert MLPRegressor(solver="lbfgs", tol=1e200).fit(X, y).n_iter_ == 0
    with pytest.raises(DivergenceError, match="L-BFGS overflowed"):
        MLPRegressor((5, 5), solver="lbfgs", alpha=1e300, random_state=0).fit(X, y)


SETTINGS = {
    "hidden_layer_sizes": [(5,), (5, 5), [5, 6], ()],
    "activation": ["gelu", "tanh", "step", "sign"],
    "solver": ["adam", "sgd", "lbfgs"],
    "loss": ["squared_error", "log_loss", "poisson", "huber"],
    "batch_size": [1, np.uint8(200), 10**30],
    "fit_intercept": [True, False, [True] * 3, [True]],
    "residual": [True, False],
    "early_stopping": [True, False],
    "warm_start": [True, False],
    "dropout": [0.0, 0.999999],
    "max_grad_norm": [None, 1e-300],
    "scale": [True, False],
    "keep": ["last", "average", "best"],
    "alpha": [0.0, 49.999, 1e300],
    "class_weight": [None, "balanced", {0: 0}],
    "n_jobs": [1, 3, -9],
    "shuffle": [True, False],
}


@every_estimator
@pytest.mark.filterwarnings("ignore")  # many of these settings have no effect together
@pytest.mark.usefixtures("eager_threads")
def test_settings_changed_at_random_between_calls(kind, tmp_path):
    original, rng, refusals = fitted(kind), np.random.default_rng(SEED), []
    names = [name for name in SETTINGS if name in original.get_params()]
    for _ in range(ROUNDS // 3):
        model = copy.deepcopy(original)
        for _ in range(3):
            model.set_params(**{name: pick(rng, SETTINGS[name]) for name in rng.choice(names, 2)})
            rows = pick(rng, [X, X.astype(np.float32), sparse.csr_array(X)])
            with result_or_clear_error(refusals):
                pick(rng, [model.fit, getattr(model, "partial_fit", model.fit)])(rows, y)
            assert np.isfinite(answers(model, rows)).all()
        with result_or_clear_error(refusals):
            save(model, tmp_path / "model")
            np.testing.assert_array_equal(answers(load(tmp_path / "model"), X), answers(model, X))
    assert 0 < len(refusals) < ROUNDS
