"""Arrays, as a routine reads and writes them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir

from rosenblatt.engine.vector.control import steps, when
from rosenblatt.engine.vector.target import VECTOR_BYTES
from rosenblatt.engine.vector.values import (
    ADDRESS,
    BUILDER,
    FLOAT32,
    FLOAT64,
    INT32,
    INT64,
    Operand,
    Value,
    as_value,
    call,
    convert,
    lane_numbers,
    load,
    moved,
    opaque,
    pointer_to,
    shaped,
    type_suffix,
)

_ELEMENTS = {"f4": FLOAT32, "f8": FLOAT64, "i4": INT32, "i8": INT64}


@dataclass(frozen=True, eq=False)
class Lanes:
    """An index for one vector of adjacent columns. Those from `stop` on are not read."""

    start: Operand
    count: int
    stop: Value | None = None

    def numbers(self) -> Value:
        return lane_numbers(self.count) + self.start


Index: TypeAlias = "Operand | Lanes | tuple[Operand, Operand | Lanes]"


@dataclass(frozen=True, eq=False)
class Array:
    """`array[row, column]` is a number, and with `Lanes` for the column it is a vector.

    The engine's own matrices pad each row to whole vectors with zeros, so `vectors` may run past
    the last column. A user's array has no padding: read it with `exact_vectors`.
    """

    dtype: np.dtype[Any]
    data: Value
    shape: tuple[Value, ...]
    strides: tuple[Value | None, ...]  # in bytes; None where numbers are known to be adjacent

    @property
    def rows(self) -> Value:
        return self.shape[0]

    @property
    def columns(self) -> Value:
        return self.shape[-1]

    @property
    def element(self) -> Any:
        return _ELEMENTS[self.dtype.str[1:]]

    @property
    def lanes(self) -> int:
        return VECTOR_BYTES // self.dtype.itemsize

    @property
    def vector_count(self) -> Value:
        """How many vectors cover a row."""
        return (self.columns - 1) / self.lanes + 1

    @property
    def T(self) -> "Array":
        return Array(self.dtype, self.data, self.shape[::-1], self.strides[::-1])

    def row(self, index: Operand) -> "Array":
        """What NumPy would give for `array[index]`."""
        return Array(self.dtype, self._address(index), self.shape[1:], self.strides[1:])

    def band(self, first: Operand, count: Operand) -> "Array":
        """So many rows, from the `first`."""
        shape = (as_value(count), *self.shape[1:])
        return Array(self.dtype, self._address(first), shape, self.strides)

    def strip(self, first: Operand, count: Operand) -> "Array":
        """So many columns, from the `first`."""
        return self.T.band(first, count).T

    def from_column(self, first: Operand) -> "Array":
        """The columns from there on, which LLVM reaches by constant offsets."""
        strip = self.strip(first, self.columns - first)
        return replace(strip, data=opaque(strip.data))

    def each_row(self, top: Operand, count: int) -> Iterator["Array"]:
        """So many rows, each with an address of its own.

        If LLVM saw that they are evenly spaced, a loop would find each from the one before, in a
        chain of additions that is slower than the arithmetic.
        """
        row = self.row(top)
        for _ in range(count):
            yield row
            following = moved(row.data, 1, self._stride(0))
            row = replace(row, data=following if self.strides[0] is None else opaque(following))

    def repeated(self) -> "Array":
        """The first row in every row."""
        return Array(self.dtype, self.data, self.shape, (as_value(0), *self.strides[1:]))

    def matrix(self, region: Any) -> "Array":
        """The matrix that a `Region` places in this flat array."""
        strides = (region.pitch * self.dtype.itemsize, None)
        return Array(
            self.dtype, self._address(region.start), (region.rows, region.columns), strides
        )

    def record(self, index: Index) -> Any:
        """An element of an array of records, whose fields are all int64."""
        return _Record(self.dtype, self._address(index))

    def has_adjacent_columns(self) -> Value:
        """Whether a row's numbers lie side by side, as vectors need."""
        return as_value(self._stride(-1)) == self.dtype.itemsize

    def full(self, number: Operand) -> Value:
        """A vector of this array's type, with `number` in every lane."""
        return convert(number, self.element, self.lanes)

    def at(self, column: Operand) -> Lanes:
        return Lanes(column, self.lanes)

    def vectors(self) -> Iterator[Lanes]:
        for column in steps(0, self.columns, self.lanes):
            yield self.at(column)

    def exact_vectors(self, start: Operand = 0) -> Iterator[Lanes]:
        whole = self.columns & -self.lanes
        for column in steps(start, whole, self.lanes):
            yield self.at(column)
        with when(whole < self.columns):
            yield Lanes(whole, self.lanes, self.columns)

    def pointer(self, index: Index) -> Any:
        last = index[-1] if isinstance(index, tuple) else index
        pointee = shaped(self.element, last.count if isinstance(last, Lanes) else 1)
        return pointer_to(self._address(index), pointee)

    def __getitem__(self, index: Index) -> Value:
        pointer = self.pointer(index)
        if (wanted := _mask(index)) is not None:
            zeros = convert(0, self.element, wanted.lanes)
            name = f"llvm.masked.load.{type_suffix(zeros)}.p0"
            return Value(call(name, zeros.type, pointer, INT32(1), wanted.llvm, zeros.llvm))
        return Value(BUILDER.get().load(pointer, align=self.dtype.itemsize))

    def __setitem__(self, index: Index, value: Operand) -> None:
        pointer = self.pointer(index)
        stored = convert(value, self.element, getattr(pointer.type.pointee, "count", 1))
        if (wanted := _mask(index)) is None:
            BUILDER.get().store(stored.llvm, pointer, align=self.dtype.itemsize)
        else:
            name = f"llvm.masked.store.{type_suffix(stored)}.p0"
            call(name, ir.VoidType(), stored.llvm, pointer, INT32(1), wanted.llvm)

    def prefetch(self, index: Index) -> None:
        """Start fetching a cache line. Any address is safe."""
        address = self._address(index).llvm
        call("llvm.prefetch.p0", ir.VoidType(), address, INT32(0), INT32(3), INT32(1))

    def _stride(self, axis: int) -> Operand:
        return self.dtype.itemsize if (stride := self.strides[axis]) is None else stride

    def _address(self, index: Index) -> Value:
        address = self.data
        for axis, part in enumerate(index if isinstance(index, tuple) else (index,)):
            if isinstance(part, Lanes):
                address = moved(address, part.start, self.dtype.itemsize)
            else:
                address = moved(address, part, self._stride(axis))
        return address


def _mask(index: Index) -> Value | None:
    """Which lanes to touch, if the vector may reach past the end of its row."""
    columns = index[-1] if isinstance(index, tuple) else index
    if isinstance(columns, Lanes) and columns.stop is not None:
        return lane_numbers(columns.count) < columns.stop - columns.start
    return None


def local_integers(count: int) -> Array:
    """Room that lasts until the routine returns."""
    room = ir.IRBuilder(BUILDER.get().function.entry_basic_block).alloca(INT64, count)
    address = Value(BUILDER.get().bitcast(room, ADDRESS))
    return Array(np.dtype(np.int64), address, (as_value(count),), (None,))


class _Record:
    """A record whose fields are each read when they are asked for."""

    def __init__(self, dtype: np.dtype[Any], address: Value) -> None:
        self._fields: Any = dtype.fields
        self._address = address

    def __getattr__(self, name: str) -> Any:
        dtype, offset, *_ = self._fields[name]
        if dtype.names:
            return _Record(dtype, moved(self._address, offset, 1))
        return load(self._address, offset, INT64)
