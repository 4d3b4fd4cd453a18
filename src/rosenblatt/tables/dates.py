"""Dates and times, from text as people write it."""

import functools
import re
import warnings
from datetime import datetime
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pandas.tseries.api import guess_datetime_format

from rosenblatt.tables.cells import Cells
from rosenblatt.tables.parsing import Parsed, as_texts, by_row, matches
from rosenblatt.tables.zones import on_the_clock, split_zones
from rosenblatt.training.checks import NONE, Allowed

ISO = "ISO8601"
_FIELD = re.compile("%[a-zA-Z]")
DATE_FORMAT = NONE | Allowed(
    "a format such as '%d/%m/%Y'",
    lambda form: isinstance(form, str) and 0 < form.count("%") == len(set(_FIELD.findall(form))),
)
# Dates that are only digits, by their length.
COMPACT = {8: "%Y%m%d", 14: "%Y%m%d%H%M%S", 12: "%Y%m%d%H%M", 10: "%Y%m%d%H", 6: "%Y%m"}
_ORDERS = (("%m", "%d"), ("%d", "%m"))
_EXCEL_MONTH = "%b-%y"
_DAYS = [
    *(mark.join([*order, year]) for order, mark, year in product(_ORDERS, "/.-", ("%Y", "%y"))),
    *(mark.join([year, "%m", "%d"]) for year, mark in product(("%Y", "%y"), "-/.")),
    *(mark.join(["%d", "%b", year]) for mark, year in product(("", " ", "-", "/"), ("%Y", "%y"))),
    "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%m/%Y", "%Y/%m",
    "%b %Y", "%B %Y", "%b-%Y", _EXCEL_MONTH,
    "%Y. %m. %d.", "%Y년 %m월 %d일", "%Y년%m월%d일", "%Y년 %m월", "%Y年%m月%d日", "%Y年%m月",
]  # fmt: skip
_CLOCKS = ["%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p", "%H시", "%H時%M分"]
_TIMES = ["", *(f" {clock}" for clock in _CLOCKS), ":%H:%M:%S"]
_LIKE_A_DATE = (
    r"\d:\d\d|\d[-/.]\d\d?[-/.]\d|(^|\D)(19|20)\d\d(\D|$)|(^|\d[- /]?)[A-Za-z]{3}[- /]?\d\d$"
)
_FIRST_DAY = -2208988800  # 1 January 1900, on which a time of day falls

Seconds = NDArray[np.float64]


def _seconds(texts: Any, date_format: str) -> Seconds:
    if date_format == ISO:
        texts = pc.if_else(matches(texts, r"^\d{4}-\d[-\dT :.]*$"), texts, None)
    elif date_format in COMPACT.values():  # or 2021111 would pass, as one of two days
        digits = len(date_format) + 2
        texts = pc.replace_substring_regex(texts, r"\.0$", "")
        texts = pc.if_else(matches(texts, rf"^(19|20)\d{{{digits - 2}}}$"), texts, None)
    elif "%b" in date_format.lower():
        texts = pc.replace_substring_regex(texts, r"(\d)(st|nd|rd|th)\b", r"\1")
    times = pd.to_datetime(texts.to_pandas(), format=date_format, errors="coerce", utc=True)
    if "%y" in date_format:  # Python's own turn of the century is 1969, too late for births
        times = times.mask(times.dt.year >= 2040, times - pd.DateOffset(years=100))
    return Cells("", pa.array(times)).values()


def is_time_of_day(date_format: str) -> bool:
    return date_format in _CLOCKS


def read_dates(cells: Cells, date_format: str, zone: str = "") -> Parsed:
    """Seconds since 1970 on the clock. A time that has a zone is first moved to `zone`, if any.

    ISO 8601 is always understood too, and so is another form of the time of day.
    """
    if cells.is_time:
        seconds, own_zone = cells.values(), getattr(cells.array.type, "tz", None)
        if pa.types.is_time(cells.array.type) and date_format:
            seconds = seconds + _FIRST_DAY
        return Parsed(on_the_clock(seconds, zone or own_zone) if own_zone else seconds, [])
    written = cells.distinct[0]
    texts, offsets = split_zones(written)
    # A format that the user gave may spell the zone out.
    seconds = _seconds(texts if date_format == ISO else written, date_format).copy()
    if "%z" in date_format.lower():  # those are in UTC already
        offsets[~np.isnan(seconds)] = 0
    day = max((day for day in _DAYS if date_format.startswith(day)), key=len, default="")
    others = _CLOCKS if is_time_of_day(date_format) else [day + time for time in _TIMES if day]
    for other in dict.fromkeys([date_format, ISO, *others]):
        if len(unread := np.flatnonzero(np.isnan(seconds))):
            seconds[unread] = _seconds(texts.take(unread), other)
    if zone:
        seconds = np.where(np.isnan(offsets), seconds, on_the_clock(seconds - offsets, zone))
    return by_row(cells, seconds)


@functools.lru_cache(maxsize=256)
def _formats_of(text: str) -> list[str]:
    """The formats that a text fits, among ours, or else the one that pandas finds."""
    text = re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text)

    def fits(date_format: str) -> bool:
        try:
            datetime.strptime(text, date_format)
        except ValueError:
            return False
        return True

    # Most formats are ruled out by their punctuation, which is far quicker than trying them.
    marks = set(re.sub(r"[A-Za-z\d]", "", text))
    formats = [*(day + time for day, time in product(_DAYS, _TIMES)), *_CLOCKS]
    if found := [form for form in formats if set(re.sub("%.", "", form)) == marks and fits(form)]:
        return found
    with warnings.catch_warnings(action="ignore"):
        guess = guess_datetime_format(text) or ""
    return [guess] if "%Y" in guess and "%d" in guess else []


