"""Read a table into pandas."""

import os
from collections.abc import Iterable
from typing import Any

import pandas as pd

from rosenblatt.files.folders import TableFiles
from rosenblatt.tables.cells import UNITS, Cells, Frame
from rosenblatt.tables.columns import Number
from rosenblatt.tables.kinds import find_kind, typed
from rosenblatt.tables.source import Reading


def read_table(
    path: str | os.PathLike[str],
    *,
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    header_rows: int | None = None,
    footer_rows: int | None = None,
    sheet: str | None = None,
    missing: str | float | Iterable[str | float] = (),
    not_missing: str | Iterable[str] = (),
    date_format: str | None = None,
) -> pd.DataFrame:
    """Read a table from text, a workbook, Parquet, Feather, JSON, Stata, ARFF or svmlight.

    It may be compressed. A folder of files with the same columns is read as one table.

    Whatever is not given is found from the file, and a ValueError says if that cannot be done.
    `missing` adds spellings of a missing value, and `not_missing` takes some away, such as "NA".
    `header_rows` and `footer_rows` count the rows of names, and the last rows that are not data.
    Without a header, the columns are "0", "1", …

    A column becomes numbers, booleans or dates only if all of it is: otherwise it stays text.
    `attrs["reading"]` says how the file was read, and `attrs["units"]` has any currency or percent
    signs that were taken off the numbers.
    """
    asked = Reading.request(
        encoding, delimiter, decimal, header, sheet, missing, header_rows, footer_rows
    )
    block = TableFiles(path, asked).whole()
    frame = Frame(block.table)

    def read(cells: Cells) -> tuple[Any, str]:
        cells = cells.keeping([not_missing] if isinstance(not_missing, str) else not_missing)
        finding = find_kind(cells, date_format)
        series, column = typed(cells, finding), finding.column
        if isinstance(column, Number) and cells.is_text and series.dtype.kind in "if":
            return series, column.form
        return series, ""

    with block.naming_faults():
        columns = dict(zip(frame.names, frame.map(read, frame.names), strict=True))
    result = pd.DataFrame({name: series for name, (series, _) in columns.items()})
    result.attrs["reading"] = str(block.reading)
    if units := {name: unit for name, (_, unit) in columns.items() if unit}:
        result.attrs[UNITS] = units
    return result
