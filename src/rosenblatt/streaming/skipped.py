"""Count the rows that cannot be used, a block at a time."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rosenblatt.files.blocks import Block


@dataclass
class SkippedRows:
    count: int = 0
    first: Block | None = None  # that row alone, for a message to point to

    def add(self, block: Block, is_skipped: NDArray[np.bool_]) -> None:
        if is_skipped.any():
            self.count += int(is_skipped.sum())
            self.first = self.first or block.copy_of(int(is_skipped.argmax()))
