import os
import signal
from pathlib import Path

import pytest

from rosenblatt.engine import target

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# A shell ignores Ctrl-C in what it runs in the background, and the tests that send it would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)

# LLVM splits vectors that are too wide, so any processor can run the AVX-512 shapes.
if os.environ.get("ROSENBLATT_TEST_WIDE_VECTORS"):
    target.VECTOR_BYTES, target.TILE_ROWS = 64, 8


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
