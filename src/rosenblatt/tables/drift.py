"""Notice new rows that are unlike those in training."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rosenblatt.estimators.warning import warn
from rosenblatt.tables.cells import Cells
from rosenblatt.tables.columns import Column, Date, Number
from rosenblatt.tables.indicators import Category

Flags = NDArray[np.bool_]

_FALSE_ALARMS = 0.01  # the probability for one row like those in training; more rows make it less


class DriftWarning(UserWarning):
    """Most of a column's values are missing, unseen in training, or outside the training range."""


@dataclass(frozen=True)
class Profile:
    """A summary of a column's values in training."""

    rows: int
    missing: int
    rare: int = 0  # rows whose level would have had no feature, if that row had been new
    low: float = -np.inf
    high: float = np.inf

    @classmethod
    def of(cls, column: Column, cells: Cells, values: Any) -> "Profile":
        """The profile of these cells, which the column has read as `values`."""
        missing, unseen = map(_count, _missing_and_unseen(column, cells, values))
        if not isinstance(column, Number):
            counts = np.bincount(values.indices)
            rare = int(counts[counts <= 2].sum()) if isinstance(column, Category) else 0
            return cls(len(cells), missing, unseen + rare)
        if missing == len(cells):
            return cls(len(cells), missing)
        high = np.inf if isinstance(column, Date) else float(np.nanmax(values))
        return cls(len(cells), missing, 0, float(np.nanmin(values)), high)

    def usual_range(self, column: Number) -> tuple[float, float]:
        slack = 1e-4 * column.spread  # for values that were rounded when they were saved
        return self.low - slack, self.high + slack

    def unusual_rows(self, column: Column, cells: Cells, values: Any) -> tuple[Flags, Flags]:
        """Which rows are missing, and which are unfamiliar: of an unseen level, or out of range."""
        is_missing, is_unseen = _missing_and_unseen(column, cells, values)
        if not isinstance(column, Number):
            return is_missing, is_unseen
        low, high = self.usual_range(column)
        return is_missing, (values < low) | (values > high)


def _count(flags: Flags) -> int:
    return int(np.count_nonzero(flags))


def _missing_and_unseen(column: Column, cells: Cells, values: Any) -> tuple[Flags, Flags]:
    """Which rows are missing, and which are of a level that has no feature."""
    none = np.zeros(len(cells), bool)
    if isinstance(column, Number):
        return np.isnan(values), none
    has_no_feature = np.diff(values.indptr) == 0
    if not isinstance(column, Category):
        return has_no_feature, none
    texts, positions = cells.keeping(column.levels).distinct
    is_missing = positions == len(texts)
    if "" not in column.levels:  # a blank that found a level stands for "NA" or "None"
        is_missing &= has_no_feature
    return is_missing, has_no_feature & ~is_missing


class Drift:
    """A count of each column's unusual rows, which may come a block at a time, among all its `rows`."""

    def __init__(self, profiles: dict[str, Profile]) -> None:
        self._profiles = profiles
        self.rows = 0
        self._unusual: dict[str, tuple[Column, int, int]] = {}  # with its missing and unfamiliar

    def add(self, column: Column, cells: Cells, values: Any) -> None:
        if profile := self._profiles.get(column.name):
            self.count(column, *map(_count, profile.unusual_rows(column, cells, values)))

    def count(self, column: Column, missing: int, unfamiliar: int) -> None:
        if missing or unfamiliar:
            _, were_missing, were_unfamiliar = self._unusual.get(column.name, (column, 0, 0))
            missing, unfamiliar = were_missing + missing, were_unfamiliar + unfamiliar
            self._unusual[column.name] = column, missing, unfamiliar

    def messages(self) -> list[str]:
        names = [name for name in self._profiles if name in self._unusual] if self._unusual else []
        return [message for name in names if (message := self._message(name))]

    def warn(self) -> None:
        for message in self.messages():
            warn(message, DriftWarning)

    def _message(self, name: str) -> str:
        profile, rows = self._profiles[name], self.rows
        column, missing, unfamiliar = self._unusual[name]

        def is_mostly(count: int, in_training: int) -> bool:
            usual = min(1, (in_training + 2) / (profile.rows + 1))
            if 2 * count <= rows * (1 + usual):
                return False
            from scipy.special import bdtrc  # noqa: PLC0415 (slow to import, and seldom reached)

            return bool(bdtrc(count - 1, rows, usual) < _FALSE_ALARMS / min(rows, 100))

        if not (
            is_mostly(missing, profile.missing)
            or is_mostly(unfamiliar, profile.rare)
            or is_mostly(missing + unfamiliar, profile.missing + profile.rare)
        ):
            return ""
        if isinstance(column, Date):
            unusual = "earlier than any in training"
        elif isinstance(column, Number):
            unusual = f"outside the training range, {profile.low:g} to {profile.high:g}"
        else:
            unusual = "of levels unseen in training"
        counts = {unusual: unfamiliar, "missing": missing}
        faults = [f"{count / rows:.0%} are {fault}" for fault, count in counts.items() if count]
        return (
            f"Column {name!r} is unlike the training data. Of its {rows:,} value(s), "
            f"{', and '.join(faults)}. The answers for those rows may be wrong."
        )
