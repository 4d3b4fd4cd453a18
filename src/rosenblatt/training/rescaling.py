"""Choose a state's scaling from its first rows, and revise it when later rows call for another.

The scaling is reviewed whenever the rows seen have doubled, from those since the last review, so a
bad start is forgotten. Rows far outside it are outliers, unless they keep coming.
"""

import math
import zlib

import numpy as np
from numpy.typing import NDArray

from rosenblatt.engine.data import FACTOR, OFFSET, SHIFT, Matrix
from rosenblatt.engine.network import Floats
from rosenblatt.training.datasets import Rows
from rosenblatt.training.diagnosis import diagnose
from rosenblatt.training.mapped import BLOCK_NUMBERS
from rosenblatt.training.scaling import (
    ROWS_FOR_A_SPREAD,
    SMALLEST_INPUT_SPREAD,
    SMALLEST_TARGET_SPREAD,
    ColumnStatistics,
    Scaling,
    ScalingMonitor,
    is_far_from_unit_scale,
    measure_columns,
    without_outliers,
)
from rosenblatt.training.state import State

_INPUTS, _TARGETS = range(2)
_TOLERANCE = 2.0  # a column whose scale is right within this factor is left alone
_SLACK_FOR_GIVEN_WEIGHTS = 5.0  # near unit scale they train just as they would elsewhere
_REACH = 16.0  # a row with a scaled value beyond this is an outlier
_MOST_DRIFT = 4.0  # in standard deviations
_MOST_OUTLIERS = 8
_USUAL_OUTLIERS = 0.05  # for each other row
_YOUTH = 1024  # rows, before which random weights have learned nothing worth converting
_LARGE_WEIGHT = 4.0
_ROWS_FOR_A_REVIEW = 16
_LOOKS_PER_REVIEW = 32  # calls that are measured, since that takes longer than a small step
_ROWS_PER_GLANCE = 8  # for outliers, where that can wait
_SAMPLE_ROWS = 1024


def choose_scaling(state: State, rows: Rows, is_auto: bool, given_layers: int) -> None:
    """Scale a state that has its weights, and has not trained.

    So many of its first layers were given by the user, and keep their meaning.
    """
    measured = _measure(state, rows)
    for name, columns in zip("Xy", measured, strict=False):
        if not columns.is_finite:
            raise ValueError(
                f"Input {name} has values up to {columns.peak.max():.3g}, too large to standardise."
            )
    state.monitor = ScalingMonitor(_digest(_sample(rows)), has_given_weights=given_layers > 0)
    is_whole = given_layers == len(state.network.biases)
    raw = state.copy() if is_whole else None
    for side, columns in enumerate(measured):
        scalings, is_given = list(state.scalings), (given_layers > 0, is_whole)[side]
        guess = _spread_for_weights(state, side) if is_given else None
        scalings[side] = _wanted(state, side, columns, is_auto, guess)
        if is_given:
            with np.errstate(over="ignore", invalid="ignore"):
                state.rescale(*scalings)
        else:
            state.input_scaling, state.target_scaling = scalings
    if raw is None and len(measured) > _TARGETS:
        _start_at_constant_targets(state, measured[_TARGETS])
    if raw and is_auto and _has_grown(state, raw):
        # These weights belong to raw units. If they are trained, scaled inputs make the steps
        # gentle, and scaled targets would undo that. If not, only raw steps can move them.
        data = rows.examples(raw.network.dtype)
        is_trained = state.is_finite() and diagnose(raw, data).skill > 0
        raw.rescale((state if is_trained else raw).input_scaling, raw.target_scaling)
        vars(state).update(vars(raw), monitor=None)


def revise_scaling(state: State, rows: Rows, is_partial: bool) -> None:
    """Take note of a later call's rows, before it trains on them."""
    monitor, seen = state.monitor, state.rows_seen
    assert monitor is not None
    count = rows.size
    passed = seen ^ (seen + count)  # at least 2**k if the call passes a multiple of 2**k
    is_due = passed > seen or not is_partial
    is_watched = is_due or passed * _LOOKS_PER_REVIEW > seen
    # Where steps are bounded, there is time to see whether outliers keep coming.
    is_robust = state.network.loss.function.is_robust
    can_wait = seen >= _YOUTH and (state.solver == "adam" or is_robust)
    if can_wait and passed < _ROWS_PER_GLANCE and not (is_watched or monitor.outliers):
        return
    sample = _sample(rows)
    far = _outliers(state, sample)
    if far is None and not (is_watched or monitor.outliers):
        return
    if (digest := _digest(sample)) == monitor.digest:
        return
    outliers = 0 if far is None else int(far.sum())
    usual = 1 if is_robust else _USUAL_OUTLIERS
    excess = max(0.0, monitor.outliers + outliers - usual * (len(sample.targets) - outliers))
    state.monitor = monitor = monitor._replace(outliers=excess)
    if far is not None and excess > (_MOST_OUTLIERS if can_wait else 0):
        state.monitor = monitor._replace(outliers=0.0)
        if is_partial:
            _adopt(state, _widened(state, _measure(state, sample)))
        else:
            _review(state, _measure(state, rows))
        far = _outliers(state, sample)
    if not is_watched or (far is not None and far.all()):
        return
    measured = _measure(state, sample if far is None else sample.of(np.flatnonzero(~far)))
    if not all(columns.is_finite for columns in measured):
        return
    if monitor.recent and is_partial:
        measured = tuple(map(ColumnStatistics.joined, monitor.recent, measured))
    if is_due and measured[0].rows >= _ROWS_FOR_A_REVIEW:
        is_stream = is_partial and count <= seen
        _review(state, tuple(map(_drifting, measured, state.scalings)) if is_stream else measured)
        state.monitor = state.monitor._replace(recent=(), digest=digest)
    else:
        state.monitor = state.monitor._replace(recent=measured)


