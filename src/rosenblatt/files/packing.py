"""Compressed files, and files that their first bytes show to be no table that we read."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import PurePath
from typing import Any, TypeVar

from rosenblatt.files.text import read_all
from rosenblatt.tables.cells import quoted

Named = TypeVar("Named", bound=PurePath)

ZIP = b"PK\x03\x04"
_OPENERS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ\0": lzma.open,
}
_MOST_LAYERS = 3
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_SAVE = "which we cannot read. Save the table as CSV or Parquet"
_REFUSED = {
    rb"\$FL[23]@\(#\)": f"an SPSS file, {_SAVE}",
    rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB|\*\*COMPRESSED\*\*": f"a SAS file, {_SAVE}",
    rb"SQLite format 3\0": f"an SQLite database, {_SAVE}",
    rb".{257}ustar[ \0]{2}|.{257}ustar\x0000": "a tar archive. Unpack it first",
    rb"\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a": "compressed by zstd, 7-Zip or RAR. Unpack it first",
    rb"%PDF-": "a PDF, not a table",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF.{4}WEBP": "a picture, not a table",
    rb"(\xef\xbb\xbf)?\s*(?i:<\?xml|<!doctype|<html|<table|<svg|\{\\rtf)": (
        "a web page or other markup, not a table"
    ),
}
# JSON and workbooks often lie beside a table to describe it, and a zip beside what came out of it.
_TABLE_NAMES = [
    re.compile(rf".*\.({endings})(\.(gz|bz2|xz|zip))?", re.IGNORECASE | re.DOTALL)
    for endings in (
        "csv|tsv|parquet|parq|pq|jsonl|ndjson|feather|arrow|dta",
        "json|xlsx|xls|ods|arff|zip",
    )
]


def table_rank(name: str) -> int:
    """How surely a file of that name is a table: 0 is surest."""
    ranks = (rank for rank, form in enumerate(_TABLE_NAMES) if form.fullmatch(name))
    return next(ranks, len(_TABLE_NAMES))


def likeliest_tables(files: Iterable[Named]) -> list[Named]:
    """Those of a folder's or a zip's files that have the best rank."""
    ranks = {file: table_rank(file.name) for file in files}
    best = min(ranks.values(), default=0)
    return [file for file, rank in ranks.items() if rank == best]


def is_visible(relative: PurePath) -> bool:
    """Whether a file may be a table: not hidden, nor such as _SUCCESS or __MACOSX."""
    return not any(part[0] in "._" for part in relative.parts)


def unpacked(stream: Any, stack: ExitStack) -> Any:
    """What a compressed file holds, or else the stream itself. `stack` closes what is opened."""
    for _ in range(_MOST_LAYERS + 1):
        head = stream.peek(512)
        if openers := [each for magic, each in _OPENERS.items() if re.match(magic, head)]:
            inner = openers[0](stream)
        elif head.startswith(ZIP):
            if not stream.seekable():
                stream = io.BufferedReader(io.BytesIO(read_all(stream.read)))
            if (inner := _only_table(stream, stack)) is None:
                stream.seek(0)
                return stream
        else:
            for magic, kind in _REFUSED.items():
                if re.match(magic, head, re.DOTALL):
                    raise ValueError(f"it is {kind}")
            return stream
        stream = stack.enter_context(io.BufferedReader(inner))
    raise ValueError(f"it is compressed more than {_MOST_LAYERS} times over. Unpack it first")


def _only_table(stream: Any, stack: ExitStack) -> Any:
    """A zip's table, opened, or None if the zip is a workbook."""
    try:
        archive = stack.enter_context(zipfile.ZipFile(stream))
    except zipfile.BadZipFile as error:
        raise ValueError(f"it is not a sound workbook or zip: {error}") from None
    if not _WORKBOOK_PARTS.isdisjoint(archive.namelist()):
        return None
    if "[Content_Types].xml" in archive.namelist():
        raise ValueError("it is a document, not a table")
    parts = {PurePath(part.filename): part for part in archive.infolist() if not part.is_dir()}
    tables = likeliest_tables(filter(is_visible, parts))
    if len(tables) != 1:
        names = quoted(list(map(str, tables)), 8) or "none"
        raise ValueError(
            f"it is a zip of {len(tables)} files ({names}), not of one table. "
            "Unpack it, and give one of them or their folder"
        )
    return archive.open(parts[tables[0]])
