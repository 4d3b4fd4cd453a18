"""Loops and branches that a routine takes at run time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from rosenblatt.engine.vector.values import BUILDER, INT64, Operand, Value, Variable, convert, where

Option = TypeVar("Option")


def steps(start: Operand, stop: Operand, step: Operand = 1) -> Iterator[Value]:
    """Like `range`."""
    index, end = Variable(convert(start, INT64)), convert(stop, INT64)
    for _ in repeat_while(lambda: index < end):
        yield Value(index.llvm)
        index.set(Value(BUILDER.get().add(index.llvm, convert(step, INT64).llvm, flags=["nsw"])))


def repeat_while(condition: Callable[[], Value]) -> Iterator[None]:
    """Like `while`."""
    builder = BUILDER.get()
    test, body, after = (builder.append_basic_block(name) for name in ("test", "body", "after"))
    builder.branch(test)
    builder.position_at_end(test)
    builder.cbranch(condition().llvm, body, after)
    builder.position_at_end(body)
    yield
    builder.branch(test)
    builder.position_at_end(after)


def cover(extent: Operand, sizes: Sequence[int], start: Operand = 0) -> Iterator[tuple[Value, int]]:
    """(position, size) of pieces that tile `extent`: all that fit of each size in turn."""
    position = Variable(start)
    for size in sizes:
        for first in steps(position, convert(extent, INT64) - (size - 1), size):
            yield first, size
            position.set(first + size)


@contextmanager
def when(condition: Value, likely: bool | None = None) -> Iterator[None]:
    """Like `if`."""
    with BUILDER.get().if_then(condition.llvm, likely):
        yield


def both_ways(condition: Value) -> Iterator[bool]:
    """Compile the loop's body for False and for True, and run it for the one that holds."""
    return cases(where(condition, convert(1, INT64), 0), (False, True))


def cases(code: Operand, options: Iterable[Option]) -> Iterator[Option]:
    """Compile the loop's body for every option, and run it for the one at position `code`."""
    builder = BUILDER.get()
    after = builder.append_basic_block("after")
    switch = builder.switch(convert(code, INT64).llvm, after)
    for position, option in enumerate(options):
        body = builder.append_basic_block("case")
        switch.add_case(INT64(position), body)
        builder.position_at_end(body)
        yield option
        builder.branch(after)
    builder.position_at_end(after)
