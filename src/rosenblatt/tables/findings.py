"""What a table's first networks show on the rows that they held out: which columns matter, and trends."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from rosenblatt.engine.data import CompactFeatures
from rosenblatt.engine.network import Floats
from rosenblatt.tables.columns import Column, Date, Number
from rosenblatt.tables.plain_encoder import PlainTableEncoder, Values
from rosenblatt.tables.prediction import Trend, examples_for, mean_outputs
from rosenblatt.training.datasets import Rows
from rosenblatt.training.prediction import assess_blocks
from rosenblatt.training.state import State

_SHUFFLED_CELLS, _FEWEST_ROWS, _MOST_ROWS = 4e6, 100, 3000  # which bound the time of a wide table
_TREND_ROWS, _TREND_DATES = 200, 12
_STRAIGHT = 0.9  # the share of the variance over time that a line must explain


class Scouting(NamedTuple):
    """Networks, and rows that none of them trained on."""

    states: Sequence[State]
    rows: Rows

    def losses(self, X: CompactFeatures) -> Floats:
        """Each row's loss, as the networks' mean, if it had those features."""
        total = np.zeros(self.rows.size)
        for state in self.states:
            data = examples_for(state, self.rows._replace(X=X))
            total += np.concatenate([losses for *_, losses in assess_blocks(state, data, 1)])
        return total / len(self.states)


class Importances(NamedTuple):
    """How much the loss rises when each column is shuffled, in the order of their features."""

    rises: Floats
    errors: Floats  # the standard error of each

    def by_input_column(self, encoder: PlainTableEncoder) -> Floats:
        """For each input column, its share of the rises, and that share's error."""
        rises = np.maximum(self.rises, 0)
        used = encoder.input_positions()
        shares = np.zeros((len(encoder.names_), 2))
        shares[used] = np.column_stack([rises, self.errors]) / (rises.sum() or 1)
        return shares


def advantage(pairs: Sequence[Scouting]) -> float:
    """The lead in loss of each pair's second network over its first, in standard errors."""
    losses = [
        [Scouting([each], rows).losses(rows.compact) for each in pair] for pair, rows in pairs
    ]
    by_row = np.concatenate([first - second for first, second in losses])
    return float(by_row.mean() * np.sqrt(len(by_row)) / (by_row.std() or 1))


def permutation_importances(
    scoutings: Sequence[Scouting], encoder: PlainTableEncoder, seed: int
) -> Importances:
    columns, generator = encoder.columns_in_feature_order(), np.random.default_rng(seed)
    most = int(np.clip(_SHUFFLED_CELLS / len(columns) ** 2, _FEWEST_ROWS, _MOST_ROWS))
    rises = []
    for states, rows in scoutings:
        some = Scouting(states, rows.of(generator.permutation(rows.size)[:most]))
        usual = some.losses(some.rows.compact)
        rises.append([some.losses(each) - usual for each in _shuffled(some.rows.compact, columns)])
    by_row = np.hstack(rises)
    return Importances(by_row.mean(axis=1), by_row.std(axis=1) / np.sqrt(by_row.shape[1]))


def _shuffled(X: CompactFeatures, columns: Sequence[Column]) -> Iterator[CompactFeatures]:
    """The rows, which are in a random order, with one column after another moved down by a row."""
    moved = X[np.roll(np.arange(X.shape[0]), 1)]
    numbers = [2 * len(each.parts) for each in columns if isinstance(each, Number)]
    for first, stop in pairwise(accumulate(numbers, initial=0)):
        coordinates = X.coordinates.copy()
        coordinates[:, first:stop] = moved.coordinates[:, first:stop]
        yield replace(X, coordinates=coordinates)

    both = sparse.vstack([X.indicators, moved.indicators], "coo")
    is_moved, rows = np.divmod(both.row, X.shape[0])
    widths = [each.width for each in columns[len(numbers) :]]
    for first, stop in pairwise(accumulate(widths, initial=0)):
        kept = ((first <= both.col) & (both.col < stop)) == is_moved
        entries = both.data[kept], (rows[kept], both.col[kept])
        yield replace(X, indicators=sparse.csr_array(entries, X.indicators.shape))


def straight_trends(scouting: Scouting, encoder: PlainTableEncoder) -> list[Trend]:
    """For each date along which the mean answer moves in a straight line, that line's slope."""
    columns, trends, first = [each for each in encoder.columns_ if isinstance(each, Number)], [], 0
    X = scouting.rows.compact[
        np.arange(0, scouting.rows.size, scouting.rows.size // _TREND_ROWS + 1)
    ]
    for index, column in enumerate(columns):
        own, first = slice(first, first + 2), first + 2 * len(column.parts)
        if not isinstance(column, Date) or len(set(column.quantiles)) < _TREND_DATES / 2:
            continue
        dates = np.zeros((_TREND_DATES, len(columns)))
        dates[:, index] = np.linspace(column.quantiles[0], column.last, _TREND_DATES)
        means = []
        for coordinates in encoder.located(Values.of_numbers(dates)).numbers:
            X.coordinates[:, own] = coordinates[own]
            means.append(mean_outputs(scouting.states, X, 1).mean())
        levels = np.log(means) if scouting.states[0].is_log else np.array(means)
        slope, offset = np.polyfit(elapsed := dates[:, index] - column.last, levels, 1)
        if np.var(levels - slope * elapsed - offset) < (1 - _STRAIGHT) * np.var(levels):
            trends.append(Trend(index, column.last, float(slope)))
    return trends
