"""How the memory of a call grows with its rows."""

import tracemalloc
from dataclasses import replace

from benchmarks import contenders, report
from benchmarks.problems import Problem
from benchmarks.processes import apart


def _bytes_per_row(problem, method):
    """From the peak of what a call allocates, less its result."""
    X, y = problem.data()
    model, peaks = contenders.estimator("rosenblatt", problem).fit(X[:1000], y[:1000]), []
    model.predict(X[:10])
    for rows in (problem.rows // 2, problem.rows):
        tracemalloc.start()
        result = model.fit(X[:rows], y[:rows]) if method == "fit" else model.predict(X[:rows])
        peaks.append(tracemalloc.get_traced_memory()[1] - getattr(result, "nbytes", 0))
        tracemalloc.stop()
    return (peaks[1] - peaks[0]) / (problem.rows // 2)


def memory(_):
    network = Problem(1_000_000, 50, 5, (32,), epochs=1)
    work = {
        "`MLPClassifier.fit`": (network, "fit"),
        "`MLPClassifier.fit`, early stopping": (network.having(early_stopping=True), "fit"),
        "`MLPClassifier.predict`": (network, "predict"),
        "`Perceptron.fit`": (replace(network, hidden=None), "fit"),
    }
    sizes = apart([(_bytes_per_row, *arguments) for arguments in work.values()])
    return report.markdown(
        [
            {"Work": name, "Bytes a row": f"{max(0, size):.0f}"}
            for name, size in zip(work, sizes, strict=True)
        ]
    )
