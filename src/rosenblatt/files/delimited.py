"""CSV, TSV and space-aligned text. Every cell is read as text, so that nothing is retyped."""

import contextlib
import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import pyarrow as pa
from pyarrow import csv as arrow_csv

from rosenblatt.files.header import (
    Grid,
    Start,
    find_start,
    text_table,
    usual_width,
    votes_for_names,
)
from rosenblatt.files.reading import Reading
from rosenblatt.tables.cells import LONGEST_CELL

_SAMPLE_BYTES = 2**21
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


def _lines(data: bytes, errors: str = "strict") -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(data), "utf-8", errors, newline="")


def read_delimited(
    data: bytes, asked: Reading, known_names: Collection[str]
) -> tuple[Any, Reading]:
    """An Arrow table of text, from UTF-8."""
    sample = list(_lines(data[:_SAMPLE_BYTES], "ignore"))
    if len(data) > _SAMPLE_BYTES and len(sample) > 1:
        sample.pop()  # it was cut short
    dialect = Dialect(asked.delimiter or _find_delimiter(sample, known_names))
    # Tab-separated text often has no quoting at all, and then a quote is just a character.
    if dialect.delimiter == "\t" and b'"' in data:
        dialect = dialect._replace(has_quotes=dialect.is_well_quoted(_lines(data)))
    rows = _first_rows(dialect, sample)
    if not rows and data.strip():
        raise ValueError(
            f"its first row has a cell longer than the limit of {LONGEST_CELL:,} bytes"
        )
    start = find_start(rows, asked.header, known_names)
    reader = dialect.reader(sample)
    for _ in islice(reader, start.skipped + start.has_header):
        pass
    offset = sum(len(line.encode()) for line in sample[: reader.line_num])
    table = _read_quickly(data, offset, dialect, start.names)
    if table is None:
        table = text_table(
            start.names, _checked_rows(list(_lines(data)), reader.line_num, dialect, start)
        )
    return table, replace(
        asked,
        format="text",
        delimiter=dialect.delimiter,
        header=start.has_header,
        skipped=start.skipped,
    )


def _first_rows(dialect: Dialect, lines: list[str]) -> Grid:
    rows = []
    with contextlib.suppress(csv.Error):  # the full reading will name the fault
        for row in islice(dialect.reader(lines), _SAMPLE_ROWS):
            rows.append([cell.strip() for cell in row])
    return rows


def _find_delimiter(lines: list[str], known_names: Collection[str]) -> str:
    """The one that gives a header with the known names, or else the most rows of one width."""
    names = {name for name in known_names if not name.isdecimal()}
    is_aligned = 2 * sum(map(bool, map(_ALIGNED.search, lines[:50]))) > len(lines[:50])

    def merit(delimiter: str) -> tuple[bool, bool, float]:
        rows = [row for row in _first_rows(Dialect(delimiter), lines) if any(row)]
        width = usual_width(rows)
        even = [row for row in rows if len(row) == width]
        share = len(even) / max(1, len(rows))
        splits = width > 1 and share >= (0.9 if delimiter == " " else 0.3)
        # One name above rows of two cells is a column whose values hold this character.
        splits &= not (
            rows
            and len(rows[0]) == 1
            and (width == 2 or delimiter == " ")
            and not _starts_with_names(even)
        )
        has_names = bool(names) and any(names <= {*row} for row in even[:30])
        return has_names, splits, splits * (share + 0.01 * (delimiter == " " and is_aligned))

    merits = {delimiter: merit(delimiter) for delimiter in _DELIMITERS}
    best = max(merits, key=merits.__getitem__)
    return best if any(merits[best]) else _ONE_COLUMN


def _starts_with_names(rows: Grid) -> bool:
    return bool(rows) and votes_for_names(rows[0], rows[1:]) > 0


def _read_quickly(data: bytes, offset: int, dialect: Dialect, names: list[str]) -> Any:
    """Arrow's reading, or None where it might differ from the careful one."""
    has_quotes = dialect.has_quotes and b'"' in data
    if dialect.delimiter == " " or (
        has_quotes and f'{dialect.delimiter} "'.encode() in data[:_SAMPLE_BYTES]
    ):
        return None
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(pa.py_buffer(data).slice(offset)),
            arrow_csv.ReadOptions(column_names=names, block_size=2**22),
            arrow_csv.ParseOptions(
                delimiter=dialect.delimiter,
                quote_char=has_quotes and '"',
                newlines_in_values=has_quotes,
                ignore_empty_lines=len(names) > 1,
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    # A stray quote swallows the rows after it in silence, and leaves their line ends in a cell.
    if has_quotes and len(table):
        lines = data.count(b"\n", offset) + (not data.endswith(b"\n"))
        if len(table) != lines or any("\n" in column[-1].as_py() for column in table.columns):
            return None
    return table


def _checked_rows(
    lines: list[str], first: int, dialect: Dialect, start: Start
) -> Iterator[list[str]]:
    """The rows from line `first` on. A fault is named by its line."""
    reader, line, width = dialect.reader(islice(lines, first, None)), first, len(start.names)
    try:
        for row in reader:
            end = first + reader.line_num
            is_open = end - line > 1 or end == len(lines)
            if (
                is_open
                and any("\n" in cell or "\r" in cell for cell in row)
                and not dialect.is_well_quoted(lines[line:end])
            ):
                raise ValueError(f"line {line + 1} opens a quote that is not closed")
            is_blank = not "".join(row).strip()
            if (
                len(row) != width
                and not is_blank
                and (len(row) < width or "".join(row[width:]).strip())
            ):
                raise ValueError(
                    f"line {line + 1} has {len(row)} cell(s), but the table has {width} columns. "
                    f"Mend it, or give the delimiter (--delimiter) if that is not {dialect.delimiter!r}"
                )
            if (
                len(row) > 1 or width == 1
            ):  # an empty line is no row, except in a table of one column
                yield [""] * width if is_blank else row[:width]
            line = end
    except csv.Error:
        raise ValueError(
            f"line {line + 1} has a cell longer than the limit of {LONGEST_CELL:,} bytes, "
            "or a quote that is not closed"
        ) from None
