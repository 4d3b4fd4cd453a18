"""A process with little address space, and one that forks at a bad moment."""

import os
import sys

import pandas as pd
import pytest
from support import problem, run_python

LIMITED = """
import resource
resource.setrlimit(resource.RLIMIT_{}, ({}, resource.RLIM_INFINITY))
"""
# Some libraries start a thread for each core, and each has its own stack and buffers.
TWO_THREADS = {"OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2", "ARROW_DEFAULT_MEMORY_POOL": ""}
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limits")


@pytest.fixture
def tables(tmp_path):
    X, y = problem(rows=6000)
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y)
    frame.to_csv(tmp_path / "data.csv", index=False)
    frame.to_parquet(tmp_path / "data.parquet")
    return tmp_path


@linux_only
def test_the_commands_under_a_limit_on_address_space(tables):
    program = """
from rosenblatt.cli.main import main
assert main("train data.csv --target y --model linear --output m".split()) == 0
assert main("predict m data.parquet --output out.csv".split()) == 0
"""
    run_python("-c", LIMITED.format("AS", 2_048_000_000) + program, cwd=tables, **TWO_THREADS)
    assert len(pd.read_csv(tables / "out.csv")) == 6000


@linux_only
@pytest.mark.parametrize(
    ("kind", "limit", "first"),
    [("AS", 2_400_000_000, ""), ("DATA", 1_800_000_000, "import pandas")],
)
def test_reading_leaves_the_limit_for_the_work(tables, kind, limit, first):
    program = f"""
{first}
import mmap
from rosenblatt import read_table
read_table("data.csv"), read_table("data.parquet")
assert resource.getrlimit(resource.RLIMIT_{kind})[0] == {limit}
mmap.mmap(-1, 2**30, mmap.MAP_PRIVATE)
"""
    run_python("-c", LIMITED.format(kind, limit) + program, cwd=tables, **TWO_THREADS)


@linux_only
def test_threads_do_not_reserve_the_address_space():
    program = """
import mmap, threading
import pyarrow, rosenblatt.tables
everyone = threading.Barrier(13)
for _ in range(12):
    threading.Thread(target=lambda: (bytes(9999), everyone.wait(), everyone.wait()), daemon=True).start()
everyone.wait()
mmap.mmap(-1, 2**30, mmap.MAP_PRIVATE)
"""
    run_python("-c", LIMITED.format("AS", 1_800_000_000) + program, **TWO_THREADS)


@linux_only
@pytest.mark.parametrize(
    ("first", "variable"),
    [
        ("", ""),
        (LIMITED.format("AS", 2**32), "mimalloc"),
        (LIMITED.format("AS", 2**32) + "pa.set_memory_pool(pa.jemalloc_memory_pool())", ""),
        (LIMITED.format("AS", 2**32) + "pa.array([1])", ""),
    ],
    ids=["no limit", "chosen in the environment", "chosen in Python", "in use"],
)
def test_arrows_pool_is_otherwise_left_alone(first, variable):
    program = f"""
import pyarrow as pa
{first}
before = pa.default_memory_pool().backend_name
import rosenblatt.tables
assert pa.default_memory_pool().backend_name == before != "system"
"""
    run_python("-c", program, ARROW_DEFAULT_MEMORY_POOL=variable)


FORKING = """
import faulthandler, os, threading, warnings
import pyarrow as pa
from llvmlite.binding import ffi
from rosenblatt import Perceptron
from rosenblatt.tables import cells
from rosenblatt.training import lbfgs

warnings.simplefilter("ignore")
is_inside, is_forking = threading.Event(), threading.Event()
os.register_at_fork(before=is_forking.set)

def pause(*_):
    if threading.current_thread().name == "other":
        is_inside.set()
        is_forking.wait()

def hold(lock):
    with lock:
        pause()

def fit():
    Perceptron().fit([[0, 1], [1, 0]], [0, 1])

def read():
    return cells.Cells("a", pa.array(["x"])).text

def compiling():
    from rosenblatt.engine.vector import linking
    add = linking._add
    linking._add = lambda *arguments: (pause(), add(*arguments))[1]
    fit()

def reading():
    normalised = cells.normalised
    cells.normalised = lambda *arguments: (pause(), normalised(*arguments))[1]
    read()

def in_child():
    fit(), read()
    assert not lbfgs._blas_lock.locked()

for work in (compiling, reading, lambda: hold(ffi.lib._lock), lambda: hold(lbfgs._blas_lock)):
    is_inside.clear(), is_forking.clear()
    other = threading.Thread(target=work, name="other")
    other.start()
    assert is_inside.wait(300)
    if not os.fork():
        faulthandler.dump_traceback_later(120, exit=True)
        in_child()
        Perceptron.from_weights([1, 1]).net_input([1])  # a kernel that the parent never loads
        os._exit(0)
    assert os.wait()[1] == 0
    other.join()
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
@pytest.mark.slow
def test_a_child_can_fit_whatever_lock_another_thread_held():
    run_python("-c", FORKING)