def _measure(state: State, rows: Rows) -> tuple[ColumnStatistics, ...]:
    """The inputs' statistics, and then the targets' if they are numbers."""
    sides = [rows.X]
    if not state.has_classes:
        is_robust = state.network.loss.function.is_robust
        sides.append(without_outliers(rows.targets) if is_robust else rows.targets)
    return tuple(measure_columns(values, rows.weights, rows.subset) for values in sides)


def _wanted(
    state: State, side: int, columns: ColumnStatistics, is_auto: bool, guess: Floats | None
) -> Scaling:
    """The scaling for these columns. `guess` is the spread of those that show none."""
    network, now = state.network, state.scalings[side]
    if side == _TARGETS and not state.can_scale_targets:
        return now
    centres = network.biases[-side] and (side == _INPUTS or state.output == "identity")
    least = (SMALLEST_INPUT_SPREAD, SMALLEST_TARGET_SPREAD)[side]
    slack = _SLACK_FOR_GIVEN_WEIGHTS if state.monitor and state.monitor.has_given_weights else 1
    is_far = is_far_from_unit_scale(columns, network.dtype, least, slack)
    if side == _TARGETS and columns.rows >= ROWS_FOR_A_SPREAD:
        is_far |= not (columns.varying(network.dtype).all() or columns.is_one_signal)
    elif side == _TARGETS and guess is not None:
        is_far |= 0 < guess.min() < least / _REACH
    if is_auto and not (is_far or now.is_active):
        return now
    if not (centres or now.is_active):
        guess = abs(columns.mean) if side == _TARGETS else None
    return Scaling.standardising(columns, network.dtype, centres, guess)


def _spread_for_weights(state: State, side: int) -> Floats:
    """The spread of each column at which its given weights would be of the usual size, or 0."""
    weights = state.layers[-side][0].astype(float)
    size = np.sqrt((weights**2).mean(axis=1 - side) * sum(weights.shape) / 2)
    return size if side == _TARGETS else np.divide(1, size, out=size, where=size > 0)  # type: ignore[no-any-return]


def _start_at_constant_targets(state: State, targets: ColumnStatistics) -> None:
    """Start an output whose target hardly varies at that value, since steps never settle on it."""
    if state.target_scaling.is_active and targets.rows >= ROWS_FOR_A_SPREAD:
        scaling, (weights, bias) = state.target_scaling, state.layers[-1]
        is_narrow = (targets.spread * scaling.factor < 0.1) & state.network.biases[-1]
        weights[:, is_narrow] = bias[is_narrow] = 0
        # The scaled mean may miss 0 or 1 by a bit, which Adam would magnify.
        mean = (targets.mean.astype(bias.dtype) - scaling.shift) * scaling.factor
        if state.is_log:
            np.log(mean, out=bias, where=is_narrow & (mean > 0))
        else:
            bias[is_narrow] = mean[is_narrow]


def _drifting(columns: ColumnStatistics, scaling: Scaling) -> ColumnStatistics:
    """The columns with room for their drift, since a stretch of sorted rows is narrower than all."""
    drifted = np.hypot(columns.spread, _TOLERANCE * (columns.mean - scaling.shift))
    spread = np.minimum(drifted, _MOST_DRIFT * columns.spread)
    return columns._replace(spread=spread) if scaling.is_centred else columns


def _review(state: State, measured: tuple[ColumnStatistics, ...]) -> None:
    wanted = [
        _wanted(state, side, columns, True, 1 / state.scalings[side].factor)
        for side, columns in enumerate(measured)
        if columns.is_finite
    ]
    if len(wanted) == len(measured):
        _adopt(state, wanted)


