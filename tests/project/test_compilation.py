"""Kernels compile once, load from the cache, and give the same bits either way."""

import json
import shutil

import pytest
from support import ROOT, run_python

PROGRAM = """
import hashlib, json, sys, warnings
import numpy as np
from numba.core import event
from scipy import sparse
from rosenblatt import MLPClassifier, MLPRegressor, Perceptron

warnings.simplefilter("ignore")
sys.stderr.isatty = lambda: True
sys.stderr.write = sys.stdout.write
X = np.random.default_rng(0).standard_normal((500, 9))
y = (X[:, 0] * X[:, 1] > 0) * 1
with event.install_recorder("numba:compile") as first:
    network, perceptron = MLPClassifier(max_iter=5, random_state=0).fit(X, y), Perceptron().fit(X, y)
    results = [network.predict_proba(X), *network.coefs_, perceptron.net_input(X)]
with event.install_recorder("numba:compile") as later:
    X.setflags(write=False)
    for rows in (np.asfortranarray(X), X[:, ::2], (X * 99).astype(int), sparse.csc_array(X), X[:, :1]):
        for model in (
            MLPRegressor((7, 7), "gelu", residual=True, dropout=0.1, loss="huber", early_stopping=True),
            MLPClassifier((), solver="lbfgs", max_iter=np.int32(3), alpha=1, class_weight="balanced"),
            MLPClassifier(solver="sgd", batch_size=1, max_iter=1, max_grad_norm=1, shuffle=np.False_),
            Perceptron(1, keep="average", margin=1, shuffle=True, alpha=0.1),
        ):
            model.fit(rows, np.arange(500) % 3, sample_weight=y + 1).predict(rows)
bits = hashlib.sha256(b"".join(result.tobytes() for result in results)).hexdigest()
print(json.dumps({"first": len(first.buffer), "later": len(later.buffer), "bits": bits}))
"""


@pytest.mark.slow
def test_cold_warm_and_stale_caches(tmp_path):
    shutil.copytree(ROOT / "src", tmp_path / "src", ignore=shutil.ignore_patterns("__pycache__"))

    def run(program):
        return run_python(
            "-c", program, NUMBA_CACHE_DIR=str(tmp_path / "cache"), PYTHONPATH=str(tmp_path / "src")
        )

    *notice, cold = run(PROGRAM).splitlines()
    assert notice == ["rosenblatt: compiling for this processor; this happens once."]
    cold, warm = json.loads(cold), json.loads(run(PROGRAM))
    assert cold["first"] > 0
    assert cold["later"] == warm["first"] == warm["later"] == 0
    assert cold["bits"] == warm["bits"]

    # Numba itself would not notice an edit to a file that the kernel only calls into.
    program = "import rosenblatt; print(rosenblatt.Perceptron.from_weights([1, 1]).net_input([1]))"
    assert float(run(program)) == 2
    callee = tmp_path / "src/rosenblatt/engine/linear.py"
    callee.write_text(callee.read_text().replace("total * factor + bias", "total * factor - bias"))
    assert float(run(program)) == 0


DAMAGING = """
import errno, os, pathlib
from unittest import mock
import numpy as np
from rosenblatt.engine import compiler
from kernels import triple

def is_compiled_again():
    compiler._dispatcher.cache_clear()  # as in a new process
    entry, dtype = compiler.EntryPoint(triple), np.dtype(float)
    assert entry(dtype, 2.0) == 6
    return bool(entry.compiled(dtype, ()).stats.cache_misses)

def with_other_code(data):
    start = data.find(b"ELF") + 64 if b"ELF" in data else len(data) // 2
    return data[:start] + bytes(each ^ 0xFF for each in data[start : start + 32]) + data[start + 32 :]

assert is_compiled_again() and not is_compiled_again()
for suffix in ("nbi", "nbc"):
    (file,) = pathlib.Path("cache").rglob(f"*.{suffix}")
    for damage in (lambda data: data[: len(data) // 2], lambda _: b"", with_other_code):
        file.write_bytes(damage(file.read_bytes()))
        with mock.patch("os.replace", side_effect=OSError(errno.EROFS, "Read-only file system")):
            assert is_compiled_again()
        assert is_compiled_again() and not is_compiled_again()
file.unlink()
file.mkdir()
assert is_compiled_again()
"""


def test_a_damaged_cache_is_compiled_again_and_mended(tmp_path):
    (tmp_path / "kernels.py").write_text("def triple(x):\n    return 3 * x\n")
    run_python("-c", DAMAGING, cwd=tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "cache"))
