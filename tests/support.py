import importlib.util
import itertools
import math
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from rosenblatt.storage.checkpoint import Checkpoint

ROOT = Path(__file__).parents[1]
GATE_INPUTS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
XOR = np.array([0, 1, 1, 0])
HAS_CALLBACKS = importlib.util.find_spec("sklearn.callback") is not None
needs_callbacks = pytest.mark.skipif(not HAS_CALLBACKS, reason="they came in scikit-learn 1.9")


def run_python(*arguments, cwd=ROOT, **environment):
    """The standard output of a new interpreter, which must succeed."""
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        env={**os.environ, "PYTHONIOENCODING": "utf-8", **environment},
        cwd=cwd,
        capture_output=True,
        encoding="utf-8",
        timeout=600,
        check=False,
    )
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done.stdout


def require_onnxruntime():
    if sys.version_info >= (3, 15):
        pytest.importorskip("onnxruntime", reason="it may have no build for this Python")
    runtime = importlib.import_module("onnxruntime")
    runtime.set_default_logger_severity(3)  # under Wine, it crashes when it logs a warning
    return runtime


def require_torch():
    if os.environ.get("ROSENBLATT_REQUIRE_TORCH"):
        return importlib.import_module("torch")
    return pytest.importorskip("torch", reason="install the torch extra")


def problem(rows=120, columns=6, classes=3, seed=0, dtype=np.float64):
    """Standard normal rows, with labels from a small random network. 0 classes is regression."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, columns))
    hidden = np.tanh(X @ rng.standard_normal((columns, 8)) / columns**0.5)
    scores = hidden @ rng.standard_normal((8, max(classes, 1)))
    y = scores.argmax(axis=1) if classes else scores[:, 0] / scores.std()
    y[:classes] = np.arange(classes)
    return X.astype(dtype), y


def weights_of(model):
    """Every weight of any estimator, in one vector."""
    parts = [model.w_] if hasattr(model, "w_") else [*model.coefs_, *model.intercepts_]
    return np.concatenate([part.ravel() for part in parts])


def assert_same_bits(first, second):
    assert weights_of(first).tobytes() == weights_of(second).tobytes()


def interrupt_checkpoints(monkeypatch, is_due):
    """Press Ctrl-C just after a checkpoint has been saved, whenever `is_due(the chance's number)`."""
    follow, chances = Checkpoint.follow, itertools.count(1)

    def following(checkpoint, learners):
        save = follow(checkpoint, learners)

        def save_and_stop():
            is_stopping = is_due(next(chances))
            checkpoint._due = 0 if is_stopping else math.inf
            save()
            if is_stopping:
                raise KeyboardInterrupt

        return save_and_stop

    monkeypatch.setattr(Checkpoint, "follow", following)
