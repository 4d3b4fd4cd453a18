"""Compile functions one by one, and link them into this process."""

import ctypes
import functools
import gc
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from llvmlite import binding, ir

from rosenblatt.engine.vector import cache, target
from rosenblatt.engine.vector.values import BUILDER

PREFIX = "routine."  # of the symbols that are compiled here

_lock = threading.RLock()
_addresses: dict[str, int] = {}

# A fork waits for any compilation to end. With new locks the child would not hang, but LLVM's
# state would be half made. The last to be registered is the first to be taken.
if hasattr(os, "register_at_fork"):
    for _each in (binding.ffi.lib._lock._lock, _lock):
        os.register_at_fork(
            before=_each.acquire, after_in_parent=_each.release, after_in_child=_each.release
        )


def import_function(name: str, library: Any) -> str:
    """Let compiled code call a C function. A symbol that did not resolve would end the process."""
    binding.add_symbol(name, ctypes.cast(getattr(library, name), ctypes.c_void_p).value)
    return name


def link(symbol: str, result: Any, parameters: Sequence[Any], write: Callable[..., None]) -> int:
    """The address of a function. If it is not in the cache, `write` emits it from its arguments."""
    with _lock:
        if not _load(symbol):
            _explain_the_wait()
            with _without_collecting():
                compiled = _compile(symbol, ir.FunctionType(result, parameters), write)
            cache.write(symbol, compiled)
            _add(symbol, compiled)
        return _addresses[symbol]


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Instructions are many small objects, and would set off collections of the whole heap."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            gc.enable()


def _load(symbol: str) -> bool:
    if symbol in _addresses:
        return True
    compiled = cache.read(symbol)
    if not (compiled and all(map(_load, compiled.callees))):
        return False
    _add(symbol, compiled)
    return True


def _add(symbol: str, compiled: cache.Compiled) -> None:
    _engine().add_object_file(binding.ObjectFileRef.from_data(compiled.code))
    _engine().finalize_object()
    _addresses[symbol] = _engine().get_function_address(symbol)


def _compile(symbol: str, signature: Any, write: Callable[..., None]) -> cache.Compiled:
    module, machine = ir.Module(), _machine()
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    function = ir.Function(module, signature, symbol)
    function.attributes.add("nounwind")
    variables, body = function.append_basic_block(), function.append_basic_block()
    token = BUILDER.set(ir.IRBuilder(body))
    try:
        write(*function.args)
    finally:
        BUILDER.reset(token)
    ir.IRBuilder(variables).branch(body)

    with binding.parse_assembly(str(module), binding.create_context()) as parsed:
        parsed.verify()
        _optimise(parsed, machine)
        code = machine.emit_object(parsed)
    names = [each.name for each in module.functions if each is not function]
    return cache.Compiled(code, [name for name in names if name.startswith(PREFIX)])


def _optimise(module: Any, machine: Any) -> None:
    """Routines are written as they should run, so a few passes do as well as LLVM's whole set."""
    builder = binding.create_pass_builder(machine, binding.create_pipeline_tuning_options(1))
    passes = binding.create_new_module_pass_manager()
    if hasattr(passes, "add_sroa_pass"):
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.add_loop_rotate_pass()
    else:  # llvmlite 0.44
        passes = builder.getModulePassManager()
    passes.run(module, builder)


def _machine() -> Any:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    return binding.Target.from_triple(target.TRIPLE).create_target_machine(
        target.CPU, target.FEATURES, opt=2, reloc="static" if target.IS_X86 else "default", jit=True
    )


@functools.cache
def _engine() -> Any:
    engine = binding.create_mcjit_compiler(binding.parse_assembly(""), _machine())
    # It must outlive the interpreter's shutdown, during which a daemon thread may be in its code.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(engine))
    return engine


@functools.cache
def _explain_the_wait() -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        print("rosenblatt: compiling for this processor; this happens once.", file=sys.stderr)
