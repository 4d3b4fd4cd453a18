"""Notice new rows that are unlike those in training."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rosenblatt.estimators.warning import warn
from rosenblatt.tables.cells import Cells
from rosenblatt.tables.columns import Column, Date, Number
from rosenblatt.tables.indicators import Category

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
        missing, unseen = _missing_and_unseen(column, cells, values)
        if not isinstance(column, Number):
            counts = np.bincount(values.indices)
            rare = int(counts[counts <= 2].sum()) if isinstance(column, Category) else 0
            return cls(len(cells), missing, unseen + rare)
        if missing == len(cells):
            return cls(len(cells), missing)
        high = np.inf if isinstance(column, Date) else float(np.nanmax(values))
        return cls(len(cells), missing, 0, float(np.nanmin(values)), high)


def _missing_and_unseen(column: Column, cells: Cells, values: Any) -> tuple[int, int]:
    if isinstance(column, Number):
        return int(np.count_nonzero(np.isnan(values))), 0
    has_no_feature = np.diff(values.indptr) == 0
    if not isinstance(column, Category):
        return int(has_no_feature.sum()), 0
    texts, positions = cells.keeping(column.levels).distinct
    is_missing = positions == len(texts)
    if "" not in column.levels:  # a blank that found a level stands for "NA" or "None"
        is_missing &= has_no_feature
    return int(is_missing.sum()), int((has_no_feature & ~is_missing).sum())


class Drift:
    """Counts each column's unusual rows, which may come a block at a time."""

    def __init__(self, profiles: dict[str, Profile]) -> None:
        self._profiles = profiles
        self._counts = {name: np.zeros(3, int) for name in profiles}  # rows, missing, unfamiliar
        self._columns: dict[str, Column] = {}

    def add(self, column: Column, cells: Cells, values: Any) -> None:
        if profile := self._profiles.get(column.name):
            missing, unfamiliar = _missing_and_unseen(column, cells, values)
            if isinstance(column, Number):
                slack = 1e-4 * column.spread  # for values that were rounded when they were saved
                is_outside = (values < profile.low - slack) | (values > profile.high + slack)
                unfamiliar = int(np.count_nonzero(is_outside))
            self._columns[column.name] = column
            self._counts[column.name] += len(cells), missing, unfamiliar

    def messages(self) -> list[str]:
        return [message for name in self._profiles if (message := self._message(name))]

    def warn(self) -> None:
        for message in self.messages():
            warn(message, DriftWarning)

    def _message(self, name: str) -> str:
        profile, (rows, missing, unfamiliar) = self._profiles[name], self._counts[name].tolist()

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
        column = self._columns[name]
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
