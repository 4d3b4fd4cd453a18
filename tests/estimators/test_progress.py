import inspect
import sys

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import HAS_CALLBACKS, assert_same_bits, needs_callbacks, problem

from rosenblatt import MLPClassifier, Perceptron

if HAS_CALLBACKS:
    from sklearn import callback

X, y = problem()
MODELS = [
    MLPClassifier(max_iter=6, random_state=0),
    MLPClassifier(max_iter=6, random_state=0, solver="lbfgs"),
    Perceptron(n_iter=6, keep="average"),
]


class Recorder(callback.FitCallback if HAS_CALLBACKS else object):
    def __init__(self, stop_after=None):
        self.stop_after, self.events, self.models = stop_after, [], []

    def setup(self, estimator, context):
        self.events.append("setup")

    def teardown(self, estimator, context):
        self.events.append("teardown")

    def on_fit_task_begin(self, estimator, context):
        self.events.append(f"begin {context.task_name}")

    def on_fit_task_end(self, estimator, context, *, fitted_estimator=None):
        self.events.append(f"end {context.task_name}")
        self.models.append(fitted_estimator)
        return len(self.models) == self.stop_after


@needs_callbacks
@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("stop_after", [None, 3])
def test_callbacks_see_each_epoch_and_can_stop_the_fit(model, stop_after):
    recorder, epochs = Recorder(stop_after), stop_after or 6
    watched = clone(model).set_callbacks(recorder).fit(X, y)
    assert watched.n_iter_ == epochs
    assert recorder.events == [
        "setup",
        "begin fit",
        *["begin iteration", "end iteration"] * epochs,
        "end fit",
        "teardown",
    ]
    limit = "n_iter" if isinstance(model, Perceptron) else "max_iter"
    assert_same_bits(recorder.models[1], clone(model).set_params(**{limit: 2}).fit(X, y))
    assert_same_bits(watched, clone(model).set_params(**{limit: epochs}).fit(X, y))


@pytest.mark.skipif(HAS_CALLBACKS, reason="this scikit-learn has callbacks")
def test_callbacks_are_refused_where_scikit_learn_has_none():
    with pytest.raises(ImportError, match="scikit-learn 1.9"):
        MLPClassifier().set_callbacks(Recorder())


@needs_callbacks
def test_scikit_learns_own_callbacks(capsys):
    is_old = (
        "scoring" in inspect.signature(callback.ScoringMonitor).parameters
    )  # before scikit-learn 1.10
    monitor = callback.ScoringMonitor(**{"scoring" if is_old else "scoring_train": "accuracy"})
    model = clone(MODELS[0]).set_callbacks(monitor).fit(X, y)
    entries = getattr(monitor.get_logs(), "data" if is_old else "train_scores")
    scores = [entry["accuracy"] for entry in entries if entry["task_name"] == "iteration"]
    assert len(scores) == 6
    assert scores[-1] == model.score(X, y)
    make_pipeline(StandardScaler(), clone(MODELS[0])).set_callbacks(callback.ProgressBar()).fit(
        X, y
    )
    assert "MLPClassifier" in capsys.readouterr().out


def test_verbose_prints_lines_or_in_a_terminal_a_bar(capsys, monkeypatch):
    model = clone(MODELS[0]).set_params(verbose=True).fit(X, y)
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == f"Iteration 1, loss = {model.loss_curve_[0]:.8f}"
    assert len(lines) == 6
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    model.fit(X, y)
    shown = capsys.readouterr()
    assert not shown.out
    assert "6/6" in shown.err
    assert np.isfinite(float(shown.err.rsplit("loss = ")[-1][:10]))
