"""How numbers, booleans and dates become features. A column is plain data, so a file can hold it."""

import functools
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rosenblatt.engine.expansion import HARD_LIMIT, SOFT_LIMIT
from rosenblatt.tables import dates, parsing
from rosenblatt.tables.cells import UNITS, Cells, RowError, quoted
from rosenblatt.tables.cycles import WAVES, cycle_parts, cycles_in
from rosenblatt.tables.indicators import Category, Text
from rosenblatt.tables.names import suggests
from rosenblatt.tables.parsing import Parsed
from rosenblatt.tables.parts import Part
from rosenblatt.tables.zones import find_zone

Numbers: TypeAlias = NDArray[np.float64]

_MOST_BINS, _ROWS_PER_BIN = 32, 40
_BINS_IN_A_TABLE = 640
_ROWS_FOR_FULL_RAMPS = 3000
_STATISTICS_ROWS = 100_000
_MOST_UNPARSEABLE = 1000
_QUANTILES = 16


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
    """Features: the value, robustly scaled and softly clipped; a ramp over each bin; a flag where missing."""

    kind: ClassVar[str] = "number"
    name: str
    centre: float = 0.0
    spread: float = 1.0
    knots: tuple[float, ...] = ()  # the bins' edges, in scaled units
    ramp_height: float = 1.0  # lower in a small table, which would overfit their detail
    flags_missing: bool = False
    form: str = ""  # a number's unit, or a date's format
    unparseable: tuple[str, ...] = ()  # texts that training took for missing values
    is_fraction: bool = False  # from −1 to 1 and with no unit, so that 12% may not mean 12
    quantiles: tuple[float, ...] = ()  # the middles of equal shares of the values

    @classmethod
    def for_cells(cls, cells: Cells, date_format: str | None) -> Self:
        """The column that reads these cells as this kind, and has learned nothing else yet."""
        unit = parsing.common_unit(cells.sample) if cells.needs_parsing else cells.unit
        return cls(cells.name, form=unit)

    @classmethod
    def recognise(cls, cells: Cells, date_format: str | None) -> tuple[Self, Parsed] | None:
        """The column and its values, if the cells are of this kind."""
        is_mixed = False
        if cells.needs_parsing:
            sample = parsing.as_texts(cells.sample)
            values, units = parsing.quantities(sample)
            with_commas = parsing.have_decimal_commas(sample) & np.isnan(values)
            share = np.mean(~np.isnan(values) | with_commas | parsing.are_placeholders(sample))
            if share <= 0.5:
                return None
            # Amounts in two units are numbers, for `check` to refuse. Codes such as 12A are not.
            spellings = {parsing.unit_key(unit) for unit in set(units) if unit}
            has_units = 1 < len(spellings) <= 5 and parsing.common_unit(cells.sample)
            if (with_commas.any() or has_units) and share > 0.9 and len(set(cells.sample)) > 20:
                is_mixed = parsing.matches(sample, r"[ .,%\p{Sc}]").mean() > 0.5
        parsed = (column := cls.for_cells(cells, date_format)).parse(cells)
        if is_mixed or not cells.is_text:
            return column, parsed
        return (column, parsed) if parsed.is_mostly_read and not parsing.are_codes(cells) else None

    def learn(self, values: Numbers, columns: int) -> Self:
        """The column with the scale and bins of these values, in a table of so many `columns`."""
        finite = values[np.isfinite(values)]
        finite = finite if len(finite) else np.zeros(1)
        sample = finite[:: len(finite) // _STATISTICS_ROWS + 1]
        low, centre, high = np.quantile(sample, [0.25, 0.5, 0.75]).tolist()
        spread = (high - low) / 2 or float(finite.max() / 4 - finite.min() / 4) or 1.0
        bins = min(_MOST_BINS, len(finite) // _ROWS_PER_BIN, _BINS_IN_A_TABLE // columns)
        knots = np.unique(_scaled(_edges(sample, bins), centre, spread))
        shares = (np.arange(_QUANTILES) + 0.5) / _QUANTILES
        return replace(
            self,
            centre=centre,
            spread=spread,
            knots=tuple(knots.tolist()) if len(knots) > 2 else (),
            ramp_height=min(1.0, math.sqrt(len(finite) / _ROWS_FOR_FULL_RAMPS)),
            flags_missing=bool(np.isnan(values).any()),
            is_fraction=not self.form and bool(abs(finite).max() <= 1),
            quantiles=tuple(np.quantile(sample, shares, method="inverted_cdf").tolist()),
        )

    @property
    def parts(self) -> list[Part]:
        scale = self.centre, self.spread, self.knots, self.ramp_height
        return [Part(self.name, *scale, self.flags_missing, SOFT_LIMIT)]

    @property
    def features(self) -> list[str]:
        return [name for part in self.parts for name in part.features]

    @functools.cached_property
    def width(self) -> int:
        return len(self.features)

    @property
    def detail(self) -> str:
        notes = (
            f"as {self.form.strip()}" if self.form else "",
            "has missing values" if self.flags_missing else "",
            f"{quoted(self.unparseable, 3)} taken for missing values" if self.unparseable else "",
        )
        return "; ".join(filter(None, notes))

    def parse(self, cells: Cells) -> Parsed:
        if not cells.is_time:
            return parsing.read_numbers(cells, self.form)
        # `read_table` makes dates of such numbers as 20210131.
        if 1.9e7 < self.centre < 2.1e7 and pa.types.is_timestamp(cells.array.type):
            digits = pc.replace_substring_regex(cells.as_written, "-| .*", "")
            return self.parse(Cells(self.name, digits))
        raise ValueError(f"Column {self.name!r} holds dates, but it held numbers in training.")

    def check(self, cells: Cells, parsed: Parsed) -> list[str]:
        """The unparseable texts that are new. Numbers that could be misread are an error."""
        known, subject = set(self.unparseable), f"Column {self.name!r} holds"
        new = [text for text in parsed.unparseable if text not in known]
        if self.kind != "number":
            return new
        if cells.unit and self.form and parsing.unit_key(cells.unit) != parsing.unit_key(self.form):
            raise ValueError(
                f"{subject} {cells.unit!r}, but it held {self.form!r} in training. "
                f"Convert it, and then remove it from the frame's attrs[{UNITS!r}]."
            )

        def refuse(texts: Any, usual: str, remedy: str) -> None:
            if len(texts):
                row = cells.first_row_of(texts.to_pylist())
                fault = f"has {cells.text[row].as_py()!r}. {remedy}"
                raise RowError(f"{subject} {usual}, but", row, fault)

        if self.is_fraction and cells.needs_parsing:
            percentages = cells.distinct[0].filter(parsing.matches(cells.distinct[0], r"\d ?%"))
            refuse(percentages, "fractions", "Write it as one: 12% is read as 12.")
        if new:
            texts = parsing.as_texts(new)
            if self.form:
                in_others = texts.filter(parsing.quantities(texts)[1] != "")
                remedy = "Convert it, or make the column a category."
                refuse(in_others, f"amounts in {self.form.strip()!r}", remedy)
            remedy = "If that is a decimal comma, read the file with read_table or --decimal."
            refuse(texts.filter(parsing.have_decimal_commas(texts)), "numbers", remedy)
        return new

    def read(self, cells: Cells) -> Numbers:
        if unknown := self.check(cells, parsed := self.parse(cells)):
            raise RowError(
                f"Column {self.name!r} holds a {self.kind}, but",
                cells.first_row_of(unknown[:1]),
                f"has {unknown[0]!r}. Mend it, or if it stands for a missing value, make it one (--missing).",
            )
        return parsed.values

    def with_unparseable(self, unparseable: Iterable[str]) -> Self:
        texts = sorted({*self.unparseable, *unparseable})
        return replace(self, unparseable=tuple(texts[:_MOST_UNPARSEABLE]))


@dataclass(frozen=True)
class Boolean(Number):
    kind: ClassVar[str] = "boolean"

    @classmethod
    def for_cells(cls, cells: Cells, date_format: str | None) -> Self:
        return cls(cells.name)

    @classmethod
    def recognise(cls, cells: Cells, date_format: str | None) -> tuple[Self, Parsed] | None:
        if not (cells.is_boolean or (cells.is_text and parsing.are_booleans(cells.sample))):
            return None
        parsed = parsing.read_booleans(cells)
        return None if parsed.unparseable else (cls(cells.name), parsed)

    def parse(self, cells: Cells) -> Parsed:
        return parsing.read_booleans(cells)


@dataclass(frozen=True)
class Date(Number):
    """A number of seconds, and its place in the year, the month, the week and the day."""

    kind: ClassVar[str] = "date"
    zone: str = ""  # to which times that have one are moved
    cycles: tuple[str, ...] = tuple(WAVES)
    last: float = math.inf  # later dates have this one's own features, and their own cycles

    @classmethod
    def for_cells(cls, cells: Cells, date_format: str | None) -> Self:
        if cells.is_time:
            form = "%H:%M:%S" if pa.types.is_time(cells.array.type) else ""
        else:
            form = date_format or dates.find_compact_format(cells, True) or ""
            form = form or dates.find_date_format(cells) or dates.ISO
        return cls(cells.name, form=form, zone=find_zone(cells))

    @classmethod
    def recognise(cls, cells: Cells, date_format: str | None) -> tuple[Self, Parsed] | None:
        form = None if cells.is_time else cls._format_of(cells, date_format)
        if not (form or cells.is_time):
            return None
        parsed = (column := cls.for_cells(cells, form)).parse(cells)
        return (column, parsed) if cells.is_time or parsed.is_mostly_read else None

    @staticmethod
    def _format_of(cells: Cells, date_format: str | None) -> str | None:
        is_whole = cells.is_text or pa.types.is_integer(cells.array.type)
        if date_format and is_whole:
            sample = Cells("", parsing.as_texts(cells.sample))
            if dates.read_dates(sample, date_format).share > 0.9:
                return date_format
        if compact := dates.find_compact_format(cells, suggests(cells.name, "date")):
            return compact
        return dates.find_date_format(cells) if cells.needs_parsing else None

    @property
    def detail(self) -> str:
        return "; ".join(filter(None, (super().detail, self.zone and f"in zone {self.zone}")))

    def learn(self, values: Numbers, columns: int) -> Self:
        known = values[np.isfinite(values)]
        last = float(known.max()) if len(known) else math.inf
        return replace(super().learn(values, columns), cycles=cycles_in(known), last=last)

    @property
    def parts(self) -> list[Part]:
        own = super().parts[0]._replace(ceiling=self.last)
        return [own, *cycle_parts(self.name, self.cycles, self.ramp_height)]

    def parse(self, cells: Cells) -> Parsed:
        return dates.read_dates(cells, self.form, self.zone)


Column: TypeAlias = Number | Category | Text
COLUMNS: dict[str, Any] = {kind.kind: kind for kind in (Number, Boolean, Date, Category, Text)}
