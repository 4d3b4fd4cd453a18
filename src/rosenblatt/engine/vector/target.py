"""The processor that is compiled for, and the vector width and register tile that suit it."""

import os

import numpy as np
from llvmlite import binding

CACHE_LINE = 64

TRIPLE = binding.get_process_triple()
IS_X86 = TRIPLE.startswith("x86_64")

# The tests name plainer processors than the one that they run on.
_PLAINER = {"generic": "", "x86-64-v3": "+avx2"}
if CPU := os.environ.get("ROSENBLATT_CPU", ""):
    FEATURES = _PLAINER[CPU]
else:
    CPU, FEATURES = binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()

VECTOR_BYTES = 64 if "+avx512f" in FEATURES else 32 if "+avx2" in FEATURES else 16

# A tile's sums, a row of the right operand and a broadcast must all stay in registers:
# there are 16 on x86 before AVX-512, and 32 elsewhere.
TILE_VECTORS = 2
TILE_ROWS = {16: 4, 32: 6, 64: 8}[VECTOR_BYTES] if IS_X86 else 8
# Where zeros are skipped a tile is one row, and 64 rows of that width must fit the first cache.
SKIPPING_VECTORS = 10 if VECTOR_BYTES == 64 else 12


def lanes(dtype: np.dtype[np.floating]) -> int:
    """How many numbers of this type one vector holds."""
    return VECTOR_BYTES // dtype.itemsize
