"""How many threads to use, and the helper threads themselves."""

import contextlib
import ctypes
import functools
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import ContextVar
from queue import Empty, SimpleQueue
from typing import Any, Self, TypeVar

import joblib

from rosenblatt.engine.team import Team
from rosenblatt.engine.vector.entry_points import EntryPoint
from rosenblatt.training.checks import JOBS
from rosenblatt.training.thread_limit import ThreadLimit

Item = TypeVar("Item")
Result = TypeVar("Result")

# Compiled code does not see Ctrl-C, so a call is given about this many multiply-adds: some 50 ms
# on a recent core, and under half a second on a slow one.
CALL_WORK = 2_000_000_000
# Less than this is over before a thread has started.
_WORK_PER_THREAD = 10_000_000
_MOST_THREADS = 256  # each has working memory, and `n_jobs` may come from a file
# Ctrl-C may strike just as helpers are being dismissed, so an idle one leaves by itself.
_IDLE_SECONDS = 1.0

# Only the main thread sees Ctrl-C. This passes it on to the threads of `in_threads`.
_ABANDONED: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)

_current_core = ctypes.CDLL(None).sched_getcpu if hasattr(os, "sched_getaffinity") else int


def thread_count(n_jobs: int | None, work: float) -> int:
    """The threads worth using on so many multiply-adds. `n_jobs` counts as in joblib."""
    if n_jobs is not None and not JOBS.test(n_jobs):  # it may have been set since the fit
        raise ValueError(f"The 'n_jobs' parameter must be {JOBS.description}. Got {n_jobs!r}.")
    if work < 2 * _WORK_PER_THREAD:
        return 1
    worthwhile = int(min(work // _WORK_PER_THREAD, _MOST_THREADS, ThreadLimit.most or work))
    n_jobs = default_jobs() if n_jobs is None else int(n_jobs)
    return max(1, min(worthwhile, n_jobs if n_jobs > 0 else _cores(_allowed()) + 1 + n_jobs))


def default_jobs() -> int:
    cores = _cores(_allowed())
    backend, configured = joblib.parallel.get_active_backend()
    limit = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if limit.isdecimal() and int(limit) > 0:  # joblib's worker processes have it set too
        cores = min(cores, int(limit))
    elif backend.nesting_level:
        return 1
    return min(cores, configured) if configured and configured > 0 else cores


def _allowed() -> frozenset[int]:
    return frozenset(os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ())


@functools.cache
def _cores(_: frozenset[int]) -> int:
    """Cached for each affinity, since joblib reads the container's limits from files."""
    return int(joblib.cpu_count())


@contextlib.contextmanager
def _holding_ctrl_c() -> Iterator[None]:
    """An interrupt within `Thread.start` may leave a thread half made, or be lost in its locks."""
    handler, held = signal.getsignal(signal.SIGINT), []
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGINT, lambda *details: held.append(details))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if held:
            handler(*held[0])


def in_threads(
    function: Callable[[Item], Result], items: Sequence[Item], threads: int
) -> list[Result]:
    """The function of each item. After an error or Ctrl-C, the others are given up."""
    if threads == 1 or len(items) < 2:
        return [function(item) for item in items]
    abandoned = threading.Event()
    pool = ThreadPoolExecutor(threads, "rosenblatt", _ABANDONED.set, (abandoned,))
    try:
        with _holding_ctrl_c():
            futures = [pool.submit(function, item) for item in items]
        for future in futures:
            while wait([future], timeout=0.1).not_done:  # on Windows, Ctrl-C cannot end a wait
                pass
            future.result()
        return [future.result() for future in futures]
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


# Pools in a call right now. Several fits at once share the cores rather than fight over them.
_at_work: set["ThreadPool"] = set()


def _forget_other_threads() -> None:
    """Release what other threads held, since they do not go on in a forked child."""
    _at_work.clear()
    if sys.version_info < (3, 12):  # a cached property has one lock for all its instances
        ours = [each for name, each in sys.modules.items() if name.startswith("rosenblatt.")]
        classes = {
            each for module in ours for each in vars(module).values() if isinstance(each, type)
        }
        for member in (member for each in classes for member in vars(each).values()):
            if isinstance(member, functools.cached_property):
                vars(member)["lock"] = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_other_threads)


class ThreadPool:
    """Threads that join the caller in compiled calls. They last for one `with` block."""

    def __init__(self, threads: int) -> None:
        self._size = threads
        self._helpers: list[tuple[threading.Thread, SimpleQueue[Any]]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def run(
        self,
        entry: EntryPoint,
        team: Team,
        *arguments: Any,
        is_alone: bool = False,
    ) -> None:
        if (abandoned := _ABANDONED.get()) and abandoned.is_set():
            raise KeyboardInterrupt
        if is_alone or self._size == 1:
            entry(*arguments, team, 0)
            return
        kernel = entry.compiled(*arguments, team, 0)
        try:
            _at_work.add(self)
            threads = min(team.tasks, max(1, self._size // len(_at_work)))
            if threads > 1:
                self._start_helpers(threads - 1)
                self._keep_apart()
                for number, (_, inbox) in enumerate(self._helpers[: threads - 1], start=1):
                    # A job that a slow helper never began is done by now, but still holds its data.
                    with contextlib.suppress(Empty):
                        inbox.get_nowait()
                    inbox.put((kernel, (*arguments, team, number * team.tasks // threads)))
            kernel((*arguments, team, 0))
        except BaseException:
            self.close()  # any helper that has begun finishes the call first
            raise
        finally:
            _at_work.discard(self)

    def _start_helpers(self, count: int) -> None:
        self._helpers = [helper for helper in self._helpers if helper[0].is_alive()]
        # If the system has no thread to spare, the work still gets done.
        with contextlib.suppress(RuntimeError):
            while len(self._helpers) < count:
                inbox: SimpleQueue[Any] = SimpleQueue()
                thread = threading.Thread(None, _serve, "rosenblatt", (inbox,), daemon=True)
                self._helpers.append((thread, inbox))
                with _holding_ctrl_c():
                    thread.start()

    def _keep_apart(self) -> None:
        """Linux may wake a helper on the caller's core, and leave it there for tens of ms."""
        others = _allowed() and _allowed() - {_current_core()}
        for thread, _ in self._helpers:
            if others and thread.native_id:
                with contextlib.suppress(OSError):
                    os.sched_setaffinity(thread.native_id, others)

    def close(self) -> None:
        for _, inbox in self._helpers:
            inbox.put(None)
        while self._helpers:
            thread, _ = self._helpers.pop()
            if thread.is_alive():
                thread.join()


def _serve(inbox: "SimpleQueue[Any]") -> None:
    with contextlib.suppress(Empty):
        while job := inbox.get(timeout=_IDLE_SECONDS):
            kernel, arguments = job
            kernel(arguments)
            del job, arguments
