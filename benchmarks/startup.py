"""Whole processes, from their start to their end."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import report
from benchmarks.timing import Trial
from benchmarks.turns import OURS, Entry, at_its_best, race


def _python(words, environment=None):
    done = subprocess.run(
        [sys.executable, *words], env=environment, capture_output=True, text=True, check=False
    )
    if done.returncode:
        raise SystemExit(done.stderr)
    return done.stdout


def _warm(words):
    return Trial(lambda: _python(words))


def _cold(words):
    def run():
        with tempfile.TemporaryDirectory() as empty:
            caches = {"ROSENBLATT_CACHE_DIR": empty}
            _python(words, os.environ | caches)

    return Trial(run, needs_warm_up=False)


def _xor(module):
    return [
        "-c",
        f"from {module} import MLPClassifier; X = [[0, 0], [0, 1], [1, 0], [1, 1]]; "
        "MLPClassifier().fit(X, [0, 1, 1, 0]).predict(X)",
    ]


def _command(*words):
    return ["-m", "rosenblatt", *map(str, words)]


def _predict_command(folder):
    """Trains a model on the sample table, for the command that is returned."""
    table, model = folder / "customers.csv", folder / "churn.model"
    table.write_text(_python(_command("sample")))
    _python(_command("train", table, "--target=churned", "--output", model))
    return _command("predict", model, table, "--output", folder / "predictions.csv")


def startup(options):
    ours, demo = _xor("rosenblatt"), _command("demo")
    theirs = at_its_best("scikit-learn", (_warm, _xor("sklearn.neural_network")))
    with tempfile.TemporaryDirectory() as folder:
        heats = {
            "A fitted XOR with nothing compiled, beside scikit-learn's": [
                Entry(OURS, (_cold, ours)),
                *theirs,
            ],
            "A fitted XOR later, beside scikit-learn's": [Entry(OURS, (_warm, ours)), *theirs],
            "The first `rosenblatt demo` ever, beside a later one": [
                Entry(OURS, (_cold, demo)),
                Entry(OURS, (_warm, demo)),
            ],
            '`rosenblatt predict`, beside `python -c "import sklearn.base"`': [
                Entry(OURS, (_warm, _predict_command(Path(folder)))),
                *at_its_best("scikit-learn", (_warm, ["-c", "import sklearn.base"])),
            ],
        }
        return report.cost_table(race(heats, options.rounds or 3), "Time", "Beside")
