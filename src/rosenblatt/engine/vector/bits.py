"""Masks: integers with a bit for each of up to 64 things."""

from collections.abc import Iterator

from llvmlite import ir

from rosenblatt.engine.vector.control import repeat_while
from rosenblatt.engine.vector.values import BUILDER, INT64, Value, Variable, call, intrinsic


def as_bits(condition: Value) -> Value:
    """A bit for each lane in which it holds."""
    builder = BUILDER.get()
    return Value(builder.zext(builder.bitcast(condition.llvm, ir.IntType(condition.lanes)), INT64))


def count_bits(mask: Value) -> Value:
    return intrinsic("ctpop", mask)


def lowest_bit(mask: Value) -> Value:
    """The position of the lowest bit that is set. There must be one."""
    return Value(call("llvm.cttz.i64", INT64, mask.llvm, ir.IntType(1)(1)))


def set_bits(mask: Value) -> Iterator[Value]:
    """Loop over the positions of the bits that are set, from the lowest."""
    left = Variable(mask)
    for _ in repeat_while(lambda: left != 0):
        yield lowest_bit(left)
        left.set(left & (left - 1))
