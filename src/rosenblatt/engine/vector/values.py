"""Numbers and vectors whose operators emit instructions."""

from __future__ import annotations

from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any, NoReturn, Self, TypeAlias

from llvmlite import ir

INT32, INT64 = ir.IntType(32), ir.IntType(64)
FLOAT32, FLOAT64 = ir.FloatType(), ir.DoubleType()
ADDRESS = ir.IntType(8).as_pointer()

# The function that is being written.
BUILDER: ContextVar[Any] = ContextVar("builder")

Operand: TypeAlias = "Value | float"


class Value:
    """A run-time integer or float, or a vector of them.

    Mixed operands take the type of the vector, or else of the float. Floats are never
    reordered or fused unless `fma` asks, so the same source always gives the same bits.
    """

    def __init__(self, llvm: Any) -> None:
        self._llvm = llvm

    @property
    def llvm(self) -> Any:
        return self._llvm

    @property
    def type(self) -> Any:
        return self._llvm.type

    @property
    def lanes(self) -> int:
        return getattr(self.type, "count", 1)

    @property
    def element(self) -> Any:
        return getattr(self.type, "element", self.type)

    @property
    def is_float(self) -> bool:
        return self.element in (FLOAT32, FLOAT64)

    def like(self, other: Operand) -> Value:
        """`other` in this value's type."""
        return convert(other, self.element, self.lanes)

    def _arithmetic(self, other: Operand, on_floats: str, on_integers: str) -> Value:
        left, right = unify(self, other)
        emit = getattr(BUILDER.get(), on_floats if left.is_float else on_integers)
        return Value(emit(left.llvm, right.llvm))

    def _compare(self, other: Operand, relation: str) -> Value:
        left, right = unify(self, other)
        builder = BUILDER.get()
        floats = builder.fcmp_unordered if relation == "!=" else builder.fcmp_ordered
        emit = floats if left.is_float else builder.icmp_signed
        return Value(emit(relation, left.llvm, right.llvm))

    def __add__(self, other: Operand) -> Value:
        return self._arithmetic(other, "fadd", "add")

    def __sub__(self, other: Operand) -> Value:
        return self._arithmetic(other, "fsub", "sub")

    def __mul__(self, other: Operand) -> Value:
        return self._arithmetic(other, "fmul", "mul")

    def __truediv__(self, other: Operand) -> Value:
        return self._arithmetic(other, "fdiv", "sdiv")

    def __mod__(self, other: Operand) -> Value:
        return self._arithmetic(other, "frem", "urem")

    def __and__(self, other: Operand) -> Value:
        return self._arithmetic(other, "", "and_")

    def __or__(self, other: Operand) -> Value:
        return self._arithmetic(other, "", "or_")

    def __xor__(self, other: Operand) -> Value:
        return self._arithmetic(other, "", "xor")

    def __lshift__(self, other: Operand) -> Value:
        return self._arithmetic(other, "", "shl")

    def __rshift__(self, other: Operand) -> Value:
        """Shift zeros in, as for an unsigned integer."""
        return self._arithmetic(other, "", "lshr")

    __radd__, __rmul__ = __add__, __mul__

    def __rsub__(self, other: float) -> Value:
        return self.like(other) - self

    def __rtruediv__(self, other: float) -> Value:
        return self.like(other) / self

    def __neg__(self) -> Value:
        return Value(BUILDER.get().fneg(self.llvm)) if self.is_float else 0 - self

    def __invert__(self) -> Value:
        return Value(BUILDER.get().not_(self.llvm))

    def __abs__(self) -> Value:
        return intrinsic("fabs", self)

    def __lt__(self, other: Operand) -> Value:
        return self._compare(other, "<")

    def __le__(self, other: Operand) -> Value:
        return self._compare(other, "<=")

    def __gt__(self, other: Operand) -> Value:
        return self._compare(other, ">")

    def __ge__(self, other: Operand) -> Value:
        return self._compare(other, ">=")

    def __eq__(self, other: Operand) -> Value:  # type: ignore[override]
        return self._compare(other, "==")

    def __ne__(self, other: Operand) -> Value:  # type: ignore[override]
        return self._compare(other, "!=")

    __hash__ = None  # type: ignore[assignment]

    def __bool__(self) -> NoReturn:
        raise TypeError("a Value is known only at run time: use when() or where()")

    def __getitem__(self, lane: Operand) -> Value:
        return Value(BUILDER.get().extract_element(self.llvm, convert(lane, INT32).llvm))

    def reinterpret(self) -> Value:
        """The same bits: a float's as an integer, or an integer's as a float."""
        twins = {FLOAT32: INT32, FLOAT64: INT64, INT32: FLOAT32, INT64: FLOAT64}
        return Value(BUILDER.get().bitcast(self.llvm, shaped(twins[self.element], self.lanes)))


class Variable(Value):
    """A value that changes as a run-time loop or branch goes."""

    def __init__(self, initial: Operand) -> None:
        super().__init__(as_value(initial).llvm)
        # LLVM keeps a variable in a register only if its place is made in the function's first block.
        self.pointer = ir.IRBuilder(BUILDER.get().function.entry_basic_block).alloca(self.type)
        self.set(initial)

    @property
    def llvm(self) -> Any:
        return BUILDER.get().load(self.pointer)

    def set(self, value: Operand) -> None:
        BUILDER.get().store(self.like(value).llvm, self.pointer)

    def __iadd__(self, other: Operand) -> Self:
        self.set(self + other)
        return self


