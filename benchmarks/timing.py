"""Time work in a process of its own."""

import multiprocessing
import os
import time
import warnings
from concurrent.futures import ProcessPoolExecutor

CORES = sorted(os.sched_getaffinity(0))


def fastest(work, repeats=3, calls=1):
    """The least mean time of `calls` calls, after one to warm up."""
    time.sleep(0.3)  # BLAS's threads spin for a while after making the data
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        for _ in range(calls):
            work()
        times.append((time.perf_counter() - start) / calls)
    return min(times)


def _run_all(jobs):
    warnings.simplefilter("ignore")
    return [function(*arguments) for function, *arguments in jobs]


def apart(jobs, cores=CORES):
    """The results of (function, *arguments) jobs, from a new process confined to those cores."""
    os.sched_setaffinity(0, cores)  # inherited before the libraries count their threads
    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            return pool.submit(_run_all, jobs).result()
    finally:
        os.sched_setaffinity(0, CORES)


def at_its_best(jobs):
    """A peer's results on one core or on all, whichever is faster for each job."""
    return list(map(min, apart(jobs, CORES[:1]), apart(jobs)))