def _widened(state: State, measured: tuple[ColumnStatistics, ...]) -> list[Scaling]:
    """Scalings that reach these rows, and keep their centres so as to reach the earlier ones too."""
    scalings = []
    for side, (now, columns) in enumerate(zip(state.scalings, measured, strict=False)):
        distance = np.hypot(columns.mean - now.shift, columns.spread)
        is_out = np.isfinite(distance) & (distance * now.factor > _TOLERANCE)
        is_fixed = side == _TARGETS and not state.can_scale_targets
        factor = np.divide(1, distance, out=now.factor.astype(float), where=is_out & (not is_fixed))
        scalings.append(Scaling.of(now.shift, factor, state.network.dtype, now.is_centred))
    return scalings


def _adopt(state: State, wanted: list[Scaling]) -> None:
    """Move the columns that are out of tolerance to their `wanted` scaling."""
    scalings, is_changed = list(state.scalings), False
    for side, (now, new) in enumerate(zip(state.scalings, wanted, strict=False)):
        ratio = abs(np.log(new.factor) - np.log(now.factor))
        moves = (ratio > math.log(_TOLERANCE)) | (abs(new.shift - now.shift) > 1 / new.factor)
        if moves.any():
            shift, factor = np.where(moves, [new.shift, new.factor], [now.shift, now.factor])
            is_centred = new.is_centred or now.is_centred
            scalings[side] = Scaling.of(shift, factor, state.network.dtype, is_centred)
            is_changed = True
    if not is_changed:
        return
    monitor, converted = state.monitor, state.copy()
    assert monitor is not None
    with np.errstate(over="ignore", invalid="ignore"):
        converted.rescale(*scalings)
    is_young = state.rows_seen < _YOUTH and not monitor.has_given_weights
    # Weights that do not suit the new scale stay as they are in scaled units, to be trained anew.
    if not (is_young or _has_grown(converted, state)):
        state.parameters[...] = converted.parameters
    elif monitor.has_given_weights:
        return
    state.input_scaling, state.target_scaling = scalings
    # The moments and the losses were in the old units.
    state.step, state.vectors[1:], state.best_loss, state.stale_epochs = 0, 0, math.inf, 0


def _has_grown(converted: State, state: State) -> bool:
    """Whether converting made weights too large for the optimiser's steps to move."""
    limit = max(_LARGE_WEIGHT, _TOLERANCE * float(abs(state.parameters).max()))
    return not abs(converted.parameters).max() <= limit


def _outliers(state: State, rows: Rows) -> NDArray[np.bool_] | None:
    """Which rows are far outside the scale, or None if none is."""
    far = _beyond_reach(rows.X, state.input_scaling)
    if not state.has_classes:
        by_target = _beyond_reach(rows.targets, state.target_scaling)
        if by_target is not None:
            return by_target if far is None else far | by_target
    return far


def _beyond_reach(values: Matrix, scaling: Scaling) -> NDArray[np.bool_] | None:
    table, size = scaling.table, scaling.size
    if isinstance(values, np.ndarray):
        if scaling.is_active:
            # As a table of one row, which NumPy need not broadcast against another.
            values = values - table[SHIFT, None, :size]
            values *= table[FACTOR, None, :size]
        # One quick sum clears most small calls.
        if values.size < _REACH**2 and np.vdot(values, values) <= _REACH**2:
            return None
        beyond = abs(values) > _REACH
        return np.count_nonzero(beyond, axis=1) > 0 if np.count_nonzero(beyond) else None
    shift, factor = table[SHIFT].take(values.indices), table[FACTOR].take(values.indices)
    beyond, far_zeros = abs((values.data - shift) * factor) > _REACH, abs(table[OFFSET]) > _REACH
    if not (np.count_nonzero(beyond) or np.count_nonzero(far_zeros)):
        return None
    # Count each row as if it were all zeros, and put that right for each stored value.
    sums = np.append(0, np.cumsum(beyond.astype(int) - far_zeros[values.indices]))
    far = np.diff(sums[values.indptr]) + far_zeros.sum() > 0
    return far if far.any() else None


def _sample(rows: Rows) -> Rows:
    """Evenly spaced rows of those that count, few enough to copy."""
    chosen, count = rows.subset, len(rows.targets)
    if chosen is None and rows.weights is None and count <= _ROWS_FOR_A_REVIEW:
        return rows
    if rows.weights is not None and not rows.weights.all():
        counts = rows.weights > 0
        chosen = np.flatnonzero(counts) if chosen is None else chosen[counts[chosen]]
    count = count if chosen is None else len(chosen)
    most = max(8 * _ROWS_FOR_A_REVIEW, min(_SAMPLE_ROWS, BLOCK_NUMBERS // rows.X.shape[1]))
    if count <= most:
        return rows if chosen is None else rows.of(chosen)
    positions = np.arange(most) * count // most
    return rows.of(positions if chosen is None else chosen[positions])


def _digest(rows: Rows) -> int:
    """A checksum that is the same for dense and sparse storage."""
    values = rows.X if isinstance(rows.X, np.ndarray) else rows.X.data
    return zlib.crc32(values[values != 0].data, zlib.crc32(rows.targets.tobytes()))
