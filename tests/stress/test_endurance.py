"""Many interrupts and many fits, each in a process of its own."""

import itertools
import json
import os
import signal
import subprocess
import sys
import threading
import time
import traceback
from pathlib import Path

import numpy as np
import pytest
from stressing import ROUNDS, SEED
from support import ROOT, problem, run_python

from rosenblatt import MLPClassifier, Perceptron
from rosenblatt.training import threads

HERE = Path(__file__).parent
SEARCH_PATH = os.pathsep.join([str(ROOT / "tests"), os.environ.get("PYTHONPATH", "")])


def test_fits_interrupted_at_random_moments():
    count, rng, waits = max(200, ROUNDS), np.random.default_rng(SEED), []
    with subprocess.Popen(
        [sys.executable, HERE / "interrupted_fits.py", str(count)],
        env={**os.environ, "PYTHONPATH": SEARCH_PATH},
        stdout=subprocess.PIPE,
        text=True,
    ) as child:
        try:
            sent = None
            for line in child.stdout:
                if line == "stopped\n":
                    waits.append(time.monotonic() - sent)
                    continue
                time.sleep(rng.uniform(0, 0.04))
                sent = time.monotonic()
                child.send_signal(signal.SIGINT)
            assert (child.wait(), len(waits)) == (0, count)
        finally:
            child.kill()
    print(f"Stopped in a median of {np.median(waits):.4f} s, and at worst {max(waits):.4f} s.")


@pytest.mark.skipif(not Path("/proc/self/statm").exists(), reason="needs Linux's /proc")
def test_ten_thousand_fits_hold_no_more_than_the_first_few():
    output = run_python(HERE / "many_fits.py", 10_000, PYTHONPATH=SEARCH_PATH)
    print(output)
    _, early, *_, last = map(json.loads, output.splitlines())
    assert last["bytes"] - early["bytes"] < 4 * 2**20
    assert last["objects"] - early["objects"] < 6000  # under one for each fit between
    assert last["threads"] <= early["threads"]
    assert last["files"] <= early["files"]


@pytest.mark.usefixtures("eager_threads")
def test_helpers_leave_even_if_their_dismissal_is_interrupted(monkeypatch):
    def interrupted(_):
        raise KeyboardInterrupt

    before = set(threading.enumerate())
    monkeypatch.setattr(threads.ThreadPool, "close", interrupted)
    with pytest.raises(KeyboardInterrupt):
        Perceptron(n_jobs=3).fit(*problem())
    for helper in set(threading.enumerate()) - before:
        helper.join(60)
        assert not helper.is_alive()


def interrupt_line(number):
    """A tracer that sends SIGINT at that line, of those that run within `Thread.start`."""
    lines = itertools.count()

    def trace(frame, event, _):
        if event == "line" and next(lines) == number:
            signal.raise_signal(signal.SIGINT)
        callers = (each.f_code for each, _ in traceback.walk_stack(frame))
        return trace if threading.Thread.start.__code__ in callers else None

    return trace


@pytest.mark.usefixtures("eager_threads")
@pytest.mark.parametrize(
    "start",
    [
        lambda: Perceptron(n_jobs=3).fit(*problem()),
        lambda: threads.in_threads(time.sleep, [0.01] * 2, 2),
    ],
    ids=["helpers", "pool"],
)
def test_an_interrupt_while_a_thread_starts_is_kept_and_leaves_none(start):
    start()
    before, tracer = set(threading.enumerate()), sys.gettrace()
    for number in range(16):
        sys.settrace(interrupt_line(number))
        try:
            with pytest.raises(KeyboardInterrupt):
                start()
        finally:
            sys.settrace(tracer)
        assert set(threading.enumerate()) <= before
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_failure_gives_up_the_fits_on_other_threads():
    has_begun = threading.Event()

    def fit_or_fail(is_failure):
        if is_failure:
            has_begun.wait()
            raise ZeroDivisionError
        has_begun.set()
        MLPClassifier(max_iter=10**9, n_iter_no_change=np.inf).fit(*problem())

    with pytest.raises(ZeroDivisionError):
        threads.in_threads(fit_or_fail, [True, False], 2)
