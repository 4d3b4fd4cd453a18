"""How a text file splits into cells, and how to tell from its first lines."""

import contextlib
import csv
import re
from collections.abc import Collection, Iterable
from itertools import islice
from typing import Any, NamedTuple

from rosenblatt.files.header import Grid, usual_width, votes_for_names

_SAMPLE_ROWS = 500
_DELIMITERS = "\t;|, "  # on a tie the first wins: "1,5;2,5" splits evenly at commas too
_ONE_COLUMN = "\t"
_ALIGNED = re.compile(r"\d\.? {2,}[-\d]")


class Dialect(NamedTuple):
    delimiter: str
    has_quotes: bool = True

    def reader(self, lines: Iterable[str], strict: bool = False) -> Any:
        if self.delimiter == " ":
            lines = (line.replace("\t", " ").strip() for line in lines)
        quoting: Any = csv.QUOTE_MINIMAL if self.has_quotes else csv.QUOTE_NONE
        return csv.reader(
            lines, delimiter=self.delimiter, quoting=quoting, skipinitialspace=True, strict=strict
        )

    def is_well_quoted(self, lines: Iterable[str]) -> bool:
        try:
            for _ in self.reader(lines, strict=True):
                pass
        except csv.Error:
            return False
        return True


def first_rows(dialect: Dialect, lines: list[str]) -> Grid:
    rows = []
    with contextlib.suppress(csv.Error):  # the full reading will name the fault
        for row in islice(dialect.reader(lines), _SAMPLE_ROWS):
            rows.append(list(map(str.strip, row)))
    return rows


def find_delimiter(lines: list[str], known_names: Collection[str]) -> str:
    """The delimiter that gives a header with the known names, or else the most rows of one width."""
    names = {name for name in known_names if not name.isdecimal()}
    is_aligned = 2 * sum(map(bool, map(_ALIGNED.search, lines[:50]))) > len(lines[:50])

    def merit(delimiter: str) -> tuple[bool, bool, float]:
        rows = [row for row in first_rows(Dialect(delimiter), lines) if any(row)]
        width = usual_width(rows)
        even = [row for row in rows if len(row) == width]
        share = len(even) / max(1, len(rows))
        splits = width > 1 and share >= (0.9 if delimiter == " " else 0.3)
        # One name above rows of two cells is a column whose values hold this character.
        if splits and len(rows[0]) == 1 and (width == 2 or delimiter == " "):
            splits = votes_for_names(even[0], even[1:]) > 0
        has_names = bool(names) and any(names <= {*row} for row in even[:30])
        bonus = 0.01 if delimiter == " " and is_aligned else 0
        return has_names, splits, (share + bonus if splits else 0)

    # One that never occurs has no merit, unless for a lone name. " " splits at tabs too.
    text = "".join(lines)
    merits = {
        mark: merit(mark)
        for mark in _DELIMITERS
        if mark in text or len(names) == 1 or (mark == " " and "\t" in text)
    }
    best = max(merits, key=merits.__getitem__, default=None)
    return best if best and any(merits[best]) else _ONE_COLUMN
