"""Threads, forks and Ctrl-C."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
import threadpoolctl
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from support import assert_same_bits, problem, weights_of

from rosenblatt import MLPClassifier, Perceptron
from rosenblatt.training.threads import thread_count

X, y = problem(rows=3000, columns=50, classes=4)
MODELS = [
    MLPClassifier((64, 32), max_iter=3, random_state=0, n_jobs=2),
    MLPClassifier((300, 300), max_iter=1, random_state=0, n_jobs=2),
    MLPClassifier(solver="lbfgs", max_iter=5, random_state=0, n_jobs=2),
    Perceptron(n_jobs=2),
]
every_model = pytest.mark.parametrize(
    "model", MODELS, ids=["chunks", "pooled", "lbfgs", "perceptron"]
)


@every_model
def test_several_fits_and_predictions_at_once(model):
    blas = [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
    alone = clone(model).set_params(n_jobs=1).fit(X, y)
    with ThreadPoolExecutor(4) as pool:
        for fitted in pool.map(lambda _: clone(model).fit(X, y), range(8)):
            assert_same_bits(fitted, alone)
        for labels in pool.map(alone.predict, [X] * 8):
            np.testing.assert_array_equal(labels, alone.predict(X))
    assert [pool["num_threads"] for pool in threadpoolctl.threadpool_info()][: len(blas)] == blas
    assert "rosenblatt" not in [thread.name for thread in threading.enumerate()]


@every_model
@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_after_a_fork(model):
    before = clone(model).fit(X, y)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_same_bits(pool.apply_async(clone(model).fit, (X, y)).get(timeout=120), before)


@every_model
def test_with_no_thread_to_spare(model, monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    expected = clone(model).fit(X, y)
    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert_same_bits(clone(model).fit(X, y), expected)


def endless(model):
    if isinstance(model, Perceptron):
        return clone(model).set_params(n_iter=10**9, alpha=0.01, keep="average")
    if model.solver == "lbfgs":
        return clone(model).set_params(
            max_iter=10**9, tol=0, alpha=1, max_fun=10**9, hidden_layer_sizes=(200, 200)
        )
    return clone(model).set_params(max_iter=10**9, n_iter_no_change=np.inf)


def interrupt(call, after):
    timer = threading.Timer(after, signal.raise_signal, (signal.SIGINT,))
    with pytest.raises(KeyboardInterrupt):  # noqa: PT012
        timer.start()
        call(X, y)
    timer.join()


@every_model
def test_ctrl_c_leaves_usable_weights(model):
    clone(model).fit(X, y).predict(X)
    interrupted = endless(model)
    interrupt(interrupted.fit, after=1)
    assert np.isfinite(weights_of(interrupted)).all()
    assert interrupted.score(X, y) > 0.5
    for delay in np.random.default_rng(0).uniform(0.002, 0.05, 10):
        interrupt(interrupted.fit, delay)
        assert len(interrupted.predict(X)) == len(X)


def test_ctrl_c_ends_a_grid_search():
    clone(MODELS[0]).fit(X, y)
    interrupt(GridSearchCV(endless(MODELS[0]), {"alpha": [0, 1]}).fit, after=0.5)


def test_the_default_number_of_threads(monkeypatch):
    def default():
        return thread_count(None, 1e15)

    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert default() == thread_count(-1, 1e15) == joblib.cpu_count()
    assert thread_count(None, 1000) == 1
    with joblib.parallel_config(n_jobs=1):
        assert default() == 1
    for backend in ("loky", "threading"):
        inside = joblib.Parallel(2, backend=backend)(joblib.delayed(default)() for _ in range(2))
        assert max(inside) <= max(1, joblib.cpu_count() // 2)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert (default(), thread_count(3, 1e15)) == (1, 3)


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="the call is Linux's")
def test_the_default_number_of_threads_follows_the_affinity(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert thread_count(None, 1e15) == joblib.cpu_count()
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert thread_count(None, 1e15) == 1
    finally:
        os.sched_setaffinity(0, allowed)
