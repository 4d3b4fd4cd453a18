"""Atomic operations, waiting, and the floating-point mode."""

import ctypes
import sys

from llvmlite import binding, ir
from numba.core import cgutils

from rosenblatt.engine.target import IS_X86
from rosenblatt.engine.vector.arrays import Array
from rosenblatt.engine.vector.routines import inlined
from rosenblatt.engine.vector.values import BUILDER, INT32, INT64, Value, as_value, call, convert

# Calling a symbol that does not resolve is a segmentation fault, so it is looked up here.
if sys.platform == "win32":
    _give_way = ctypes.windll.kernel32.SwitchToThread
else:
    _give_way = ctypes.CDLL(None).sched_yield
binding.add_symbol("rosenblatt_give_way", ctypes.cast(_give_way, ctypes.c_void_p).value)

_FLUSH_SUBNORMALS = 0x8040  # flush-to-zero and denormals-are-zero, in x86's MXCSR register


@inlined
def atomic_read(counters: Array, index: Value) -> Value:
    return Value(BUILDER.get().load_atomic(counters.address(index), "acquire", 8))


@inlined
def atomic_increment(counters: Array, index: Value) -> None:
    BUILDER.get().atomic_rmw("add", counters.address(index), INT64(1), "acq_rel")


@inlined
def atomic_advance(counters: Array, index: Value, expected: Value) -> Value:
    """Add one to a counter if it holds `expected`, and say whether it did."""
    builder = BUILDER.get()
    outcome = builder.cmpxchg(
        counters.address(index), expected.llvm, (expected + 1).llvm, "acq_rel", "acquire"
    )
    return Value(builder.extract_value(outcome, 1))


@inlined
def pause() -> None:
    if IS_X86:
        call("llvm.x86.sse2.pause", ir.VoidType())


@inlined
def give_way() -> None:
    """Let another thread have this core."""
    call("rosenblatt_give_way", INT32)


@inlined
def flush_subnormals() -> Value:
    """Treat subnormal numbers as zero on this thread, and return the mode to restore.

    Decaying weights and moments reach them, and on x86 each can cost a hundred cycles.
    """
    if not IS_X86:
        return as_value(0)
    builder = BUILDER.get()
    slot = cgutils.alloca_once(builder, INT32)
    call("llvm.x86.sse.stmxcsr", ir.VoidType(), slot)
    mode = convert(Value(builder.load(slot)), INT64)
    set_float_mode(mode | _FLUSH_SUBNORMALS)
    return mode


@inlined
def set_float_mode(mode: Value) -> None:
    if IS_X86:
        slot = cgutils.alloca_once_value(BUILDER.get(), convert(mode, INT32).llvm)
        call("llvm.x86.sse.ldmxcsr", ir.VoidType(), slot)
