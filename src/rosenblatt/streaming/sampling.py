"""A uniform sample of rows that go by, in bounded memory."""

from dataclasses import replace

import numpy as np

from rosenblatt.engine.network import Floats, Indices
from rosenblatt.files.blocks import Block, joined

_MOST_BYTES, _BYTES_PER_CELL = 32_000_000, 16


def _bytes_of(block: Block) -> int:
    """The block's size as text or once parsed, whichever is more."""
    return int(max(block.table.nbytes, _BYTES_PER_CELL * len(block) * block.table.num_columns))


class Reservoir:
    """A reservoir sample. Each row draws a number, and those with the lowest stay, in their order."""

    def __init__(self, most_rows: int, seed: int) -> None:
        self._most_rows, self._generator = most_rows, np.random.default_rng([seed, 2])
        self._blocks: list[Block] = []
        self._draws: list[Floats] = []
        self._positions: list[Indices] = []
        self._cutoff, self._bytes = 1.0, 0
        self.seen = 0

    def add(self, block: Block) -> None:
        draws = self._generator.random(len(block))
        if (is_taken := draws < self._cutoff).any():
            taken = replace(block, as_written=None).rows(is_taken)
            self._blocks.append(taken)
            self._draws.append(draws[is_taken])
            self._positions.append(self.seen + np.flatnonzero(is_taken))
            self._bytes += _bytes_of(taken)
        self.seen += len(block)
        is_crowded = sum(map(len, self._draws)) > 1.5 * self._most_rows
        if is_crowded or self._bytes > 1.5 * _MOST_BYTES or len(self._blocks) > 32:
            self._thin()

    def sample(self) -> tuple[Block, Indices]:
        """The rows, and their positions among all that went by. There must have been one."""
        self._thin()
        return self._blocks[0], self._positions[0]

    def _thin(self) -> None:
        block, draws = joined(self._blocks), np.concatenate(self._draws)
        room = max(1, min(self._most_rows, len(draws) * _MOST_BYTES // max(1, self._bytes)))
        if room < len(draws):
            self._cutoff = float(np.partition(draws, room)[room])
        stays = draws < self._cutoff
        block = block.rows(stays)
        self._blocks = [replace(block, table=block.table.combine_chunks())]
        self._draws, self._positions = [draws[stays]], [np.concatenate(self._positions)[stays]]
        self._bytes = _bytes_of(block)
