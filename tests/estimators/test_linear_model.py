"""`linear_model.Perceptron` stands in for scikit-learn's, which is the oracle."""

import inspect
import pickle
import platform
import warnings

import numpy as np
import pytest
import sklearn
from matplotlib.figure import Figure
from scipy import sparse
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.linear_model.tests import test_perceptron as their_tests
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)
from support import assert_same_bits, problem, require_onnxruntime

import rosenblatt
from rosenblatt import plot, streaming
from rosenblatt.cli.main import main
from rosenblatt.linear_model import Perceptron

# Older versions left the penalty out of the objective that they stop by.
COUNTS_THE_PENALTY = tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 9)
X, y = problem()


def pair(**settings):
    return [kind(shuffle=False, **settings) for kind in (Perceptron, linear_model.Perceptron)]


def assert_same_fit(ours, theirs):
    assert (ours.n_iter_, ours.t_) == (theirs.n_iter_, theirs.t_)
    assert ours.coef_.dtype == theirs.coef_.dtype
    precision = 1e-4 if ours.coef_.dtype == np.float32 else 1e-11
    for name in ("coef_", "intercept_"):
        expected = getattr(theirs, name)
        slack = precision * max(1, abs(expected).max())
        assert getattr(ours, name).shape == expected.shape
        np.testing.assert_allclose(getattr(ours, name), expected, rtol=0, atol=slack)


def drawn(seed):
    """Rows, labels, their weights, and settings."""
    rng = np.random.default_rng(seed)

    def one_of(*options):
        return options[rng.integers(len(options))]

    classes, dtype = one_of(2, 2, 3, 5, 19), one_of(np.float32, np.float64)
    rows, _ = problem(one_of(150, 400), one_of(1, 3, 9, 40, 70), classes, seed, dtype)
    labels = rows @ rng.normal(size=(rows.shape[1], classes)) + rng.gumbel(
        size=(len(rows), classes)
    )
    labels = labels.argmax(axis=1)
    labels[: 2 * classes] = np.arange(2 * classes) % classes
    penalty = one_of(None, None, "l1", "l2", "elasticnet")
    rows *= rng.random(rows.shape) < one_of(0.3, 1)
    if penalty in (None, "l1") and one_of(True, False):
        rows = rows.round()  # so that many net inputs are tied at zero, or nearly
    settings = {
        "penalty": penalty,
        "alpha": one_of(1e-4, 3e-3, 0.07),
        "l1_ratio": one_of(0.15, 0.8),
        "eta0": one_of(1.0, 0.1, 2.5),
        "fit_intercept": one_of(True, True, False),
        "max_iter": one_of(3, 30),
        "tol": one_of(None, 1e-3, 1e-3, 0.11),
        "n_iter_no_change": one_of(1, 2, 5),
        "early_stopping": one_of(False, False, True),
        "validation_fraction": 0.25,
        "class_weight": one_of(None, None, "balanced", {0: 2.5, 1: 0.3}),
        "random_state": seed,
    }
    if penalty and not (COUNTS_THE_PENALTY or settings["early_stopping"]):
        settings["tol"] = None
    weights = one_of(None, rng.random(len(rows)) * (rng.random(len(rows)) < 0.8))
    return one_of(np.array, sparse.csr_matrix)(rows), labels, weights, settings


@pytest.mark.parametrize("seed", range(150))
def test_unshuffled_fits_reach_scikit_learns_weights(seed):
    rows, labels, weights, settings = drawn(seed)
    ours, theirs = (each.fit(rows, labels, sample_weight=weights) for each in pair(**settings))
    assert_same_fit(ours, theirs)
    if settings["penalty"] is None and platform.machine() in ("x86_64", "AMD64"):
        # Elsewhere scikit-learn's compiler fuses products with sums.
        np.testing.assert_array_equal(ours.coef_, theirs.coef_)


