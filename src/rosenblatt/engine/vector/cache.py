"""Machine code on disk, so that each routine is compiled only once."""

import contextlib
import functools
import hashlib
import os
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import llvmlite

from rosenblatt.engine.vector import target

_ENGINE = Path(__file__).parents[1]


class Compiled(NamedTuple):
    code: bytes  # an object file
    callees: list[str]  # the symbols that it needs


def read(symbol: str) -> Compiled | None:
    """A file that fails its checksum counts as absent: damaged code would load, and miscount."""
    for folder in _folders():
        with contextlib.suppress(OSError):
            stored = (folder / _edition() / f"{symbol}.o").read_bytes()
            if stored == _with_checksum(stored[:-32]):
                callees, _, code = stored[:-32].partition(b"\n")
                return Compiled(code, callees.decode().split())
    return None


def write(symbol: str, compiled: Compiled) -> None:
    """Store it in the first folder that takes it, if any does."""
    contents = _with_checksum(" ".join(compiled.callees).encode() + b"\n" + compiled.code)
    for folder in _folders():
        draft = folder / _edition() / uuid.uuid4().hex
        try:
            draft.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(contents)
            draft.replace(draft.with_name(f"{symbol}.o"))
            return
        except OSError:
            with contextlib.suppress(OSError):
                draft.unlink()


def _folders() -> Iterator[Path]:
    if chosen := os.environ.get("ROSENBLATT_CACHE_DIR") or os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen)
        return
    yield _ENGINE / "__pycache__"
    import platformdirs  # noqa: PLC0415 (a warm start does not get this far)

    yield platformdirs.user_cache_path("rosenblatt")


def _with_checksum(contents: bytes) -> bytes:
    return contents + hashlib.sha256(contents).digest()


@functools.cache
def _edition() -> str:
    """A name for this source of the engine, as compiled for this processor and interpreter."""
    compiler = (llvmlite.__version__, sys.version, target.TRIPLE)
    processor = (target.CPU, target.FEATURES, target.VECTOR_BYTES)
    digest = hashlib.sha256(repr((compiler, processor)).encode())
    for source in sorted(_ENGINE.rglob("*.py")):
        digest.update(source.read_bytes())
    return f"rosenblatt-{digest.hexdigest()[:12]}"
