"""Under `ulimit -v` or `-d`, keep the allocators from reserving all that is allowed.

Arrow's takes a gigabyte at first use, and glibc's 64 MB for each thread. Little of that is ever
touched, but it counts against the limit, and LLVM crashes when it finds nothing left.
"""

import contextlib
import ctypes
import os

import psutil
import pyarrow as pa

from rosenblatt.training.memory import process_limits

_M_ARENA_MAX = -8  # from malloc.h
_GIGABYTE = 2**30


def _reserve_less() -> None:
    """Limit the allocators, unless the user chose one in the environment or by `set_memory_pool`."""
    pool = pa.default_memory_pool()
    is_settled = (
        bool(os.environ.get("ARROW_DEFAULT_MEMORY_POOL"))
        or pool.backend_name != pa.supported_memory_backends()[0]
        or pool.max_memory() > 0  # its gigabyte is taken for good, and had better be used
    )
    for kind, limit in process_limits().items():
        process, is_address_space = psutil.Process(), kind == psutil.RLIMIT_AS
        if is_address_space and "MALLOC_ARENA_MAX" not in os.environ:
            with contextlib.suppress(AttributeError):  # only glibc has arenas
                ctypes.CDLL(None).mallopt(_M_ARENA_MAX, max(1, limit // _GIGABYTE))
        if is_settled:
            continue
        pa.set_memory_pool(pa.system_memory_pool())
        # Parquet's pages still come from the first pool, which Arrow settled when it was loaded.
        # Refused a gigabyte at its first use, that makes do with an eighth.
        ceiling = process.rlimit(kind)[1]
        try:
            with contextlib.suppress(OSError, MemoryError):
                used = process.memory_info()
                tight = (used.vms if is_address_space else used.data) + _GIGABYTE // 2
                process.rlimit(kind, (min(limit, tight), ceiling))
                pa.allocate_buffer(1, pool)
        finally:
            process.rlimit(kind, (limit, ceiling))


_reserve_less()
