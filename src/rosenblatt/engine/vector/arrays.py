"""A kernel's arrays, as a routine reads and writes them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from llvmlite import ir

from rosenblatt.engine.target import VECTOR_BYTES
from rosenblatt.engine.vector.control import steps, when
from rosenblatt.engine.vector.values import (
    BUILDER,
    FLOAT32,
    INT32,
    INT64,
    Operand,
    Value,
    call,
    convert,
    lane_numbers,
    shaped,
    type_suffix,
)

_BYTES = ir.IntType(8).as_pointer()


@dataclass(frozen=True, eq=False)
class Lanes:
    """An index for one vector of adjacent columns. Those from `stop` on are not read."""

    start: Operand
    count: int
    stop: Value | None = None

    def numbers(self) -> Value:
        return lane_numbers(self.count) + self.start


Index: TypeAlias = "Operand | Lanes | tuple[Operand, Operand | Lanes]"


class Array:
    """One or two dimensions. `array[row, column]` is a number; with `Lanes`, a vector.

    The engine's own matrices pad each row to whole vectors with zeros, so `vectors` may run past
    the last column. A user's array has no padding: read it with `exact_vectors`.
    """

    def __init__(self, data: Any, shape: Sequence[Value], strides: Sequence[Value]) -> None:
        self._data, self._strides = data, strides
        self.element = data.type.pointee
        self.rows, self.columns = shape[0], shape[-1]
        self.itemsize = 4 if self.element in (FLOAT32, INT32) else 8
        self.lanes = VECTOR_BYTES // self.itemsize

    @property
    def T(self) -> "Array":
        return Array(self._data, [self.columns, self.rows], self._strides[::-1])

    def has_adjacent_columns(self) -> Value:
        """Vectors need this. Only an array that comes in any layout can lack it."""
        return self._strides[-1] == self.itemsize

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

    def address(self, index: Index) -> Any:
        builder = BUILDER.get()
        pointer, pointee = builder.bitcast(self._data, _BYTES), self.element
        parts = index if isinstance(index, tuple) else (index,)
        for part, stride in zip(parts, self._strides, strict=True):
            if isinstance(part, Lanes):
                offset = convert(part.start, INT64) * self.itemsize
                pointee = shaped(self.element, part.count)
            else:
                offset = stride * part
            pointer = builder.gep(pointer, [offset.llvm])
        return builder.bitcast(pointer, pointee.as_pointer())

    def __getitem__(self, index: Index) -> Value:
        pointer = self.address(index)
        columns = index[-1] if isinstance(index, tuple) else index
        if isinstance(columns, Lanes) and columns.stop is not None:
            zeros = convert(0, self.element, columns.count)
            wanted = lane_numbers(columns.count) < columns.stop - columns.start
            name = f"llvm.masked.load.{type_suffix(zeros)}.p0"
            return Value(call(name, zeros.type, pointer, INT32(1), wanted.llvm, zeros.llvm))
        return Value(BUILDER.get().load(pointer, align=self.itemsize))

    def __setitem__(self, index: Index, value: Operand) -> None:
        pointer = self.address(index)
        stored = convert(value, self.element, getattr(pointer.type.pointee, "count", 1))
        BUILDER.get().store(stored.llvm, pointer, align=self.itemsize)

    def prefetch(self, index: Index) -> None:
        """Start fetching a cache line. Any address is safe."""
        pointer = BUILDER.get().bitcast(self.address(index), _BYTES)
        call("llvm.prefetch.p0", ir.VoidType(), pointer, INT32(0), INT32(3), INT32(1))