@pytest.mark.parametrize("store", [np.array, sparse.csr_matrix])
@pytest.mark.parametrize("penalty", ["l2", "elasticnet"])
@pytest.mark.parametrize("alpha", [0.9, 1, 10])
def test_a_penalty_may_be_strong_enough_to_wipe_the_weights(store, penalty, alpha):
    tol = 1e-3 if COUNTS_THE_PENALTY else None
    models = pair(penalty=penalty, alpha=alpha, max_iter=12, tol=tol)
    assert_same_fit(*(each.fit(store(X), y) for each in models))


@pytest.mark.parametrize("penalty", [None, "l1", "l2"])
@pytest.mark.parametrize("labels", [y, y > 0], ids=["three", "two"])
def test_continued_fits(penalty, labels):
    models = pair(penalty=penalty, alpha=0.01, max_iter=3, tol=None, warm_start=True)
    start = np.random.default_rng(0).normal(size=(3 if labels is y else 1, 7))
    for step in (
        lambda model: model.partial_fit(X[:50], labels[:50], np.unique(labels)),
        lambda model: model.partial_fit(sparse.csr_matrix(X[50:]), labels[50:]),
        lambda model: model.fit(X, labels),
        lambda model: model.fit(X, labels, start[:, 1:].copy(), start[:, 0].copy()),
        lambda model: model.set_params(warm_start=False).fit(X, labels, start[:, 1:].copy()),
        lambda model: model.partial_fit(X, labels),
    ):
        assert_same_fit(*map(step, models))
    ours, theirs = models
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-9)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X), strict=True)


@pytest.mark.parametrize("penalty", [None, "elasticnet"])
def test_threads_change_no_bit(eager_threads, penalty):
    rows, labels = problem(500, 60, 5)
    assert_same_bits(*(Perceptron(penalty=penalty, n_jobs=n).fit(rows, labels) for n in (1, 3)))


def test_the_interface_is_scikit_learns():
    assert Perceptron().get_params() == linear_model.Perceptron().get_params()
    for method in ("__init__", "fit", "partial_fit"):
        ours, theirs = (
            [(each.name, each.kind) for each in inspect.signature(function).parameters.values()]
            for function in (getattr(model.__class__, method) for model in pair())
        )
        assert ours == theirs
    ours, theirs = (each.fit(X, y) for each in pair())
    assert [name for name in dir(theirs) if name.endswith("_") and name[0] != "_"] == [
        name
        for name in dir(theirs)
        if name.endswith("_") and name[0] != "_" and hasattr(ours, name)
    ]
    check_dataframe_column_names_consistency("Perceptron", Perceptron())


def their_cases():
    for name, test in vars(their_tests).items():
        if name.startswith("test_"):
            marks = [mark for mark in getattr(test, "pytestmark", []) if mark.name == "parametrize"]
            cases = [[each] for each in marks[0].args[1]] if marks else [[]]
            yield from (pytest.param(test, case, id=name) for case in cases)


@pytest.mark.parametrize(("test", "arguments"), list(their_cases()))
def test_scikit_learns_own_tests(monkeypatch, test, arguments):
    monkeypatch.setattr(their_tests, "Perceptron", Perceptron)
    test(*arguments)


