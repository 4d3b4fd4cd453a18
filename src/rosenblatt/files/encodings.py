"""Which encoding some bytes are in, as chardet finds."""

import codecs
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

# Those that programs save tables in. Chardet's other 60 only take Western text for their own.
_IN_USE = (
    *(f"cp{number}" for number in (850, 866, 874, 932, 949, *range(1250, 1259))),
    *("iso8859-2", "iso8859-5", "iso8859-7", "koi8-r", "koi8-u", "mac-roman"),
    *("gb18030", "big5hkscs", "euc_jis_2004"),
)
_WESTERN_LEAD = 0.02  # Western letters score much alike in all the Latin code pages
_WORD = re.compile(rb"[@-\xff]+")  # the second byte of a character may be any of these
_MOST_LINES = 5000
_SAMPLE_LENGTH = 30


def _chardet() -> Any:
    import chardet  # noqa: PLC0415 (it is slow to import, and UTF-8 does not need it)

    if int(chardet.__version__.partition(".")[0]) < 7:  # which would garble many files
        raise ValueError(
            "it is not UTF-8, and finding its encoding needs chardet 7. Give the encoding, such as "
            "--encoding cp1252, or run: pip install --upgrade chardet requests"
        )
    return chardet


def wide_encoding(head: bytes) -> str | None:
    """UTF-16 or UTF-32, which cannot be cut into lines as bytes, if a file begins in one."""
    if b"\0" not in head:
        return None
    if not (found := _chardet().detect(head, compat_names=False)["encoding"]):
        raise ValueError("it is not a table, but some other kind of binary file")
    return found if found.startswith(("utf-16", "utf-32")) else None


def narrow_encoding(data: bytes, usual: str | None) -> str:
    """The encoding of whole lines. `usual` is that of a like file."""
    if _decodes(data, "utf-8"):
        return "utf-8"
    # Digits and plain words would drown the few that tell, and so would one that repeats.
    words = b" ".join(dict.fromkeys(_words(data, _MOST_LINES)))
    found = _chardet().detect_all(
        words, ignore_threshold=True, include_encodings=_IN_USE, compat_names=False
    )
    scores = {codecs.lookup(each["encoding"] or "ascii").name: each["confidence"] for each in found}
    # A word or two score about as well in any encoding, so the likely ones get a head start.
    head_start = 1.8 / len(words) ** 2
    western = max(head_start, _WESTERN_LEAD)
    leads = [("cp1252", western), ("cp949", head_start)]
    if usual and not usual.startswith("utf"):
        leads.append((usual, 4 * western))
    for name, lead in leads:
        scores[name] = scores.get(name, 0) + lead
    for name in sorted(scores, key=lambda name: -scores[name]):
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
