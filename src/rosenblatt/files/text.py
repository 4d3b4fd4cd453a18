"""A file's text as UTF-8, some whole lines at a time."""

import codecs
import io
from collections.abc import Iterator
from typing import Any

import numpy as np

from rosenblatt.files.encodings import narrow_encoding, sample_of, wide_encoding
from rosenblatt.training.memory import require_memory

_PIECE = 2**24
_TAIL = 2**16  # bytes
LONGEST_ROW = 2**25  # bytes, in a file that is read in blocks


def read_all(read: Any) -> bytes:
    """All that `read(size)` gives. A zipped file does not say how much that will be."""
    pieces = []
    while piece := read(_PIECE):
        pieces.append(piece)
        require_memory(4 * sum(map(len, pieces)), "Reading this table whole", "Use fewer rows.")
    return b"".join(pieces)


class TextStream:
    """Text in chunks of about `size` bytes, or with None one. `usual` is a like file's encoding."""

    def __init__(
        self, stream: Any, encoding: str | None, size: int | None, usual: str | None = None
    ) -> None:
        self._stream, self._size, self._take, self._usual = stream, size, stream.read, usual
        encoding = encoding or wide_encoding(stream.peek(4096)[:4096])
        self._encoding = self._stored_as = encoding and codecs.lookup(encoding).name
        self.sample = ""
        self._chunk = self._waiting = b""
        self._is_exhausted = False
        self.offset = 0  # of the chunk last read, in bytes
        self.first_line, self.line_count = 1, 0  # of that chunk
        if self._encoding and "\n".encode(self._encoding) != b"\n":  # UTF-16 cannot be cut as bytes
            self._take = codecs.EncodedFile(stream, "utf-8", self._encoding).read
            self._stored_as = "utf-8"

    @property
    def encoding(self) -> str:
        return self._encoding or "utf-8"

    @property
    def is_at_end(self) -> bool:
        return self._is_exhausted and not self._waiting

    def read(self) -> bytes:
        self.offset += len(self._chunk)
        self.first_line += self.line_count
        try:
            self._chunk = self._next_chunk()
            self.line_count = count_lines(self._chunk)
            data = self._as_utf8(self._chunk)
        except UnicodeError as error:
            before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
            line = self.first_line + count_lines(before + b".") - 1
            where = f", at line {line}" if self._take == self._stream.read else ""
            raise ValueError(
                f"it is not {self.encoding}{where}. Give its encoding (--encoding)"
            ) from None
        if not (self.sample or self.encoding == "utf-8" or data.isascii()):
            self.sample = sample_of(data)
        return data if self.offset else data.removeprefix(codecs.BOM_UTF8)

    def __iter__(self) -> Iterator[bytes]:
        while not self.is_at_end:
            yield self.read()

    def unread(self, lines: int) -> None:
        """Let the next chunk begin with the last lines of this one."""
        kept = b"".join(self._chunk.splitlines(keepends=True)[:-lines])
        self._waiting = self._chunk[len(kept) :] + self._waiting
        self._chunk, self.line_count = kept, count_lines(kept)

    def skip_to(self, offset: int) -> None:
        """Let the next chunk begin at that offset. Lines are not counted on the way."""
        held = self._chunk + self._waiting
        left, self._waiting = offset - self.offset - len(held), held[offset - self.offset :]
        if left > 0 and self._take == self._stream.read:
            self._stream.seek(left, io.SEEK_CUR)
            left = 0
        while left > 0 and (piece := self._take(_PIECE)):
            left, self._waiting = left - len(piece), piece[left:]
        self._chunk, self.offset = b"", offset

    def _next_chunk(self) -> bytes:
        if self._size is None:
            self._is_exhausted = True
            return read_all(self._take)
        data, cut = self._waiting, 0
        while not cut:
            # Doubling keeps a long line from being copied once for every block's worth.
            wanted = max(self._size, min(len(data), LONGEST_ROW - len(data)))
            more = self._take(wanted)
            data += more
            if len(more) < wanted:
                self._is_exhausted, cut = True, len(data)
                break
            # Some lines are held back, so that the file's last chunk has all of its footer.
            last = max(0, len(data) - min(_TAIL, self._size // 2))
            cut = 1 + max(data.rfind(b"\n", 0, last), data.rfind(b"\r", 0, last))
            cut += data[cut - 1 : cut + 1] == b"\r\n"
            if len(data) > LONGEST_ROW + self._size:
                raise ValueError(
                    f"line {self.first_line} is longer than the limit of {LONGEST_ROW:,} bytes"
                )
        self._waiting = data[cut:]
        return data[:cut]

    def _as_utf8(self, data: bytes) -> bytes:
        if self._encoding is None:
            if data.isascii():
                return data
            self._encoding = narrow_encoding(data, self._usual)
        stored_as = self._stored_as or self._encoding
        return data if stored_as == "utf-8" and data.isascii() else data.decode(stored_as).encode()


def count_lines(data: bytes) -> int:
    codes = np.frombuffer(data, np.uint8)  # several times as fast as bytes.count
    ends = codes == ord("\n")
    if b"\r" in data:
        ends |= (codes == ord("\r")) & ~np.append(ends[1:], False)
    return int(np.count_nonzero(ends)) + (data[-1:] not in b"\r\n")
