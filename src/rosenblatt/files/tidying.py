"""Undo what differs from one saving of a table to another: decimal commas, gap codes, blanks, totals."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rosenblatt.files.blocks import Block
from rosenblatt.files.reading import Reading
from rosenblatt.tables.cells import Cells
from rosenblatt.tables.columns import Numbers
from rosenblatt.tables.parsing import numbers_in, read_numbers


def _number(digits: str) -> str:
    return rf"^[-+−($€£¥₩ ]*({digits})([eE][-+]?\d+)?[ \x{{a0}}%)$€£]*$"


UNNAMED = re.compile(r"Unnamed: \d+")
_TOTAL = re.compile(r"((grand )?totals?|sum|summe|합계|총계|合計|合计):?", re.IGNORECASE)
_GROUPS = r"[1-9]\d{0,2}([.\x{a0}\x{202f} ]\d{3})+"
_WITH_COMMA = _number(rf"({_GROUPS}|\d+)(,\d*)?|,\d+")
_WITH_POINT = _number(r"([1-9]\d{0,2}(,\d{3})+|\d+)(\.\d*)?|\.\d+")


class Tidier:
    """Takes a text file's or a workbook's blocks in order."""

    def __init__(
        self,
        usual: Reading | None,
        known_names: Collection[str],
        reread: Callable[[], Iterator[Block]],
    ) -> None:
        """How a like file was read, `usual`, settles a decimal mark that this one's numbers do not."""
        self._usual, self._known_names, self._reread = usual, set(known_names), reread
        self._decimal: str | None = None  # once some numbers have shown it
        self._blank = 0

    def tidy(self, block: Block, is_last: bool) -> Block:
        is_filled = self._are_filled(block.table, is_last)
        self._blank += int((~is_filled).sum())
        block = block.rows(is_filled)
        table, reading = block.table, block.reading
        unnamed = filter(UNNAMED.fullmatch, table.column_names)
        table = table.drop_columns([name for name in unnamed if _is_empty(table[name]).all()])
        reading = replace(reading, blank=self._blank, decimal=self._decimal_mark(table, reading))
        block = replace(block, table=table, reading=reading)
        if is_last and self._ends_in_totals(block):
            return replace(
                block.rows(slice(len(block) - 1)), reading=replace(reading, has_totals=True)
            )
        return block

    def _are_filled(self, table: Any, is_last: bool) -> NDArray[np.bool_]:
        blank = np.flatnonzero(_is_empty(table.column(0)))
        for column in table.columns[1:]:
            blank = blank[_is_empty(column.take(blank))] if len(blank) else blank
        if table.num_columns == 1:  # a blank line between values is a gap
            blank = blank[(blank - np.arange(len(blank)) == len(table) - len(blank)) & is_last]
        elif set(table.column_names) <= self._known_names:  # a row of gaps, to be predicted
            blank = blank[:0]
        is_filled = np.ones(len(table), bool)
        is_filled[blank] = False
        return is_filled

    def _decimal_mark(self, table: Any, reading: Reading) -> str:
        if reading.decimal or reading.format == "workbook":  # whose numbers are stored as numbers
            return reading.decimal or "."
        is_alike = self._usual and self._usual.delimiter == reading.delimiter
        usual = self._usual.decimal if self._usual and is_alike else None
        self._decimal = self._decimal or _shown_decimal(table, reading, has_usual=bool(usual))
        return self._decimal or usual or "."

    def _ends_in_totals(self, block: Block) -> bool:
        """Whether the last row calls itself a total, and holds a column's sum."""
        last = [str(column[-1].as_py()).strip() for column in block.table.columns if len(block)]
        if not any(map(_TOTAL.fullmatch, last)):
            return False
        names, rows = block.table.column_names, 0
        sums = np.zeros(len(names))

        def numbers(part: Block) -> Numbers:
            table = rewritten(part.table.select(names), block.reading)
            return np.array([read_numbers(Cells("", column)).values for column in table.columns])

        for part in self._reread() if block.offset else [block]:
            sums, rows = sums + np.nansum(numbers(part), axis=1), rows + len(part)
        totals = numbers(block.rows(slice(len(block) - 1, None)))[:, 0]
        return rows > 2 and bool(
            (np.isclose(sums - totals, totals, rtol=1e-3) & (totals != 0)).any()
        )


