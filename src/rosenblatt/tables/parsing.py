"""Numbers, booleans and dates, from text as people write it."""

import contextlib
import functools
import re
import unicodedata
from collections import Counter
from datetime import datetime
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rosenblatt.tables.cells import Cells, Frame, RowError, normalised

# In a column of numbers or dates these are gaps too. Elsewhere they may be real values.
_WEAK_GAPS = {
    "-",
    "--",
    "–",
    "—",
    ".",
    "none",
    "na",
    "n/a",
    "n.a.",
    "nan",
    "null",
    "nil",
    "missing",
}
BOOLEANS = {"true": 1.0, "false": 0.0}
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_GROUPED = r"^[+-]?[1-9]\d{0,2}([, '’\x{a0}\x{202f}]\d{3})+(\.\d*)?$"
_WITH_UNIT = re.compile(r"[+-]?\d+(?:\.\d+)?( ?[^\W\d_]{1,4})")

_GLANCE = 500  # cells, since a cast that fails takes longer than one that does not
_TRANSPOSED_CELLS = 2**19  # at a time, which stay in the cache

ISO = "ISO8601"
_ORDERS = (("%m", "%d"), ("%d", "%m"))
_DAYS = [
    *(f"%Y{mark}%m{mark}%d" for mark in ("-", "/", ".")),
    *(mark.join([*order, year]) for order, mark, year in product(_ORDERS, "/.-", ("%Y", "%y"))),
    "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y",
    "%Y. %m. %d.", "%Y년 %m월 %d일",
]  # fmt: skip
_TIMES = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p", " %H시"]
_LIKE_A_DATE = re.compile(
    r"(\d{1,4}|[A-Za-z]{3,9})[-/. 년]{1,2}(\d{1,2}|[A-Za-z]{3,9})[-/., 월]{1,2}\d{1,4}(?!\d)"
    r"|\d\d?:\d\d|(19|20)\d\d-[01]\d$"
)


class Parsed(NamedTuple):
    values: NDArray[np.float64]  # NaN for gaps and strays
    strays: list[str]  # the distinct texts that could not be read
    stray_rows: int = 0

    @property
    def share(self) -> float:
        """Of the cells that are not gaps, those that were read."""
        read = int(np.count_nonzero(~np.isnan(self.values)))
        return float(read / max(1, read + self.stray_rows))


def are_weak_gaps(texts: Any) -> NDArray[np.bool_]:
    return np.array(pc.is_in(pc.utf8_lower(texts), pa.array(_WEAK_GAPS, texts.type)))


def _by_row(cells: Cells, values: NDArray[np.float64]) -> Parsed:
    """From a value for each distinct text."""
    texts, positions = cells.distinct
    unread = np.flatnonzero(np.isnan(values))
    strays = unread[~are_weak_gaps(texts.take(unread))]
    return Parsed(
        np.append(values, np.nan)[positions],
        texts.take(strays).to_pylist(),
        int(cells.counts[strays].sum()),
    )


def numbers_in(texts: Any, unit: str = "") -> NDArray[np.float64]:
    """NaN where a text is no number. Currency and percent signs, and grouping marks, are allowed."""
    texts, unit = normalised(texts, "NFKC"), unicodedata.normalize("NFKC", unit)
    for pattern, replacement in (
        (f"[$€£¥₩%]|{re.escape(unit)}$" if unit else "[$€£¥₩%]", ""),
        (r"^\s+|\s+$", ""),
        (r"^−|^\((.*)\)$|^(\d.*)-$", r"-\1\2"),
    ):
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    ungrouped = pc.replace_substring_regex(texts, r"[^\d.+-]", "")
    texts = pc.if_else(pc.match_substring_regex(texts, _GROUPED), ungrouped, texts)
    is_number = pc.match_substring_regex(texts, f"{_NUMBER}|^[+-]?(?i:inf|infinity)$")
    return pc.if_else(is_number, texts, None).cast(pa.float64()).to_numpy(zero_copy_only=False)  # type: ignore[no-any-return]


def read_numbers(cells: Cells, unit: str = "") -> Parsed:
    if not cells.is_text:
        return Parsed(cells.values(), [])
    with contextlib.suppress(
        pa.ArrowException
    ):  # clean numbers need no trimming or search for gaps
        cells.array[:_GLANCE].cast(pa.float64())
        return Parsed(cells.values(), [])
    try:
        return Parsed(cells.text.cast(pa.float64()).to_numpy(zero_copy_only=False), [])
    except pa.ArrowInvalid:
        return _by_row(cells, numbers_in(cells.distinct[0], unit))


