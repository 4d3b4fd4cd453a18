"""Which encoding some bytes are in."""

import re
from collections.abc import Iterator
from itertools import islice

from rosenblatt.files.languages import log_likelihoods

_WIDE = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x1f]")
_USUAL_LEAD = 9.0  # in log-likelihood: enough to decide a short word, and no more
_WORD = re.compile(rb"[@-\xff]+")  # the second byte of a character may be any of these
_MOST_LINES, _MOST_WORD_BYTES = 5000, 2000
_SAMPLE_LENGTH = 30


def wide_encoding(head: bytes) -> str | None:
    """UTF-16 or UTF-32, which cannot be cut into lines as bytes, if a file begins in one."""
    if b"\0" not in head:
        return None
    for name in _WIDE:
        if head.startswith("\ufeff".encode(name)):
            return name[:-3]
    if _is_text(head.decode("latin-1")):
        return None
    # Any table has separators and line ends, and only the right reading finds them.
    for name in _WIDE:
        text = head[: len(head) // 4 * 4].decode(name, "replace")
        if _is_text(text) and set(text) & set(",;\t\r\n"):
            return name
    raise ValueError("it is not a table, but some other kind of binary file")


def _is_text(text: str) -> bool:
    return 100 * (len(_CONTROLS.findall(text)) + text[:-1].count("\ufffd")) <= len(text)


def narrow_encoding(data: bytes, usual: str | None) -> str:
    """The encoding of whole lines. `usual` is that of a like file."""
    if _decodes(data, "utf-8"):
        return "utf-8"
    # Digits and plain words would drown the few that tell, and so would one that repeats.
    words = b" ".join(dict.fromkeys(_words(data, _MOST_LINES)))[:_MOST_WORD_BYTES]
    ranked = sorted(
        ((fit + _USUAL_LEAD * (name == usual), name) for name, fit in log_likelihoods(words)),
        reverse=True,
    )
    names = dict.fromkeys(name for _, name in ranked)
    # An encoding that is never found was named by the user, who knows better.
    named = [usual] if usual and usual not in names and not usual.startswith("utf") else []
    for name in [*named, *names]:
        if _decodes(data, name):
            return name
    raise ValueError("it is not text in an encoding that we know. Give its encoding (--encoding)")


def sample_of(utf8: bytes) -> str:
    """The first words that are not ASCII, by which a person can tell a wrong encoding."""
    words = b" ".join(dict.fromkeys(_words(utf8, 10))).decode()
    return words[:_SAMPLE_LENGTH]


def _words(data: bytes, most_lines: int) -> Iterator[bytes]:
    for line in islice((line for line in data.splitlines() if not line.isascii()), most_lines):
        yield from (word for word in _WORD.findall(line) if not word.isascii())


def _decodes(data: bytes, encoding: str) -> bool:
    try:
        data.decode(encoding)
    except UnicodeError:
        return False
    return True
