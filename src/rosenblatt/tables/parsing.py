"""Numbers and booleans, from text as people write it."""

import contextlib
import re
import unicodedata
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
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


def by_row(cells: Cells, values: NDArray[np.float64]) -> Parsed:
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
        return by_row(cells, numbers_in(cells.distinct[0], unit))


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
    return by_row(
        cells,
        np.array([spellings.get(text.lower(), np.nan) for text in cells.distinct[0].to_pylist()]),
    )


def are_booleans(texts: list[str]) -> bool:
    """1 and 0 may be among them, but alone they are numbers."""
    words = {text.lower() for text in texts} - {"1", "0"}
    return bool(words) and words <= set(BOOLEANS)
