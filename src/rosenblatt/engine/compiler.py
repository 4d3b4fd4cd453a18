"""Compile kernels on first use, and keep them on disk."""

import contextlib
import functools
import hashlib
import io
import os
import sys
import types
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, codegen, event
from numba.core.compiler_lock import global_compiler_lock

from rosenblatt.engine import target

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# No `fastmath`: with it, fresh and cached code give different bits. No `_nrt`: with it, every
# view of an array counts a reference, atomically, on memory that the threads share.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

# A fork waits for any compilation to end. With new locks the child would not hang, but LLVM's
# state would be half made. The last to be registered is taken first, which is Numba's order.
if hasattr(os, "register_at_fork"):
    for _lock in (codegen.ll.ffi.lib._lock._lock, global_compiler_lock):
        os.register_at_fork(
            before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
        )


def kernel(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """A function that only compiled code calls."""
    compiled = numba.njit(function, no_cpython_wrapper=True, forceinline=True, **_OPTIONS)
    return cast("Callable[Arguments, Result]", compiled)


def inline_kernel(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """A kernel that is pasted into its callers, and so may return a view."""
    return cast("Callable[Arguments, Result]", numba.njit(function, inline="always", **_OPTIONS))


class EntryPoint:
    """A kernel that Python calls. It releases the GIL.

    Callers give it the same types every time, so it compiles once for each dtype.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._ready: dict[np.dtype[Any], Callable[..., Any]] = {}

    def compiled(self, dtype: np.dtype[Any], arguments: tuple[Any, ...]) -> Callable[..., Any]:
        if dtype not in self._ready:
            with global_compiler_lock, event.install_listener("numba:compile", _NOTICE):
                dispatcher = _dispatcher(self._function, dtype.name)
                try:
                    if not dispatcher.signatures:
                        dispatcher.compile(tuple(map(_type_of, arguments)))
                except OSError:
                    if not dispatcher.signatures:  # otherwise only saving failed: a full disk
                        raise
            dispatcher.disable_compile()
            self._ready[dtype] = dispatcher
        return self._ready[dtype]

    def __call__(self, dtype: np.dtype[Any], *arguments: Any) -> Any:
        return self.compiled(dtype, arguments)(*arguments)


def _type_of(argument: Any) -> Any:
    """A bare matrix may come in any layout."""
    kind = numba.typeof(argument)
    return kind.copy(layout="A") if getattr(kind, "ndim", 0) == 2 else kind


@functools.cache
def _dispatcher(function: Any, dtype_name: str) -> Any:
    # Numba names a cache file after the function, and checks it against that one source file.
    # With the whole engine's digest in the name, an edited callee cannot leave it stale; with
    # the dtype and processor, processes that compile at once cannot swap their entries.
    named = types.FunctionType(function.__code__, function.__globals__)
    named.__qualname__ = f"{function.__name__}_{dtype_name}_{_digest()}"
    try:
        dispatcher = numba.njit(named, cache=True, nogil=True, **_OPTIONS)
    except RuntimeError:  # no folder is writable
        return numba.njit(named, nogil=True, **_OPTIONS)
    dispatcher._cache._cache_file.__class__ = _CheckedFiles  # Numba has no setting for it
    return dispatcher


class _CheckedFiles(caching.IndexDataCacheFile):  # type: ignore[misc]
    """A cache entry's files, each ending in a checksum. One that fails it counts as absent.

    Catching errors would not do: damaged machine code loads well, and then crashes or miscounts.
    """

    @contextlib.contextmanager
    def _open_for_write(self, path: str) -> Iterator[io.BytesIO]:
        yield (contents := io.BytesIO())
        with super()._open_for_write(path) as file:
            file.write(_with_checksum(contents.getvalue()))  # pickle ignores what follows it

    def _load_index(self) -> Any:
        return super()._load_index() if _is_intact(self._index_path) else {}

    def _load_data(self, name: str) -> Any:
        return super()._load_data(name) if _is_intact(self._data_path(name)) else None


def _with_checksum(contents: bytes) -> bytes:
    return contents + hashlib.sha256(contents).digest()


def _is_intact(path: str) -> bool:
    try:
        stored = Path(path).read_bytes()
    except OSError:
        return False
    return stored == _with_checksum(stored[:-32])


@functools.cache
def _digest() -> str:
    digest = hashlib.sha256(repr((target.CPU, target.FEATURES, target.VECTOR_BYTES)).encode())
    for source in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:12]


class _Notice(event.Listener):  # type: ignore[misc]
    """Explains the wait to someone at a terminal, the first time that anything compiles."""

    given = False

    def on_start(self, _: object) -> None:
        if not self.given and sys.stderr is not None and sys.stderr.isatty():
            print("rosenblatt: compiling for this processor; this happens once.", file=sys.stderr)
        self.given = True

    def on_end(self, _: object) -> None:
        pass


_NOTICE = _Notice()
