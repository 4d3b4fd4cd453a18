import copy
import itertools
import pickle
import re

import numpy as np
import oracle
import pytest
from scipy import sparse
from scipy.special import softmax
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from support import GATE_INPUTS, XOR, assert_same_bits, problem

from rosenblatt import MLPClassifier, MLPRegressor, Perceptron, TableClassifier, trace

AND = [-1, -1, -1, 1]


def test_the_textbook_table():
    steps = trace(Perceptron(eta=0.1), GATE_INPUTS, AND)
    w = [0.0, 0.0, 0.0]
    assert len(steps) == 40
    for number, step in enumerate(steps):
        x, target = GATE_INPUTS[number % 4], AND[number % 4]
        net = x[0] * w[1] + x[1] * w[2] + w[0]
        answer = 1 if net > 0 else -1
        update = 0.1 * (target - answer)
        w = [weight + update * value for weight, value in zip(w, [1, *x], strict=True)]
        assert (step.epoch, step.row) == (1 + number // 4, number % 4)
        assert (step.net_input, step.answer, step.target) == (net, answer, target)
        assert step.update == pytest.approx(update)
        assert step.weights.tolist() == w


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("store", [np.array, sparse.csr_array])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"shuffle": True},
        {"margin": 1, "alpha": 0.01},
        {"activation": "step", "thresholds": 0.3},
    ],
    ids=str,
)
def test_a_perceptron_ends_where_fit_does(settings, store, classes):
    X, y = problem(40, 30, classes)
    weights = np.arange(40) % 3
    model = Perceptron(n_iter=3, random_state=1, class_weight="balanced", **settings)
    steps = trace(model, store(X), y, weights)
    model.fit(store(X), y, weights)
    np.testing.assert_array_equal(steps[-1].weights, model.w_)
    assert sum(np.count_nonzero(step.update) for step in steps) == sum(model.errors_)
    assert sorted(step.row for step in steps if step.epoch == 2) == np.flatnonzero(weights).tolist()


def test_an_unseeded_trace_agrees_with_its_own_model():
    steps = trace(Perceptron(shuffle=True, keep="average"), *problem(classes=2))
    np.testing.assert_allclose(np.mean([step.weights for step in steps], axis=0), steps.model.w_)
    assert "keep='average'" in repr(steps)


@pytest.mark.parametrize(
    "model",
    [
        MLPClassifier(),
        MLPClassifier((200, 200), batch_size=170),
        MLPClassifier((8, 8), "tanh", dropout=0.3, residual=True, max_grad_norm=0.1, batch_size=64),
        MLPClassifier((), solver="sgd", learning_rate="adaptive", tol=1, n_iter_no_change=1),
        MLPRegressor((5,), learning_rate="cosine", scale=True, tol=9, n_iter_no_change=2),
    ],
    ids=repr,
)
@pytest.mark.parametrize("store", [np.array, sparse.csr_array])
def test_a_network_ends_where_fit_does(model, store):
    X, y = problem(330)
    model = clone(model).set_params(max_iter=6, random_state=0)
    steps = trace(model, store(X), y)
    model.fit(store(X), y)
    assert_same_bits(steps.model, model)
    assert steps[-1].epoch == model.n_iter_
    for layer, weights, bias in zip(steps[-1].layers, model.coefs_, model.intercepts_, strict=True):
        np.testing.assert_array_equal(layer.weights, weights)
        np.testing.assert_array_equal(layer.bias, bias)
    total = sum(step.loss * len(step.rows) for step in steps if step.epoch == 2)
    assert total / 330 == pytest.approx(model.loss_curve_[1])


def test_a_networks_numbers_are_those_of_backpropagation():
    X, y = problem(330)
    steps = trace(MLPClassifier((7, 5), "tanh", alpha=0.5, max_iter=2, random_state=0), X, y)
    for earlier, step in itertools.pairwise(steps):
        layers = [(layer.weights, layer.bias) for layer in earlier.layers]
        rows, targets = X[step.rows], np.eye(3)[y[step.rows]]
        z, hidden, _ = oracle.forward(layers, rows, "tanh")
        loss, gradients = oracle.objective(layers, rows, targets, "tanh", "log_loss", 0.5)
        assert step.loss == pytest.approx(loss)
        values = [*hidden, softmax(z, 1)]
        deltas = values[2] - targets
        for index in (2, 1, 0):
            layer = step.layers[index]
            ours = layer.activations, layer.deltas, layer.weight_gradient, layer.bias_gradient
            for got, wanted in zip(ours, (values[index], deltas, *gradients[index]), strict=True):
                np.testing.assert_allclose(got, wanted, atol=1e-12)
            if index:
                deltas = deltas @ layers[index][0].T * (1 - values[index - 1] ** 2)


