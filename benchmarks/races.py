"""Training and small calls, beside the peers. Each public function measures one table."""

from dataclasses import replace

from benchmarks import report, trials
from benchmarks.chart import draw_chart
from benchmarks.problems import (
    DENSE_PERCEPTRONS,
    LINEAR_MODELS,
    MEDIUM,
    MNIST,
    SMALL,
    SPARSE_PERCEPTRONS,
    STANDARD,
    BoundedMedians,
    Problem,
    Reconstruction,
    drawn_networks,
)
from benchmarks.turns import OURS, Entry, at_its_best, race

PEERS = {"sklearn": "scikit-learn", "torch": "PyTorch", "jax": "JAX"}


def beside_peers(make_trial, *arguments, peers=("sklearn",)):
    """The entries of a heat. `make_trial` takes the library's name first."""
    entries = [Entry(OURS, (make_trial, "rosenblatt", *arguments))]
    for peer in peers:
        entries += at_its_best(PEERS[peer], (make_trial, peer, *arguments))
    return entries


def _fits(problems, rounds, peers=PEERS):
    heats = {problem.name: beside_peers(trials.fit, problem, peers=peers) for problem in problems}
    return race(heats, rounds)


def _in_float64(problems):
    return [replace(problem, dtype="float64") for problem in problems]


def _with_mean(rows):
    return f"{report.speed_table(rows)}\n\n{report.summary(rows)}"


def float32(options):
    rows = _fits(STANDARD, options.rounds or 5)
    if options.write:
        draw_chart(rows, report.PAGE.with_name("speed.svg"))
    return _with_mean(rows)


def float64(options):
    return _with_mean(_fits(_in_float64(STANDARD), options.rounds or 5))


def numbers(options):
    problems = [
        Reconstruction(20_000, 30, 30, (64, 4)),
        Reconstruction(10_000, 784, 784, (256, 32), epochs=3),
        BoundedMedians(20_000, 20, 3, (100, 50)),
    ]
    return report.speed_table(_fits(problems, options.rounds or 5, ("torch", "jax")))


def _drawn(problems, options):
    """Every row is printed, but the page gets only the summary."""
    rows = _fits(problems, options.rounds or 3)
    print(report.speed_table(rows), end="\n\n")
    return (
        f"These are the {len(rows)} shapes of seed {options.seed}, in {problems[0].dtype}. "
        f"{report.summary(rows)} {report.states(rows)}"
    ).strip()


def drawn_float32(options):
    return _drawn(list(drawn_networks(options.seed)), options)


def drawn_float64(options):
    return _drawn(_in_float64(drawn_networks(options.seed)), options)


def mnist(options):
    return report.speed_table(_fits([MNIST], options.rounds or 3))


def perceptron(options):
    return _with_mean(_fits(DENSE_PERCEPTRONS, options.rounds or 3, ["sklearn"]))


def linear_model(options):
    heats = {
        f"{'Sparse ' * bool(problem.words)}{problem.name}, {penalty or 'no penalty'}": beside_peers(
            trials.linear_model_fit, problem.having(penalty=penalty, alpha=1e-6), peers=["sklearn"]
        )
        for problem in LINEAR_MODELS
        for penalty in (None, "l2", "l1")
    }
    return _with_mean(race(heats, options.rounds or 3))


def calls(options):
    lbfgs = replace(MEDIUM[0], epochs=30, dtype="float64").having(solver="lbfgs", tol=0)
    fits = {
        "Batch size 1, 20-32-1": replace(SMALL, batch=1, epochs=1),
        "L-BFGS, 20-100-1, 20,000 rows": lbfgs,
        "L-BFGS, 64-100-10, 1,500 rows": replace(lbfgs, rows=1500, columns=64, classes=10),
        "Sparse rows, 20000-100-5": Problem(5000, 20_000, 5, (100,), epochs=2, words=60),
        **{f"Sparse perceptron, {problem.name}": problem for problem in SPARSE_PERCEPTRONS},
    }
    heats = {
        "XOR, 2-3-1, 1,000 epochs": beside_peers(trials.xor),
        **{work: beside_peers(trials.fit, problem) for work, problem in fits.items()},
        "`predict_proba`, one row": beside_peers(trials.predict_proba, 1),
        "`predict_proba`, 100,000 rows": beside_peers(trials.predict_proba, 100_000),
        "`partial_fit`, 32 rows": beside_peers(trials.partial_fit),
    }
    return report.speed_table(race(heats, options.rounds or 3))
