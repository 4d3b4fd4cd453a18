"""Processes that run only while they are asked to."""

import ctypes
import multiprocessing
import os
import signal
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, suppress

CORES = tuple(sorted(os.sched_getaffinity(0)))
ONE_CORE = CORES[:1]
_PR_SET_PDEATHSIG = 1


def _settle_in():
    warnings.simplefilter("ignore")
    # A stopped process would not notice that its parent had been killed.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    return os.getpid()


class Worker:
    """A process on the given cores. It is stopped between calls, since idle threads spin."""

    def __init__(self, cores=CORES):
        os.sched_setaffinity(0, cores)  # inherited before the libraries count their threads
        try:
            self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
            self._pid = self._pool.submit(_settle_in).result()
        finally:
            os.sched_setaffinity(0, CORES)

    def call(self, function, *arguments):
        self._signal(signal.SIGCONT)
        result = self._pool.submit(function, *arguments).result()
        self._signal(signal.SIGSTOP)
        return result

    def close(self):
        self._signal(signal.SIGCONT)
        self._pool.shutdown()

    def _signal(self, number):
        with suppress(ProcessLookupError):  # the pool reports a crash
            os.kill(self._pid, number)


def apart(jobs):
    """The results of (function, *arguments) jobs, from a new process."""
    with closing(Worker()) as worker:
        return [worker.call(*job) for job in jobs]
