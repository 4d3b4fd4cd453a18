"""Dates and times, from text as people write it."""

import functools
import re
from datetime import datetime
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rosenblatt.tables.cells import Cells
from rosenblatt.tables.parsing import Parsed, by_row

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
    return by_row(cells, seconds)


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
    others = cells.distinct[0].filter(np.isnan(_seconds(cells.distinct[0], ISO)))
    if len(others) < len(cells.distinct[0]):  # ISO 8601 is read beside any other format
        return find_date_format(Cells(cells.name, others), others[:200].to_pylist()) or ISO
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
