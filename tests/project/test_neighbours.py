"""Rosenblatt beside the other libraries in a user's process."""

import importlib.util
import threading

import joblib
import pytest
from support import problem, run_python
from threadpoolctl import threadpool_info, threadpool_limits

from rosenblatt import MLPClassifier, Perceptron
from rosenblatt.training.threads import thread_count

MUCH_WORK = 1e15
WITH_NUMBA = "import numba; assert numba.njit(lambda x: x.sum() * 2)(np.arange(4.0)) == 12"
WITH_OURS = (
    "from rosenblatt import MLPClassifier; X = np.eye(3); "
    "assert MLPClassifier({}, solver='lbfgs', random_state=0).fit(X, [0, 1, 2]).score(X, [0, 1, 2]) == 1"
)


@pytest.mark.skipif(not importlib.util.find_spec("numba"), reason="Numba is not a dependency")
@pytest.mark.parametrize("is_numba_first", [True, False])
def test_numba_shares_llvm_with_us(tmp_path, is_numba_first):
    turns = [WITH_OURS.format(8), WITH_NUMBA, WITH_OURS.format("8, 'tanh'"), WITH_NUMBA]
    program = "\n".join(["import numpy as np", *turns[is_numba_first:], "print('done')"])
    assert run_python("-c", program, ROSENBLATT_CACHE_DIR=str(tmp_path)).strip() == "done"


def listed_threads():
    (ours,) = (each for each in threadpool_info() if each["user_api"] == "rosenblatt")
    return ours["num_threads"]


@pytest.mark.parametrize("kind", [MLPClassifier, Perceptron])
def test_threadpoolctl_limits_a_fit_and_a_prediction(eager_threads, monkeypatch, kind):
    X, y = problem(3000, 50, 4)
    started, start = [], threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda new: started.append(new) or start(new))
    model = kind(n_jobs=2).set_params(**{"n_iter" if kind is Perceptron else "max_iter": 3})
    with threadpool_limits(1):
        model.fit(X, y).predict(X)
    assert not started
    model.predict(X)
    assert started


def test_limits_nest_and_are_lifted():
    assert listed_threads() == thread_count(None, MUCH_WORK)
    with threadpool_limits(3, user_api="rosenblatt"):
        with threadpool_limits(1):
            assert listed_threads() == thread_count(8, MUCH_WORK) == 1
        with threadpool_limits(1, user_api="blas"):
            assert listed_threads() == thread_count(8, MUCH_WORK) == 3
    assert thread_count(200, MUCH_WORK) == 200


def test_a_limit_may_come_before_the_first_estimator():
    program = """
import numpy, rosenblatt, threadpoolctl
with threadpoolctl.threadpool_limits(1):
    from rosenblatt.training.threads import thread_count
    print(thread_count(8, 1e15))
print(thread_count(8, 1e15))
"""
    assert run_python("-c", program).split() == ["1", "8"]


def test_joblibs_workers_share_the_cores():
    program = """
import joblib
def threads():
    import numpy, rosenblatt, threadpoolctl
    pools = threadpoolctl.threadpool_info()
    return [each["num_threads"] for each in pools if each["user_api"] == "rosenblatt"]
print(*joblib.Parallel(2)([joblib.delayed(threads)()])[0])
"""
    assert int(run_python("-c", program)) <= max(1, joblib.cpu_count() // 2)