def find_compact_format(cells: Cells, is_named_as_a_date: bool) -> str | None:
    """The format of a column like 20210131. Its name, or else its many valid days, must show it."""
    first = cells.array[:1000].drop_null()[:20]
    # A glance rules out most columns, and is far quicker than making their cells into text.
    if not (re.search(r"(19|20)\d{4}", str(first.tolist())) and (head := Cells("", first).sample)):
        return None
    usual = sorted(head)[len(head) // 2].removesuffix(".0")
    form = COMPACT.get(len(usual))
    if not (form and usual.isdecimal() and usual.startswith(("19", "20"))):
        return None
    share = read_dates(cells, form).share
    if is_named_as_a_date:
        return form if share > 0.9 else None
    return form if share == 1 and "%d" in form and len(cells.distinct[0]) >= 10 else None


def find_date_format(cells: Cells) -> str | None:
    """The format that reads most of the column. All of it decides the order of the fields."""
    sample = split_zones(as_texts(cells.sample))[0]
    likely = sample.filter(matches(sample, _LIKE_A_DATE)).to_pylist()
    if 2 * len(likely) <= len(sample):
        return None
    texts = split_zones(cells.distinct[0])[0]
    others = texts.filter(np.isnan(_seconds(texts, ISO)))
    if len(others) < len(texts):  # ISO 8601 is read beside any other format
        return find_date_format(Cells(cells.name, others)) or ISO
    examples = likely[:: len(likely) // 8 + 1]
    formats = dict.fromkeys(form for text in examples for form in _formats_of(text))
    counts = {form: np.count_nonzero(~np.isnan(_seconds(texts, form))) for form in formats}
    # A few impossible days are no reason to think that the year comes first.
    best = max(counts, key=lambda form: counts[form] * (0.9 if form[:2] == "%y" else 1), default="")
    if not counts.get(best) or _are_versions(texts, best) or _lack_a_year(texts, best):
        return None
    return _settled(cells.name, texts, best)


def _are_versions(texts: Any, date_format: str) -> bool:
    """Whether the texts are like 1.2.10. Dates would have leading zeros, or late days."""
    is_dotted = re.fullmatch(r"%.\.%.\.%.", date_format) and "%Y" not in date_format
    return bool(is_dotted) and not matches(texts, r"(^|\.)0\d\.|^(2\d|3[01])\.").any()


def _lack_a_year(texts: Any, date_format: str) -> bool:
    """Whether the numbers in texts like Jun-15 run through a month's days."""
    if date_format != _EXCEL_MONTH:
        return False
    numbers = pc.utf8_slice_codeunits(texts.filter(matches(texts, r"-\d\d$")), -2).cast(pa.int64())
    low, high = pc.min_max(numbers).as_py().values()
    return bool(1 <= low <= 7 and 25 <= high <= 31)


def _settled(name: str, texts: Any, best: str) -> str:
    """The format, or another order of its fields that the dates call for. Doubt is an error."""
    if not (fields := re.search(r"%([dm])([-/. ]+)%[dm]\2%([Yy])", best)):
        return best
    seconds, doubts = _seconds(texts, best), []
    is_read = ~np.isnan(seconds)

    def reads_them_otherwise(other: Seconds) -> bool:
        return not np.isnan(other[is_read]).any() and bool((other != seconds)[is_read].any())

    year_first = best.replace(fields[0], fields[2].join(["%y", "%m", "%d"]))
    if fields[3] == "y" and reads_them_otherwise(_seconds(texts, year_first)):
        is_year_first = _has_year_first(texts.filter(is_read))
        if is_year_first:
            return year_first
        if is_year_first is None:
            doubts.append((year_first, "could begin or end with the year"))
    swapped = re.sub("%[dm]", lambda code: {"%d": "%m", "%m": "%d"}[code[0]], best)
    if (~is_read & ~np.isnan(other := _seconds(texts, swapped))).any():
        doubts.append((swapped, "mix day-first and month-first"))
    elif reads_them_otherwise(other):
        doubts.append((swapped, "could be day-first or month-first"))
    if doubts:
        formats = " or ".join(map(repr, [best, *(form for form, _ in doubts)]))
        raise ValueError(
            f"The dates in column {name!r}, such as {texts.filter(is_read)[0].as_py()!r}, "
            f"{doubts[-1][1]}. Give date_format (--date-format) as {formats}."
        )
    return best


def _has_year_first(texts: Any) -> bool | None:
    """Whether dates like 24/01/15 begin with the year, or None if they do not show.

    Days vary more than years do, unless each is near the start or the end of its month.
    """
    fields = pc.extract_regex(texts, r"(?P<first>\d+)\D+\d+\D+(?P<last>\d+)").flatten()
    first, last = (field.cast(pa.int64()).to_numpy() for field in fields)

    def could_be_one_day(field: NDArray[Any]) -> bool:
        return bool(field.max() <= 4 or (field.min() >= 26 and field.max() >= 28))

    if np.ptp(first) >= np.ptp(last) and (np.ptp(first) >= 27 or not could_be_one_day(last)):
        return False
    runs_through_the_month = np.ptp(last) >= np.ptp(first) + 15 and last.max() >= 28
    return True if runs_through_the_month and not could_be_one_day(first) else None
