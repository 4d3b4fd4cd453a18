"""`rosenblatt demo`: from AND to XOR, to handwritten digits, to a raw table."""

import contextlib
import sys
import tempfile
import time
import warnings
from argparse import Namespace
from pathlib import Path

from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split

from rosenblatt import MLPClassifier, Perceptron
from rosenblatt.cli.main import dispatch
from rosenblatt.cli.sample import customers

INPUTS = [[0, 0], [0, 1], [1, 0], [1, 1]]
GATES = {"AND": [0, 0, 0, 1], "OR": [0, 1, 1, 1], "XOR": [0, 1, 1, 0]}


def run(_: Namespace) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the demo says so in its own words
        for gate in GATES:
            _perceptron_on(gate)
        _network_on_xor()
        _network_on_digits()
    _commands_on_a_table()


def _perceptron_on(gate: str) -> None:
    print(f"A perceptron on {gate}")
    model = Perceptron(eta=0.1).fit(INPUTS, GATES[gate])
    print("  epoch   bias     w1     w2  errors")
    for epoch, errors in enumerate(model.errors_, start=1):
        weights = model.weights_history_[epoch - 1].round(10) + 0.0
        print(f"  {epoch:5}{''.join(f'{weight:7.1f}' for weight in weights)}{errors:8}")
        if not errors:
            break
    print(f"  It answers {model.predict(INPUTS).tolist()}, and {gate} is {GATES[gate]}.")
    if model.errors_[-1]:
        print("  The errors never end: no straight line separates these two classes.")
    print()


def _network_on_xor() -> None:
    print("A 2-3-1 network on XOR, by backpropagation")
    model = MLPClassifier(
        (3,), "logistic", loss="squared_error", solver="sgd", momentum=0, alpha=0,
        learning_rate_init=4, max_iter=1000, n_iter_no_change=1000, random_state=0,
    ).fit(INPUTS, GATES["XOR"])  # fmt: skip
    print("  epoch    loss")
    for epoch in (1, 250, 500, 1000):
        print(f"  {epoch:5}{model.loss_curve_[epoch - 1]:8.4f}")
    print(f"  It answers {model.predict(INPUTS).tolist()}, and XOR is {GATES['XOR']}.\n")


def _network_on_digits() -> None:
    print("A 64-100-10 network on handwritten digits")
    X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
    start = time.perf_counter()
    model = MLPClassifier(random_state=0).fit(X, y)
    seconds = time.perf_counter() - start
    print(f"  {model.n_iter_} epochs on {len(X):,} images took {seconds:.2f} s.")
    print(f"  Test accuracy on {len(X_test)} others: {model.score(X_test, y_test):.1%}")


def _commands_on_a_table() -> None:
    print("\nFrom a raw table to predictions\n$ rosenblatt sample > customers.csv")
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        contextlib.redirect_stderr(sys.stdout),
    ):
        Path("customers.csv").write_text(customers(), "utf-8")
        for command in (
            "train customers.csv --target churned --output churn.model",
            "predict churn.model customers.csv --keep customer --output predictions.csv",
        ):
            print(f"$ rosenblatt {command}")
            dispatch(command.split())
        print("$ head -4 predictions.csv")
        print(*Path("predictions.csv").read_text("utf-8").splitlines()[:4], sep="\n")
