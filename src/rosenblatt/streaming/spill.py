"""Parsed rows in temporary files, so that text is parsed once however many epochs there are."""

import threading
from contextlib import ExitStack
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from rosenblatt.engine.network import Indices
from rosenblatt.tables.encoder import Values
from rosenblatt.training.memory import scratch_file

_ENTRY = np.dtype([("column", np.int32), ("value", np.float32)])


class _Shelf:
    """An array on disk, which grows by rows and is read by runs of them."""

    def __init__(self, file: Any) -> None:
        self._file, self.rows, self.size = file, 0, 0
        self._lock = threading.Lock()
        self._like: NDArray[Any] = np.empty(0)

    def append(self, rows: NDArray[Any]) -> None:
        if not self.rows:
            self._like = rows[:0].copy()
        stored = np.ascontiguousarray(rows, self._like.dtype)
        self._file.write(stored.reshape(-1).view(np.uint8))
        self.rows, self.size = self.rows + len(rows), self.size + stored.nbytes

    def read(self, starts: Indices, stops: Indices) -> NDArray[Any]:
        rows = np.empty((int((stops - starts).sum()), *self._like.shape[1:]), self._like.dtype)
        if rows.size:
            room, width, filled = rows.reshape(-1).view(np.uint8).data, self.size // self.rows, 0
            runs = zip((starts * width).tolist(), (stops * width).tolist(), strict=True)
            with self._lock:  # an abandoned reader may still be at work
                for start, stop in runs:
                    self._file.seek(start)
                    filled += self._file.readinto(room[filled : filled + stop - start])
        return rows


class Spill(ExitStack):
    """A context for the rows' values and targets. All are appended before any is read."""

    def __enter__(self) -> Self:
        shelves = (_Shelf(self.enter_context(scratch_file())) for _ in range(4))
        # A row's span is the first and the stop of its sparse entries.
        self._numbers, self._targets, self._spans, self._entries = shelves
        self._levels = 0
        return self

    @property
    def rows(self) -> int:
        return self._targets.rows

    @property
    def bytes_per_row(self) -> int:
        shelves = (self._numbers, self._targets, self._spans, self._entries)
        return sum(shelf.size for shelf in shelves) // self.rows

    def append(self, values: Values, targets: NDArray[Any]) -> None:
        self._numbers.append(values.numbers)
        self._targets.append(targets)
        indicators = values.indicators
        if levels := indicators.shape[1]:
            self._levels, edges = levels, indicators.indptr.astype(np.int64) + self._entries.rows
            entries = np.empty(indicators.nnz, _ENTRY)
            entries["column"], entries["value"] = indicators.indices, indicators.data
            self._spans.append(np.column_stack([edges[:-1], edges[1:]]))
            self._entries.append(entries)

    def read(self, starts: Indices, stops: Indices) -> tuple[Values, NDArray[Any]]:
        starts, stops = starts[stops > starts], stops[stops > starts]
        numbers, targets = self._numbers.read(starts, stops), self._targets.read(starts, stops)
        if not self._levels:
            return Values.of_numbers(numbers), targets
        spans, ends = self._spans.read(starts, stops), (stops - starts).cumsum()
        entries = self._entries.read(spans[ends - (stops - starts), 0], spans[ends - 1, 1])
        edges = np.append(0, (spans[:, 1] - spans[:, 0]).cumsum()).astype(np.int32)
        parts = entries["value"].copy(), entries["column"].copy(), edges
        return Values(numbers, sparse.csr_array(parts, (len(targets), self._levels))), targets
