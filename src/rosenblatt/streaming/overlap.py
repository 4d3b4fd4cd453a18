"""Do the next piece of reading while this one is in use."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")


def ahead(items: Iterable[Item]) -> Iterator[Item]:
    """The same items, each made on another thread while the one before it is used.

    If this is abandoned, one more is made. Nothing waits for it: the garbage collector may close
    a generator on any thread, even the one that it would wait for.
    """
    source = iter(items)

    def begin() -> Future[Item | None]:
        pool = ThreadPoolExecutor(1, "rosenblatt")
        coming = pool.submit(next, source, None)
        pool.shutdown(wait=False)
        return coming

    coming = begin()
    while (item := coming.result()) is not None:
        coming = begin()
        yield item