def plain_numbers(table: Any) -> NDArray[np.floating[Any]]:
    """An Arrow table as the array estimators take it: float32 if every column is, and no gaps."""
    is_single = all(kind == pa.float32() for kind in table.schema.types)
    rows = np.empty(table.shape, np.float32 if is_single else np.float64)
    frame = Frame(table)
    columns = [
        column.to_numpy()
        if pa.types.is_floating(column.type)
        else (read_booleans if _spells_booleans(frame[name]) else read_numbers)(frame[name]).values
        for name, column in zip(frame.names, table.columns, strict=True)
    ]
    step = max(16, _TRANSPOSED_CELLS // len(columns))
    for start in range(0, len(rows), step):
        rows[start : start + step] = np.array([each[start : start + step] for each in columns]).T
    if not np.isfinite(rows).all():
        row, column = np.argwhere(~np.isfinite(rows))[0].tolist()
        fault = "is no number, which this model needs. The table estimators take gaps and text."
        raise RowError(f"In column {frame.names[column]!r},", row, fault)
    return rows


def _spells_booleans(cells: Cells) -> bool:
    return cells.is_text and are_booleans(cells.text[:1].fill_null("").to_pylist())


def common_unit(texts: list[str]) -> str:
    """The letters that follow most of these numbers, as in "75 kg"."""
    units = Counter(found[1] for text in texts if (found := _WITH_UNIT.fullmatch(text)))
    return next(iter(units)) if len(units) == 1 and 2 * units.total() > len(texts) else ""


def read_booleans(cells: Cells) -> Parsed:
    spellings = BOOLEANS | {"1": 1.0, "0": 0.0, "yes": 1.0, "no": 0.0}
    return _by_row(
        cells,
        np.array([spellings.get(text.lower(), np.nan) for text in cells.distinct[0].to_pylist()]),
    )


def are_booleans(texts: list[str]) -> bool:
    return all(text.lower() in BOOLEANS for text in texts)


def _seconds(texts: Any, date_format: str) -> NDArray[np.float64]:
    if date_format == ISO:  # the time on the clock is what matters, so a zone is dropped
        texts = pc.if_else(pc.match_substring_regex(texts, r"^\d{4}-\d"), texts, None)
        texts = pc.replace_substring_regex(texts, r"(:\d\d(\.\d+)?) ?(Z|[+-]\d\d(:?\d\d)?)$", r"\1")
    times = pd.to_datetime(texts.to_pandas(), format=date_format, errors="coerce", utc=True)
    if "%y" in date_format:  # Python's own turn of the century is 1969, too late for births
        times = times.mask(times.dt.year >= 2040, times - pd.DateOffset(years=100))
    return Cells("", pa.array(times)).values()


def read_dates(cells: Cells, date_format: str) -> Parsed:
    """Seconds since 1970. ISO 8601 is always understood too, and so is another form of the time."""
    if cells.is_time:
        return Parsed(cells.values(), [])
    texts = cells.distinct[0]
    seconds = _seconds(texts, date_format).copy()
    day = next(
        (date_format.removesuffix(time) for time in _TIMES[1:] if date_format.endswith(time)),
        date_format,
    )
    for other in [ISO, *(day + time for time in _TIMES if day in _DAYS)]:
        if len(unread := np.flatnonzero(np.isnan(seconds))):
            seconds[unread] = _seconds(texts.take(unread), other)
    return _by_row(cells, seconds)


@functools.lru_cache(maxsize=256)
def _formats_of(text: str) -> list[str]:
    def fits(date_format: str) -> bool:
        try:
            datetime.strptime(text, date_format)
        except ValueError:
            return False
        return True

    # Most formats are ruled out by their punctuation, which is far quicker than trying them.
    marks = set(re.sub(r"[A-Za-z\d]", "", text))
    formats = [*(day + time for day, time in product(_DAYS, _TIMES)), *map(str.strip, _TIMES[1:])]
    return [form for form in formats if set(re.sub("%.", "", form)) == marks and fits(form)]


def find_date_format(cells: Cells, sample: list[str]) -> str | None:
    """The format that reads most of the column. All of it decides the order of day and month."""
    likely = [text for text in sample if _LIKE_A_DATE.match(text)]
    if 2 * len(likely) <= len(sample):
        return None
    formats = dict.fromkeys([ISO, *(form for text in likely[:8] for form in _formats_of(text))])
    readings = {form: _seconds(cells.distinct[0], form) for form in formats}
    best = max(readings, key=lambda form: np.count_nonzero(~np.isnan(readings[form])))
    is_read = ~np.isnan(readings[best])
    if best[:2] in ("%d", "%m") and best[6:8] == "%y":
        # 24-01-15 may start with its year. Days taken for years would scatter over three decades.
        year_first = best[2].join(["%y", "%m", "%d"]) + best[8:]
        other = _seconds(cells.distinct[0], year_first)[is_read]
        if (
            len(other)
            and not np.isnan(other).any()
            and np.ptp(other) < np.ptp(readings[best][is_read])
        ):
            return year_first
    swapped = re.sub("%[dm]", lambda code: {"%d": "%m", "%m": "%d"}[code[0]], best)
    if best.startswith(("%d", "%m")) and "%m" in best:
        other = _seconds(cells.distinct[0], swapped)
        is_mixed = (~is_read & ~np.isnan(other)).any()
        if is_mixed or (
            not np.isnan(other[is_read]).any() and (other != readings[best])[is_read].any()
        ):
            cause = (
                "mix day-first and month-first" if is_mixed else "could be day-first or month-first"
            )
            raise ValueError(
                f"The dates in column {cells.name!r}, such as {likely[0]!r}, {cause}. "
                f"Give date_format (--date-format) as {best!r} or {swapped!r}."
            )
    return best if is_read.any() else None
