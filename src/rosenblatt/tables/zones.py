"""Time zones: finding a column's, and moving times to the clock of another."""

import re
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

if TYPE_CHECKING:
    from rosenblatt.tables.cells import Cells

# Hours ahead of UTC. CST, IST and BST each name several zones, and so are not here.
_NAMED = {
    "Z": 0, "UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "KST": 9,
    "EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
}  # fmt: skip
_OFFSET = r"(?:UTC|GMT)?[+-](?:0?\d|1[0-4])(?::?[0-5]\d)?"
_ZONE = rf" ?(?P<zone>{'|'.join(_NAMED)}|{_OFFSET})$"
# A day comes first, or "09:00-12:00" would be a time with a zone.
_ZONED = rf"^(?P<clock>.*\d[ T,]+\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M)?){_ZONE}"


def split_zones(texts: Any) -> tuple[Any, NDArray[np.float64]]:
    """The texts without their zones, and each one's seconds ahead of UTC, or NaN if it has none."""
    if not pc.any(pc.match_substring_regex(texts, rf":\d\d[\d. APM]*{_ZONE}")).as_py():
        return texts, np.full(len(texts), np.nan)
    clocks, zones = pc.extract_regex(texts, _ZONED).flatten()
    coded = zones.dictionary_encode()
    offsets = np.array([*map(_seconds_ahead, coded.dictionary.to_pylist()), np.nan])
    return pc.coalesce(clocks, texts), offsets[coded.indices.fill_null(-1).to_numpy()]


def _seconds_ahead(zone: str) -> float:
    if parts := re.search(r"([+-])(\d\d??):?(\d\d)?$", zone):
        seconds = 3600 * int(parts[2]) + 60 * int(parts[3] or 0)
        return -seconds if parts[1] == "-" else seconds
    return 3600 * _NAMED[zone]


def find_zone(cells: "Cells") -> str:
    """The column's own zone, or the commonest offset in its text. Empty if it has neither."""
    if not cells.is_text:
        return getattr(cells.array.type, "tz", None) or ""
    offsets = split_zones(cells.distinct[0])[1]
    if np.isnan(offsets).all():
        return ""
    return _as_offset(int(pd.Series(offsets).mode()[0]), ":")


def _as_offset(seconds: int, mark: str) -> str:
    hours, minutes = divmod(abs(seconds) // 60, 60)
    return f"{'-' if seconds < 0 else '+'}{hours:02}{mark}{minutes:02}"


def zoned_text(cells: "Cells") -> Any:
    """Times with a zone, as Arrow would write them if it could find its zones on Windows."""
    kind, instants = cells.array.type, np.floor(np.nan_to_num(cells.values()))
    ahead = (on_the_clock(instants, kind.tz) - instants).astype(np.int64)
    clocks = pc.add(cells.array.view(pa.timestamp(kind.unit)), pa.array(ahead, pa.duration("s")))
    offsets, positions = np.unique(ahead, return_inverse=True)
    endings = ["Z" if kind.tz == "UTC" else _as_offset(each, "") for each in offsets.tolist()]
    parts = clocks, pa.array(endings, pa.string()).take(positions), pa.scalar("")
    return pc.binary_join_element_wise(*(part.cast(pa.large_string()) for part in parts))


def on_the_clock(instants: NDArray[np.float64], zone: str) -> NDArray[np.float64]:
    """Seconds since 1970 in UTC, as seconds since 1970 on that zone's clocks."""
    whole = pd.to_datetime(np.nan_to_num(instants).astype(np.int64).view("datetime64[s]"))
    ahead = whole.tz_localize("UTC").tz_convert(zone).tz_localize(None) - whole
    return instants + ahead.total_seconds().to_numpy()  # type: ignore[no-any-return]