def rewritten(table: Any, reading: Reading) -> Any:
    """With points for decimal commas, and gaps for gap codes."""
    if reading.decimal != "," and not reading.missing:
        return table
    names, columns = table.column_names, table.columns
    if reading.decimal == ",":
        columns = list(map(_with_points, columns))
    if reading.missing:
        columns = [
            _with_gaps(name, column, reading.missing)
            for name, column in zip(names, columns, strict=True)
        ]
    return pa.table(columns, names)


def _is_empty(column: Any) -> Any:
    return pc.equal(pc.binary_length(pc.utf8_trim_whitespace(column)), 0).to_numpy()


def _fits(cells: Cells) -> tuple[Any, Any]:
    """Which distinct texts are numbers with a decimal comma, and which with a point."""
    patterns = (_WITH_COMMA, _WITH_POINT)
    comma, point = (
        pc.match_substring_regex(cells.distinct[0], form).to_numpy(False) for form in patterns
    )
    counts = cells.counts[:-1]
    is_numeric = 2 * counts[comma | point].sum() > counts.sum()
    return comma & is_numeric, point & is_numeric


def _shown_decimal(table: Any, reading: Reading, has_usual: bool) -> str | None:
    commas = points = 0
    # Where semicolons are the custom, so are points between thousands.
    doubtful, marks = None, r"[,.]\d{3}" if reading.delimiter == ";" else ","
    for name, column in zip(table.column_names, table.columns, strict=True):
        stored = b"".join(chunk.buffers()[2] or b"" for chunk in column.chunks)
        if not ((has_commas := b"," in stored) or b"." in stored):
            continue
        cells = Cells(name, column if has_commas else column[:1000])
        comma, point = _fits(cells)
        commas += (comma & ~point).any() and has_commas
        points += (point & ~comma).any()
        either = cells.distinct[0].filter(comma & point)
        if len(either := either.filter(pc.match_substring_regex(either, marks))):
            doubtful = name, either[0].as_py()
    if commas or points:
        return "," if commas + (reading.delimiter == ";") > points else "."
    if doubtful and not has_usual and reading.delimiter != ",":
        raise ValueError(
            f"the mark in {doubtful[1]!r}, in column {doubtful[0]!r}, could be for decimals or "
            "thousands. Give the decimal mark (--decimal) as ',' or '.'"
        )
    return None


def _with_points(column: Any) -> Any:
    cells = Cells("", column)
    fits, with_point = _fits(cells)
    has_own_points = (with_point & ~fits).any() and not (fits & ~with_point).any()
    if has_own_points or not fits.any():
        return column
    texts, positions = cells.distinct
    swapped = pc.replace_substring(pc.replace_substring(texts, ".", ""), ",", ".")
    return pc.if_else(fits, swapped, texts).take(pa.array(positions, mask=positions == len(texts)))


def _with_gaps(name: str, column: Any, missing: tuple[str, ...]) -> Any:
    """A code that is a number matches however it is written: −200 is also −200.0."""
    cells, spellings = Cells(name, column), pa.array(missing, pa.large_string())
    is_gap = pc.is_in(cells.text, spellings).to_numpy(False)
    codes = numbers_in(spellings)
    if not np.isnan(codes).all() and (cells.is_text or cells.is_number):
        is_gap |= np.isin(read_numbers(cells).values, codes)
    return column.take(pa.array(np.arange(len(cells)), mask=is_gap)) if is_gap.any() else column
