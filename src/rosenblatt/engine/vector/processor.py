"""Atomic operations, waiting, and the floating-point mode."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from llvmlite import ir

from rosenblatt.engine.vector.arrays import Array
from rosenblatt.engine.vector.linking import import_function
from rosenblatt.engine.vector.target import FEATURES, IS_X86
from rosenblatt.engine.vector.values import (
    ADDRESS,
    BUILDER,
    FLOAT32,
    INT32,
    INT64,
    Operand,
    Value,
    Variable,
    call,
    convert,
    fma,
)

if sys.platform == "win32":
    _GIVE_WAY = import_function("SwitchToThread", ctypes.windll.kernel32)
else:
    _GIVE_WAY = import_function("sched_yield", ctypes.CDLL(None))

_FLUSH_SUBNORMALS = 0x8040  # flush-to-zero and denormals-are-zero, in x86's MXCSR register


def atomic_read(counters: Array, index: Operand) -> Value:
    return Value(BUILDER.get().load_atomic(counters.pointer(index), "acquire", 8))


def atomic_increment(counters: Array, index: Operand) -> None:
    BUILDER.get().atomic_rmw("add", counters.pointer(index), INT64(1), "acq_rel")


def atomic_advance(counters: Array, index: Operand, expected: Value) -> Value:
    """Add one to a counter if it holds `expected`, and say whether it did."""
    builder = BUILDER.get()
    outcome = builder.cmpxchg(
        counters.pointer(index), expected.llvm, (expected + 1).llvm, "acq_rel", "acquire"
    )
    return Value(builder.extract_value(outcome, 1))


def pause() -> None:
    if IS_X86:
        call("llvm.x86.sse2.pause", ir.VoidType())


def give_way() -> None:
    """Let another thread have this core."""
    call(_GIVE_WAY, INT32)


def reciprocal(x: Value) -> Value:
    """1 / x to within rounding, for a vector of normal numbers. AVX-512 can spare the divider."""
    if "+avx512f" not in FEATURES:
        return 1 / x
    is_single, every_lane = x.element == FLOAT32, ir.IntType(x.lanes)(-1)
    name = f"llvm.x86.avx512.rcp14.{'ps' if is_single else 'pd'}.512"
    estimate = Value(call(name, x.type, x.llvm, x.llvm, every_lane))
    for _ in range(1 if is_single else 2):  # Newton's method doubles its 14 bits
        estimate = fma(estimate, fma(-x, estimate, 1), estimate)
    return estimate


@contextmanager
def flushing_subnormals() -> Iterator[None]:
    """Treat subnormal numbers as zero on this thread.

    Decaying weights and moments reach them, and on x86 each can cost a hundred cycles.
    """
    if not IS_X86:
        yield
        return
    usual = Variable(convert(0, INT32))
    _use_control_word("stmxcsr", usual)
    _use_control_word("ldmxcsr", Variable(usual | _FLUSH_SUBNORMALS))
    yield
    _use_control_word("ldmxcsr", usual)


def _use_control_word(instruction: str, word: Variable) -> None:
    address = BUILDER.get().bitcast(word.pointer, ADDRESS)  # LLVM 15 takes no other type of pointer
    call(f"llvm.x86.sse.{instruction}", ir.VoidType(), address)
