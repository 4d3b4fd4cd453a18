"""One table's file, of any format that we know, in blocks of rows."""

import functools
import io
import lzma
import zipfile
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from rosenblatt.files import arff, formats, parquet, workbooks
from rosenblatt.files.blocks import Block
from rosenblatt.files.delimited import is_quoted, read_delimited
from rosenblatt.files.footer import without_notes
from rosenblatt.files.packing import unpacked
from rosenblatt.files.reading import NoRowsError
from rosenblatt.files.text import TextStream, read_all
from rosenblatt.files.tidying import Tidier, rewritten
from rosenblatt.tables.source import Reading
from rosenblatt.training.memory import require_memory

_LONGEST_MESSAGE = 600
_FAULTS = (
    *(ValueError, LookupError, EOFError, OSError, pa.ArrowException),
    *(zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError),  # as for an encrypted zip
)


@dataclass(frozen=True)
class TableFile:
    path: str
    asked: Reading = field(default_factory=Reading)
    known_names: Collection[str] = ()  # columns that it should have, which help to find the header
    usual: Reading | None = None  # how a like file was read
    usual_names: Collection[str] = ()  # all the columns of that file
    constants: Mapping[str, str] = field(default_factory=dict)  # columns that its folders name
    is_predicting: bool = False  # then whatever may be a row is one

    def blocks(self, size: int | None = None, offset: int = 0) -> Iterator[Block]:
        """Blocks of about `size` bytes, none empty, from a block's `offset` on. No size gives one."""
        self.asked.check_request()
        size = size if Path(self.path).is_file() else None  # a pipe gives no second look
        names = self._own(self.known_names)
        tidier = Tidier(self.usual, names, self.is_predicting, lambda: self._reread(size))
        has_rows = False
        with _opened(self.path) as stream:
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
        """The table's rough size in bytes, counted no further than `most`. A pipe's is 0."""
        if not Path(self.path).is_file():
            return 0
        with _opened(self.path) as stream:
            if _is_plain(stream) and stream.peek(4).startswith(parquet.MAGIC):
                return parquet.parquet_bytes(self.path, most)
            if _is_plain(stream):
                return Path(self.path).stat().st_size
            while stream.tell() <= most and stream.read(2**22):
                pass
            return int(stream.tell())

    def _own(self, names: Collection[str]) -> list[str]:
        return [name for name in names if name not in self.constants]

    def _reread(self, size: int | None) -> Iterator[Block]:
        with _opened(self.path) as stream:
            yield from (block for block, _ in self._parsed(stream, size, 0))

    def _is_quoted(self) -> bool:
        """Whether the whole file, split at tabs, keeps the rules of quoting."""
        details = Path(self.path).stat()
        return _is_quoted(self.path, self.asked.encoding, details.st_size, details.st_mtime_ns)

    def _parsed(self, stream: Any, size: int | None, offset: int) -> Iterator[tuple[Block, bool]]:
        """Each block, and whether it is the last of its text or its sheet."""
        head, asked = stream.peek(16), replace(self.asked, passed_over=())
        names = self._own(self.usual_names or self.known_names)
        if head.startswith(parquet.MAGIC):
            source = self.path if _is_plain(stream) else pa.BufferReader(read_all(stream.read))
            for block in parquet.read_parquet(self.path, source, asked, size, offset):
                yield block, False
        elif head.startswith(workbooks.MAGIC):
            block = workbooks.read_workbook(self.path, read_all(stream.read), asked, names)
            yield without_notes(block, self.is_predicting), True
        elif head.startswith(formats.FEATHER):
            yield self._whole(formats.read_feather(read_all(stream.read)), Reading("Feather"))
        elif formats.STATA.match(head):
            table, encoding = formats.read_stata(read_all(stream.read))
            yield self._whole(table, Reading("Stata", encoding))
        else:
            yield from self._parsed_text(stream, replace(asked, sheet=None), names, size, offset)

    def _parsed_text(
        self, stream: Any, asked: Reading, names: list[str], size: int | None, offset: int
    ) -> Iterator[tuple[Block, bool]]:
        if size is None and _is_plain(stream):
            stored = Path(self.path).stat().st_size
            require_memory(4 * stored, "Reading it whole", "Use fewer rows.")
        text = TextStream(stream, asked.encoding, size, self.usual.encoding if self.usual else None)
        data = text.read()
        forms = {"ARFF": arff.START, "JSON": formats.JSON, "svmlight": formats.SVMLIGHT}
        kind = next((kind for kind, form in forms.items() if form.match(data, 0, 2**18)), None)
        if asked.delimiter or not kind:
            yield from read_delimited(
                self.path, text, data, asked, names, offset, self._is_quoted, self.is_predicting
            )
            return
        data += read_all(lambda _: next(iter(text), b""))
        reading = Reading(kind, text.encoding, sample=text.sample)
        if kind == "ARFF":
            table, lines = arff.read_arff(data.decode())
            yield self._whole(table, reading, lines)
        elif kind == "JSON":
            yield self._whole(formats.read_json(data.decode()), reading)
        else:
            reading = Reading(kind, passed_over=("qid",) if b"qid:" in data else ())
            yield self._whole(formats.read_svmlight(data, names), reading)

    def _whole(self, table: Any, reading: Reading, lines: Sequence[int] = ()) -> tuple[Block, bool]:
        numbers = np.array(lines) if lines else np.arange(len(table)) + 1
        reading = replace(reading, missing=self.asked.missing)
        return Block.of(table, reading, numbers, self.path, 0), True

    def _finished(self, block: Block) -> Block:
        table = block.table
        for name, value in self.constants.items():
            if name not in table.column_names:
                table = table.append_column(name, pa.repeat(value, len(table)))
        with block.naming_faults():
            return replace(block, table=rewritten(table, block.reading), as_written=table)


@contextmanager
def _opened(path: str) -> Iterator[Any]:
    """The file's contents, unpacked. A fault in reading them names the file."""
    with Path(path).open("rb") as stream, ExitStack() as stack:
        try:
            yield unpacked(stream, stack)
        except _FAULTS as error:
            kind = NoRowsError if isinstance(error, NoRowsError) else ValueError
            raise kind(f"Cannot read {path}: {_one_line(str(error))}.") from None


def _one_line(message: str) -> str:
    """A message fit for a terminal. A library's may quote any amount of the file."""
    text = "".join(each if each.isprintable() else " " for each in message[:_LONGEST_MESSAGE])
    return text.rstrip(". ") + (" …" if len(message) > _LONGEST_MESSAGE else "")


def _is_plain(stream: Any) -> bool:
    """Whether a stream is the file itself, and neither a pipe nor what was unpacked."""
    return isinstance(stream.raw, io.FileIO) and stream.seekable()


@functools.lru_cache(maxsize=16)
def _is_quoted(path: str, encoding: str | None, *_version: int) -> bool:
    """Whether a file is well quoted. It is cached, since training reads a file several times."""
    with _opened(path) as stream:
        return is_quoted(TextStream(stream, encoding, 2**22))
