"""Decide whether columns need standardising, and convert weights between the two units."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rosenblatt.engine import statistics
from rosenblatt.engine.data import FACTOR, OFFSET, SHIFT, Matrix, as_examples
from rosenblatt.engine.network import DType, Floats, Indices, round_up
from rosenblatt.training.mapped import BLOCK_NUMBERS, copy_of
from rosenblatt.training.threads import CALL_WORK

_PADDING = 16  # the widest vector, so that a scaling suits any processor

# The sane range. docs/networks.md gives the rule in words.
_LARGEST_RMS = 4.0
_SMALLEST_PEAK = 0.25
_SMALLEST_SPREAD = 0.02
_IMAGE_COLUMNS = 64
_ROWS_FOR_A_SPREAD = 4
_RARELY_FILLED = 0.1


class Columns(NamedTuple):
    """Weighted statistics of each column."""

    mean: Floats
    spread: Floats  # the standard deviation
    peak: Floats  # the largest magnitude
    filled: Floats  # the share of values that are not zero
    rows: int

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self.spread).all())


def measure_columns(X: Matrix, weights: Floats | None, subset: Indices | None) -> Columns:
    data, count = as_examples(X, X.dtype, None, weights, subset), X.shape[1]
    table, total = np.zeros((statistics.PEAK + 1, round_up(count, _PADDING))), np.zeros(1)
    counted = np.ones(1) if weights is None else weights if subset is None else weights[subset]
    row = int((counted > 0).argmax() if subset is None else subset[(counted > 0).argmax()])
    first = X[row : row + 1]
    table[statistics.PIVOT, :count] = first if isinstance(first, np.ndarray) else first.toarray()
    rows_per_call = int(CALL_WORK / 16 / (1 + X.size / X.shape[0])) + 1
    for start in range(0, data.size, rows_per_call):
        statistics.sum_columns(
            X.dtype, data, start, min(start + rows_per_call, data.size), table, total
        )
    pivot, weight, sums, squares, peak = table[:, :count]
    with np.errstate(all="ignore"):
        zeros = total - weight
        offset = (sums - zeros * pivot) / total
        variance = (squares + zeros * pivot * pivot) / total - offset * offset
        return Columns(
            pivot + offset, np.sqrt(np.maximum(variance, 0)), peak, weight / total, data.size
        )


def is_far_from_unit_scale(columns: Columns) -> bool:
    if np.hypot(columns.mean, columns.spread).max() > _LARGEST_RMS:
        return True
    peak = columns.peak.max()
    if columns.rows < _ROWS_FOR_A_SPREAD or peak == 0:
        return False
    if peak < _SMALLEST_PEAK:
        return True
    if peak <= 1 and len(columns.peak) >= _IMAGE_COLUMNS:
        return False
    is_narrow = _varies(columns) & (columns.spread < _SMALLEST_SPREAD) & (columns.filled > 0.5)
    return bool(is_narrow.any())


def without_outliers(values: Floats) -> Floats:
    """Values clipped to Tukey's fences, so that a few wild ones cannot set the scale."""
    step = max(1, BLOCK_NUMBERS // len(values))  # columns at a time, since a quantile copies them
    low, high = np.hstack([
        np.quantile(values[:, first : first + step], [0.25, 0.75], axis=0)
        for first in range(0, values.shape[1], step)
    ])  # fmt: skip
    reach = np.where(high > low, 1.5 * (high - low), np.inf)
    return copy_of(values, values.dtype, lambda rows: np.clip(rows, low - reach, high + reach))


def _varies(columns: Columns) -> NDArray[np.bool_]:
    """A difference in the last few bits is rounding, not variation."""
    return columns.spread > 1e-13 * columns.peak


class Scaling(NamedTuple):
    """A value is used as (value − shift)·factor."""

    table: Floats  # as the kernels read it
    size: int
    is_active: bool = False
    is_centred: bool = False

    @classmethod
    def none(cls, size: int, dtype: DType) -> "Scaling":
        table = np.zeros((OFFSET + 1, round_up(size, _PADDING)), dtype)
        table[FACTOR] = 1
        return cls(table, size)

    @classmethod
    def standardising(cls, columns: Columns, dtype: DType, centres: bool) -> "Scaling":
        """`centres` is False where there is no bias to carry the shift."""
        magnitude = np.hypot(columns.mean, columns.spread)
        varies = _varies(columns) & (columns.rows >= _ROWS_FOR_A_SPREAD)
        # Dividing a column of nearly all zeros by its spread would make its few values enormous.
        with np.errstate(divide="ignore", invalid="ignore"):
            rarity = np.sqrt(np.maximum(1, _RARELY_FILLED / columns.filled))
            divisor = (columns.spread if centres else magnitude) * rarity
        # A column that is constant so far may vary later: guess from itself, and from the others.
        typical = float(np.median(divisor[varies])) if varies.any() else float(np.median(magnitude))
        divisor = np.where(varies, divisor, np.maximum(magnitude, max(typical, 1)))
        return cls.of(
            columns.mean * centres, 1 / np.maximum(divisor, np.finfo(dtype).tiny), dtype, centres
        )

    @classmethod
    def of(cls, shift: Floats, factor: Floats, dtype: DType, is_centred: bool) -> "Scaling":
        size = len(shift)
        table = cls.none(size, dtype).table
        table[SHIFT, :size], table[FACTOR, :size] = shift, factor
        table[OFFSET] = -table[SHIFT] * table[FACTOR]
        return cls(table, size, is_active=True, is_centred=is_centred)

    @property
    def shift(self) -> Floats:
        return self.table[SHIFT, : self.size]

    @property
    def factor(self) -> Floats:
        return self.table[FACTOR, : self.size]

    def undo(self, scaled: Floats) -> Floats:
        return scaled / self.factor + self.shift if self.is_active else scaled

    # The conversions below take and give float64.

    def first_layer_for_users(self, weights: Floats, bias: Floats) -> tuple[Floats, Floats]:
        raw = weights * self.factor[:, None]
        return raw, bias - np.einsum("i,ij->j", self.shift, raw)

    def first_layer_from_users(self, weights: Floats, bias: Floats) -> tuple[Floats, Floats]:
        return weights / self.factor[:, None], bias + np.einsum("i,ij->j", self.shift, weights)

    def last_layer_for_users(
        self, weights: Floats, bias: Floats, is_log: bool
    ) -> tuple[Floats, Floats]:
        if is_log:
            return weights, bias - np.log(self.factor, dtype=float)
        return weights / self.factor, bias / self.factor + self.shift

    def last_layer_from_users(
        self, weights: Floats, bias: Floats, is_log: bool
    ) -> tuple[Floats, Floats]:
        if is_log:
            return weights, bias + np.log(self.factor, dtype=float)
        return weights * self.factor, (bias - self.shift) * self.factor
