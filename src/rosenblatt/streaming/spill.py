"""Parsed rows in temporary files, so that text is parsed once however many epochs there are."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, repeat
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from rosenblatt.engine.network import Floats, Indices
from rosenblatt.streaming.block_shuffling import BlockShuffle
from rosenblatt.streaming.budget import Budget
from rosenblatt.streaming.overlap import ahead
from rosenblatt.streaming.pieces import Assembler, Piece
from rosenblatt.tables.plain_encoder import Values
from rosenblatt.training.datasets import Dataset, Executor, Rows, most_to_fetch
from rosenblatt.training.loop import Learner
from rosenblatt.training.memory import scratch_file
from rosenblatt.training.threads import in_threads

_BLOCKS_IN_A_LOAD = 4
_ENTRY = np.dtype([("column", np.int32), ("value", np.float32)])


class _DiskArray:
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
    """A context for the rows' values, targets and weights. All are appended before any is read."""

    def __enter__(self) -> Self:
        self._arrays = [_DiskArray(self.enter_context(scratch_file())) for _ in range(5)]
        # A row's span is the first and the stop of its sparse entries.
        self._numbers, self._targets, self._weights, self._spans, self._entries = self._arrays
        self._levels, self._is_plain = 0, True
        return self

    @property
    def rows(self) -> int:
        return self._targets.rows

    @property
    def bytes_per_row(self) -> int:
        return sum(array.size for array in self._arrays) // self.rows

    def append(self, piece: Piece) -> None:
        self._is_plain = not isinstance(piece.X, Values)
        values, targets = Values.of_numbers(piece.X) if self._is_plain else piece.X, piece.y
        self._numbers.append(values.numbers)
        self._targets.append(targets)
        if piece.weights is not None:
            self._weights.append(piece.weights)
        indicators = values.indicators
        if levels := indicators.shape[1]:
            self._levels, edges = levels, indicators.indptr.astype(np.int64) + self._entries.rows
            entries = np.empty(indicators.nnz, _ENTRY)
            entries["column"], entries["value"] = indicators.indices, indicators.data
            self._spans.append(np.column_stack([edges[:-1], edges[1:]]))
            self._entries.append(entries)

    def read(self, starts: Indices, stops: Indices) -> Piece:
        starts, stops = starts[stops > starts], stops[stops > starts]
        numbers, targets = self._numbers.read(starts, stops), self._targets.read(starts, stops)
        weights = self._weights.read(starts, stops) if self._weights.rows else None
        if not self._levels:
            return Piece(
                numbers if self._is_plain else Values.of_numbers(numbers), targets, weights
            )
        spans, ends = self._spans.read(starts, stops), (stops - starts).cumsum()
        entries = self._entries.read(spans[ends - (stops - starts), 0], spans[ends - 1, 1])
        edges = np.append(0, (spans[:, 1] - spans[:, 0]).cumsum()).astype(np.int32)
        parts = entries["value"].copy(), entries["column"].copy(), edges
        levels = sparse.csr_array(parts, (len(targets), self._levels))
        return Piece(Values(numbers, levels), targets, weights)


class OnDisk(Dataset):
    """A spill's rows. Learners go through them together, so that each is read once."""

    def __init__(self, spill: Spill, assembler: Assembler, totals: Floats, budget: Budget) -> None:
        self._spill, self._assembler = spill, assembler
        self._totals, self._block = totals, budget.block
        self.rows = spill.rows
        self.most_to_fetch = most_to_fetch(spill.bytes_per_row)

    def take(self, positions: Indices) -> Rows:
        is_break = np.diff(positions) > 1
        starts = positions[np.append(True, is_break)]
        stops = positions[np.append(is_break, True)] + 1
        return self._assembler.rows(self._spill.read(starts, stops))

    def executor(self, learners: Sequence[Learner], threads: int) -> Executor:
        first, lead = learners[0], min(learners, key=lambda learner: learner.is_done)
        load_rows = max(1, _BLOCKS_IN_A_LOAD * self._block // self._spill.bytes_per_row)
        shuffle = BlockShuffle(self.rows, load_rows, first.batch_size, first.seed)

        def portions(epoch: int, done: int) -> Iterator[Rows]:
            for load in range(done // shuffle.size, shuffle.count):
                starts, stops = shuffle.runs(epoch, load)
                piece, lengths = self._spill.read(starts, stops), stops - starts
                positions = np.arange(piece.rows) + np.repeat(stops - lengths.cumsum(), lengths)
                yield self._assembler.rows(piece, positions)

        epochs = range(lead.epochs_done, lead.epochs)
        coming = ahead(chain.from_iterable(map(portions, epochs, chain([lead.done], repeat(0)))))

        def advance(active: Sequence[Learner]) -> None:
            portion = next(coming)
            in_threads(lambda learner: learner.take(portion), active, threads)

        return advance
