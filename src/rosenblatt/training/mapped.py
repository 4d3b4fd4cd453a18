"""Go through arrays that may be mapped from a file, and so be larger than the memory."""

import mmap
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rosenblatt.engine.network import DType, Floats
from rosenblatt.training.memory import scratch_file

BLOCK_NUMBERS = 2**18


def blocks_of(array: NDArray[Any]) -> Iterator[slice]:
    """Runs of rows that are small enough to copy."""
    rows = max(1, BLOCK_NUMBERS * len(array) // array.size)
    return (slice(start, start + rows) for start in range(0, len(array), rows))


def as_floats(array: NDArray[Any], dtype: DType) -> Floats:
    """The array as the kernels read it, copied only if need be."""
    if array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned:
        return array
    return copy_of(array, dtype)


def copy_of(
    array: NDArray[Any],
    dtype: DType,
    change: Callable[[NDArray[Any]], NDArray[Any]] = np.asarray,
) -> Floats:
    """A copy in C order, with `change` applied to its rows. What does not fit `dtype` is infinite.

    A large mapped array's copy is mapped too, from a nameless file that lasts as long as it does.
    """
    with np.errstate(over="ignore"):
        if array.size <= BLOCK_NUMBERS or not _is_mapped(array):
            return change(array).astype(dtype, order="C")
        with scratch_file() as file:
            # On a full disk a write is an error, but a store to a map would kill the process.
            for block in blocks_of(array):
                file.write(change(array[block]).astype(dtype, order="C").data)
            file.flush()
            return np.asarray(np.memmap(file, dtype, "r", shape=array.shape))


def _is_mapped(array: NDArray[Any]) -> bool:
    owner: Any = array
    while owner is not None and not isinstance(owner, mmap.mmap):
        owner = owner.obj if isinstance(owner, memoryview) else getattr(owner, "base", None)
    return owner is not None
