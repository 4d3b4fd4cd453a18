import os
import signal
from pathlib import Path

import pytest

from rosenblatt.engine.vector import target

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# A shell ignores Ctrl-C in what it runs in the background, and the tests that send it would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)

# LLVM splits vectors that are too wide, so any processor can run the AVX-512 shapes.
if os.environ.get("ROSENBLATT_TEST_WIDE_VECTORS"):
    target.VECTOR_BYTES, target.TILE_ROWS, target.SKIPPING_VECTORS = 64, 8, 10


SLOW = ("stress", "distributed", "playground/page", "test_targets.py")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        is_in_slow_place = any(
            item.path.is_relative_to(Path(__file__).parent / each) for each in SLOW
        )
        if is_in_slow_place or "data_folder" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def data_folder():
    """Real data sets, which are not part of the project."""
    if "ROSENBLATT_DATA" not in os.environ:
        pytest.skip("set ROSENBLATT_DATA to the folder of real data sets")
    return Path(os.environ["ROSENBLATT_DATA"])


@pytest.fixture
def eager_threads(monkeypatch):
    """Use every thread that `n_jobs` allows, however little work there is."""
    monkeypatch.setattr("rosenblatt.training.threads._WORK_PER_THREAD", 1)


@pytest.fixture
def small_buffers(monkeypatch):
    """A file of a few thousand rows then streams in many blocks, loads and portions."""
    monkeypatch.setattr("rosenblatt.streaming.budget.Budget.block", 20_000)
