"""Let Python call a routine.

The compiled code itself takes its arguments out of their tuples and arrays, in a fraction of the
time that Python would need. It checks them on the way, and declines any of another kind.
"""

import ctypes
import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from rosenblatt.engine.vector.arrays import Array
from rosenblatt.engine.vector.control import when
from rosenblatt.engine.vector.linking import import_function, link
from rosenblatt.engine.vector.routines import routine, symbol_for
from rosenblatt.engine.vector.values import (
    ADDRESS,
    BUILDER,
    FLOAT64,
    INT32,
    INT64,
    Value,
    call,
    load,
)

# Where things lie in Python's objects and NumPy's arrays, in bytes.
_WORD = 8
_TYPE, _LENGTH, _ITEMS = object.__basicsize__ - _WORD, object.__basicsize__, tuple.__basicsize__
_DATA, _DIMENSIONS, _SHAPE, _STRIDES, _, _DTYPE = (
    object.__basicsize__ + _WORD * place for place in range(6)
)
_PY_EQ = 2

_PYTHON = {
    import_function(name, ctypes.pythonapi): result
    for name, result in {
        "PyErr_Occurred": INT64,
        "PyEval_RestoreThread": INT32,
        "PyEval_SaveThread": ADDRESS,
        "PyFloat_AsDouble": FLOAT64,
        "PyLong_AsLongLong": INT64,
        "PyObject_IsTrue": INT32,
        "PyObject_RichCompareBool": INT32,
    }.items()
}
# It takes what it expects, whether to run or only to check, and the arguments.
_Native = ctypes.PYFUNCTYPE(ctypes.c_int32, ctypes.py_object, ctypes.c_int32, ctypes.py_object)


class EntryPoint:
    """A routine that Python calls, with the GIL released.

    Its arguments are arrays, numbers, constants such as names, and named tuples of those. It is
    compiled for each kind of them that it meets. Here a `bool` is a number.
    """

    def __init__(self, body: Callable[..., None]) -> None:
        self._body = body
        self._variants: list[tuple[Any, tuple[Any, ...]]] = []  # the last used comes first

    def __call__(self, *arguments: Any) -> None:
        if variants := self._variants:
            native, expected = variants[0]
            if native(expected, True, arguments):
                return
        self.compiled(*arguments)(arguments)

    def compiled(self, *arguments: Any) -> Callable[[tuple[Any, ...]], int]:
        """A function that takes a tuple of arguments just like these."""
        known = self._variants
        found = next((each for each in known if each[0](each[1], False, arguments)), None)
        native, expected = found = found or self._compile(arguments)
        self._variants = [found, *(each for each in known if each is not found)]
        return functools.partial(native, expected, True)

    def _compile(self, arguments: tuple[Any, ...]) -> tuple[Any, tuple[Any, ...]]:
        def write(expected: Any, runs: Any, given: Any) -> None:
            wanted = (_item(Value(expected), place) for place in range(len(expectations)))
            unpacked = _unpack(Value(given), arguments, wanted)
            _require(_python("PyErr_Occurred") == 0)
            with when(Value(runs) != 0):
                thread = _python("PyEval_SaveThread")
                routine(self._body)(*unpacked)
                _python("PyEval_RestoreThread", thread)
            BUILDER.get().ret(INT32(1))

        expectations = tuple(_expectations(arguments))
        symbol = symbol_for(self._body, _kind(arguments)) + ".entry"
        return _Native(link(symbol, INT32, [ADDRESS, INT32, ADDRESS], write)), expectations


def _kind(argument: Any) -> Any:
    """All that the compiled code depends on."""
    if isinstance(argument, tuple):
        return type(argument).__name__, *map(_kind, argument)
    if isinstance(argument, np.ndarray):
        return argument.dtype, argument.ndim, _has_adjacent_columns(argument)
    for number in ((bool, np.bool_), (int, np.integer), (float, np.floating)):
        if isinstance(argument, number):
            return number[0]
    return argument


def _has_adjacent_columns(array: Any) -> bool:
    return bool(array.strides[-1] == array.itemsize or array.shape[-1] < 2 or not len(array))


def _expectations(argument: Any) -> Iterator[Any]:
    """The objects that `_unpack` compares an argument with, in its order."""
    yield type(argument)
    if isinstance(argument, tuple):
        for member in argument:
            yield from _expectations(member)
    elif isinstance(argument, np.ndarray):
        yield argument.dtype
    elif _kind(argument) not in (bool, int, float):
        yield argument


def _unpack(given: Value, like: Any, wanted: Iterator[Value]) -> Any:
    """A Python object as a routine sees it, if it is `like` that one."""
    _require(load(given, _TYPE, ADDRESS) == next(wanted))
    if isinstance(like, tuple):
        _require(load(given, _LENGTH, INT64) == len(like))
        members = [_unpack(_item(given, place), each, wanted) for place, each in enumerate(like)]
        return tuple.__new__(type(like), members)
    if isinstance(like, np.ndarray):
        return _unpack_array(given, like, next(wanted))
    if (kind := _kind(like)) is bool:
        return _python("PyObject_IsTrue", given) != 0
    if kind in (int, float):
        return _python("PyLong_AsLongLong" if kind is int else "PyFloat_AsDouble", given)
    _require_equal(given, next(wanted))
    return like


def _unpack_array(given: Value, like: Any, dtype: Value) -> Array:
    _require_equal(load(given, _DTYPE, ADDRESS), dtype)
    _require(load(given, _DIMENSIONS, INT32) == like.ndim)
    shape, strides = (
        tuple(load(sizes, _WORD * axis, INT64) for axis in range(like.ndim))
        for sizes in (load(given, _SHAPE, ADDRESS), load(given, _STRIDES, ADDRESS))
    )
    are_adjacent = (strides[-1] == like.itemsize) | (shape[-1] < 2) | (shape[0] == 0)
    _require(are_adjacent == _has_adjacent_columns(like))
    last = None if _has_adjacent_columns(like) else strides[-1]
    return Array(like.dtype, load(given, _DATA, ADDRESS), shape, (*strides[:-1], last))


def _item(items: Value, place: int) -> Value:
    return load(items, _ITEMS + _WORD * place, ADDRESS)


def _python(name: str, *arguments: Value) -> Value:
    return Value(call(name, _PYTHON[name], *(each.llvm for each in arguments)))


def _require_equal(first: Value, second: Value) -> None:
    _require(_python("PyObject_RichCompareBool", first, second, Value(INT32(_PY_EQ))) == 1)


def _require(condition: Value) -> None:
    with when(~condition, likely=False):
        BUILDER.get().ret(INT32(0))
