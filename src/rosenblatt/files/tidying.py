"""Undo what differs from one saving of a table to another: decimal commas, gap codes, blanks, totals."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.files.reading import Reading
from rosenblatt.tables.cells import Cells
from rosenblatt.tables.parsing import numbers_in, read_numbers


def _number(digits: str) -> str:
    return rf"^[-+−($€£¥₩ ]*({digits})([eE][-+]?\d+)?[ \x{{a0}}%)$€£]*$"


_TOTAL = re.compile(r"((grand )?totals?|sum|summe|합계|총계|合計|合计):?", re.IGNORECASE)
_GROUPS = r"[1-9]\d{0,2}([.\x{a0}\x{202f} ]\d{3})+"
_WITH_COMMA = _number(rf"({_GROUPS}|\d+)(,\d*)?|,\d+")
_WITH_POINT = _number(r"([1-9]\d{0,2}(,\d{3})+|\d+)(\.\d*)?|\.\d+")


def tidy(
    table: Any, reading: Reading, usual: Reading | None, known_names: Collection[str]
) -> tuple[Any, Reading]:
    """How a like file was read, `usual`, settles a decimal mark that this one's numbers do not."""
    if reading.format in ("text", "workbook"):
        table, blank = _without_blanks(table, known_names)
        decimal = reading.decimal or _find_decimal(
            table,
            reading,
            usual.decimal if usual and usual.delimiter == reading.delimiter else None,
        )
        reading = replace(reading, blank=blank, decimal=decimal)
        if _ends_in_totals(table, reading):
            table, reading = table[:-1], replace(reading, has_totals=True)
    return table, reading


def rewritten(table: Any, reading: Reading) -> Any:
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


def _without_blanks(table: Any, known_names: Collection[str]) -> tuple[Any, int]:
    blank = np.flatnonzero(_is_empty(table.column(0)))
    for column in table.columns[1:]:
        blank = blank[_is_empty(column.take(blank))] if len(blank) else blank
    # In a table of one column, a blank line between values is a gap.
    if table.num_columns == 1:
        blank = blank[blank - np.arange(len(blank)) == len(table) - len(blank)]
    elif set(table.column_names) <= set(known_names):
        blank = blank[
            :0
        ]  # with only a model's inputs in the file, that is a row of gaps to predict
    if len(blank):
        table = table.filter(~np.isin(np.arange(len(table)), blank))
    unnamed = [name for name in table.column_names if re.fullmatch(r"Unnamed: \d+", name)]
    return table.drop_columns([name for name in unnamed if _is_empty(table[name]).all()]), len(
        blank
    )


def _ends_in_totals(table: Any, reading: Reading) -> bool:
    """Whether the last row calls itself a total, and holds a column's sum."""
    last = [str(column[-1].as_py()).strip() for column in table.columns] if len(table) > 2 else []
    if not any(map(_TOTAL.fullmatch, last)):
        return False
    columns = (
        read_numbers(Cells("", column)).values for column in rewritten(table, reading).columns
    )
    return any(
        each[-1] and np.isclose(np.nansum(each[:-1]), each[-1], rtol=1e-3) for each in columns
    )


def _fits(cells: Cells) -> tuple[Any, Any]:
    """Which distinct texts are numbers with a decimal comma, and which with a point."""
    patterns = (_WITH_COMMA, _WITH_POINT)
    comma, point = (
        pc.match_substring_regex(cells.distinct[0], form).to_numpy(False) for form in patterns
    )
    counts = cells.counts[:-1]
    is_numeric = 2 * counts[comma | point].sum() > counts.sum()
    return comma & is_numeric, point & is_numeric


def _find_decimal(table: Any, reading: Reading, usual: str | None) -> str:
    if reading.format == "workbook":  # its numbers are stored as numbers
        return "."
    commas = points = 0
    # Where semicolons are the custom, so are points between thousands.
    doubtful, marks = None, r"[,.]\d{3}" if reading.delimiter == ";" else ","
    for name, column in zip(table.column_names, table.columns, strict=True):
        has_commas = pc.any(pc.match_substring(column, ",")).as_py()
        cells = Cells(name, column if has_commas else column[:1000])
        comma, point = _fits(cells)
        commas += (comma & ~point).any() and has_commas
        points += (point & ~comma).any()
        either = cells.distinct[0].filter(comma & point)
        if len(either := either.filter(pc.match_substring_regex(either, marks))):
            doubtful = name, either[0].as_py()
    if commas or points:
        return "," if commas + (reading.delimiter == ";") > points else "."
    if doubtful and not usual and reading.delimiter != ",":
        raise ValueError(
            f"the mark in {doubtful[1]!r}, in column {doubtful[0]!r}, could be for decimals or "
            "thousands. Give the decimal mark (--decimal) as ',' or '.'"
        )
    return usual or "."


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
