"""The vector width and register tile that suit the processor Numba compiles for."""

import numpy as np
from numba.core.registry import cpu_target

CACHE_LINE = 64

TRIPLE, CPU, FEATURES = cpu_target.target_context.codegen().magic_tuple()
IS_X86 = TRIPLE.startswith("x86_64")

# A processor that is named without a list of features implies its own.
_AVX512_CPUS = {
    "x86-64-v4", "skylake-avx512", "cascadelake", "icelake-client", "icelake-server",
    "sapphirerapids", "znver4", "znver5",
}  # fmt: skip
_AVX2_CPUS = {"x86-64-v3", "haswell", "broadwell", "skylake", "znver1", "znver2", "znver3"}


def _vector_bytes() -> int:
    if "+avx512f" in FEATURES or (not FEATURES and CPU in _AVX512_CPUS):
        return 64
    if "+avx2" in FEATURES or (not FEATURES and CPU in _AVX2_CPUS):
        return 32
    return 16


VECTOR_BYTES = _vector_bytes()

# A tile's sums, a row of the right operand and a broadcast must all stay in registers:
# there are 16 on x86 before AVX-512, and 32 elsewhere.
TILE_VECTORS = 2
TILE_ROWS = {16: 4, 32: 6, 64: 8}[VECTOR_BYTES] if IS_X86 else 8


def lanes(dtype: np.dtype[np.floating]) -> int:
    """How many numbers of this type one vector holds."""
    return VECTOR_BYTES // dtype.itemsize
