"""How numbers, booleans and dates become features. A column is plain data, so a file can hold it."""

import functools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rosenblatt.engine.expansion import HARD_LIMIT, Expansion
from rosenblatt.tables import parsing
from rosenblatt.tables.cells import Cells, RowError
from rosenblatt.tables.dates import read_dates
from rosenblatt.tables.indicators import Category, Text
from rosenblatt.tables.kinds import Finding

Numbers: TypeAlias = NDArray[np.float64]

_MOST_BINS, _ROWS_PER_BIN = 32, 40
_BINS_IN_A_TABLE = 640
_ROWS_FOR_FULL_RAMPS = 3000
_STATISTICS_ROWS = 100_000
_MOST_STRAYS = 1000


def _scaled(values: Numbers, centre: float, spread: float) -> NDArray[np.float32]:
    with np.errstate(over="ignore"):
        return np.clip((values - centre) / spread, -HARD_LIMIT, HARD_LIMIT).astype(np.float32)


def _edges(sample: Numbers, bins: int) -> Numbers:
    """Quantiles, except that one very common value, such as 0, cannot use up the bins."""
    values, counts = np.unique(sample, return_counts=True)
    shares = counts.astype(float)
    for _ in range(8):
        shares = np.minimum(counts, shares.sum() / max(bins, 1))
    middles = shares.cumsum() - shares / 2
    return values[np.searchsorted(middles, np.linspace(middles[0], middles[-1], bins + 1))]


@dataclass(frozen=True)
class Number:
    """Features: the value, robustly scaled and softly clipped; a ramp over each bin; a gap flag."""

    kind: ClassVar[str] = "number"
    name: str
    centre: float
    spread: float
    knots: tuple[float, ...]  # the bins' edges, in scaled units
    ramp_height: float  # lower in a small table, which would overfit their detail
    flags_gaps: bool
    form: str = ""  # a number's unit, or a date's format
    strays: tuple[str, ...] = ()  # texts that training took for gaps

    @classmethod
    def learn(cls, cells: Cells, finding: Finding, columns: int) -> Self:
        """`columns` is how many the table has, since they share an allowance of bins."""
        assert finding.parsed is not None
        values = finding.parsed.values
        finite = values[np.isfinite(values)]
        finite = finite if len(finite) else np.zeros(1)
        sample = finite[:: len(finite) // _STATISTICS_ROWS + 1]
        low, centre, high = np.quantile(sample, [0.25, 0.5, 0.75]).tolist()
        spread = (high - low) / 2 or float(finite.max() / 4 - finite.min() / 4) or 1.0
        bins = min(_MOST_BINS, len(finite) // _ROWS_PER_BIN, _BINS_IN_A_TABLE // columns)
        knots = np.unique(_scaled(_edges(sample, bins), centre, spread))
        return cls(
            name=cells.name,
            centre=centre,
            spread=spread,
            knots=tuple(knots.tolist()) if len(knots) > 2 else (),
            ramp_height=min(1.0, math.sqrt(len(finite) / _ROWS_FOR_FULL_RAMPS)),
            flags_gaps=bool(np.isnan(values).any()),
            form=finding.form,
        ).with_strays(finding.parsed.strays)

    @property
    def features(self) -> list[str]:
        bins = [f"{self.name} bin {number}" for number in range(1, len(self.knots))]
        return [self.name, *bins, *[f"{self.name} missing"] * self.flags_gaps]

    @functools.cached_property
    def width(self) -> int:
        return len(self.features)

    @property
    def detail(self) -> str:
        strays = ", ".join(map(repr, self.strays[:3])) + (", …" if len(self.strays) > 3 else "")
        notes = (
            self.form and f"as {self.form.strip()}",
            "has gaps" * self.flags_gaps,
            strays and f"{strays} taken for gaps",
        )
        return "; ".join(filter(None, notes))

    @property
    def bins(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Their middles and widths."""
        knots = np.array(self.knots, np.float32)
        return (knots[1:] + knots[:-1]) / 2, knots[1:] - knots[:-1]

    def parse(self, cells: Cells) -> parsing.Parsed:
        if cells.is_time:
            raise ValueError(
                f"Column {self.name!r} holds dates, but it held a {self.kind} in training."
            )
        return parsing.read_numbers(cells, self.form)

    def read(self, cells: Cells) -> Numbers:
        parsed = self.parse(cells)
        if unknown := self.unknown_strays(parsed):
            raise RowError(
                f"Column {self.name!r} holds a {self.kind}, but",
                cells.first_row_of(unknown[:1]),
                f"has {unknown[0]!r}. Mend it, or if it stands for a gap, make it one (--missing).",
            )
        return parsed.values

    def unknown_strays(self, parsed: parsing.Parsed) -> list[str]:
        known = set(self.strays)
        return [text for text in parsed.strays if text not in known]

    def with_strays(self, strays: Iterable[str]) -> Self:
        return replace(self, strays=tuple(sorted({*self.strays, *strays})[:_MOST_STRAYS]))


@dataclass(frozen=True)
class Boolean(Number):
    kind: ClassVar[str] = "boolean"

    def parse(self, cells: Cells) -> parsing.Parsed:
        return parsing.read_booleans(cells)


@dataclass(frozen=True)
class Date(Number):
    """A number of seconds, and its place in the year, the week and the day."""

    kind: ClassVar[str] = "date"
    _CYCLES: ClassVar = (("year", 365.2425 * 86400, 3), ("week", 7 * 86400, 3), ("day", 86400, 4))

    @property
    def features(self) -> list[str]:
        waves = [
            f"{self.name} {cycle} {wave} {harmonic}"
            for cycle, _, harmonics in self._CYCLES
            for harmonic in range(1, harmonics + 1)
            for wave in ("sin", "cos")
        ]
        return super().features + waves

    def parse(self, cells: Cells) -> parsing.Parsed:
        return read_dates(cells, self.form)

    def waves(self, values: Numbers) -> NDArray[np.float32]:
        """The last of its features, as rows × waves."""
        waves: list[Any] = []
        for cycle, period, harmonics in self._CYCLES:
            seconds = values // 86400 * 86400 if cycle == "week" else values
            angles = (seconds % period * (2 * np.pi / period)).astype(np.float32)
            for harmonic in range(1, harmonics + 1):
                waves += np.sin(harmonic * angles), np.cos(harmonic * angles)
        return np.nan_to_num(waves).T


def expansion_of(columns: Sequence[Number]) -> tuple[Expansion, list[int]]:
    """The columns as the engine takes them, and the edges between their features."""
    edges = [0, *accumulate(column.width for column in columns)]
    middles, widths = np.zeros((2, edges[-1]), np.float32)
    stops = [first + max(1, len(each.knots)) for each, first in zip(columns, edges, strict=False)]
    for column, first, stop in zip(columns, edges, stops, strict=False):
        middles[first + 1 : stop], widths[first + 1 : stop] = column.bins
    return Expansion(
        np.array([column.centre for column in columns], float),
        np.array([column.spread for column in columns], float),
        np.array([column.ramp_height for column in columns], np.float32),
        np.array(edges[:-1], np.int64),
        np.array(stops, np.int64),
        np.array(stops, np.int64) * np.array([column.flags_gaps for column in columns], bool),
        middles,
        widths,
    ), edges


Column: TypeAlias = Number | Category | Text
COLUMNS: dict[str, Any] = {kind.kind: kind for kind in (Number, Boolean, Date, Category, Text)}