def test_the_gradient_under_dropout_is_the_one_that_was_used():
    model = MLPClassifier(
        (9,), solver="sgd", momentum=0, dropout=0.5, batch_size=50, random_state=0
    )
    first, second = (step.layers[0] for step in trace(model, *problem(), max_steps=2))
    np.testing.assert_allclose(second.weights, first.weights - 0.001 * second.weight_gradient)


@pytest.mark.parametrize(
    "model", [Perceptron(shuffle=True), MLPClassifier((3,), max_iter=3, warm_start=True)], ids=repr
)
def test_nothing_of_the_callers_changes(model, capsys):
    X, y = problem()
    model = clone(model).set_params(random_state=np.random.RandomState(0)).fit(X, y)
    model.verbose = True
    before = pickle.dumps((model, X, y))
    steps = trace(model, X, y)
    assert pickle.dumps((model, X, y)) == before
    assert not capsys.readouterr().out
    assert_same_bits(steps.model, copy.deepcopy(model).fit(X, y))


def test_it_reads_as_a_table():
    steps = trace(Perceptron(eta=0.1, n_iter=100), GATE_INPUTS, XOR)
    assert len(repr(steps).splitlines()) == 63
    assert "400 steps" in repr(steps)
    assert steps[:4]._repr_html_().count("<tr>") == 5
    assert steps.to_frame()["update"].tolist() == [step.update for step in steps]
    frame = trace(MLPClassifier((3,)), GATE_INPUTS, XOR, max_steps=5).to_frame()
    assert frame["layer"].tolist() == [1, 2] * 5


def test_a_wide_networks_table_says_which_row_each_delta_belongs_to():
    steps = trace(MLPClassifier((9,), random_state=3), GATE_INPUTS, XOR, max_steps=1)
    order = steps[0].rows.tolist()
    assert order != sorted(order)
    assert repr(steps).splitlines()[1].split()[1:5] == list(map(str, order))


def test_a_small_network_is_printed_in_full():
    steps = trace(MLPClassifier((3,), "tanh", random_state=3), GATE_INPUTS, XOR, max_steps=1)
    (step,) = steps
    assert step.rows.tolist() != sorted(step.rows)
    wanted = []
    for layer in step.layers:
        for matrix in (layer.activations, layer.deltas):
            by_row = dict(zip(step.rows, matrix, strict=True))
            wanted += [(f"row {row}", by_row[row]) for row in range(4)]
        wanted += [(f"input {at}", values) for at, values in enumerate(layer.weight_gradient, 1)]
        wanted.append(("bias", layer.bias_gradient))
    lines = repr(steps).splitlines()
    assert max(map(len, lines)) <= 80
    in_notebook = [re.sub("<.*?>", " ", row) for row in steps._repr_html_().split("<tr>")[2:]]
    for table in (lines[1:], in_notebook):
        for line, (name, values) in zip(table, wanted, strict=True):
            printed = np.array(line.partition(name)[2].split(), float)
            np.testing.assert_allclose(printed, values, rtol=1e-3, strict=True)


def test_one_short_batch_does_not_put_the_long_ones_in_full():
    steps = trace(MLPClassifier((2,), batch_size=58, max_iter=2), *problem())
    assert "unit 1" in repr(steps[2:3])
    assert "58×2, norm" in repr(steps[2:])


def test_a_diverging_fit_is_traced_until_it_does():
    steps = trace(MLPRegressor(solver="sgd", learning_rate_init=100), *problem(classes=0))
    assert steps.model is None
    assert steps[-1].loss > 1e6
    assert "diverged" in repr(steps)


def test_bad_input(monkeypatch):
    with pytest.raises(TypeError, match="got TableClassifier"):
        trace(TableClassifier(), GATE_INPUTS, XOR)
    with pytest.raises(TypeError, match=r"Give it pipeline\[-1\]"):
        trace(make_pipeline(Perceptron()), GATE_INPUTS, XOR)
    with pytest.raises(ValueError, match="lbfgs"):
        trace(MLPClassifier(solver="lbfgs"), GATE_INPUTS, XOR)
    with pytest.raises(ValueError, match="NaN"):
        trace(Perceptron(), [[np.nan], [1]], [0, 1])
    monkeypatch.setattr("rosenblatt.explain.tracing._MOST_NUMBERS", 1000)
    with pytest.raises(ValueError, match="max_steps"):
        trace(Perceptron(), GATE_INPUTS, XOR)
