"""Learn how far from its prediction each row's target may lie, from rows that were held out."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from rosenblatt.engine.data import CompactFeatures
from rosenblatt.engine.network import Floats, Indices
from rosenblatt.estimators.mlp import MLP
from rosenblatt.tables.findings import Scouting
from rosenblatt.tables.prediction import Ranges, mean_outputs
from rosenblatt.training.datasets import Rows

_QUANTILES = 400
_OUTLIER = 5  # times the usual error, beyond which a row counts for no more
_STEADIER = 0.98  # all the members err less than the half of them that can be tried
_FEW_ROWS = 50  # a comparison on so many counts for half
_MOST_ROWS = 20_000
# As a share of the mean error, so that a row that is known exactly cannot swamp the ratios.
_SMALLEST_ERROR = 0.005

# Trains networks to predict the rows' targets, each holding out some positions.
TrainOnErrors = Callable[[Rows, Sequence[Indices]], Sequence[MLP]]


def learn_ranges(scoutings: Sequence[Scouting], train: TrainOnErrors, seed: int) -> Ranges:
    """Two networks each learn the size of the errors on half the rows, and are tried on the rest."""
    generator = np.random.default_rng(seed)
    errors = np.concatenate([_errors(each) for each in scoutings])
    order = generator.permutation(len(errors))[:_MOST_ROWS]
    rows, errors = _joined([each.rows for each in scoutings]).of(order), errors[order]
    weights = np.ones(len(errors)) if rows.weights is None else rows.weights
    unit = float(np.average(abs(errors), weights=weights)) or 1e-30
    sizes = (abs(errors) / unit + _SMALLEST_ERROR).astype(np.float32)
    halves = [np.arange(side, len(errors), 2) for side in (0, 1)]
    networks = train(rows._replace(targets=sizes[:, None]), halves)
    expected = np.empty(len(errors))
    for network, half in zip(networks, halves, strict=True):
        expected[half] = mean_outputs([network.get_fitted().state], rows.compact[half], 1)[:, 0]
    ratios = errors / np.maximum(expected, 1e-30)
    return Ranges(networks, _quantiles(ratios, weights))


def rescaled(ranges: Ranges, before: Scouting, after: Scouting) -> Ranges:
    """The ranges, which suit the first networks, for others that err more or less on the same rows."""
    states, (_, rows) = [each.get_fitted().state for each in ranges.networks], before
    expected = np.maximum(mean_outputs(states, rows.compact, 1)[:, 0], 1e-30)
    weights = 1 if rows.weights is None else rows.weights
    largest = _OUTLIER * abs(ranges.ratios).mean()
    old, new = (
        np.sum(weights * np.minimum(abs(_errors(each)) / expected, largest))
        for each in (before, after)
    )
    factor = (_STEADIER * new / old if old else 1) ** (rows.size / (rows.size + _FEW_ROWS))
    return replace(ranges, ratios=ranges.ratios * factor)


def _errors(scouting: Scouting) -> Floats:
    states, rows = scouting
    return np.subtract(rows.targets, mean_outputs(states, rows.compact, 1))[:, 0]


def _quantiles(ratios: Floats, weights: Floats) -> Floats:
    """The ratios' quantiles. As in conformal prediction, a new row counts as one more."""
    order = np.argsort(ratios)
    order = order[weights[order] > 0]
    shares = weights[order] / weights[order].mean()
    places = (shares.cumsum() - shares / 2 + 0.5) / (len(order) + 1)
    return np.interp(np.linspace(0, 1, _QUANTILES + 1), places, ratios[order])


def _joined(parts: Sequence[Rows]) -> Rows:
    features = [each.compact for each in parts]
    X = CompactFeatures(
        np.concatenate([each.coordinates for each in features]),
        sparse.vstack([each.indicators for each in features], "csr"),
        features[0].expansion,
    )
    weights = None if parts[0].weights is None else np.concatenate([each.weights for each in parts])
    return Rows(X, np.concatenate([each.targets for each in parts]), weights)
