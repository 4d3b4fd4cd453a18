"""A program that runs many small fits, and prints what the process holds after each tenth."""

import gc
import json
import os
import sys
import warnings
from pathlib import Path

import numpy as np
from scipy import sparse
from stressing import pick
from support import problem
from tabular import shop

from rosenblatt import MLPClassifier, MLPRegressor, Perceptron, TableRegressor
from rosenblatt.training import threads

X, y = problem(rows=60, columns=12)
frame, amount = shop(40)
FORMS = [np.asarray, np.asarray, np.float32, sparse.csr_array]


def fit_one(number, rng):
    """The shapes vary, so that a cache which never forgets would show."""
    threads._WORK_PER_THREAD = 1 if number % 10 == 0 else 10**7
    if number % 250 == 0:
        TableRegressor(model="linear", n_jobs=2).fit(frame, amount).predict(frame)
        return
    sizes = tuple(rng.integers(1, 30, rng.integers(3)).tolist())
    if rng.random() < 0.4:
        model = Perceptron(n_iter=2, keep=pick(rng, ["last", "average", "best"]), n_jobs=2)
    else:
        solver = "lbfgs" if number % 16 == 1 else pick(rng, ["adam", "sgd"])
        model = pick(rng, [MLPClassifier, MLPRegressor])(sizes, solver=solver, max_iter=2, n_jobs=2)
    rows = pick(rng, FORMS)(X[: rng.integers(35, 60), : rng.integers(1, 12)])
    model.fit(rows, y[: rows.shape[0]]).predict(rows)


def holdings():
    gc.collect()
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return {
        "bytes": pages * os.sysconf("SC_PAGE_SIZE"),
        "objects": sys.getallocatedblocks(),
        "threads": len(list(Path("/proc/self/task").iterdir())),
        "files": len(list(Path("/proc/self/fd").iterdir())),
    }


def main(count):
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(0)
    for number in range(1, count + 1):
        fit_one(number, rng)
        if number % (count // 10) == 0:
            print(json.dumps(holdings()))


if __name__ == "__main__":
    main(int(sys.argv[1]))
