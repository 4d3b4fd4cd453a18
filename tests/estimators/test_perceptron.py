import pickle

import numpy as np
import oracle
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from support import GATE_INPUTS, assert_same_bits, problem

from rosenblatt import Perceptron


@pytest.mark.parametrize(
    "labels", [("no", "yes"), (3, 8), (False, True), (-0.5, 0.5), (0, 1), (-1, 1)], ids=str
)
def test_any_labels_and_the_activation_only_sizes_the_update(labels):
    y = [labels[0]] * 3 + [labels[1]]
    sign, step = (Perceptron(activation=name).fit(GATE_INPUTS, y) for name in ("sign", "step"))
    assert sign.predict(GATE_INPUTS).tolist() == step.predict(GATE_INPUTS).tolist() == y
    np.testing.assert_array_equal(sign.w_, 2 * step.w_)


@pytest.mark.parametrize(
    ("activation", "label"), [("sign", -1), ("sign", 1), ("step", 0), ("step", 1)]
)
def test_one_class_that_is_one_of_the_answers(activation, label):
    model = Perceptron(activation=activation).fit(GATE_INPUTS, [label] * 4)
    assert model.predict(GATE_INPUTS).tolist() == [label] * 4


@pytest.mark.parametrize("label", [0, 7, "yes"])
def test_any_other_lone_class_is_refused(label):
    with pytest.raises(ValueError, match="only one class.*-1 and 1"):
        Perceptron().fit(GATE_INPUTS, [label] * 4)


def test_a_threshold():
    X, y = problem(classes=2)
    history, errors = oracle.perceptron(X.tolist(), 2 * y - 1, 0.01, 10, threshold=0.3)
    model = Perceptron(0.3).fit(X, y)
    assert (model.w_.tolist(), model.errors_) == (history[-1], errors)


def test_a_margin_is_met_once_the_updates_end():
    model = Perceptron(eta=0.1, n_iter=200, margin=1).fit(GATE_INPUTS, [-1, -1, -1, 1])
    assert model.errors_[-1] == 0
    assert (model.net_input(GATE_INPUTS) * [-1, -1, -1, 1]).min() > 1


@pytest.mark.parametrize("alpha", [0, 0.1, 20])
def test_the_average_is_over_every_visit(alpha):
    X, y = problem(classes=2)
    row_by_row = Perceptron(alpha=alpha)
    visited = [row_by_row.partial_fit(X[[i]], y[[i]], [0, 1]).w_.copy() for i in [*range(120)] * 3]
    model = Perceptron(n_iter=3, keep="average", alpha=alpha).fit(X, y)
    np.testing.assert_allclose(model.w_, np.mean(visited, axis=0), atol=1e-10)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_pocket_holds_the_best_epoch(classes):
    X, y = problem(rows=300, classes=classes)
    y[::7] = y[::7][::-1]
    weights = np.linspace(0.1, 2, 300)
    model = Perceptron(n_iter=30, keep="best", shuffle=True, random_state=0).fit(X, y, weights)
    scores = [
        Perceptron.from_weights(w, classes=range(classes)).score(X, y, weights)
        for w in model.weights_history_
    ]
    assert model.score(X, y, weights) == max(scores) > scores[-1]


@pytest.mark.parametrize("keep", ["last", "average", "best"])
def test_partial_fits_and_pickles_continue_bit_for_bit(keep):
    X, y = problem()
    model = Perceptron(keep=keep, alpha=0.01, shuffle=True, random_state=0, class_weight="balanced")
    whole = clone(model).fit(X, y)
    for epoch in range(10):
        model = pickle.loads(
            pickle.dumps(model.partial_fit(sparse.csr_array(X) if epoch % 2 else X, y, [0, 1, 2]))
        )
    assert_same_bits(model, whole)
    assert model.errors_ == whole.errors_
    np.testing.assert_array_equal(model.weights_history_, whole.weights_history_)


def test_shuffling_and_threads(eager_threads):
    X, y = problem(columns=30, classes=7)
    fits = [
        Perceptron(shuffle=True, random_state=seed, n_jobs=jobs).fit(X, y)
        for seed, jobs in ((0, 1), (0, 3), (1, 1))
    ]
    assert_same_bits(fits[0], fits[1])
    assert fits[0].errors_ == fits[1].errors_ != fits[2].errors_


@pytest.mark.parametrize("keep", ["last", "average", "best"])
def test_edits_take_effect(keep):
    model = Perceptron(keep=keep).fit(GATE_INPUTS, [0, 0, 0, 1])
    model.w_ = [-0.5, 1, 1]
    assert model.predict(GATE_INPUTS).tolist() == [0, 1, 1, 1]
    model.coef_[0, 1] = 0
    assert model.predict(GATE_INPUTS).tolist() == [0, 0, 1, 1]
    model.intercept_ = [-0.25]
    assert model.partial_fit(GATE_INPUTS, [0, 0, 1, 1]).w_.tolist() == [-0.25, 1, 0]


def test_millions_of_sparse_columns_and_the_historys_limit():
    X = sparse.random_array((300, 3_000_000), density=5e-6, format="csr", rng=0)
    y = np.arange(300) % 2
    model = Perceptron(n_iter=30, keep="average", alpha=1e-4).fit(X, y)
    assert model.score(X, y) > 0.99
    assert model.weights_history_.shape == (0, 3_000_001)
    assert Perceptron().fit(X[:, :299_999], y).weights_history_.shape == (3, 300_000)


def test_unsorted_and_repeated_sparse_entries():
    messy = sparse.csr_matrix(([1.0, 2, 3, 4], [2, 0, 2, 1], [0, 3, 4]), shape=(2, 3))
    assert_same_bits(Perceptron().fit(messy, [1, 0]), Perceptron().fit(messy.toarray(), [1, 0]))
    assert messy.indices.tolist() == [2, 0, 2, 1]


@pytest.mark.parametrize("classes", [2, 5])
def test_rows_sorted_by_class_are_named_as_the_cause(classes):
    X, y = np.random.default_rng(0).random((100, 2)), np.arange(100) % classes
    for labels, shuffle, is_named in (
        (np.sort(y)[::-1], False, True),
        (np.sort(y), True, False),
        (y, False, False),
    ):
        with pytest.warns(ConvergenceWarning) as caught:
            Perceptron(shuffle=shuffle, random_state=0).fit(X, labels)
        assert ("sorted by class" in str(caught[0].message)) == is_named
