"""Let Python call a routine.

The compiled code itself takes its arguments out of their tuples and arrays, in a fraction of the
time that Python would need. It checks them on the way, and declines any of another kind.
"""

import ctypes
import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

from rosenblatt.engine.vector.arrays import Array
from rosenblatt.engine.vector.control import when
from rosenblatt.engine.vector.linking import import_function, link
from rosenblatt.engine.vector.routines import compile_for, passed_at_run_time, symbol_for
from rosenblatt.engine.vector.values import (
    ADDRESS,
    BUILDER,
    FLOAT64,
    INT32,
    INT64,
    Value,
    as_value,
    call,
    load,
    pointer_to,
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
_NUMBERS = {bool: (bool, np.bool_), int: (int, np.integer), float: (float, np.floating)}
# The adapter takes what it expects, the routine's address (or 0, only to check), and the arguments.
_Adapter = ctypes.PYFUNCTYPE(ctypes.c_int32, ctypes.py_object, ctypes.c_void_p, ctypes.py_object)


class _Variant(NamedTuple):
    adapter: Any
    expected: tuple[Any, ...]
    address: int


class EntryPoint:
    """A routine that Python calls, with the GIL released.

    Its arguments are arrays, numbers, constants such as names, and named tuples of those. It is
    compiled for each kind of them that it meets. Here a `bool` is a number.
    """

    def __init__(self, body: Callable[..., None]) -> None:
        self._body = body
        self._variants: list[_Variant] = []  # the last used comes first

    def __call__(self, *arguments: Any) -> None:
        if variants := self._variants:
            adapter, expected, address = variants[0]
            if adapter(expected, address, arguments):
                return
        self.compiled(*arguments)(arguments)

    def compiled(self, *arguments: Any) -> Callable[[tuple[Any, ...]], int]:
        """A function that takes a tuple of arguments just like these."""
        known = self._variants
        found = next((each for each in known if each.adapter(each.expected, 0, arguments)), None)
        if found is None:
            address = compile_for(self._body, _stand_in(arguments))[1]
            found = _Variant(_adapter(arguments), tuple(_expectations(arguments)), address)
        self._variants = [found, *(each for each in known if each is not found)]
        return functools.partial(found.adapter, found.expected, found.address)


def _adapter(arguments: tuple[Any, ...]) -> Any:
    """Code that unpacks such arguments. It serves any routine, whatever the constants and dtypes."""

    def write(expected: Any, address: Any, given: Any) -> None:
        wanted = (_item(Value(expected), place) for place in itertools.count())
        passed = passed_at_run_time(_unpack(Value(given), arguments, wanted))
        _require(_python("PyErr_Occurred") == 0)
        with when(Value(address) != Value(ADDRESS(None))):
            signature = ir.FunctionType(ir.VoidType(), [each.type for each in passed])
            thread = _python("PyEval_SaveThread")
            BUILDER.get().call(pointer_to(Value(address), signature), passed)
            _python("PyEval_RestoreThread", thread)
        BUILDER.get().ret(INT32(1))

    return _Adapter(link(symbol_for(_adapter, _layout(arguments)), INT32, [ADDRESS] * 3, write))


def _number_type(argument: Any) -> type | None:
    return next((each for each, kinds in _NUMBERS.items() if isinstance(argument, kinds)), None)


def _layout(argument: Any) -> Any:
    """All that an adapter depends on."""
    if isinstance(argument, tuple):
        return tuple(map(_layout, argument))
    if isinstance(argument, np.ndarray):
        return [argument.ndim, _has_adjacent_columns(argument)]
    return _number_type(argument)


def _stand_in(argument: Any) -> Any:
    """Something of the kind that `_unpack` makes of an argument."""
    if isinstance(argument, tuple):
        return tuple.__new__(type(argument), map(_stand_in, argument))
    if isinstance(argument, np.ndarray):
        sizes = (as_value(0),) * argument.ndim
        strides = (*sizes[1:], None if _has_adjacent_columns(argument) else sizes[0])
        return Array(argument.dtype, Value(ADDRESS(None)), sizes, strides)
    number = _number_type(argument)
    return Value(ir.IntType(1)(0)) if number is bool else number() if number else argument


def _has_adjacent_columns(array: Any) -> bool:
    return bool(array.strides[-1] == array.itemsize or array.shape[-1] < 2 or not len(array))


def _expectations(argument: Any) -> Iterator[Any]:
    """The objects that `_unpack` compares an argument with, in its order."""
    yield type(argument)
    if isinstance(argument, tuple):
        for member in argument:
            yield from _expectations(member)
    elif isinstance(argument, np.ndarray):
        yield from (argument.dtype, argument.itemsize)
    elif not _number_type(argument):
        yield argument


def _unpack(given: Value, like: Any, wanted: Iterator[Value]) -> Any:
    """A Python object as a routine sees it, if it is `like` that one."""
    _require(load(given, _TYPE, ADDRESS) == next(wanted))
    if isinstance(like, tuple):
        _require(load(given, _LENGTH, INT64) == len(like))
        members = [_unpack(_item(given, place), each, wanted) for place, each in enumerate(like)]
        return tuple.__new__(type(like), members)
    if isinstance(like, np.ndarray):
        return _unpack_array(given, like, next(wanted), _python("PyLong_AsLongLong", next(wanted)))
    if (kind := _number_type(like)) is bool:
        return _python("PyObject_IsTrue", given) != 0
    if kind:
        return _python("PyLong_AsLongLong" if kind is int else "PyFloat_AsDouble", given)
    _require_equal(given, next(wanted))
    return like


def _unpack_array(given: Value, like: Any, dtype: Value, itemsize: Value) -> Array:
    _require_equal(load(given, _DTYPE, ADDRESS), dtype)
    _require(load(given, _DIMENSIONS, INT32) == like.ndim)
    shape, strides = (
        tuple(load(sizes, _WORD * axis, INT64) for axis in range(like.ndim))
        for sizes in (load(given, _SHAPE, ADDRESS), load(given, _STRIDES, ADDRESS))
    )
    are_adjacent = (strides[-1] == itemsize) | (shape[-1] < 2) | (shape[0] == 0)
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
