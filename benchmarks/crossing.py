"""The cores' state: how long a cache line takes to cross from one core to another."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.processes import CORES
from rosenblatt.engine.vector.control import repeat_while, steps
from rosenblatt.engine.vector.entry_points import EntryPoint
from rosenblatt.engine.vector.processor import atomic_increment, atomic_read

_RALLIES, _PASSES = 9, 2000
_COUNTER = 16  # with this many unused numbers on either side, it has its cache lines to itself


@EntryPoint
def _rally(counters, first, end):
    """Raise the counter whenever it reaches `first`, `first + 2` and so on."""
    for count in steps(first, end, 2):
        for _ in repeat_while(lambda count=count: atomic_read(counters, _COUNTER) != count):
            pass
        atomic_increment(counters, _COUNTER)


def _play(side, counters):
    os.sched_setaffinity(0, [CORES[side]])  # this thread only
    times = []
    for first in range(0, _RALLIES * _PASSES, _PASSES):
        start = time.perf_counter_ns()
        _rally(counters, first + side, first + _PASSES)
        times.append((time.perf_counter_ns() - start) / _PASSES)
    return min(times)  # some rallies wait for the other thread to get its core


def crossing_nanoseconds():
    """The time in which two pinned threads pass a counter. It needs two cores."""
    counters = np.zeros(2 * _COUNTER, np.int64)
    with ThreadPoolExecutor(2) as pool:
        return min(pool.map(_play, (0, 1), (counters, counters)))
