"""Workbooks, ARFF and svmlight, each read whole through its library."""

import functools
import io
import re
import zipfile
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from rosenblatt.files.header import find_start, text_table
from rosenblatt.files.reading import Reading
from rosenblatt.tables.cells import MOST_COLUMNS
from rosenblatt.training.memory import require_memory

_FILLED_CELL = re.compile(rb'c [^<>]{0,99}?\br="([A-Za-z]{1,9})(\d{1,12})"[^<>/]{0,999}>')
_BYTES_PER_CELL = 60

# ruff: noqa: PLC0415 (a file pays to import only its own format's library)


def read_workbook(data: bytes, asked: Reading, known_names: Collection[str]) -> tuple[Any, Reading]:
    """The sheet that was asked for, or the first that has the known names, or anything."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        _check_extents(data)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = {
            name: workbook.get_sheet_by_name(name, load_merged_cells=False)
            for name in workbook.sheet_names
        }
    except (CalamineError, zipfile.BadZipFile, RuntimeError) as error:
        raise ValueError(f"it is not a sound workbook: {error}") from None
    if asked.sheet is not None and asked.sheet not in sheets:
        raise ValueError(
            f"it has no sheet {asked.sheet!r}. Its sheets are {', '.join(map(repr, sheets))}"
        )

    def grid(name: str, rows: int | None = None) -> list[list[str]]:
        return [list(map(_as_text, row)) for row in sheets[name].to_python(nrows=rows)]

    def merit(name: str) -> tuple[bool, bool]:
        top = grid(name, 30)
        return any({*known_names} <= {*row} for row in top), len(top) > 1

    sheet = max(sheets, key=merit) if asked.sheet is None else asked.sheet
    rows = grid(sheet)
    start = find_start(rows[:500], asked.header, known_names)
    table = text_table(start.names, rows[start.skipped + start.has_header :])
    return table, replace(
        asked, format="workbook", sheet=sheet, header=start.has_header, skipped=start.skipped
    )


def _check_extents(data: bytes) -> None:
    """Calamine makes room for a sheet's whole rectangle, and aborts the process if there is none."""
    if not data.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        size = sum(part.file_size for part in archive.infolist())
        require_memory(4 * size, "This workbook", "Save the table as CSV.")
        for name in archive.namelist():
            if places := _FILLED_CELL.findall(archive.read(name)):
                letters, rows = map(set, zip(*places, strict=True))
                last, height = max(letters, key=lambda each: (len(each), each)), max(map(int, rows))
                width = functools.reduce(
                    lambda count, code: 26 * count + code - 64, last.upper(), 0
                )
                require_memory(
                    _BYTES_PER_CELL * width * height,
                    f"A sheet that reaches {last.decode()}{height}",
                    "Clear any stray cells, or save the table as CSV.",
                )


def _as_text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e18:
        return str(int(cell))
    return str(cell).strip()


def read_arff(data: bytes, asked: Reading) -> tuple[Any, Reading]:
    from scipy.io import arff

    try:
        records, attributes = arff.loadarff(io.StringIO(data.decode(), newline=None))
    except (arff.ArffError, NotImplementedError, StopIteration, IndexError, ValueError) as error:
        raise ValueError(
            f"it is not ARFF that we can read ({error}). Rows must be dense, and attributes "
            "numeric, dates, or nominal in ASCII"
        ) from None
    columns = {}
    for name, kind in zip(attributes.names(), attributes.types(), strict=True):
        if kind == "nominal":
            columns[name] = pa.array(records[name].astype(str)).dictionary_encode()
        else:
            values = records[name].astype("datetime64[s]" if kind == "date" else float)
            columns[name] = pa.array(values, from_pandas=True)
    return pa.table(columns), Reading("ARFF", asked.encoding, missing=asked.missing)


def read_svmlight(data: bytes, asked: Reading, known_names: Collection[str]) -> tuple[Any, Reading]:
    """Column 0 is the label, and the others have their own numbers. Any feature 0 is `feature_0`."""
    from sklearn.datasets import load_svmlight_file

    X, labels = load_svmlight_file(io.BytesIO(data), zero_based=True)
    if X.shape[1] > MOST_COLUMNS:
        raise ValueError(
            f"it has {X.shape[1]:,} columns; the limit is {MOST_COLUMNS:,}. Perceptron and "
            "MLPClassifier take wider sparse matrices, from scikit-learn's load_svmlight_file"
        )
    # A column that this file never mentions is all zeros.
    width = max([X.shape[1], *(int(name) + 1 for name in known_names if name.isdecimal())])
    X.resize(X.shape[0], min(width, MOST_COLUMNS))
    require_memory(16 * X.shape[0] * X.shape[1], "The table", "Use fewer rows.")
    first, *others = X.toarray(order="F").T
    columns = {"0": labels} | {str(number): values for number, values in enumerate(others, start=1)}
    if np.any(first) or "feature_0" in known_names:
        columns["feature_0"] = first
    return pa.table(columns), Reading("svmlight", missing=asked.missing)
