"""How a table's file is to be read."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from rosenblatt.files.conformity import conforms, require

_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}


class NoRowsError(ValueError):
    """A file is empty, or has only a header. In a folder it is passed over."""


@dataclass(frozen=True)
class Reading:
    """As a request, None means "find out". As a result, it means "does not apply"."""

    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None  # " " is any run of spaces and tabs
    decimal: str | None = None
    header: bool | None = None
    sheet: str | None = None
    missing: tuple[str, ...] = ()  # spellings of a gap, besides the usual ones
    skipped: int = 0  # rows above the table
    blank: int = 0  # rows in it with nothing in them
    has_totals: bool = False  # in a last row, which is skipped

    @classmethod
    def request(
        cls,
        encoding: str | None = None,
        delimiter: str | None = None,
        decimal: str | None = None,
        header: bool | None = None,
        sheet: str | None = None,
        missing: str | float | Iterable[str | float] = (),
    ) -> "Reading":
        spellings = (missing,) if isinstance(missing, str | int | float) else missing
        return cls(None, encoding, delimiter, decimal, header, sheet, tuple(map(str, spellings)))

    def __str__(self) -> str:
        parts = [
            self.format,
            self.sheet is not None and f"sheet {self.sheet!r}",
            self.encoding,
            self.delimiter and f"split at {_DELIMITERS.get(self.delimiter, repr(self.delimiter))}",
            self.decimal == "," and "decimal commas",
            self.header is not None and ("with a header" if self.header else "no header"),
            self.skipped and f"{self.skipped} row(s) above the table skipped",
            self.blank and f"{self.blank} blank row(s) skipped",
            self.has_totals and "a last row of totals skipped",
            self.missing and f"{' and '.join(self.missing)} taken for gaps",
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

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Source":
        readings: dict[str, Any] = {name: Reading(**record[name]) for name in ("asked", "found")}
        source = cls(**record | readings)
        require(conforms(source, cls), "source")
        return source
