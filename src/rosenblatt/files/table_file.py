"""One table's file, of any format that we know, in blocks of rows."""

import functools
import gzip
import os
import re
import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from rosenblatt.files import formats, parquet
from rosenblatt.files.blocks import Block
from rosenblatt.files.delimited import is_quoted, read_delimited
from rosenblatt.files.reading import NoRowsError, Reading
from rosenblatt.files.text import Text, read_all
from rosenblatt.files.tidying import Tidier, rewritten
from rosenblatt.training.memory import require_memory

_GZIP = b"\x1f\x8b"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ARFF = re.compile(rb"^[ \t]*@relation\s", re.IGNORECASE | re.MULTILINE)
_SVMLIGHT = re.compile(
    rb"(?:#.*\n)*(?:[-+.\d]+(?: qid:\d+)?(?:[ \t]+\d+:[-+.\deE]+)+[ \t]*(?:#.*)?(?:\r?\n|$)){1,3}"
)
_FAULTS = (ValueError, LookupError, EOFError, zlib.error, OSError, pa.ArrowException)


@dataclass(frozen=True)
class TableFile:
    path: str
    asked: Reading = field(default_factory=Reading)
    known_names: Collection[str] = ()  # columns that it should have, which help to find the header
    usual: Reading | None = None  # how a like file was read
    usual_names: Collection[str] = ()  # all the columns of that file
    constants: Mapping[str, str] = field(default_factory=dict)  # columns that its folders name

    def blocks(self, size: int | None = None, offset: int = 0) -> Iterator[Block]:
        """Blocks of about `size` bytes, none empty, from a block's `offset` on. No size gives one."""
        if self.asked.decimal not in (None, ".", ","):
            raise ValueError(f"The decimal mark must be '.' or ',', not {self.asked.decimal!r}.")
        delimiter = self.asked.delimiter
        if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
            raise ValueError(f"The delimiter must be one character, not {delimiter!r}.")
        size = size if Path(self.path).is_file() else None  # a pipe gives no second look
        tidier = Tidier(self.usual, self._own(self.known_names), lambda: self._reread(size))
        has_rows = False
        with self._opened() as stream:
            for raw, is_last in self._parsed(stream, size, offset):
                is_typed_in = raw.reading.format in ("text", "workbook")
                with raw.naming_faults():
                    block = tidier.tidy(raw, is_last) if is_typed_in else raw
                if len(block) and block.table.num_columns:
                    has_rows = True
                    yield self._finished(block)
            if not has_rows:
                raise NoRowsError("it has no rows of data")

    def size(self, most: float) -> int:
        """About its bytes in memory, counted no further than `most`. A pipe's are unknown, and 0."""
        if not Path(self.path).is_file():
            return 0
        with self._opened() as stream:
            if not isinstance(stream, gzip.GzipFile):
                is_parquet = stream.peek(4).startswith(parquet.MAGIC)
                return (
                    parquet.parquet_bytes(self.path, most)
                    if is_parquet
                    else stream.seek(0, os.SEEK_END)
                )
            while stream.tell() <= most and stream.read(2**22):
                pass
            return stream.tell()

    def _own(self, names: Collection[str]) -> list[str]:
        return [name for name in names if name not in self.constants]

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        with ExitStack() as stack:
            stream: Any = stack.enter_context(Path(self.path).open("rb"))
            try:
                is_zipped = stream.peek(2).startswith(_GZIP)
                yield stack.enter_context(gzip.open(stream)) if is_zipped else stream
            except _FAULTS as error:
                kind = NoRowsError if isinstance(error, NoRowsError) else ValueError
                raise kind(f"Cannot read {self.path}: {str(error).rstrip('.')}.") from None

    def _reread(self, size: int | None) -> Iterator[Block]:
        with self._opened() as stream:
            yield from (block for block, _ in self._parsed(stream, size, 0))

    def _is_quoted(self) -> bool:
        """Whether the whole file, split at tabs, keeps the rules of quoting."""
        details = Path(self.path).stat()
        return _is_quoted(self.path, self.asked.encoding, details.st_size, details.st_mtime_ns)

    def _parsed(self, stream: Any, size: int | None, offset: int) -> Iterator[tuple[Block, bool]]:
        head, asked, names = (
            stream.peek(4),
            self.asked,
            self._own(self.usual_names or self.known_names),
        )
        is_plain = Path(self.path).is_file() and not isinstance(stream, gzip.GzipFile)
        if head.startswith(parquet.MAGIC):
            source = self.path if is_plain else pa.BufferReader(read_all(stream.read))
            for block in parquet.read_parquet(self.path, source, asked, size, offset):
                yield block, False
            return
        if head.startswith(_WORKBOOKS):
            yield self._whole(*formats.read_workbook(read_all(stream.read), asked, names))
            return
        if size is None and is_plain:
            require_memory(
                4 * Path(self.path).stat().st_size, "Reading it whole", "Use fewer rows."
            )
        text = Text(stream, asked.encoding, size)
        data, asked = text.read(), replace(asked, sheet=None)
        is_arff = asked.delimiter is None and _ARFF.search(data[: 2**16])
        if not is_arff and (asked.delimiter or not _SVMLIGHT.match(data[: 2**18])):
            yield from read_delimited(self.path, text, data, asked, names, offset, self._is_quoted)
            return
        data += read_all(lambda _: b"" if text.is_at_end else text.read())
        if is_arff:
            yield self._whole(*formats.read_arff(data, replace(asked, encoding=text.encoding)))
        else:
            yield self._whole(*formats.read_svmlight(data, asked, names))

    def _whole(self, table: Any, reading: Reading) -> tuple[Block, bool]:
        return Block.of(table, reading, np.arange(len(table)) + 1, self.path, 0), True

    def _finished(self, block: Block) -> Block:
        table = block.table
        for name, value in self.constants.items():
            if name not in table.column_names:
                table = table.append_column(name, pa.repeat(value, len(table)))
        with block.naming_faults():
            return replace(block, table=rewritten(table, block.reading), as_written=table)


@functools.lru_cache(maxsize=16)
def _is_quoted(path: str, encoding: str | None, *_version: int) -> bool:
    """Remembered, since training goes through a file several times."""
    with TableFile(path)._opened() as stream:
        text = Text(stream, encoding, 2**22)
        return is_quoted(iter(lambda: b"" if text.is_at_end else text.read(), b""))
