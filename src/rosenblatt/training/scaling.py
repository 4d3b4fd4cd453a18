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
_LARGEST_OFFSET = 1.1  # in standard deviations; a logic gate's is 1
_SMALLEST_PEAK = 0.25
SMALLEST_INPUT_SPREAD = 0.4
SMALLEST_TARGET_SPREAD = 0.7
_MANY_COLUMNS = 64
_LARGEST_SIGNAL_OFFSET = 1.6
_SMALLEST_SIGNAL_SPREAD = 0.5
ROWS_FOR_A_SPREAD = 4
_RARELY_FILLED = 0.1


class ColumnStatistics(NamedTuple):
    """Weighted statistics of each column."""

    mean: Floats
    spread: Floats  # the standard deviation
    peak: Floats  # the largest magnitude
    filled: Floats  # the share of values that are not zero
    rows: int

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self.spread).all())

    @property
    def is_one_signal(self) -> bool:
        """Many columns within ±1, such as pixels or an embedding, are taken as a whole."""
        return bool(len(self.peak) >= _MANY_COLUMNS and self.peak.max() <= 1)

    def joined(self, other: "ColumnStatistics") -> "ColumnStatistics":
        """The statistics of both sets of rows."""
        rows = self.rows + other.rows
        share, apart = other.rows / rows, other.mean - self.mean
        within = np.hypot(self.spread * (1 - share) ** 0.5, other.spread * share**0.5)
        return ColumnStatistics(
            self.mean + share * apart,
            np.hypot(within, apart * (share * (1 - share)) ** 0.5),
            np.maximum(self.peak, other.peak),
            self.filled + share * (other.filled - self.filled),
            rows,
        )

    def varying(self, dtype: DType) -> NDArray[np.bool_]:
        """Which columns vary by more than rounding: their own, or that of the other columns."""
        varies = self.spread > max(1e-13, float(np.finfo(dtype).eps)) * self.peak
        if self.rows < ROWS_FOR_A_SPREAD or not varies.any():
            return np.zeros_like(varies)
        ordered = np.sort(self.spread[varies])  # since `np.quantile` takes a tenth of a small fit
        places = np.array([0.5, 0.9]) * (len(ordered) - 1)
        typical, wide = np.interp(places, np.arange(len(ordered)), ordered)
        # Many columns of one size share a unit, as an embedding's do. Others may each have their own.
        are_alike = varies.sum() >= _MANY_COLUMNS and wide < 4 * typical
        return varies & (self.spread > min(typical, 1) * (5e-5 if are_alike else 1e-15))


class ScalingMonitor(NamedTuple):
    """What a state remembers of its rows, in order to revise its scaling."""

    digest: int  # of the rows at the last review, which say nothing new if they come again
    recent: tuple[ColumnStatistics, ...] = ()  # inputs and any numeric targets, since then
    outliers: float = 0.0  # rows far outside the scale, less an allowance for the others
    has_given_weights: bool = False


def measure_columns(X: Matrix, weights: Floats | None, subset: Indices | None) -> ColumnStatistics:
    data, count = as_examples(X, X.dtype, None, weights, subset), X.shape[1]
    table, total = np.zeros((statistics.PEAK + 1, round_up(count, _PADDING))), np.zeros(1)
    counted = np.ones(1) if weights is None else weights if subset is None else weights[subset]
    row = int((counted > 0).argmax() if subset is None else subset[(counted > 0).argmax()])
    first = X[row : row + 1]
    table[statistics.PIVOT, :count] = first if isinstance(first, np.ndarray) else first.toarray()
    rows_per_call = int(CALL_WORK / 16 / (1 + X.size / X.shape[0])) + 1
    for start in range(0, data.size, rows_per_call):
        stop = min(start + rows_per_call, data.size)
        statistics.sum_columns(data, start, stop, table, total)
    pivot, weight, sums, squares, peak = table[:, :count]
    with np.errstate(all="ignore"):
        zeros = total - weight
        offset = (sums - zeros * pivot) / total
        variance = (squares + zeros * pivot * pivot) / total - offset * offset
        spread = np.sqrt(np.maximum(variance, 0))
        return ColumnStatistics(pivot + offset, spread, peak, weight / total, data.size)


def is_far_from_unit_scale(
    columns: ColumnStatistics, dtype: DType, least: float, slack: float
) -> bool:
    """Whether any column is large, narrower than `least` or off centre; the last two by `slack`."""
    if np.hypot(columns.mean, columns.spread).max() > _LARGEST_RMS:
        return True
    peak = columns.peak.max()
    if columns.rows < ROWS_FOR_A_SPREAD or peak == 0:
        return False
    dense = columns.varying(dtype) & (columns.filled > 0.5)
    spread = columns.spread * slack
    if columns.is_one_signal and dense.any():
        offset, length = np.hypot.reduce(columns.mean), np.hypot.reduce(spread)
        return bool(length < max(_SMALLEST_SIGNAL_SPREAD, offset / _LARGEST_SIGNAL_OFFSET))
    is_narrow = spread < np.maximum(least, abs(columns.mean) / _LARGEST_OFFSET)
    return bool(peak < _SMALLEST_PEAK or (dense & is_narrow).any())


def without_outliers(values: Floats) -> Floats:
    """Values clipped to Tukey's fences, so that a few wild ones cannot set the scale."""
    step = max(1, BLOCK_NUMBERS // len(values))  # columns at a time, since a quantile copies them
    low, high = np.hstack([
        np.quantile(values[:, first : first + step], [0.25, 0.75], axis=0)
        for first in range(0, values.shape[1], step)
    ])  # fmt: skip
    reach = np.where(high > low, 1.5 * (high - low), np.inf)
    return copy_of(values, values.dtype, lambda rows: np.clip(rows, low - reach, high + reach))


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
    def standardising(
        cls, columns: ColumnStatistics, dtype: DType, centres: bool, guess: Floats | None = None
    ) -> "Scaling":
        """A scaling to unit spread. `centres` is False where there is no bias to carry the shift.

        A column that does not vary is divided by its `guess`, where that is above zero.
        """
        magnitude, varies = np.hypot(columns.mean, columns.spread), columns.varying(dtype)
        # Dividing a column of nearly all zeros by its spread would make its few values enormous.
        with np.errstate(divide="ignore", invalid="ignore"):
            rarity = np.sqrt(np.maximum(1, _RARELY_FILLED / columns.filled))
            divisor = (columns.spread if centres else magnitude) * rarity
        # A column that is constant so far may vary later: guess from itself, and from the others.
        typical = float(np.median(divisor[varies])) if varies.any() else float(np.median(magnitude))
        if columns.is_one_signal:  # whose faint columns are noise
            divisor = np.maximum(divisor, typical / 4)
        usual = np.maximum(magnitude, max(typical, 1))
        usual = usual if guess is None else np.where(guess > 0, guess, usual)
        divisor = np.where(varies, divisor, usual)
        tiny = float(np.finfo(dtype).tiny)
        return cls.of(columns.mean * centres, 1 / np.clip(divisor, tiny, 1 / tiny), dtype, centres)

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
