"""Read a few dicts quickly, by remembering what each column made of the cells that it has met.

Nothing is parsed here. A new cell takes the same route as a frame's, whose set-up costs more than a
whole prediction.
"""

import copy
import functools
import math
from collections.abc import Sequence
from datetime import date
from itertools import pairwise
from types import NoneType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from rosenblatt.tables.cells import Cells, Frame
from rosenblatt.tables.columns import Column, Number
from rosenblatt.tables.drift import Drift, Profile

_MOST_ROWS = 128
_MOST_CELLS, _LONGEST_CELL = 50_000, 100  # that an encoder remembers
# Their `repr` says all about them. It is the key, since 1, 1.0 and True are equal.
_REMEMBERED = frozenset({str, int, float, bool, date, NoneType})
_PLAIN = frozenset({int, float})
_LARGEST_PLAIN = 2.0**53  # up to which a float holds every whole number


class Meaning(NamedTuple):
    """What a column makes of a cell: one number, or some indicators and their values."""

    numbers: Sequence[float]
    features: Sequence[int]
    values: Sequence[float]
    is_missing: bool
    is_unfamiliar: bool


class Memo:
    """A column's meanings. A plain number from `low` to `high` needs none, since it is itself."""

    def __init__(self, column: Column, profile: Profile, first_feature: int, size: int) -> None:
        self.column, self.name, self._profile = column, column.name, profile
        self._first_feature, self._size = first_feature, size
        self.known: dict[str, Meaning] = {}
        self.low, self.high = math.inf, -math.inf
        if type(column) is Number:
            low, high = profile.usual_range(column)
            self.low, self.high = max(low, -_LARGEST_PLAIN), min(high, _LARGEST_PLAIN)

    def read_anew(self, frame: Frame) -> list[Meaning]:
        meanings = self._meanings(frame[self.name])
        for row, meaning in zip(frame.dicts, meanings, strict=True):
            cell = row.get(self.name)
            if type(cell) in _REMEMBERED and len(key := repr(cell)) <= _LONGEST_CELL:
                if len(self.known) >= self._size:
                    self.known.clear()
                self.known[key] = meaning
        return meanings

    def _meanings(self, cells: Cells) -> list[Meaning]:
        read = self.column.read(cells)
        parts: list[tuple[Any, Any, Any]]
        if isinstance(read, np.ndarray):
            parts = [([number], (), ()) for number in read.tolist()]
        else:
            features, values = (read.indices + self._first_feature).tolist(), read.data.tolist()
            parts = [((), features[a:b], values[a:b]) for a, b in pairwise(read.indptr)]
        flags = (each.tolist() for each in self._profile.unusual_rows(self.column, cells, read))
        return [Meaning(*own, *unusual) for own, *unusual in zip(parts, *flags, strict=True)]

    def is_of_one_type(self, frame: Frame) -> bool:
        """Whether the cells have one type. Among mixed ones, Arrow may read a cell differently."""
        cells = (row.get(self.name) for row in frame.dicts)
        kinds = {type(cell) for cell in cells if not (type(cell) is float and math.isnan(cell))}
        kinds.discard(NoneType)
        return len(kinds) < 2 or (kinds == _PLAIN and type(self.column) is Number)


@functools.lru_cache(maxsize=256)
def _no_indicators(rows: int, width: int) -> Any:
    return sparse.csr_array((rows, width), dtype=np.float32)


class RowReader:
    """A reader of dicts for one encoder. Threads may share it, since a meaning never changes."""

    def __init__(self, columns: Sequence[Column], profiles: dict[str, Profile]) -> None:
        self.columns, self._names = list(columns), {column.name for column in columns}
        self._memos, self._width = [], 0
        for column in columns:
            profile = profiles.get(column.name, Profile(0, 0))
            self._memos.append(Memo(column, profile, self._width, _MOST_CELLS // len(columns)))
            self._width += 0 if isinstance(column, Number) else column.width

    def suits(self, frame: Frame) -> bool:
        """Whether these are few dicts, which have every column between them."""
        if frame.rows == 1:
            return frame.dicts[0].keys() >= self._names
        return (
            frame.rows <= _MOST_ROWS
            and self._names <= set().union(*frame.dicts)
            and all(memo.is_of_one_type(frame) for memo in self._memos)
        )

    def read(self, frame: Frame, drift: Drift) -> tuple[NDArray[np.float64], Any]:
        """The two parts of `Values`. Unusual cells are counted in `drift`."""
        numbers: list[Any] = []
        features: list[int] = []
        values: list[float] = []
        starts, fresh = [0], {}
        for position, row in enumerate(frame.dicts):
            for memo in self._memos:
                cell: Any = row.get(memo.name)
                if type(cell) in _PLAIN and memo.low <= cell <= memo.high:
                    numbers.append(cell)
                    continue
                meaning = memo.known.get(repr(cell)) if type(cell) in _REMEMBERED else None
                if meaning is None:
                    if memo not in fresh:
                        fresh[memo] = memo.read_anew(frame)
                    meaning = fresh[memo][position]
                numbers += meaning.numbers
                features += meaning.features
                values += meaning.values
                if meaning.is_missing or meaning.is_unfamiliar:
                    drift.count(memo.column, meaning.is_missing, meaning.is_unfamiliar)
            starts.append(len(features))
        # SciPy's constructor would spend a tenth of a prediction's time on checking them.
        indicators = copy.copy(_no_indicators(frame.rows, self._width))
        indicators.data = np.array(values, np.float32)
        indicators.indices = np.array(features, np.int32)
        indicators.indptr = np.array(starts, np.int32)
        return np.array(numbers, float).reshape(frame.rows, -1), indicators
