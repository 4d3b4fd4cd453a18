"""Do the next piece of reading while this one is in use."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")


def ahead(items: Iterable[Item]) -> Iterator[Item]:
    """The same items, each made on another thread while the one before it is used.

    If this is abandoned, one more is made. Nothing waits for it: the garbage collector may close
    a generator on any thread, even the one that it would wait for.
    """
    source, pool = iter(items), ThreadPoolExecutor(1, "rosenblatt")
    try:
        coming = pool.submit(next, source, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, source, None)
            yield item
    finally:
        pool.shutdown(wait=False)
