"""CSV, TSV and space-aligned text. Every cell is read as text, so that nothing is retyped."""

import csv
import io
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from rosenblatt.engine.network import Indices
from rosenblatt.files.blocks import Block, require_room, text_table
from rosenblatt.files.dialects import Dialect, find_delimiter, first_rows
from rosenblatt.files.footer import FOOTER_OPTION, without_notes
from rosenblatt.files.header import find_start
from rosenblatt.files.text import TextStream, count_lines
from rosenblatt.tables.cells import LONGEST_CELL
from rosenblatt.tables.source import MOST_FOOTER_ROWS, Reading

_SAMPLE_BYTES = 2**21
_BYTES_PER_LINE = 24  # that even an empty one takes while it is split


def _lines(data: bytes, errors: str = "strict") -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(data), "utf-8", errors, newline="")


def is_quoted(chunks: Iterable[bytes]) -> bool:
    """Whether tab-separated text keeps the rules of quoting. If not, a quote is just a character."""
    return Dialect("\t").is_well_quoted(chain.from_iterable(map(_lines, chunks)))


def read_delimited(
    path: str,
    text: TextStream,
    data: bytes,
    asked: Reading,
    known_names: Collection[str],
    offset: int,
    is_all_quoted: Callable[[], bool],
    is_predicting: bool,
) -> Iterator[tuple[Block, bool]]:
    """Each block from `offset` on, and whether it is the last. `data` is the text's first chunk."""
    sample = list(_lines(data[:_SAMPLE_BYTES], "ignore"))
    if len(data) > _SAMPLE_BYTES and len(sample) > 1:
        sample.pop()  # it was cut short
    delimiter = asked.delimiter or find_delimiter(sample, known_names)
    splitter = _Splitter(text, delimiter, is_all_quoted)
    splitter.settle_quotes(data)
    rows = first_rows(splitter.dialect, sample)
    if not rows and data.strip():
        raise ValueError(
            f"its first row has a cell longer than the limit of {LONGEST_CELL:,} bytes"
        )

    def lines_above(row: int) -> int:
        reader = splitter.dialect.reader(sample)
        for _ in islice(reader, row):
            pass
        return int(reader.line_num)

    start = find_start(rows, asked, known_names, lambda row: f"line {lines_above(row) + 1}")
    found = replace(start.noted_in(asked), format="text", delimiter=delimiter)
    above = sample[: lines_above(start.body)]
    if offset:
        text.skip_to(offset)
        data, above = text.read(), []
    while True:
        table, lines = splitter.split(data, above, start.names)
        reading = replace(found, encoding=text.encoding, sample=text.sample)
        block = Block.of(table, reading, lines + text.first_line, path, text.offset)
        if text.is_at_end:
            break
        yield block, False
        data, above = text.read(), []
    if len(start.names) == 1:  # its empty lines are missing values, but not those at the end
        block = block.rows(lines < count_lines(data.rstrip()))
    with suppress(ValueError) if splitter.ragged else nullcontext():  # that says more than a doubt
        block = without_notes(block, is_predicting)
    if splitter.ragged and splitter.ragged[0] in block.numbers:
        raise ValueError(f"line {splitter.ragged[0]} {splitter.ragged[1]}. {FOOTER_OPTION}")
    yield block, True


