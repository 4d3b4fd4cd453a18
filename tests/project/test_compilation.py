"""Kernels compile once, load from the cache, and give the same bits either way."""

import json
import shutil
from typing import NamedTuple

import numpy as np
import pytest
from support import ROOT, run_python

from rosenblatt.engine.vector.entry_points import EntryPoint

PROGRAM = """
import hashlib, json, sys, warnings
import numpy as np
from scipy import sparse
from rosenblatt import MLPClassifier, MLPRegressor, Perceptron
from rosenblatt.engine.vector import linking

warnings.simplefilter("ignore")
sys.stderr.isatty = lambda: True
sys.stderr.write = sys.stdout.write
X = np.random.default_rng(0).standard_normal((500, 9))
y = (X[:, 0] * X[:, 1] > 0) * 1
compiled, compile = [], linking._compile
linking._compile = lambda symbol, *rest: (compiled.append(symbol), compile(symbol, *rest))[1]

def use(rows, size, whole, flag):
    for model in (
        MLPRegressor((size, size), "gelu", residual=True, dropout=0.1, loss="huber", early_stopping=True),
        MLPClassifier((), solver="lbfgs", max_iter=whole(3), alpha=whole(1), class_weight="balanced"),
        MLPClassifier(size, solver="sgd", batch_size=size, max_iter=1, max_grad_norm=1, shuffle=flag),
        Perceptron(whole(1), keep="average", margin=1, shuffle=flag, alpha=0.1),
    ):
        model.fit(rows, np.arange(500) % 3, sample_weight=y + 1).predict(rows)

network, perceptron = MLPClassifier(max_iter=5, random_state=0).fit(X, y), Perceptron().fit(X, y)
results = [network.predict_proba(X), *network.coefs_, perceptron.net_input(X)]
use(X, 5, int, True), use(sparse.csr_array(X), 5, int, True)
first = len(compiled)
# Other shapes, layouts and types of number need no new code.
X.setflags(write=False)
for rows in (np.asfortranarray(X), X[:, ::2], (X * 99).astype(int), sparse.csc_array(X), X[:, :1]):
    use(rows, 3, np.int32, np.False_)
bits = hashlib.sha256(b"".join(result.tobytes() for result in results)).hexdigest()
print(json.dumps({"first": first, "later": len(compiled) - first, "bits": bits}))
"""


@pytest.mark.slow
def test_cold_warm_and_stale_caches(tmp_path):
    shutil.copytree(ROOT / "src", tmp_path / "src", ignore=shutil.ignore_patterns("__pycache__"))

    def run(program):
        return run_python(
            "-c",
            program,
            ROSENBLATT_CACHE_DIR=str(tmp_path / "cache"),
            PYTHONPATH=str(tmp_path / "src"),
        )

    *notice, cold = run(PROGRAM).splitlines()
    assert notice == ["rosenblatt: compiling for this processor; this happens once."]
    cold, warm = json.loads(cold), json.loads(run(PROGRAM))
    assert cold["first"] > 0
    assert cold["later"] == warm["first"] == warm["later"] == 0
    assert cold["bits"] == warm["bits"]

    # The edit is to a file that the kernel only calls into.
    program = "import rosenblatt; print(rosenblatt.Perceptron.from_weights([1, 1]).net_input([1]))"
    assert float(run(program)) == 2
    callee = tmp_path / "src/rosenblatt/engine/linear.py"
    callee.write_text(
        callee.read_text("utf-8").replace("bias + convert(", "bias - convert("), "utf-8"
    )
    assert float(run(program)) == 0


DAMAGING = """
import errno, pathlib
from unittest import mock
import numpy as np
from rosenblatt.engine.vector import linking
from rosenblatt.engine.vector.entry_points import EntryPoint
from kernels import triple

def is_compiled_again():
    linking._addresses.clear(), linking._engine.cache_clear()  # as in a new process
    with mock.patch.object(linking, "_compile", wraps=linking._compile) as compile:
        EntryPoint(triple)(numbers := np.full(1, 2.0))
    assert numbers == 6
    return compile.called

def with_other_code(data):
    start = data.find(b"ELF") + 64 if b"ELF" in data else len(data) // 2
    return data[:start] + bytes(each ^ 0xFF for each in data[start : start + 32]) + data[start + 32 :]

assert is_compiled_again() and not is_compiled_again()
adapter, routine = pathlib.Path("cache").rglob("*.o")
for file in (adapter, routine):
    for damage in (lambda data: data[: len(data) // 2], lambda _: b"", with_other_code):
        file.write_bytes(damage(file.read_bytes()))
        with mock.patch("os.replace", side_effect=OSError(errno.EROFS, "Read-only file system")):
            assert is_compiled_again()
        assert is_compiled_again() and not is_compiled_again()
file.unlink()
file.mkdir()
assert is_compiled_again()
assert len(list(file.parent.iterdir())) == 2, "a draft was left behind"
"""


@pytest.mark.parametrize("variable", ["ROSENBLATT_CACHE_DIR", "NUMBA_CACHE_DIR"])
def test_a_damaged_cache_is_compiled_again_and_mended(tmp_path, variable):
    (tmp_path / "kernels.py").write_text("def triple(numbers):\n    numbers[0] *= 3\n")
    folders = {"ROSENBLATT_CACHE_DIR": ""} | {variable: str(tmp_path / "cache")}
    run_python("-c", DAMAGING, cwd=tmp_path, **folders)


class Pair(NamedTuple):
    name: str
    number: float


def test_an_entry_point_never_takes_one_kind_of_argument_for_another():
    @EntryPoint
    def total(values, pair, result):
        result[0] = values[1] + pair.number + len(pair.name)

    numbers = np.arange(6)
    arrays = [numbers.astype(each) for each in ("f4", "f8", "i4", "i8")]
    arrays += [numbers[::2], numbers[::-1].astype("f8")[::3]]
    pairs = [Pair(name, each) for name in ("a", "bb") for each in (2, np.int32(3), np.int64(4))]
    rng, result = np.random.default_rng(0), np.zeros(1)
    for _ in range(200):
        values, pair = arrays[rng.integers(len(arrays))], pairs[rng.integers(len(pairs))]
        total(values, pair, result)
        assert result[0] == values[1] + pair.number + len(pair.name)
    with pytest.raises(OverflowError):
        total(arrays[0], Pair("a", 2**70), result)
