"""Our fits beside the processor's limit, and beside each other. Each public function is a table."""

import statistics
from dataclasses import replace

from benchmarks import report, trials
from benchmarks.problems import LARGE, MEDIUM, STANDARD, Problem
from benchmarks.processes import ONE_CORE
from benchmarks.turns import OURS, Entry, race


def _on_one_core(problem, contender="rosenblatt"):
    return Entry(OURS, (trials.fit, contender, problem), ONE_CORE)


def one_core(options):
    blas = Entry("BLAS", (trials.dense_operation, "float32"), ONE_CORE)
    heats = {problem.name: [_on_one_core(problem), blas] for problem in STANDARD}
    rows = race(heats, options.rounds or 12)
    limit = 1 / min(row.rival.seconds for row in rows)
    shares = {
        problem.name: problem.flops / row.ours.seconds / limit
        for problem, row in zip(STANDARD, rows, strict=True)
    }
    table = report.markdown(
        [
            {
                "Work": row.work,
                OURS: report.duration(row.ours.seconds),
                "Of the limit": f"{shares[row.work]:.0%}",
            }
            for row in rows
        ]
    )
    return (
        f"{table}\n\nThe limit is {limit / 1e9:.0f} GFLOP/s. The last three networks reach "
        f"{statistics.mean(list(shares.values())[-3:]):.0%} of it on average."
    )


def features(options):
    plain = replace(MEDIUM[1], epochs=3)
    deeper = replace(plain, hidden=(plain.hidden[0], *plain.hidden))
    variants = {
        name: _on_one_core(plain.having(activation=name))
        for name in ("tanh", "logistic", "silu", "gelu")
    }
    variants["dropout of 0.2"] = _on_one_core(plain.having(dropout=0.2))
    variants["sample weights"] = _on_one_core(plain, "rosenblatt_weighted")
    heats = {name: [entry, _on_one_core(plain)] for name, entry in variants.items()}
    heats[f"residual, {deeper.shape}"] = [
        _on_one_core(each) for each in (deeper.having(residual=True), deeper)
    ]
    return report.cost_table(race(heats, options.rounds or 9), "With it", "Plain ReLU")


def sharing(options):
    heats = {
        problem.name: [
            Entry(OURS, (trials.fits_in_two_threads, problem.having(n_jobs=n_jobs)))
            for n_jobs in (None, 1)
        ]
        for problem in (*MEDIUM, replace(LARGE[1], epochs=1))
    }
    return report.cost_table(race(heats, options.rounds or 6), "By default", "`n_jobs=1`")


def growth(options):
    few, many = 20_000, 200_000
    heats = {
        work: [
            Entry(OURS, (trials.fit, "rosenblatt", replace(problem, rows=rows)))
            for rows in (many, few)
        ]
        for work, problem in (
            *((problem.name, problem) for problem in MEDIUM),
            ("Perceptron, 20 columns", Problem(few, 20, 2)),
        )
    }
    return report.cost_table(race(heats, options.rounds or 5), f"{many:,} rows", f"{few:,} rows")
