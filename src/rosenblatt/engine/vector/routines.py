"""Routines: functions that are compiled once for each kind of arguments, and call each other."""

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, ParamSpec, TypeAlias

from llvmlite import ir

from rosenblatt.engine.vector.arrays import Array
from rosenblatt.engine.vector.linking import PREFIX, link
from rosenblatt.engine.vector.values import BUILDER, Value, as_value, call, where

Arguments = ParamSpec("Arguments")
# A named tuple or a record as a routine sees it: its numbers are Values, and its arrays Arrays.
Fields: TypeAlias = Any


def routine(body: Callable[Arguments, None]) -> Callable[Arguments, None]:
    """Compile `body` as a function of its own. An undecorated one is pasted into its caller.

    Numbers and arrays are passed at run time. Anything else, such as a name, a `bool` or None, is
    a constant, and each constant gets its own compilation.
    """

    @functools.wraps(body)
    def emit_call(*arguments: Any) -> None:
        call(compile_for(body, arguments)[0], ir.VoidType(), *passed_at_run_time(arguments))

    return emit_call  # type: ignore[return-value]


def compile_for(body: Callable[..., None], arguments: tuple[Any, ...]) -> tuple[str, int]:
    """The symbol and the address of the routine that takes arguments of these kinds."""

    def write(*parameters: Any) -> None:
        supply = iter(parameters)
        body(*_replacing(arguments, lambda _: Value(next(supply))))
        BUILDER.get().ret_void()

    symbol = symbol_for(body, _replacing(arguments, lambda value: str(value.type)))
    parameters = [each.type for each in passed_at_run_time(arguments)]
    return symbol, link(symbol, ir.VoidType(), parameters, write)


def passed_at_run_time(arguments: tuple[Any, ...]) -> list[Any]:
    passed: list[Any] = []
    _replacing(arguments, lambda value: passed.append(value.llvm))
    return passed


def choose(condition: Value, chosen: Array, otherwise: Array) -> Array:
    """`where`, for two arrays of one kind."""
    others: list[Value] = []
    _replacing(otherwise, others.append)
    array: Array = _replacing(chosen, lambda value: where(condition, value, others.pop(0)))
    return array


def symbol_for(body: Callable[..., Any], kinds: object) -> str:
    code = body.__code__
    key = repr((_source_digest(code.co_filename), code.co_firstlineno, kinds))
    return f"{PREFIX}{body.__name__.strip('<>')}.{hashlib.sha256(key.encode()).hexdigest()[:16]}"


@functools.cache
def _source_digest(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def _replacing(argument: Any, replace: Callable[[Value], Any]) -> Any:
    """The argument, with something else in place of each number in it."""
    if isinstance(argument, Value | int | float) and not isinstance(argument, bool):
        return replace(as_value(argument))
    if isinstance(argument, tuple):
        members = [_replacing(member, replace) for member in argument]
        return tuple.__new__(type(argument), members)
    if isinstance(argument, Array):
        parts = argument.data, argument.shape, argument.strides
        return Array(argument.dtype, *_replacing(parts, replace))
    return argument
