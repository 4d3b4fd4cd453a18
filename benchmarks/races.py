"""The benchmark's tables. Each function measures one and returns its rows."""

import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from typing import NamedTuple

from benchmarks import measures, streaming, tables
from benchmarks.problems import (
    DENSE_PERCEPTRONS,
    LARGE,
    MEDIUM,
    SMALL,
    SPARSE_PERCEPTRONS,
    Problem,
    drawn_networks,
)
from benchmarks.timing import apart, at_its_best, fastest

NAMES = {"sklearn": "scikit-learn", "torch": "PyTorch", "jax": "JAX"}


class Row(NamedTuple):
    """`ours` and `others` hold (measurement, training accuracy)."""

    work: str
    ours: tuple
    others: dict
    limit: float | None = None


def _race(problems, peers):
    ours = apart([(measures.fit, "rosenblatt", problem) for problem in problems])
    theirs = {
        NAMES[peer]: at_its_best([(measures.fit, peer, problem) for problem in problems])
        for peer in peers
    }
    limits = apart([(measures.limit, problem) for problem in problems])
    return [
        Row(
            problem.name + (", sparse" if problem.words else ""),
            ours[index],
            {peer: results[index] for peer, results in theirs.items()},
            None if problem.hidden is None else limits[index][0],
        )
        for index, problem in enumerate(problems)
    ]


def float32(_):
    return _race([SMALL, *MEDIUM, *LARGE], NAMES)


def float64(_):
    return _race([replace(problem, dtype="float64") for problem in (SMALL, *MEDIUM, *LARGE)], NAMES)


def drawn(seed):
    return _race(list(drawn_networks(seed)), NAMES)


def perceptron(_):
    return _race(DENSE_PERCEPTRONS + SPARSE_PERCEPTRONS, ["sklearn"])


def calls(_):
    lbfgs = replace(MEDIUM[0], epochs=30, dtype="float64", settings={"solver": "lbfgs", "tol": 0})
    work = {
        "Batch size 1, 20-32-1": (measures.fit, replace(SMALL, batch=1, epochs=1)),
        "XOR, 2-3-1, 1,000 epochs": (measures.xor,),
        "L-BFGS, 20-100-1, 20,000 rows": (measures.fit, lbfgs),
        "L-BFGS, 64-100-10, 1,500 rows": (
            measures.fit,
            replace(lbfgs, rows=1500, columns=64, classes=10),
        ),
        "Sparse rows, 20000-100-5": (
            measures.fit,
            Problem(5000, 20_000, 5, (100,), epochs=2, words=60),
        ),
        "`predict_proba`, one row": (measures.predict_proba, 1),
        "`predict_proba`, 100,000 rows": (measures.predict_proba, 100_000),
        "`partial_fit`, 32 rows": (measures.partial_fit,),
    }
    ours, theirs = (
        run([(function, library, *arguments) for function, *arguments in work.values()])
        for run, library in ((apart, "rosenblatt"), (at_its_best, "sklearn"))
    )
    return [
        Row(name, a, {"scikit-learn": b}) for name, a, b in zip(work, ours, theirs, strict=True)
    ]


def _against_ourselves(baseline, pairs):
    """`pairs` gives each row's job and its baseline's, which run one after the other."""
    results = iter(apart([job for pair in pairs.values() for job in pair]))
    return [Row(name, next(results), {baseline: next(results)}) for name in pairs]


def features(_):
    def job(problem, contender="rosenblatt", **settings):
        return measures.fit, contender, replace(problem, settings=settings)

    pairs = {}
    for problem in MEDIUM:
        for activation in ("tanh", "logistic", "silu", "gelu"):
            pairs[f"{activation}, {problem.name}"] = (
                job(problem, activation=activation),
                job(problem),
            )
        pairs[f"dropout, {problem.name}"] = job(problem, dropout=0.2), job(problem)
        pairs[f"sample weights, {problem.name}"] = job(problem, "rosenblatt_weighted"), job(problem)
        deeper = replace(problem, hidden=(problem.hidden[0], *problem.hidden))
        pairs[f"residual, {deeper.name}"] = job(deeper, residual=True), job(deeper)
    return _against_ourselves("plain ReLU", pairs)


