"""Refuse work that cannot fit, before the system kills the process for trying."""

import contextlib
import math
import os
from pathlib import Path

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_ALWAYS_FITS = 2**26


def require_memory(size: int, purpose: str, remedy: str) -> None:
    if size > _ALWAYS_FITS and size > (limit := memory_limit()):
        raise MemoryError(
            f"{purpose} needs about {size / 1e9:,.1f} GB of memory, "
            f"but there is only {limit / 1e9:,.1f} GB. {remedy}"
        )


def memory_limit() -> float:
    limits = [math.inf]
    if hasattr(os, "sysconf"):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for path in _CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return min(limits)
