"""A date's place in the year, the month, the week and the day. Dates are seconds since 1970."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rosenblatt.tables.parts import Part

DAY = 86400  # seconds
# Each cycle's period in seconds, and its harmonics. Months are of no one length, and so have ramps.
WAVES = {"year": (365.2425 * DAY, 3), "week": (7 * DAY, 3), "day": (DAY, 4)}
MONTH = "month"
_SEASON_GAIN = 0.2  # over a few years, louder waves would take up part of a trend
_SAMPLE = 100_000


def cycles_in(seconds: NDArray[np.float64]) -> tuple[str, ...]:
    """The cycles that the dates go all the way round. Any other would be mistaken for a trend."""
    span = float(np.ptp(seconds)) if len(seconds) else 0
    days_of_month = np.unique(_days_of_month(seconds[:_SAMPLE])[0])
    is_seen = {
        "year": span > 1.2 * WAVES["year"][0],
        "week": span >= 7 * DAY,
        "day": bool((seconds % DAY).any()),
        MONTH: span > 60 * DAY and len(days_of_month) > 4,
    }
    return tuple(cycle for cycle in is_seen if is_seen[cycle])


def cycle_parts(name: str, cycles: Collection[str], ramp_height: float) -> Iterator[Part]:
    for cycle in (each for each in WAVES if each in cycles):
        gain = _SEASON_GAIN if cycle == "year" else 1.0
        for harmonic in range(1, WAVES[cycle][1] + 1):
            for wave in ("sin", "cos"):
                yield Part(f"{name} {cycle} {wave} {harmonic}", gain=gain)
    if MONTH in cycles:
        knots = tuple((day - 16) / 8 for day in range(1, 32))
        yield Part(f"{name} day of month", 16, 8, knots, ramp_height)
        yield Part(f"{name} last of month")


def cycle_values(seconds: NDArray[np.float64], cycles: Collection[str]) -> Iterator[Any]:
    """The values of each of `cycle_parts`."""
    for cycle in (each for each in WAVES if each in cycles):
        period, harmonics = WAVES[cycle]
        times = seconds // DAY * DAY if cycle == "week" else seconds
        angles = (times % period * (2 * np.pi / period)).astype(np.float32)
        for harmonic in range(1, harmonics + 1):
            yield from (np.sin(harmonic * angles), np.cos(harmonic * angles))
    if MONTH in cycles:
        yield from _days_of_month(seconds)


def _days_of_month(seconds: NDArray[np.float64]) -> tuple[Any, Any]:
    """The day of the month, and 1 if it is the last."""
    is_missing = ~(abs(seconds) < 1e15)
    days = (np.where(is_missing, 0, seconds) // DAY).astype(np.int64).astype("M8[D]")
    months = days.astype("M8[M]")
    next_days = days + np.timedelta64(1, "D")
    day, is_last = (days - months).astype(float) + 1, next_days.astype("M8[M]") != months
    return np.where(is_missing, np.nan, day), np.where(is_missing, np.nan, is_last)
