"""Undo what differs from one saving of a table to another, and leave out the rows that are no data."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rosenblatt.engine.network import Indices
from rosenblatt.files.blocks import Block
from rosenblatt.files.decimals import DecimalMarks, with_points
from rosenblatt.files.footer import without_totals
from rosenblatt.files.header import SAMPLE_ROWS, holds_numbers, is_word
from rosenblatt.tables.cells import Cells
from rosenblatt.tables.parsing import numbers_in, read_numbers
from rosenblatt.tables.source import Reading

UNNAMED = re.compile(r"Unnamed: \d+")


class Tidier:
    """Tidies a text file's or a workbook's blocks, which come in order."""

    def __init__(
        self,
        usual: Reading | None,
        known_names: Collection[str],
        is_predicting: bool,
        reread: Callable[[], Iterator[Block]],
    ) -> None:
        """`usual` is how a like file was read, and `reread` gives this one's blocks again."""
        self._usual, self._known_names, self._reread = usual, set(known_names), reread
        self._is_predicting, self._marks = is_predicting, DecimalMarks(usual)
        self._blank = self._headers = 0
        self._last_row: Block | None = None  # of the blocks so far

    def tidy(self, block: Block, is_last: bool) -> Block:
        blank, headers = self._blank_rows(block.table, is_last), _repeated_headers(block)
        self._blank, self._headers = self._blank + len(blank), self._headers + len(headers)
        is_data = np.ones(len(block), bool)
        is_data[blank] = is_data[headers] = False
        repeats, block = block.numbers[headers], block.rows(is_data)
        if block.reading.skipped and block.reading.header_rows is None:
            self._refuse_titles(block, repeats)
        table = block.table
        unnamed = filter(UNNAMED.fullmatch, table.column_names)
        table = table.drop_columns([name for name in unnamed if _is_empty(table[name]).all()])
        block = replace(block, table=table)
        reading = replace(self._marks.settled(block), blank=self._blank)
        if self._headers:
            reading = reading.passing_over(f"{self._headers} repeat(s) of the header")
        block = replace(block, reading=reading)
        return without_totals(block, self._reread, self._inputs(block)) if is_last else block

    def _refuse_titles(self, data: Block, repeats: Indices) -> None:
        """Where files with titles were joined, a lone cell above a repeated header may be one."""
        for end in np.searchsorted(data.numbers, repeats):
            if above := data.rows(slice(end - 1, end)) if end else self._last_row:
                first, *others = (_is_empty(column)[0] for column in above.table.columns)
                if others and all(others) and not first:
                    raise ValueError(
                        f"{above.spot(0)} may be a title, since the header follows it. Put the parts "
                        "in a folder as separate files, or if it is data, say so (--header-rows 1)"
                    )
        if len(data):
            self._last_row = data.copy_of(len(data) - 1)

    def _inputs(self, block: Block) -> Collection[str]:
        """The columns in which a prediction may meet a level such as "sum"."""
        if not self._is_predicting or (self._usual and self._usual.has_totals):
            return ()
        is_named = block.reading.header and self._known_names
        return self._known_names if is_named else block.table.column_names

    def _blank_rows(self, table: Any, is_last: bool) -> Indices:
        """Rows of empty cells that are not rows of missing values."""
        if table.num_columns == 1 or set(table.column_names) <= self._known_names:
            return np.arange(0)
        blank = _rows_where(table, _is_empty)
        if not self._is_predicting:
            return blank
        is_trailing = blank - np.arange(len(blank)) == len(table) - len(blank)
        return blank[is_trailing & is_last]  # type: ignore[no-any-return]


def _rows_where(table: Any, test: Callable[[Any], NDArray[np.bool_]]) -> Indices:
    """The rows whose every cell passes."""
    rows = np.flatnonzero(test(table.column(0)))
    for column in table.columns[1:]:
        rows = rows[test(column.take(rows))] if len(rows) else rows
    return rows


def _repeated_headers(block: Block) -> Indices:
    """The rows that repeat the header, as in joined files, each perhaps with a byte-order mark."""
    names = ["" if UNNAMED.fullmatch(name) else name for name in block.table.column_names]
    # A row of data may well hold one word that is its column's name, or the digits 0, 1, 2.
    if not block.reading.header or all(map(re.compile(r"\d?").fullmatch, names)):
        return np.arange(0)
    if len(names) == 1:
        sample = block.table[0][:SAMPLE_ROWS].to_pylist()
        if not (is_word(names[0]) and holds_numbers(cell for cell in sample if cell != names[0])):
            return np.arange(0)

    def trimmed(column: Any) -> Any:
        return pc.utf8_trim(column, '\ufeff" ')

    wanted, headers = pa.array(names, pa.large_string()), []
    for row in _rows_where(block.table, lambda cells: pc.is_in(trimmed(cells), wanted).to_numpy()):
        cells = [trimmed(column[row]).as_py() for column in block.table.columns]
        if cells == names:
            headers.append(row)
        elif sorted(cells) == sorted(names) and block.reading.header_rows is None:
            raise ValueError(
                f"{block.spot(row)} is the header again, in another order. Put the parts in a "
                "folder as separate files, or if that row is data, say so (--header-rows 1)"
            )
    return np.array(headers, np.int64)


def rewritten(table: Any, reading: Reading) -> Any:
    """The table with points for decimal commas, and nulls for the codes of missing values."""
    table = with_points(table, reading)
    if not reading.missing:
        return table
    columns = [_with_missing(name, table[name], reading.missing) for name in table.column_names]
    return pa.table(columns, table.column_names)


def _is_empty(column: Any) -> Any:
    return pc.equal(pc.binary_length(pc.utf8_trim_whitespace(column)), 0).to_numpy()


def _with_missing(name: str, column: Any, missing: tuple[str, ...]) -> Any:
    """The column with nulls for those codes. A number matches by value: −200 is also −200.0."""
    cells, spellings = Cells(name, column), pa.array(missing, pa.large_string())
    is_missing = pc.is_in(cells.keeping(missing).text, spellings).to_numpy(False)
    codes = numbers_in(spellings)
    if not np.isnan(codes).all() and (cells.is_text or cells.is_number):
        is_missing |= np.isin(read_numbers(cells).values, codes)
    if not is_missing.any():
        return column
    return column.take(pa.array(np.arange(len(cells)), mask=is_missing))