class _Splitter:
    """Splits chunks into cells: by Arrow if it can, or where that is in doubt by the csv module."""

    def __init__(self, text: TextStream, delimiter: str, is_all_quoted: Callable[[], bool]) -> None:
        self._text, self.dialect, self._is_all_quoted = text, Dialect(delimiter), is_all_quoted
        self._knows_quotes = delimiter != "\t"
        self.ragged: tuple[int, str] | None = None  # a line and its fault, unless it is a note

    def settle_quotes(self, data: bytes) -> None:
        if not self._knows_quotes and b'"' in data:
            is_whole = self._text.is_at_end and not self._text.offset
            has_quotes = is_quoted([data]) if is_whole else self._is_all_quoted()
            self.dialect, self._knows_quotes = self.dialect._replace(has_quotes=has_quotes), True

    def split(self, data: bytes, above: list[str], names: list[str]) -> tuple[Any, Indices]:
        """The rows below the lines `above`, and the line of the chunk that each begins on."""
        require_room(_BYTES_PER_LINE * self._text.line_count)
        self.settle_quotes(data)
        if quickly := self._split_quickly(data, above, names):
            return quickly
        lines: list[int] = []
        rows = self._checked_rows(list(_lines(data)), len(above), len(names), lines)
        return text_table(names, rows), np.array(lines, np.int64)

    def _split_quickly(
        self, data: bytes, above: list[str], names: list[str]
    ) -> tuple[Any, Indices] | None:
        delimiter, has_quotes = self.dialect.delimiter, self.dialect.has_quotes and b'"' in data
        is_padded = has_quotes and f'{delimiter} "'.encode() in data
        if delimiter == " " or not delimiter.isascii() or is_padded:
            return None
        body = pa.py_buffer(data).slice(len("".join(above).encode()))
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(body),
                arrow_csv.ReadOptions(column_names=names, block_size=2**22),
                arrow_csv.ParseOptions(
                    delimiter=delimiter,
                    quote_char=has_quotes and '"',
                    newlines_in_values=has_quotes,
                    ignore_empty_lines=len(names) > 1,
                ),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
            )
        except pa.ArrowInvalid:
            return None
        lines = np.arange(len(above), self._text.line_count)
        if len(table) != len(lines):
            lines = lines[np.array(list(map(bool, data.splitlines()[len(above) :])), bool)]
        # An unclosed quote swallows the rows after it in silence, and leaves their line ends in a cell.
        last = "".join(column[-1].as_py() for column in table.columns) if len(table) else ""
        return None if len(table) != len(lines) or "\n" in last or "\r" in last else (table, lines)

    def _checked_rows(
        self, lines: list[str], first: int, width: int, starts: list[int]
    ) -> Iterator[list[str]]:
        """The rows from line `first` on, noting where each `starts`. A fault is named by its line."""
        dialect, text, line = self.dialect, self._text, first
        reader = dialect.reader(islice(lines, first, None))

        def fault(problem: str) -> ValueError:
            return ValueError(f"line {text.first_line + line} {problem}")

        try:
            for row in reader:
                end = first + reader.line_num
                if end == len(lines) and not text.is_at_end and _is_open(dialect, lines[line:]):
                    text.unread(end - line)
                    return
                may_be_open = end - line > 1 or end == len(lines)
                has_breaks = may_be_open and any("\n" in cell or "\r" in cell for cell in row)
                if has_breaks and not dialect.is_well_quoted(lines[line:end]):
                    raise fault("opens a quote that is not closed")
                is_blank = not "".join(row).strip()
                if not is_blank and (len(row) < width or "".join(row[width:]).strip()):
                    problem = (
                        f"has {len(row)} cell(s), but the table has {width} columns. Mend it, "
                        f"or give the delimiter (--delimiter) if that is not {dialect.delimiter!r}"
                    )
                    if not text.is_at_end or len(lines) - line > 2 * MOST_FOOTER_ROWS:
                        raise fault(problem)
                    self.ragged = self.ragged or (text.first_line + line, problem)
                    row = [dialect.delimiter.join(row), *[""] * (width - 1)]  # noqa: PLW2901
                # An empty line is no row, except in a table of one column.
                if len(row) > 1 or width == 1:
                    starts.append(line)
                    yield [""] * width if is_blank else row[:width]
                line = end
        except csv.Error:
            raise fault(
                f"has a cell longer than the limit of {LONGEST_CELL:,} bytes, "
                "or a quote that is not closed"
            ) from None


def _is_open(dialect: Dialect, lines: list[str]) -> bool:
    """Whether the row on these lines would go on to another."""
    return len(list(dialect.reader([*lines, "more\n"]))) == 1