@parametrize_with_checks(
    [Perceptron()],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": "scikit-learn excuses its own"
        for kind in ("dense", "sparse")
    },
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_it_warns_only_if_it_could_have_stopped_sooner():
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        Perceptron(max_iter=2).fit(X, y)
    with warnings.catch_warnings(action="error"):
        assert Perceptron(max_iter=2, tol=None).fit(X, y).n_iter_ == 2
        assert Perceptron().fit(X, y).n_iter_ < 1000


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Perceptron(penalty="L3").fit(X, y), "'penalty'"),
        (lambda: Perceptron().fit(X, y * 0), "one class"),
        (lambda: Perceptron().fit(X, y, np.zeros((3, 5))), "coef_init has shape"),
        (lambda: Perceptron().fit(X, y > 0, None, [1, 2]), "intercept_init has shape"),
        (lambda: Perceptron(early_stopping=True).partial_fit(X, y, [0, 1, 2]), "early_stopping"),
        (lambda: Perceptron(class_weight="balanced").partial_fit(X, y, [0, 1, 2]), "balanced"),
        (lambda: Perceptron(eta0=1e300).fit(X * 1e300, y), "Lower eta0"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_it_does_not_stream(tmp_path):
    with pytest.raises(TypeError, match="rows in memory"):
        streaming.fit(Perceptron(), tmp_path / "rows.csv", "y")


def test_sparsify_and_densify():
    with pytest.raises(NotFittedError):
        Perceptron().sparsify()
    model = Perceptron(penalty="l1", alpha=0.1).fit(X, y)
    dense, answers = model.coef_.copy(), model.predict(X)
    assert model.sparsify().coef_.nnz == np.count_nonzero(dense) < dense.size
    np.testing.assert_array_equal(model.predict(X), answers)
    model.coef_, model.intercept_ = model.coef_ * 2, model.intercept_ * 2
    assert sparse.issparse(model.coef_)
    np.testing.assert_array_equal(model.densify().coef_, dense * 2)


@pytest.mark.parametrize("labels", [y, np.where(y > 0, "yes", "no")], ids=["three", "two"])
def test_it_is_stored_and_exported(tmp_path, labels):
    model = Perceptron(penalty="elasticnet", class_weight="balanced").fit(X, labels).sparsify()
    rosenblatt.save(model, tmp_path / "model")
    graph = rosenblatt.to_onnx(model).SerializeToString()
    label, scores = require_onnxruntime().InferenceSession(graph).run(None, {"X": X})
    np.testing.assert_array_equal(label, model.predict(X))
    np.testing.assert_allclose(scores.squeeze(), model.decision_function(X), atol=1e-9)
    twins = [rosenblatt.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))]
    for twin in twins:
        assert (type(twin), twin.get_params(), twin.t_) == (
            Perceptron,
            model.get_params(),
            model.t_,
        )
        assert sparse.issparse(twin.coef_)
    for each in (model, *twins):
        assert_same_bits(each.set_params(class_weight=None).partial_fit(X, labels), model)


def test_the_commands_read_its_file(tmp_path, capsys):
    model = Perceptron().fit(X, y)
    rosenblatt.save(model, tmp_path / "model")
    np.savetxt(tmp_path / "rows.csv", X, delimiter=",")
    main(["predict", str(tmp_path / "model"), str(tmp_path / "rows.csv")])
    assert capsys.readouterr().out.split()[1:] == list(map(str, model.predict(X)))
    main(["inspect", str(tmp_path / "model")])
    assert "linear_model.Perceptron" in capsys.readouterr().out


@pytest.mark.parametrize("penalty", [None, "elasticnet"])
def test_a_trace_follows_the_real_fit(penalty):
    model = Perceptron(penalty=penalty, alpha=0.01)
    steps = rosenblatt.trace(model, X[:30], y[:30])
    assert len(steps) == 30 * model.fit(X[:30], y[:30]).n_iter_
    np.testing.assert_allclose(steps[-1].weights, model.w_, atol=1e-12)


def test_it_is_plotted():
    model = Perceptron().fit(X[:, :2], y).sparsify()
    assert plot.errors(model, ax=Figure().subplots()).lines[0].get_ydata().tolist() == model.errors_
    assert plot.network(model, ax=Figure().subplots()).collections
    animation = plot.animate(model, X[:, :2], y, max_frames=3, ax=Figure().subplots())
    animation.to_jshtml()
    assert animation.axes.get_title() == f"epoch {model.n_iter_}"


@pytest.mark.parametrize("name", ["max_iter", "eta0", "penalty", "tol"])
def test_the_textbooks_points_here(name):
    with pytest.raises(TypeError, match=f"no {name}.*rosenblatt.linear_model"):
        rosenblatt.Perceptron(**{name: 1})
    with pytest.raises(ValueError, match=f"no {name}.*rosenblatt.linear_model"):
        rosenblatt.Perceptron().set_params(**{name: 1})
