"""What a table's networks assume of each feature: how much it may matter, and how well it must prove it.

A feature's *gain* multiplies it. Under Adam that scales both its first weights and their steps.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rosenblatt.engine.network import Floats
from rosenblatt.tables.columns import Column, Number
from rosenblatt.tables.findings import Importances
from rosenblatt.tables.indicators import Category
from rosenblatt.tables.plain_encoder import PlainTableEncoder

_RARE_LEVEL = 10  # rows, at which a level's gain is √½
_WORD_GAIN = 0.2
_FAMILIAR = 0.9  # the gain below which a feature's weights start at zero
_LOWEST_GAIN, _HIGHEST_GAIN = 0.02, 1.5
# Columns are irrelevant if so many are each within so many errors of no use, and together bring
# less than that share of what the others do.
_MANY_COLUMNS, _DOUBTFUL, _NEGLIGIBLE = 8, 2.5, 0.02
# The lasso's strengths, in standard errors of a feature's gradient.
_ON_RAMPS, _ON_VALUES, _ON_LEVELS = 0.5, 0.2, 0.3


def first_gains(encoder: PlainTableEncoder) -> Floats:
    """Each feature's gain. It is low for rare levels and words, which could memorise a few rows."""

    def of(column: Column) -> Any:
        if isinstance(column, Category):
            return np.sqrt(1 - _RARE_LEVEL / (np.array(column.counts) + _RARE_LEVEL))
        if isinstance(column, Number):
            return [part.gain for part in column.parts for _ in part.features]
        return np.full(column.width, _WORD_GAIN)

    return np.concatenate([of(column) for column in encoder.columns_in_feature_order()])


def are_unfamiliar(encoder: PlainTableEncoder) -> NDArray[np.bool_]:
    return first_gains(encoder) < _FAMILIAR


def are_irrelevant(importances: Importances) -> NDArray[np.bool_]:
    rises, errors = importances
    is_doubtful = rises < _DOUBTFUL * errors
    adds_nothing = rises[is_doubtful].sum() < _NEGLIGIBLE * rises[~is_doubtful].sum()
    return is_doubtful & (is_doubtful.sum() >= _MANY_COLUMNS) & adds_nothing  # type: ignore[no-any-return]


def informed_gains(encoder: PlainTableEncoder, importances: Importances, is_graded: bool) -> Floats:
    """The gains, near 0 for irrelevant columns. If `is_graded`, the rest follow their importance."""
    hopeful = np.maximum(importances.rises, 0) + importances.errors + 1e-12
    typical = np.exp(np.average(np.log(hopeful), weights=np.sqrt(hopeful)))
    gains = np.clip((hopeful / typical) ** (0.25 if is_graded else 0), _LOWEST_GAIN, _HIGHEST_GAIN)
    gains[are_irrelevant(importances)] = _LOWEST_GAIN
    widths = [column.width for column in encoder.columns_in_feature_order()]
    return np.asarray(first_gains(encoder) * np.repeat(gains, widths))


def lasso_strengths(encoder: PlainTableEncoder, batch_share: float) -> Floats:
    """For each feature, the steady share of Adam's step that its weights need in order to stay.

    By chance alone, that share is about 1 / √(the batches of an epoch that have the feature).
    """
    how = encoder.expansion_
    numbers = np.full(how.width, _ON_RAMPS)
    numbers[how.firsts] = numbers[how.flags] = _ON_VALUES
    strengths = [numbers * np.sqrt(batch_share)]
    for column in encoder.columns_in_feature_order():
        if isinstance(column, Category):
            strengths.append(
                _ON_LEVELS * np.sqrt(np.maximum(batch_share, 1 / np.array(column.counts)))
            )
        elif not isinstance(column, Number):
            strengths.append(np.zeros(column.width))
    return np.concatenate(strengths)
