"""The work that is timed. Each function runs in a contender's process, and makes a `Trial`."""

from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import numpy as np

from benchmarks import contenders
from benchmarks.problems import Problem
from benchmarks.timing import Trial

EVERYDAY = Problem(100_000, 20, 3, (100,), epochs=1, dtype="float64")


def fit(contender, problem):
    X, y = problem.data()

    def accuracy(predict):
        rows, labels = problem.test_data() or (X, y)
        return problem.score(predict(rows), labels)

    return Trial(getattr(contenders, contender)(problem, X, y), accuracy)


def linear_model_fit(library, problem):
    """Unshuffled, so that both libraries take the same steps, and stop after the same epoch."""
    X, y = problem.data()
    model = import_module(f"{library}.linear_model").Perceptron(
        max_iter=problem.epochs, shuffle=False, n_jobs=-1, **problem.settings
    )
    return Trial(lambda: model.fit(X, y), lambda fitted: fitted.score(X, y))


def dense_operation(dtype):
    """One floating-point operation, as its share of a large BLAS product."""
    size = 1536
    matrix, product = np.ones((size, size), dtype), np.empty((size, size), dtype)
    return Trial(lambda: np.matmul(matrix, matrix, out=product), calls=2 * size**3)


def xor(library):
    settings = {"activation": "logistic", "solver": "sgd", "momentum": 0, "learning_rate_init": 4}
    model = contenders.estimator(library, Problem(4, 2, 2, (3,), 4, 1000, settings=settings))
    X, y = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])
    return Trial(lambda: model.fit(X, y), lambda fitted: fitted.score(X, y))


def on_batches(predict, X, rows):
    """Each call gets other rows, or the processor would learn their zeros by heart."""
    batches = [X[start : start + rows] for start in range(0, len(X) - rows + 1, rows)[:200]]
    return Trial(lambda: [predict(batch) for batch in batches], calls=len(batches))


def predict_proba(library, rows):
    X, y = EVERYDAY.data()
    return on_batches(contenders.estimator(library, EVERYDAY).fit(X, y).predict_proba, X, rows)


def partial_fit(library):
    X, y = (part[:32] for part in EVERYDAY.data())
    model, calls = contenders.estimator(library, EVERYDAY).set_params(batch_size="auto"), 50
    model.partial_fit(X, y, classes=[0, 1, 2])
    return Trial(lambda: [model.partial_fit(X, y) for _ in range(calls)], calls=calls)


def fits_in_two_threads(problem):
    X, y = problem.data()

    def run():
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda _: contenders.rosenblatt(problem, X, y)(), range(4)))

    return Trial(run)
