"""Numbers and booleans, from text as people write it."""

import contextlib
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rosenblatt.tables.cells import Cells, Frame, RowError, normalised

# In a column of numbers or dates these are missing values too. Elsewhere they may be real ones.
_PLACEHOLDERS = {
    "-", "--", "–", "—", ".", "none", "na", "n/a", "n.a.", "nan", "null", "nil", "missing",
    "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!",
}  # fmt: skip
BOOLEANS = {"true": 1.0, "false": 0.0}
YES_OR_NO = BOOLEANS | {"1": 1.0, "0": 0.0, "yes": 1.0, "no": 0.0}

_CURRENCY = r"[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|INR|KRW|SEK|NOK|DKK|PLN|BRL|MXN"
_GROUPED = r"[1-9]\d{0,2}(?:[, '’]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}"  # the second is India's
_DIGITS = rf"(?:{_GROUPED})(?:\.\d*)?|(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|(?i:infinity|inf)\b"
# Letters are these, since Unicode's own class of them takes milliseconds to compile.
_LETTER = r"[A-Za-z°\x{c0}-\x{4ff}\x{3041}-\x{d7af}]"
_UNIT = rf"%|[A-Z]{{0,2}}\p{{Sc}}|{_LETTER}{{1,8}}(?:[23]|/{_LETTER}{{1,3}}[23]?)?"
_QUANTITY = (
    rf"^(?P<sign>[-+−–]?) ?(?P<before>{_CURRENCY}|%|) ?(?P<inner>[-+−–]?) ?"
    rf"(?P<digits>{_DIGITS}) ?(?P<after>{_UNIT}|)(?P<last>-?)$"
)
_WITH_DECIMAL_COMMA = r"^[-+−]?\p{Sc}? ?(\d+|\d{1,3}(\.\d{3})+),\d+ ?[^\d\s.,]{0,8}$"
_DURATION = r"^-?\d+ days?,? \+?\d\d?:\d\d:\d\d"  # as pandas writes one
_VERSION = re.compile(r"\d+\.[1-3]?\d")

_GLANCE = 500  # cells, since a cast that fails takes longer than one that does not
_TRANSPOSED_CELLS = 2**19  # at a time, which stay in the cache


class Parsed(NamedTuple):
    values: NDArray[np.float64]  # NaN where missing or unparseable
    unparseable: list[str]  # the distinct texts that could not be read
    unparseable_rows: int = 0

    @property
    def share(self) -> float:
        """The share of the cells that were read, among those that are not missing."""
        read = int(np.count_nonzero(~np.isnan(self.values)))
        return float(read / max(1, read + self.unparseable_rows))

    @property
    def is_mostly_read(self) -> bool:
        """Whether the unparseable texts are missing values. Among few numbers, they are levels."""
        if not self.unparseable:
            return self.share > 0
        variety = len(np.unique(self.values[~np.isnan(self.values)][:10_000]))
        are_few = self.share > 0.9 or len(self.unparseable) <= 10
        return self.share > 0.99 or (variety > 10 and are_few)


def as_texts(texts: Sequence[str]) -> Any:
    return pa.array(texts, pa.large_string())


def matches(texts: Any, pattern: str) -> NDArray[np.bool_]:
    return np.array(pc.match_substring_regex(texts, pattern).fill_null(False))


def are_placeholders(texts: Any) -> NDArray[np.bool_]:
    return np.array(pc.is_in(pc.utf8_lower(texts), pa.array(_PLACEHOLDERS, texts.type)))


def have_decimal_commas(texts: Any) -> NDArray[np.bool_]:
    return matches(texts, _WITH_DECIMAL_COMMA)


def by_row(cells: Cells, values: NDArray[np.float64]) -> Parsed:
    """The rows' values, given one for each distinct text."""
    texts, positions = cells.distinct
    unread = np.flatnonzero(np.isnan(values))
    unparseable = unread[~are_placeholders(texts.take(unread))]
    rows = int(cells.counts[unparseable].sum())
    return Parsed(np.append(values, np.nan)[positions], texts.take(unparseable).to_pylist(), rows)


def quantities(texts: Any) -> tuple[NDArray[np.float64], NDArray[np.object_]]:
    """Each text's number or NaN, and its unit, currency or percent sign, or else ""."""
    texts = pc.utf8_trim_whitespace(normalised(texts, "NFKC"))
    texts = pc.replace_substring_regex(texts, r"^(\p{Sc}?) ?\((.*)\) ?([%\p{Sc}]?)$", r"-\1\2\3")
    sign, before, inner, digits, after, last = pc.extract_regex(texts, _QUANTITY).flatten()
    nothing = pa.scalar("", digits.type)
    signs = pc.binary_join_element_wise(sign, inner, last, nothing)
    digits = pc.replace_substring_regex(digits, "[, '’]", "")
    digits = pc.if_else(matches(signs, ".."), None, digits)
    values = digits.cast(pa.float64()).to_numpy(False) * np.where(matches(signs, "[-−–]"), -1, 1)
    if (is_duration := matches(texts, _DURATION)).any():
        durations = pd.to_timedelta(texts.filter(is_duration).to_pylist(), errors="coerce")
        values[is_duration] = durations.total_seconds()
    units = pc.binary_join_element_wise(before, after, nothing).fill_null("").dictionary_encode()
    return values, np.array(units.dictionary.to_pylist(), object)[units.indices.to_numpy()]


