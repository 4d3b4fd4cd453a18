"""Decide what a column holds."""

import re
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from rosenblatt.tables import parsing
from rosenblatt.tables.cells import Cells
from rosenblatt.tables.dates import ISO, find_date_format, read_dates

KINDS = ("number", "category", "boolean", "date", "text", "ignore")

_SAMPLE = 200
_MOSTLY = 0.9  # of a column must be read for the rest to count as strays
_ID_NAME = re.compile(
    r"(^|[^A-Za-z])(?i:id|no|nr|index|key|row|serial|unnamed: 0)\.?$|[a-z](ID|Id)$|^(?i:id)[_ ]|번호$|^#?$"
)
_ROWS_FOR_AN_ID = 20


class Finding(NamedTuple):
    """A column's kind and how to read it. Numbers, booleans and dates come parsed."""

    kind: str
    parsed: parsing.Parsed | None = None
    form: str = ""  # a number's unit, a date's format, or the reason to ignore it


def find_kind(cells: Cells, date_format: str | None = None) -> Finding:
    """What the values are, whether or not a model could use them."""
    if cells.is_declared_category:
        return Finding("category")
    if not cells.is_text:
        return read_as(
            "date" if cells.is_time else "boolean" if cells.is_boolean else "number", cells, None
        )
    present = cells.text.drop_null()
    if not len(present):
        return Finding("category")
    sample = present.take(np.linspace(0, len(present) - 1, min(_SAMPLE, len(present)), dtype=int))
    texts = sample.to_pylist()
    if parsing.are_booleans(texts) and not (booleans := parsing.read_booleans(cells)).strays:
        return Finding("boolean", booleans)
    if (
        date_format
        and (dates := read_dates(Cells(cells.name, sample), date_format)).share > _MOSTLY
    ):
        return read_as("date", cells, date_format)
    unit = parsing.common_unit(texts)
    in_sample = parsing.read_numbers(Cells(cells.name, sample), unit)
    if in_sample.share > 0.5 or not in_sample.strays:
        numbers = parsing.read_numbers(cells, unit)
        if _is_mostly_read(numbers) and not _has_codes(present):
            return Finding("number", numbers, unit)
    elif found := find_date_format(cells, texts):
        dates = read_dates(cells, found)
        if _is_mostly_read(dates):
            return Finding("date", dates, found)
    distinct, words = len(cells.distinct[0]), np.mean([len(text.split()) for text in texts])
    is_varied = distinct > max(10, len(present) / 2)
    return Finding(
        "text" if (words >= 2 and is_varied) or (words >= 5 and distinct > 100) else "category"
    )


def _has_codes(texts: Any) -> bool:
    """Digits with a leading zero, or more of them than a float keeps."""
    lengths = pc.binary_length(texts)
    has_zero = pc.and_(pc.starts_with(texts, "0"), pc.greater(lengths, 1))
    is_odd = pc.or_(has_zero, pc.greater(lengths, 15))
    return bool(pc.any(pc.and_(is_odd, pc.ascii_is_decimal(texts))).as_py())


def _is_mostly_read(parsed: parsing.Parsed) -> bool:
    """A word or two among many different numbers is a gap. Among a few, it is one more category."""
    if not parsed.strays:
        return parsed.share > 0
    variety = len(np.unique(parsed.values[~np.isnan(parsed.values)][:10_000]))
    return parsed.share > 0.99 or (
        variety > 10 and (parsed.share > _MOSTLY or len(parsed.strays) <= 10)
    )


def read_as(kind: str, cells: Cells, date_format: str | None) -> Finding:
    if kind in ("category", "text", "ignore"):
        return Finding(kind, form="as asked" if kind == "ignore" else "")
    sample = cells.text.drop_null()[:_SAMPLE].to_pylist() if cells.is_text else []
    if kind == "number":
        form = parsing.common_unit(sample)
        parsed = parsing.read_numbers(cells, form)
    elif kind == "date":
        form = date_format or find_date_format(cells, sample) or ISO
        parsed = read_dates(cells, form)
    else:
        form, parsed = "", parsing.read_booleans(cells)
    if parsed.strays and parsed.share < 0.5:
        hint = " Give its date_format (--date-format)." if kind == "date" else ""
        raise ValueError(
            f"Column {cells.name!r} cannot be read as a {kind}: it holds {parsed.strays[0]!r}.{hint}"
        )
    return Finding(kind, parsed, form)


def uselessness(cells: Cells, finding: Finding, is_only_column: bool) -> str:
    """Why a model should leave the column out, if it should."""
    if finding.parsed is None:
        distinct, present = len(cells.distinct[0]), len(cells) - cells.counts[-1]
        if distinct + (present < len(cells)) <= 1:
            return "constant" if present else "empty"
        is_unique = present >= _ROWS_FOR_AN_ID and distinct > _MOSTLY * present
        return "identifier" if finding.kind == "category" and is_unique else ""
    values = finding.parsed.values
    if np.isnan(values).all():
        return "empty"
    if values.min() == values.max():  # with a gap these are NaN, and the gaps may mean something
        return "constant"
    could_count = finding.kind == "number" and not is_only_column
    return "identifier" if could_count and _numbers_rows(cells.name, values) else ""


def _numbers_rows(name: str, values: np.ndarray[tuple[int, ...], np.dtype[np.float64]]) -> bool:
    """Whole numbers, nearly all different, that are named like an identifier or fill their range."""
    if len(values) < _ROWS_FOR_AN_ID or not (values == np.floor(values)).all():
        return False
    is_named, span = _ID_NAME.search(name), np.ptp(values) + 1
    counts_rows = values.min() in (0, 1) and (np.diff(values) == 1).all()
    could_be_years = values.min() >= 1500 and values.max() <= 2100
    fills_range = len(values) >= 200 and span <= 1.5 * len(values) and not could_be_years
    if not (is_named or counts_rows or fills_range):
        return False
    return len(np.unique(values)) > (_MOSTLY if is_named else 0.99) * len(values)