def shaped(element: Any, lanes: int) -> Any:
    return element if lanes == 1 else ir.VectorType(element, lanes)


def as_value(operand: Operand) -> Value:
    if isinstance(operand, Value):
        return operand
    return Value(INT64(operand) if isinstance(operand, int) else FLOAT64(operand))


def convert(operand: Operand, element: Any, lanes: int = 1) -> Value:
    """Cast to another element type, and repeat a number across `lanes`."""
    builder = BUILDER.get()
    if not isinstance(operand, Value):
        number = element(int(operand) if isinstance(element, ir.IntType) else float(operand))
        return Value(number if lanes == 1 else shaped(element, lanes)([number] * lanes))
    if operand.element != element:
        if isinstance(element, ir.IntType):
            narrower = not operand.is_float and element.width < operand.element.width
            cast = "fptosi" if operand.is_float else "trunc" if narrower else "sext"
        else:
            cast = (
                "sitofp" if not operand.is_float else "fpext" if element == FLOAT64 else "fptrunc"
            )
        operand = Value(getattr(builder, cast)(operand.llvm, shaped(element, operand.lanes)))
    if operand.lanes == lanes:
        return Value(operand.llvm)  # a Variable is read here, not where the result is used
    first = Value(builder.insert_element(shaped(element, lanes)(None), operand.llvm, INT32(0)))
    return shuffle(first, first, [0] * lanes)


def unify(*operands: Operand) -> list[Value]:
    values = [operand for operand in operands if isinstance(operand, Value)]
    leader = max(values, key=lambda value: (value.lanes, value.is_float))
    return [leader.like(operand) for operand in operands]


def call(name: str, result: Any, *arguments: Any) -> Any:
    builder = BUILDER.get()
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    function = builder.module.globals.get(name) or ir.Function(builder.module, signature, name)
    return builder.call(function, arguments)


def moved(address: Value, count: Operand, stride: Operand) -> Value:
    """The address so many strides further on."""
    if isinstance(count, int) and count == 0:
        return address
    offset = (convert(count, INT64) if isinstance(count, Value) else count) * stride
    return Value(BUILDER.get().gep(address.llvm, [as_value(offset).llvm]))


def opaque(value: Value) -> Value:
    """The same value, with its origin hidden from the optimiser."""
    signature = ir.FunctionType(value.type, [value.type])
    return Value(BUILDER.get().asm(signature, "", "=r,0", [value.llvm], side_effect=False))


def pointer_to(address: Value, pointee: Any) -> Any:
    return BUILDER.get().bitcast(address.llvm, pointee.as_pointer())


def load(address: Value, offset: int, kind: Any) -> Value:
    return Value(BUILDER.get().load(pointer_to(moved(address, offset, 1), kind)))


def type_suffix(value: Value) -> str:
    return (f"v{value.lanes}" if value.lanes > 1 else "") + str(value.element.intrinsic_name)


def intrinsic(name: str, *operands: Operand) -> Value:
    values = unify(*operands)
    name = f"llvm.{name}.{type_suffix(values[0])}"
    return Value(call(name, values[0].type, *(value.llvm for value in values)))


def fma(left: Operand, right: Operand, addend: Operand) -> Value:
    """left·right + addend, in one instruction where the processor has it."""
    return intrinsic("fmuladd", left, right, addend)


def sqrt(value: Value) -> Value:
    return intrinsic("sqrt", value)


def where(condition: Value, chosen: Operand, otherwise: Operand) -> Value:
    first, second = unify(chosen, otherwise)
    return Value(BUILDER.get().select(condition.llvm, first.llvm, second.llvm))


def maximum(value: Value, floor: Operand) -> Value:
    """The larger of the two. A NaN `value` stays NaN, so that nothing hides a divergence."""
    return where(value < floor, floor, value)


def minimum(value: Value, ceiling: Operand) -> Value:
    return where(value > ceiling, ceiling, value)


def shuffle(first: Value, second: Value, picks: Sequence[int]) -> Value:
    """A vector of lanes picked from the two, which are numbered end to end."""
    mask = ir.VectorType(INT32, len(picks))(list(picks))
    return Value(BUILDER.get().shuffle_vector(first.llvm, second.llvm, mask))


def halves(vector: Value) -> tuple[Value, Value]:
    half = vector.lanes // 2
    return shuffle(vector, vector, range(half)), shuffle(vector, vector, range(half, 2 * half))


def assemble(numbers: Sequence[Value]) -> Value:
    """A vector with these numbers in its lanes."""
    vector = shaped(numbers[0].type, len(numbers))(None)
    for lane, number in enumerate(numbers):
        vector = BUILDER.get().insert_element(vector, number.llvm, INT32(lane))
    return Value(vector)


def lane_numbers(lanes: int) -> Value:
    return Value(ir.VectorType(INT32, lanes)(list(range(lanes))))
