"""Decimal commas. What is settled for a file and for each column then holds for every row."""

from dataclasses import replace
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.files.blocks import Block
from rosenblatt.tables.cells import MISSING
from rosenblatt.tables.source import Reading


def _number(digits: str) -> str:
    unit = r"[ \x{a0}%)\p{Sc}]*([ \x{a0}][^\d\s.,]{1,8}[23]?)?"
    return rf"^[-+−(\p{{Sc}} ]*({digits})([eE][-+]?\d+)?{unit}$"


_GROUPS = r"[1-9]\d{0,2}([.\x{a0}\x{202f} ]\d{3})+"
_WITH_COMMA = _number(rf"({_GROUPS}|\d+)(,\d*)?|,\d+")
_WITH_POINT = _number(r"([1-9]\d{0,2}(,\d{3})+|\d+)(\.\d*)?|\.\d+")


class _Marks(NamedTuple):
    """What one column's cells show."""

    is_text: bool
    commas: bool  # some number can only have a decimal comma
    points: bool
    either: list[str]  # numbers such as 1,234 and 1.234, which could have either


class DecimalMarks:
    """The decimal marks of a file, whose blocks come in order. The first evidence settles them.

    How a like file was read, `usual`, settles what this one's numbers do not.
    """

    def __init__(self, usual: Reading | None) -> None:
        self._usual = usual
        self._decimal: str | None = None
        self._settled: set[str] = set()
        self._text: list[str] = []
        self._points: list[str] = []

    def settled(self, block: Block) -> Reading:
        reading, usual = block.reading, self._usual
        if usual and usual.format == reading.format == "workbook" and usual.text_columns is None:
            # An earlier release trained the model, and took a workbook's text as it was typed.
            return replace(reading, decimal=reading.decimal or ".")
        if reading.text_columns is not None:  # an earlier pass settled everything
            return reading
        decimal = reading.decimal or self._decimal
        marks = {} if decimal == "." else _marks_of(block.table, is_thorough=decimal == ",")
        for name in marks.keys() & reading.point_columns:  # a workbook's own numbers show nothing
            marks[name] = marks[name]._replace(points=False, either=[])
        is_alike = usual and usual.delimiter == reading.delimiter
        # Without a header, a column's name depends on whether the target is there.
        if usual and usual.text_columns is not None and reading.header:
            self._text = list(usual.text_columns)
            self._points = list(usual.point_columns) if is_alike else []
            self._settled = set(marks)
        for name, found in marks.items():
            if name not in self._settled and found.is_text:
                self._text.append(name)
        numeric = {name: found for name, found in marks.items() if name not in self._text}
        remembered = usual.decimal if usual and is_alike else None
        if not decimal:
            self._decimal = _shown(numeric, reading.delimiter, has_usual=bool(remembered))
        decimal = decimal or self._decimal or remembered or "."
        if decimal == ",":
            self._find_point_columns(numeric, is_asked=bool(reading.decimal))
        self._settled.update(marks)
        return replace(
            reading,
            decimal=decimal,
            text_columns=tuple(self._text),
            point_columns=tuple(dict.fromkeys([*reading.point_columns, *self._points])),
        )

    def _find_point_columns(self, numeric: dict[str, _Marks], is_asked: bool) -> None:
        """Note the columns that keep decimal points in a file of decimal commas."""
        for name, found in numeric.items():
            if name not in self._settled and found.points and not found.commas:
                self._points.append(name)
            dotted = [text for text in found.either if "." in text]
            if found.points and dotted and name not in self._points and not is_asked:
                raise _doubt(name, dotted[0])


def with_points(table: Any, reading: Reading) -> Any:
    """The table with points for decimal commas. Each cell is rewritten by itself."""
    if reading.decimal != ",":
        return table
    columns = [_with_points(table[name], name, reading) for name in table.column_names]
    return pa.table(columns, table.column_names)


def _with_points(column: Any, name: str, reading: Reading) -> Any:
    if name in (reading.text_columns or ()):
        return column
    coded = column.combine_chunks().dictionary_encode()
    texts = pc.utf8_trim_whitespace(coded.dictionary)
    fits = pc.match_substring_regex(texts, _WITH_COMMA)
    if name in reading.point_columns:
        fits = pc.and_(fits, pc.match_substring(texts, ","))
    swapped = pc.replace_substring(pc.replace_substring(texts, ".", ""), ",", ".")
    return pc.if_else(fits, swapped, texts).take(coded.indices)


def _marks_of(table: Any, is_thorough: bool) -> dict[str, _Marks]:
    """The marks of each column that has a comma or a point."""
    marks = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        stored = b"".join(chunk.buffers()[2] or b"" for chunk in column.chunks)
        if not ((has_commas := b"," in stored) or b"." in stored):
            continue
        sample = column if has_commas or is_thorough else column[:1000]
        texts = pc.utf8_trim_whitespace(sample.unique())
        is_missing = pc.is_in(texts, pa.array(MISSING, texts.type))
        texts = texts.filter(pc.and_not(pc.match_substring_regex(texts, r"[\pL\d]"), is_missing))
        comma = pc.match_substring_regex(texts, _WITH_COMMA).to_numpy(False)
        point = pc.match_substring_regex(texts, _WITH_POINT).to_numpy(False)
        either = texts.filter(comma & point)
        examples = [either.filter(pc.match_substring(either, mark))[:1] for mark in ",."]
        if len(texts):
            marks[name] = _Marks(
                2 * (comma | point).sum() < len(texts),
                (comma & ~point).any() and has_commas,
                (point & ~comma).any(),
                pa.concat_arrays(examples).to_pylist(),
            )
    return marks


def _shown(marks: dict[str, _Marks], delimiter: str | None, has_usual: bool) -> str | None:
    commas = sum(found.commas for found in marks.values())
    points = sum(found.points for found in marks.values())
    if commas or points:
        return "," if commas + (delimiter == ";") > points else "."
    if has_usual or delimiter in (",", None):
        return None
    for name, found in marks.items():
        for text in found.either:
            # Where semicolons are the custom, so are points between thousands.
            if "," in text or delimiter == ";":
                raise _doubt(name, text)
    return None


def _doubt(name: str, text: str) -> ValueError:
    return ValueError(
        f"the mark in {text!r}, in column {name!r}, could be for decimals or "
        "thousands. Give the decimal mark (--decimal) as ',' or '.'"
    )
