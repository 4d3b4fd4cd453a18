"""A program that fits until it is interrupted, checks what is left, and starts another fit."""

import faulthandler
import signal
import sys
import threading
import time
import warnings

import numpy as np
from scipy import sparse
from sklearn.base import clone
from support import problem
from tabular import answers, shop

from rosenblatt import MLPClassifier, MLPRegressor, Perceptron, TableClassifier, TableRegressor
from rosenblatt.records.values import decode, encode
from rosenblatt.training import threads

PATIENCE = 300  # seconds, before a fit counts as hung

X, y = problem(rows=1000, columns=30)
frame, amount = shop(150)
network = {"max_iter": 2, "n_iter_no_change": np.inf, "n_jobs": 2}
endless = {"max_iter": 10**9}
table = {"hidden_layer_sizes": (8,), "effort": 0.05, "n_jobs": 2}
# (a model whose fits are so short that any part of one may be hit, its data, how to prolong it)
CASES = [
    (MLPClassifier((64, 32), **network), X, y, endless),
    (MLPClassifier((200, 200), solver="sgd", batch_size=32, **network), X[:200], y[:200], endless),
    (MLPRegressor(early_stopping=True, **network), sparse.csr_array(X), y, endless),
    (MLPRegressor(warm_start=True, **network), X.astype(np.float32) * 99, y, endless),
    (MLPClassifier(solver="lbfgs", tol=0, **network), X, y, endless),
    (MLPRegressor(solver="lbfgs", tol=0, **network), sparse.csr_array(X), y, endless),
    (Perceptron(keep="best", n_jobs=2), X, y, {"n_iter": 10**9}),
    (Perceptron(keep="average", alpha=0.01), sparse.csr_array(X), y, {"n_iter": 10**9}),
    (TableClassifier(**table), frame, amount > 3, {"effort": 100}),
    (TableRegressor(**table), frame, amount, {"effort": 100}),
]  # fmt: skip


def check_no_thread_is_left():
    for _ in range(6000):
        if threading.active_count() == 1:
            return
        time.sleep(0.01)
    raise AssertionError(threading.enumerate())


def check_unfitted_or_usable(model, rows):
    if not model.__sklearn_is_fitted__():
        assert not [name for name in vars(model) if name.endswith("_")]
        return
    tensors = {}
    reloaded = type(model).from_record(decode(encode(model.to_record(), tensors), tensors))
    expected = answers(model, rows[:5])
    assert np.isfinite(expected).all()
    np.testing.assert_array_equal(answers(reloaded, rows[:5]), expected)


def report_a_lost_interrupt(unraisable):
    """Python drops an exception that is raised in a finaliser, and a user then presses again."""
    if unraisable.exc_type is KeyboardInterrupt:
        print("again", flush=True)


def main(count):
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    threads._WORK_PER_THREAD, sys.unraisablehook = 100_000, report_a_lost_interrupt
    fitted = [clone(model).fit(rows, targets) for model, rows, targets, _ in CASES]
    for model, (_, rows, _, _) in zip(fitted, CASES, strict=True):
        check_unfitted_or_usable(model, rows)
    for number in range(count):
        turn, case = divmod(number, len(CASES))
        model, rows, targets, longer = CASES[case]
        model = (clone(model).set_params(**longer), clone(model), fitted[case])[turn % 3]
        faulthandler.dump_traceback_later(PATIENCE, exit=True)
        was_fitted = model.__sklearn_is_fitted__()
        try:
            print("fitting", flush=True)
            while True:
                model.fit(rows, targets)
        except KeyboardInterrupt:
            print("stopped", flush=True)
            check_no_thread_is_left()  # while the traceback still holds on to everything
        assert model.__sklearn_is_fitted__() or not was_fitted
        check_unfitted_or_usable(model, rows)


if __name__ == "__main__":
    main(int(sys.argv[1]))