def is_sign(unit: str) -> bool:
    """Whether a unit is a percent or currency sign, which does not change its number."""
    return unit == "%" or (unit != "" and unicodedata.category(unit[-1]) == "Sc")


def unit_key(unit: str) -> str:
    """What is the same in two spellings of one unit, such as "lb" and "LBS"."""
    key = unicodedata.normalize("NFKC", unit).strip().casefold()
    return key.removesuffix("s") if len(key) > 2 else key


def common_unit(texts: Sequence[str]) -> str:
    """The commonest sign on these numbers, or else the unit that follows most of them."""
    units = Counter(filter(None, quantities(as_texts(texts))[1]))
    if 2 * units.total() <= len(texts):
        units = Counter({unit: count for unit, count in units.items() if is_sign(unit)})
    return units.most_common(1)[0][0] if units else ""


def numbers_in(texts: Any, unit: str = "") -> NDArray[np.float64]:
    """Each text's number, or NaN. It may have this unit; or if there is none, any sign."""
    values, units = quantities(texts)
    for other in set(units) - {""}:
        if not (unit_key(other) == unit_key(unit) if unit else is_sign(other)):
            values[units == other] = np.nan
    return values


def read_numbers(cells: Cells, unit: str = "") -> Parsed:
    if not cells.is_text:
        return Parsed(cells.values(), [])
    # Clean numbers need no trimming, and no search for missing values.
    with contextlib.suppress(pa.ArrowException):
        cells.array[:_GLANCE].cast(pa.float64())
        return Parsed(cells.values(), [])
    try:
        return Parsed(cells.text.cast(pa.float64()).to_numpy(zero_copy_only=False), [])
    except pa.ArrowInvalid:
        return by_row(cells, numbers_in(cells.distinct[0], unit))


def are_codes(cells: Cells) -> bool:
    """Whether the numbers' spelling matters: as in 007, twenty digits, or 1.1 beside 1.10."""
    digits = cells.text.filter(pc.ascii_is_decimal(cells.text))
    if len(digits):
        lengths = pc.binary_length(digits).to_numpy()
        is_padded = np.array(pc.starts_with(digits, "0")) & (lengths > 1)
        is_one_width = is_padded.any() and np.ptp(lengths) == 0
        return bool(lengths.max() > 15 or is_one_width or is_padded.mean() > 0.1)
    if not all(map(_VERSION.fullmatch, cells.sample)):
        return False
    texts = set(cells.distinct[0].to_pylist())
    return all(map(_VERSION.fullmatch, texts)) and any(f"{text}0" in texts for text in texts)


def read_booleans(cells: Cells) -> Parsed:
    if cells.is_boolean:
        return Parsed(cells.values(), [])
    texts = cells.distinct[0]
    values = np.array([YES_OR_NO.get(text.lower(), np.nan) for text in texts.to_pylist()])
    if np.isnan(values).any():
        values = np.where(np.isin(numbers := numbers_in(texts), (0, 1)), numbers, values)
    return by_row(cells, values)


def are_booleans(texts: list[str]) -> bool:
    """Whether the texts are true and false. 1 and 0 may be among them, but alone are numbers."""
    words = {text.lower() for text in set(texts)} - {"1", "0"}
    return bool(words) and words <= set(BOOLEANS)


def rows_of(table: Any, read: Callable[[Cells], NDArray[np.float64]]) -> NDArray[np.floating[Any]]:
    """An Arrow table as rows, in float32 if every column is. `read` is for those that are not floats."""
    is_single = all(kind == pa.float32() for kind in table.schema.types)
    rows = np.empty(table.shape, np.float32 if is_single else np.float64)
    frame = Frame(table)
    columns = [
        column.to_numpy() if pa.types.is_floating(column.type) else read(frame[name])
        for name, column in zip(frame.names, table.columns, strict=True)
    ]
    step = max(16, _TRANSPOSED_CELLS // len(columns))
    for start in range(0, len(rows), step):
        rows[start : start + step] = np.array([each[start : start + step] for each in columns]).T
    return rows


def plain_numbers(table: Any) -> NDArray[np.floating[Any]]:
    """An Arrow table as the array estimators take it, with every number finite."""
    if not np.isfinite(rows := rows_of(table, _plain_column)).all():
        row, column = np.argwhere(~np.isfinite(rows))[0].tolist()
        fault = "is no number, which this model needs. The table estimators take any cells."
        raise RowError(f"In column {table.column_names[column]!r},", row, fault)
    return rows


def _plain_column(cells: Cells) -> NDArray[np.float64]:
    numbers = read_numbers(cells)
    if not numbers.unparseable:
        return numbers.values
    return np.where(np.isnan(numbers.values), read_booleans(cells).values, numbers.values)
