"""Single measurements. Each runs in a worker process, and returns (seconds, training accuracy)."""

import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks import contenders
from benchmarks.problems import Problem
from benchmarks.timing import fastest

EVERYDAY = Problem(100_000, 20, 3, (100,), epochs=1, dtype="float64")


def fit(contender, problem):
    X, y = problem.data()
    train, predictors = getattr(contenders, contender)(problem, X, y), []
    seconds = fastest(lambda: predictors.append(train()))
    return seconds, float(np.mean(predictors[-1](X) == y))


def limit(problem):
    """The fit's matrix products alone, at the rate of a large BLAS product."""
    size = 1536
    matrix = np.ones((size, size), problem.dtype)
    return fastest(lambda: matrix @ matrix) * problem.flops / (2 * size**3), None


def xor(library):
    settings = {"activation": "logistic", "solver": "sgd", "momentum": 0, "learning_rate_init": 4}
    model = contenders.estimator(library, Problem(4, 2, 2, (3,), 4, 1000, settings=settings))
    X, y = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])
    return fastest(lambda: model.fit(X, y)), model.score(X, y)


def predict_proba(library, rows):
    X, y = EVERYDAY.data()
    model, X = contenders.estimator(library, EVERYDAY).fit(X, y), X[:rows]
    return fastest(lambda: model.predict_proba(X), calls=max(1, 2000 // rows)), None


def partial_fit(library):
    X, y = (part[:32] for part in EVERYDAY.data())
    model = contenders.estimator(library, EVERYDAY).set_params(batch_size="auto")
    model.partial_fit(X, y, classes=[0, 1, 2])
    return fastest(lambda: model.partial_fit(X, y), calls=300), None


def shared_cores(how, problem, n_jobs):
    """Two fits at a time, in threads or in a grid search's processes."""
    from joblib.externals.loky import get_reusable_executor
    from sklearn.base import clone
    from sklearn.model_selection import GridSearchCV

    X, y = problem.data()
    model = contenders.estimator("rosenblatt", problem).set_params(n_jobs=n_jobs)
    if how == "grid":
        search = GridSearchCV(model, {"alpha": [0, 1e-3]}, cv=4, n_jobs=2, refit=False)
        search.fit(X, y)
        time.sleep(5)  # until both workers have started
        seconds = fastest(lambda: search.fit(X, y), repeats=5)
        get_reusable_executor().shutdown()  # or this process waits for the idle workers
        return seconds, None
    with ThreadPoolExecutor(2) as pool:
        return fastest(lambda: list(pool.map(lambda _: clone(model).fit(X, y), range(8)))), None


def bytes_per_row(problem, method):
    """How the peak of what a call allocates, less its result, grows with the rows."""
    X, y = problem.data()
    model, peaks = contenders.estimator("rosenblatt", problem).fit(X[:1000], y[:1000]), []
    model.predict(X[:10])
    for rows in (problem.rows // 2, problem.rows):
        tracemalloc.start()
        result = model.fit(X[:rows], y[:rows]) if method == "fit" else model.predict(X[:rows])
        peaks.append(tracemalloc.get_traced_memory()[1] - getattr(result, "nbytes", 0))
        tracemalloc.stop()
    return (peaks[1] - peaks[0]) / (problem.rows // 2), None
