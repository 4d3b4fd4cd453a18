"""Refuse work that cannot fit, before the system kills the process for trying, or put it on disk."""

import contextlib
import errno
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import psutil

_GROUPS, _GROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_DISK, _REMEDY = "/var/tmp", "Set TMPDIR to a larger disk"
_ALWAYS_FITS = 2**26


def require_memory(size: int, purpose: str, remedy: str) -> None:
    if size > _ALWAYS_FITS and size > (limit := memory_limit()):
        raise MemoryError(
            f"{purpose} needs about {size / 1e9:,.1f} GB of memory, "
            f"but there is only {limit / 1e9:,.1f} GB. {remedy}"
        )


def memory_limit() -> int:
    """The least of the machine's memory, and the limits on this process and its container."""
    limits = [psutil.virtual_memory().total, *process_limits().values()]
    for path in _limit_files():
        with contextlib.suppress(OSError, ValueError):
            limits.append(int(path.read_text()))
    return min(limits)


def process_limits() -> dict[int, int]:
    """The bytes that `ulimit -v` and `-d` allow, if they are set. Only Linux enforces them."""
    kinds = (psutil.RLIMIT_AS, psutil.RLIMIT_DATA) if sys.platform == "linux" else ()
    limits = {kind: psutil.Process().rlimit(kind)[0] for kind in kinds}
    return {kind: limit for kind, limit in limits.items() if limit != psutil.RLIM_INFINITY}


def _limit_files() -> Iterator[Path]:
    """Of the process's control group and those above it, in both of Linux's layouts."""
    with contextlib.suppress(OSError):
        for version, group in re.findall(r":(memory|):/(.*)", _GROUPS.read_text()):
            name = "memory.limit_in_bytes" if version else "memory.max"
            for folder in (Path(group), *Path(group).parents):
                yield _GROUP_ROOT / version / folder / name


@contextlib.contextmanager
def scratch_file() -> Iterator[IO[bytes]]:
    """A file with no name, which not even a kill leaves behind. /tmp itself is often in memory."""
    is_on_disk = os.name == "posix" and "TMPDIR" not in os.environ and os.access(_DISK, os.W_OK)
    folder = _DISK if is_on_disk else tempfile.gettempdir()
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            yield file
    except OSError as error:
        if error.filename is None and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            error.filename = folder
            error.strerror = f"{error.strerror}, for the rows in training. {_REMEDY}"
        raise
