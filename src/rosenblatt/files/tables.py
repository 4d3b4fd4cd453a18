"""Read a table into pandas."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from rosenblatt.files.folders import TableFiles
from rosenblatt.files.reading import Reading
from rosenblatt.tables.cells import Cells, Frame
from rosenblatt.tables.kinds import find_kind


def read_table(
    path: str | os.PathLike[str],
    *,
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    missing: str | float | Iterable[str | float] = (),
    date_format: str | None = None,
) -> pd.DataFrame:
    """Read CSV, TSV or space-aligned text, Parquet, a workbook, ARFF or svmlight, gzipped or not.

    A folder of files with the same columns is read as one table.

    Whatever is not given is found from the file, and a ValueError says if that cannot be done.
    `missing` adds spellings of a gap. Without a header, the columns are "0", "1", …

    A column becomes numbers, booleans or dates only if all of it is: otherwise it stays text.
    `attrs["reading"]` says how the file was read.
    """
    asked = Reading.request(encoding, delimiter, decimal, header, sheet, missing)
    block = TableFiles(path, asked).whole()
    table, frame = block.table, Frame(block.table)
    with block.naming_faults():
        columns = frame.map(lambda cells: typed(cells, table[cells.name], date_format), frame.names)
    result = pd.DataFrame(dict(zip(frame.names, columns, strict=True)), copy=False)
    result.attrs["reading"] = str(block.reading)
    return result


def typed(cells: Cells, column: Any, date_format: str | None) -> Any:
    """An Arrow column as `read_table` gives it."""
    if cells.is_declared_category:
        return cells.text.to_pandas().astype("category")
    if not cells.is_text:
        return column.to_pandas(date_as_object=False)
    finding = find_kind(cells, date_format)
    if (
        finding.parsed is None
        or finding.parsed.strays
        or (finding.kind == "number" and finding.form)
    ):
        return cells.text.to_pandas()
    values = finding.parsed.values
    if finding.kind == "date":
        return pd.to_datetime(values, unit="s")
    if finding.kind == "boolean":
        return pd.array(values, "boolean") if np.isnan(values).any() else values.astype(bool)
    is_whole = abs(values).max() < 2**53 and (values == np.floor(values)).all()
    return values.astype(np.int64) if is_whole else np.require(values, requirements="W")
