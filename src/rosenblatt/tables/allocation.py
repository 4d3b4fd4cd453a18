"""Under `ulimit -v` or `-d`, keep the allocators from reserving all that is allowed.

Arrow's takes a gigabyte at first use, and glibc's 64 MB for each thread. Little of that is ever
touched, but it counts against the limit, and LLVM crashes when it finds nothing left.
"""

import contextlib
import ctypes
import os
import sys
from pathlib import Path

import pyarrow as pa

_M_ARENA_MAX = -8  # from malloc.h
_GIGABYTE = 2**30


def _reserve_less() -> None:
    """What the user has chosen, in the environment or by `set_memory_pool`, stays."""
    if sys.platform != "linux":  # elsewhere these limits are not enforced, or do not exist
        return
    import resource  # noqa: PLC0415 (Windows has none)

    pool = pa.default_memory_pool()
    is_settled = (
        bool(os.environ.get("ARROW_DEFAULT_MEMORY_POOL"))
        or pool.backend_name != pa.supported_memory_backends()[0]
        or pool.max_memory() > 0  # its gigabyte is taken for good, and had better be used
    )
    for kind, field in ((resource.RLIMIT_AS, 0), (resource.RLIMIT_DATA, 5)):  # fields of statm
        limit, ceiling = resource.getrlimit(kind)
        if limit == resource.RLIM_INFINITY:
            continue
        if kind == resource.RLIMIT_AS and "MALLOC_ARENA_MAX" not in os.environ:
            with contextlib.suppress(AttributeError):  # only glibc has arenas
                ctypes.CDLL(None).mallopt(_M_ARENA_MAX, max(1, limit // _GIGABYTE))
        if is_settled:
            continue
        pa.set_memory_pool(pa.system_memory_pool())
        # Parquet's pages still come from the first pool, which Arrow settled when it was loaded.
        # Refused a gigabyte at its first use, that makes do with an eighth.
        try:
            with contextlib.suppress(OSError, MemoryError):
                pages = int(Path("/proc/self/statm").read_text().split()[field])
                tight = pages * resource.getpagesize() + _GIGABYTE // 2
                resource.setrlimit(kind, (min(limit, tight), ceiling))
                pa.allocate_buffer(1, pool)
        finally:
            resource.setrlimit(kind, (limit, ceiling))


_reserve_less()
