"""How a table's file is to be read, and what a model remembers of its own."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from rosenblatt.records.conformity import conforms, require
from rosenblatt.tables.costs import Cost
from rosenblatt.tables.scoring import Threshold

MOST_FOOTER_ROWS = 100
_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}


@dataclass(frozen=True)
class Reading:
    """The way to read a file. None means "find out" in a request, and "does not apply" after."""

    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None  # " " is any run of spaces and tabs
    decimal: str | None = None
    header: bool | None = None
    sheet: str | None = None
    missing: tuple[str, ...] = ()  # spellings of a missing value, besides the usual ones
    skipped: int = 0  # rows above the table
    blank: int = 0  # rows in it with nothing in them
    has_totals: bool = False  # in a last row, which is skipped
    header_rows: int | None = None  # how many rows hold the names, only if that was asked for
    footer_rows: int | None = None  # how many last rows are not data, likewise
    passed_over: tuple[str, ...] = ()  # whatever else was skipped, in words
    sample: str = field(default="", compare=False)  # of the text, unless it is UTF-8
    # Where decimal commas are not rewritten, and where points are decimal all the same.
    text_columns: tuple[str, ...] | None = field(default=None, compare=False)
    point_columns: tuple[str, ...] = field(default=(), compare=False)

    @classmethod
    def request(
        cls,
        encoding: str | None = None,
        delimiter: str | None = None,
        decimal: str | None = None,
        header: bool | None = None,
        sheet: str | None = None,
        missing: str | float | Iterable[str | float] = (),
        header_rows: int | None = None,
        footer_rows: int | None = None,
    ) -> "Reading":
        spellings = (missing,) if isinstance(missing, str | int | float) else missing
        asked = cls(None, encoding, delimiter, decimal, header, sheet, tuple(map(str, spellings)))
        return replace(asked, header_rows=header_rows, footer_rows=footer_rows)

    def check_request(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"The decimal mark must be '.' or ',', not {self.decimal!r}.")
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise ValueError(f"The delimiter must be one character, not {self.delimiter!r}.")
        is_contradictory = self.header_rows and self.header is False
        if self.header_rows not in (None, *range(1, 11)) or is_contradictory:
            raise ValueError("A header must have 1 to 10 rows, and cannot also be absent.")
        if self.footer_rows not in (None, *range(MOST_FOOTER_ROWS + 1)):
            raise ValueError(f"A footer must have 0 to {MOST_FOOTER_ROWS} rows.")

    def passing_over(self, what: str) -> "Reading":
        return replace(self, passed_over=(*self.passed_over, what))

    def __str__(self) -> str:
        parts = [
            self.format,
            self.sheet is not None and f"sheet {self.sheet!r}",
            f"{self.encoding} (as in {self.sample!r})" if self.sample else self.encoding,
            self.delimiter and f"split at {_DELIMITERS.get(self.delimiter, repr(self.delimiter))}",
            self.decimal == "," and "decimal commas",
            self.header is not None and ("with a header" if self.header else "no header"),
            self.skipped and f"{self.skipped} row(s) above the table skipped",
            self.blank and f"{self.blank} blank row(s) skipped",
            self.has_totals and "a last row of totals skipped",
            *(f"{what} skipped" for what in self.passed_over),
            self.missing and f"{' and '.join(self.missing)} taken for missing values",
        ]
        return ", ".join(part for part in parts if isinstance(part, str))


@dataclass(frozen=True)
class Source:
    """What a model from `rosenblatt train` remembers of its file."""

    file: str
    target: str
    names: tuple[str, ...]  # every column, in order
    rows: int
    asked: Reading
    found: Reading
    score: dict[str, Any] | None
    labels: tuple[str, ...] = ()  # the classes, as the file spelled them
    unit: str = ""  # of a target that is numbers
    weight: str = ""  # the column that weighed the rows
    event: str | None = None  # one of two labels
    threshold: float | None = None  # the probability from which the event is predicted
    cost: dict[str, float] | None = None  # of a miss and of an alarm, for which that was chosen

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Source":
        readings: dict[str, Any] = {name: Reading(**record[name]) for name in ("asked", "found")}
        source = cls(**record | readings)
        require(conforms(source, cls), "source")
        is_event = len(source.labels) == 2 and source.event in source.labels
        require(is_event or (source.event, source.threshold, source.cost) == (None,) * 3, "event")
        require(source.threshold is None or 0 <= source.threshold <= 1, "threshold")
        require(source.cost is None or Cost.of(source.cost), "cost")
        return source


def stored_threshold(model: object) -> Threshold | None:
    """The threshold that `train` chose for a model, with its event as a place in `classes_`."""
    source: Source | None = getattr(model, "source_", None)
    if source is None or source.threshold is None:
        return None
    return Threshold(source.labels.index(source.event), source.threshold)
