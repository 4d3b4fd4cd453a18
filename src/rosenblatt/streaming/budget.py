"""How much memory there is to use, and what follows from that."""

import re
from contextlib import suppress
from typing import NamedTuple

from rosenblatt.files.folders import TableFiles
from rosenblatt.training.memory import memory_limit

_UNITS = {"": 0, "k": 1, "m": 2, "g": 3, "t": 4}
_LIBRARIES = 450e6  # bytes that Python, the libraries and a first compilation take
_COPIES_IN_MEMORY = 8  # of a file's size, while it is read, parsed and split into folds
_BYTES_PER_CELL = 64  # by then, however short it was in the file. A row costs as one more.
# Parsed, a block of one-letter cells is ten times its size, and several are in hand at once.
_BLOCKS_IN_MEMORY = 128


class Budget(NamedTuple):
    total: float  # bytes, for the whole process

    @classmethod
    def of(cls, memory: float | str | None) -> "Budget":
        """A budget in bytes, or such as "1.5GB". By default it is half of the process's limit."""
        if memory is None:
            return cls(memory_limit() / 2)
        size = re.fullmatch(r"(\d+\.?\d*) ?([kmgt]?)(i?)b?", str(memory).strip().lower())
        total = float(size[1]) * (1024 if size[3] else 1000) ** _UNITS[size[2]] if size else 0
        if total < 1000:
            raise ValueError(f"The memory must be a size such as 500MB or 2GB, not {memory!r}.")
        return cls(total)

    @property
    def block(self) -> int:
        """Bytes of a file to read at a time. Every other buffer is a small multiple of this."""
        return int(min(max(self._for_data // _BLOCKS_IN_MEMORY, 2**20), 7_000_000))

    @property
    def _for_data(self) -> float:
        return max(self.total - _LIBRARIES, self.total / 4)

    def holds(self, files: TableFiles) -> bool:
        """Whether the files can be trained on in memory."""
        room = self._for_data
        most_cells = room / _BYTES_PER_CELL
        if files.is_within(most_cells):  # even at a byte each. This also leaves a pipe unread.
            return True
        return files.is_within(room / _COPIES_IN_MEMORY) and not self._has_more(files, most_cells)

    def _has_more(self, files: TableFiles, cells: float) -> bool:
        with suppress(ValueError):  # read whole, it may yet make sense; if not, that will say why
            for block in files.blocks(self.block):
                if (cells := cells - len(block) * (block.table.num_columns + 1)) < 0:
                    return True
        return False
