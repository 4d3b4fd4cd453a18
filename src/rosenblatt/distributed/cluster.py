"""The tasks of one fit.

All are pure functions of their inputs, so Dask can repeat any whose result a dead worker held.
"""

import functools
import uuid
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self, TypeAlias

import dask
import numpy as np
from distributed import default_client

from rosenblatt.estimators.warning import warn

Future: TypeAlias = Any

_FAN_IN = 4
# Dask would advise scattering a large model, but scattered data dies with its worker.
_LARGE_GRAPHS = {"distributed.admin.large-graph-warning-threshold": "1 PB"}


class Cluster:
    """A context that releases all its results at the end, even those that a traceback holds."""

    def __init__(self, client: Any | None) -> None:
        try:
            self.client = client or default_client()
        except ValueError:
            raise ValueError(
                "There is no Dask client. Pass client=Client(address), or use model.fit(X, y) "
                "to train in this process."
            ) from None
        self._futures: weakref.WeakSet[Future] = weakref.WeakSet()

    def __enter__(self) -> Self:
        if not self.client.nthreads():
            warn("The cluster has no workers yet. Waiting for one to join.")
        return self

    def __exit__(self, *_: object) -> None:
        self.release(list(self._futures))

    def own(self, futures: list[Future]) -> list[Future]:
        self._futures.update(futures)
        return futures

    def release(self, futures: Iterable[Future]) -> None:
        """Release the results. Dask keeps each until the tasks that need it have run."""
        for future in futures:
            future.release()

    def submit(self, task: Callable[..., Any], *inputs: Any, home: str | None = None) -> Future:
        """Submit a task. Bind data with `functools.partial`, since Dask searches the `inputs`."""
        with dask.config.set(_LARGE_GRAPHS):
            future = self.client.submit(
                task, *inputs, key=_key(task), workers=home, allow_other_workers=home is not None
            )
        return self.own([future])[0]

    def map(self, task: Callable[..., Any], *inputs: Sequence[Any]) -> list[Future]:
        keys = [_key(task) for _ in inputs[0]]
        return self.own(self.client.map(task, *inputs, key=keys))

    def put(self, value: Any) -> Future:
        """The value as a task, which the scheduler keeps."""
        return self.submit(functools.partial(_given, value))

    def gather(self, futures: list[Future]) -> list[Any]:
        """Fetch the futures' results, and release them."""
        try:
            return list(self.client.gather(futures))
        finally:
            self.release(futures)

    def homes(self, count: int) -> list[str | None]:
        """A worker for each of so many shards, evenly by threads, with neighbours together."""
        threads = sorted(self.client.nthreads().items())
        slots = [address for address, number in threads for _ in range(number)] or [None]
        return [slots[shard * len(slots) // count] for shard in range(count)]

    def total(
        self, tasks: Sequence[Callable[..., Any]], value: Any, inputs: Sequence[Future]
    ) -> tuple[Any, ...]:
        """The sums of the tuples that each task(value, its input) gives, run at its home.

        They are added in a tree whose shape, and so whose rounding, is fixed. All goes to the
        scheduler as one graph, which costs it far less than a task at a time.
        """
        shared, terms = _lazy(functools.partial(_given, value)), []
        for task, own, home in zip(tasks, inputs, self.homes(len(tasks)), strict=True):
            with dask.annotate(**({"workers": home, "allow_other_workers": True} if home else {})):
                terms.append(_lazy(task, shared, own))
        while len(terms) > 1:
            starts = range(0, len(terms), _FAN_IN)
            terms = [_lazy(_add, *terms[start : start + _FAN_IN]) for start in starts]
        with dask.config.set(_LARGE_GRAPHS):
            futures = self.own(self.client.compute(terms, optimize_graph=False))
        return tuple(self.gather(futures)[0])


def _lazy(task: Callable[..., Any], *inputs: Any) -> Any:
    key = _key(task)
    return dask.delayed(task, name=key, traverse=False)(*inputs, dask_key_name=key)


def _key(task: Any) -> str:
    """A unique key, which spares Dask hashing the data. It estimates durations by the name."""
    name = getattr(getattr(task, "func", task), "__name__", "task")
    return f"rosenblatt-{name.strip('_<>').replace('_', '-')}-{uuid.uuid4().hex}"


def _given(value: Any) -> Any:
    return value


def _add(*terms: tuple[Any, ...]) -> tuple[Any, ...]:
    with np.errstate(all="ignore"):  # the training loop reports a divergence
        return tuple(functools.reduce(np.add, parts) for parts in zip(*terms, strict=True))