def sharing(_):
    pairs = {
        f"{label}, {problem.name}": [
            (measures.shared_cores, how, problem, jobs) for jobs in (None, 1)
        ]
        for how, label in (("threads", "Two fits in threads"), ("grid", "`GridSearchCV(n_jobs=2)`"))
        for problem in (*MEDIUM, replace(LARGE[1], epochs=1))
    }
    return _against_ourselves("`n_jobs=1`", pairs)


def growth(_):
    pairs = {
        f"200,000 rows, {name}": [
            (measures.fit, "rosenblatt", replace(problem, rows=rows)) for rows in (200_000, 20_000)
        ]
        for name, problem in (
            *((problem.name, problem) for problem in MEDIUM),
            ("perceptron", DENSE_PERCEPTRONS[0]),
        )
    }
    return _against_ourselves("20,000 rows", pairs)


def startup(_):
    def process(module, name, **environment):
        program = (
            f"from {module} import {name}; X = [[0, 0], [0, 1], [1, 0], [1, 1]]; "
            f"{name}().fit(X, [0, 1, 1, 0]).predict(X)"
        )
        subprocess.run(
            [sys.executable, "-W", "ignore", "-c", program],
            env=os.environ | environment,
            check=True,
        )

    def cold(name):
        with tempfile.TemporaryDirectory() as empty:
            process("rosenblatt", name, NUMBA_CACHE_DIR=empty)

    rows = []
    for name, module in (
        ("MLPClassifier", "sklearn.neural_network"),
        ("Perceptron", "sklearn.linear_model"),
    ):
        theirs = {
            "scikit-learn": (fastest(lambda name=name, module=module: process(module, name)), None)
        }
        rows.append(
            Row(
                f"`{name}`, warm cache",
                (fastest(lambda name=name: process("rosenblatt", name)), None),
                theirs,
            )
        )
        rows.append(
            Row(
                f"`{name}`, first ever",
                (fastest(lambda name=name: cold(name), repeats=1), None),
                theirs,
            )
        )
    return rows


def memory(_):
    network = Problem(1_000_000, 50, 5, (32,), epochs=1)
    work = {
        "`MLPClassifier.fit`": (network, "fit"),
        "`MLPClassifier.fit`, early stopping": (
            replace(network, settings={"early_stopping": True}),
            "fit",
        ),
        "`MLPClassifier.predict`": (network, "predict"),
        "`Perceptron.fit`": (replace(network, hidden=None), "fit"),
    }
    results = apart([(measures.bytes_per_row, *arguments) for arguments in work.values()])
    return [Row(name, result, {}) for name, result in zip(work, results, strict=True)]


def reading(_):
    ours, theirs = (
        apart([(tables.read_and_encode, library)])[0] for library in ("rosenblatt", "sklearn")
    )
    return [Row("A million rows of 12 columns", ours, {"pandas and `ColumnTransformer`": theirs})]


def parquet(_):
    ways = {
        "One epoch, in order": (1, False),
        "One epoch, shuffled": (1, True),
        "Ten epochs, in order": (10, False),
        "Ten epochs, shuffled": (10, True),
    }
    with tempfile.TemporaryDirectory() as folder:
        apart([(streaming.write_parquet, path := f"{folder}/rows.parquet")])
        ours, theirs = (
            run([(streaming.stream_perceptron, library, path, *way) for way in ways.values()])
            for run, library in ((apart, "rosenblatt"), (at_its_best, "sklearn"))
        )
    return [
        Row(name, own, {"scikit-learn": other})
        for name, own, other in zip(ways, ours, theirs, strict=True)
    ]


def accuracy():
    entries = tables.real_tables()
    tables.error_and_time("Rosenblatt", entries[0])  # so that the kernels are in the cache
    results = {
        name: apart([(tables.error_and_time, name, entry) for entry in entries[:1] + entries])[1:]
        for name in ("Rosenblatt", "boosting", "scikit-learn's MLP")
    }
    return tables.accuracy_table(entries, results)


RACES = {
    race.__name__: race
    for race in (
        float32,
        float64,
        drawn,
        perceptron,
        calls,
        features,
        sharing,
        growth,
        startup,
        memory,
        reading,
        parquet,
    )
}
