"""Weka's ARFF. SciPy's reader takes no strings, sparse rows, accents or changes of quoting."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from rosenblatt.files.blocks import require_room, text_table
from rosenblatt.tables.cells import require_distinct

START = re.compile(rb"(\s*+%.*\n)*+\s*+@relation\s", re.IGNORECASE)
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_CODE = re.compile(rf"(?:{_QUOTED}|\\.|[^%])*")
_VALUE = re.compile(rf"\s*((?:\d+\s+)?(?:{_QUOTED})|[^,]*)\s*,")
_TOKEN = re.compile(rf"{_QUOTED}|[^,\s]+")
_ATTRIBUTE = re.compile(
    rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{.*\}}|\w+)\s*(.*)", re.IGNORECASE
)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_NUMBERS = ("numeric", "real", "integer")
_JAVA_FIELDS = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "M": "%m", "MM": "%m"}
_JAVA_FIELDS |= {"d": "%d", "dd": "%d", "H": "%H", "HH": "%H", "mm": "%M", "ss": "%S", "SSS": "%f"}


class _Attribute(NamedTuple):
    name: str
    kind: str  # in lower case, or "nominal"
    details: list[str]  # a nominal's levels, or a date's pattern


def read_arff(text: str) -> tuple[Any, list[int]]:
    """The table, and the line that each row is on."""
    lines, attributes = _lines(text), []
    for number, line in lines:
        if line.lower().startswith("@data"):
            break
        if not line.lower().startswith("@relation"):
            attributes.append(_attribute(number, line))
    require_distinct(names := [each.name for each in attributes])
    require_room(16 * len(names) * max(text.count("\n"), text.count("\r")))
    # What a sparse row leaves out is zero, which for a nominal is its first level.
    zeros = [each.details[0] if each.kind == "nominal" else "0" for each in attributes]
    numbers: list[int] = []

    def rows() -> Iterator[list[Any]]:
        for number, line in lines:
            numbers.append(number)
            yield _row(number, line, zeros)

    columns = map(_column, attributes, text_table(names, rows()).columns)
    return pa.table(list(columns), names), numbers


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines, numbered and without comments."""
    for number, line in enumerate(re.split(r"\r\n?|\n", text), start=1):
        code = _CODE.match(line) if "%" in line else None
        if stripped := (code[0] if code else line).strip():
            yield number, stripped


def _values(text: str) -> list[str]:
    return [value.strip() for value in _VALUE.findall(text + ",")]


def _unquoted(value: str) -> str:
    if len(value) < 2 or value[0] not in "'\"" or value[-1] != value[0]:
        return value
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), value[1:-1])


def _attribute(number: int, line: str) -> _Attribute:
    if found := _ATTRIBUTE.fullmatch(line):
        name, kind = _unquoted(found[1]), found[2]
        if kind.startswith("{"):
            return _Attribute(name, "nominal", list(map(_unquoted, _values(kind[1:-1]))))
        if kind.lower() in (*_NUMBERS, "string", "date"):
            return _Attribute(name, kind.lower(), [_unquoted(found[3])])
    raise ValueError(f"line {number} is not a numeric, nominal, string or date attribute of ARFF")


def _row(number: int, line: str, zeros: list[str]) -> list[Any]:
    if line.startswith("{") and line.endswith("}"):
        values = zeros.copy()
        for pair in filter(None, _values(line[1:-1].replace("\t", " "))):
            position, _, value = pair.partition(" ")
            if not position.isdecimal() or int(position) >= len(values):
                raise ValueError(f"line {number} has {pair!r}, which names no attribute")
            values[int(position)] = value.strip()
    else:
        values = _values(line)
        # Weka also splits at spaces, while other writers leave them unquoted in a value.
        if len(values) != len(zeros):
            values = _TOKEN.findall(line)
        if len(values) != len(zeros):
            raise ValueError(
                f"line {number} has {len(values)} value(s), but there are {len(zeros)} attributes"
            )
    return [None if value in ("?", "") else _unquoted(value) for value in values]


def _column(attribute: _Attribute, texts: Any) -> Any:
    try:
        if attribute.kind in _NUMBERS:
            return texts.cast(pa.float64())
        if attribute.kind == "date":
            form = re.sub(r"'([^']*)'|([A-Za-z])\2*", _date_field, attribute.details[0])
            return pa.array(pd.to_datetime(texts.to_pandas(), format=form or "ISO8601"))
    except (ValueError, re.error) as error:
        problem = str(error).partition(". ")[0]
        raise ValueError(
            f"attribute {attribute.name!r} is not {attribute.kind}: {problem}"
        ) from None
    return texts.dictionary_encode() if attribute.kind == "nominal" else texts


def _date_field(found: re.Match[str]) -> str:
    """A part of a Java date pattern, for strptime. One that is unknown will match no date."""
    return _JAVA_FIELDS.get(found[0], found[0]) if found[2] else found[1]
