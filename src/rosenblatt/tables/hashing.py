"""MurmurHash3, for many words at once. scikit-learn has it, but takes a second to import."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray


def murmur_hashes(words: Iterable[str]) -> NDArray[np.uint32]:
    """The unsigned 32-bit hash of each word's UTF-8, with seed 0."""
    encoded = [word.encode() for word in words]
    lengths = np.fromiter(map(len, encoded), np.intp)
    # Each word is whole blocks of four bytes, and then a tail that zeros fill out to one more.
    padded = b"".join([word + b"\0\0\0\0"[len(word) % 4 :] for word in encoded])
    blocks = _rotated(np.frombuffer(padded, "<u4") * 0xCC9E2D51, 15) * 0x1B873593
    tails = np.cumsum(lengths // 4 + 1) - 1
    hashes, longer = np.zeros(len(lengths), np.uint32), np.arange(len(lengths))
    places = tails - lengths // 4
    while len(longer := longer[places[longer] < tails[longer]]):
        hashes[longer] = _rotated(hashes[longer] ^ blocks[places[longer]], 13) * 5 + 0xE6546B64
        places[longer] += 1
    hashes ^= blocks[tails] ^ lengths.astype(np.uint32)
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        hashes = (hashes ^ hashes >> shift) * np.uint32(factor)
    return hashes


def _rotated(numbers: NDArray[np.uint32], bits: int) -> NDArray[np.uint32]:
    return numbers << bits | numbers >> (32 - bits)  # type: ignore[return-value]
