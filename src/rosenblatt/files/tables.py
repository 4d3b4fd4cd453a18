"""Read a table from a file of any format that we know."""

import codecs
import gzip
import io
import os
import re
import zlib
from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import chardet
import numpy as np
import pandas as pd
import pyarrow as pa

from rosenblatt.files import formats
from rosenblatt.files.delimited import read_delimited
from rosenblatt.files.reading import Reading
from rosenblatt.files.tidying import rewritten, tidy
from rosenblatt.tables.cells import Cells, Frame
from rosenblatt.tables.kinds import find_kind
from rosenblatt.training.memory import require_memory

# With more to choose from, a few symbols or a short header are too little to go on.
_ENCODINGS = ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp949", "cp932", "cp1252"]
_NOT_ASCII = re.compile(rb"[A-Za-z]{0,9}[\x80-\xff][^\r\n,;\t]*")
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ARFF = re.compile(rb"^\s*@relation\s", re.IGNORECASE | re.MULTILINE)
_SVMLIGHT = re.compile(
    rb"(?:#.*\n)*(?:[-+.\d]+(?: qid:\d+)?(?:[ \t]+\d+:[-+.\deE]+)+[ \t]*(?:#.*)?(?:\r?\n|$)){1,3}"
)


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

    Whatever is not given is found from the file, and a ValueError says if that cannot be done.
    `missing` adds spellings of a gap. Without a header, the columns are "0", "1", …

    A column becomes numbers, booleans or dates only if all of it is: otherwise it stays text.
    `attrs["reading"]` says how the file was read.
    """
    spellings = (missing,) if isinstance(missing, str | int | float) else missing
    asked = Reading(None, encoding, delimiter, decimal, header, sheet, tuple(map(str, spellings)))
    table, reading = read_cells(path, asked)
    frame = Frame(table)
    columns = frame.map(lambda cells: _typed(cells, table[cells.name], date_format), frame.names)
    result = pd.DataFrame(dict(zip(frame.names, columns, strict=True)), copy=False)
    result.attrs["reading"] = str(reading)
    return result


def _typed(cells: Cells, column: Any, date_format: str | None) -> Any:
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


def read_cells(
    path: str | os.PathLike[str],
    asked: Reading,
    known_names: Collection[str] = (),
    usual: Reading | None = None,
    rewrites: bool = True,
) -> tuple[Any, Reading]:
    """An Arrow table in which text is still text, and how it was read.

    `known_names` are columns that it should have, which helps to find the header. `rewrites`
    turns decimal commas into points, and gap codes into gaps.
    """
    if asked.decimal not in (None, ".", ","):
        raise ValueError(f"The decimal mark must be '.' or ',', not {asked.decimal!r}.")
    if asked.delimiter is not None and (len(asked.delimiter) != 1 or asked.delimiter in '"\r\n'):
        raise ValueError(f"The delimiter must be one character, not {asked.delimiter!r}.")
    stored = _contents(Path(path))
    try:
        data = _unzipped(stored)
        table, reading = tidy(*_parse(data, asked, known_names), usual, known_names)
        table = rewritten(table, reading) if rewrites else table
        if not len(table) or not table.num_columns:
            raise ValueError("it has no rows of data")
    except (
        ValueError,
        LookupError,
        EOFError,
        zlib.error,
        OSError,
        pa.ArrowException,
    ) as error:
        raise ValueError(f"Cannot read {os.fspath(path)}: {str(error).rstrip('.')}.") from None
    return table, reading


def _check_size(size: int) -> None:
    require_memory(4 * size, "Reading this table", "Use fewer rows.")


def _contents(path: Path) -> bytes:
    _check_size(path.stat().st_size)
    return path.read_bytes()


def _unzipped(data: bytes) -> bytes:
    if not data.startswith(b"\x1f\x8b"):
        return data
    unpacked = bytearray()
    with gzip.open(io.BytesIO(data)) as stream:
        while block := stream.read(2**24):
            unpacked += block
            _check_size(len(unpacked))
    return bytes(unpacked)


def _parse(data: bytes, asked: Reading, known_names: Collection[str]) -> tuple[Any, Reading]:
    if data.startswith(b"PAR1"):
        return formats.read_parquet(data, asked)
    if data.startswith(_WORKBOOKS):
        return formats.read_workbook(data, asked, known_names)
    data, encoding = _as_utf8(data, asked.encoding)
    asked = replace(asked, encoding=encoding, sheet=None)
    if asked.delimiter is None and _ARFF.search(data[: 2**16]):
        return formats.read_arff(data, asked)
    if asked.delimiter is None and _SVMLIGHT.match(data[: 2**18]):
        return formats.read_svmlight(data, asked, known_names)
    return read_delimited(data, asked, known_names)


def _as_utf8(data: bytes, encoding: str | None) -> tuple[bytes, str]:
    # Only what is not UTF-8 is guessed at: a guess can prefer another reading even of sound UTF-8.
    if encoding is None and b"\0" not in data[:4096] and _is_utf8(data):
        return data.removeprefix(codecs.BOM_UTF8), "utf-8"
    if encoding is None:
        encoding = chardet.detect(_telling_part(data), include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise ValueError(
            "it is not text in an encoding that we know. Give its encoding (--encoding)"
        )
    encoding = codecs.lookup(encoding).name
    try:
        return data.decode(encoding).encode().removeprefix(codecs.BOM_UTF8), encoding
    except UnicodeError as error:
        raise ValueError(
            f"it is not {encoding} ({error}). Give its encoding (--encoding)"
        ) from None


def _telling_part(data: bytes) -> bytes:
    """The cells that are not ASCII. Among all the others, a short Korean header goes unnoticed."""
    if b"\0" in data[:4096]:
        return data
    return b"\n".join(cell[0] for cell in islice(_NOT_ASCII.finditer(data), 2000))


def _is_utf8(data: bytes) -> bool:
    return data.isascii() or len(data.decode(errors="ignore").encode()) == len(data)
