"""Typical rows, made up from what an encoder knows of each column. A model holds no real ones."""

import numpy as np
from scipy import sparse

from rosenblatt.engine.network import Floats
from rosenblatt.tables.columns import Column, Number
from rosenblatt.tables.indicators import Category
from rosenblatt.tables.plain_encoder import PlainTableEncoder, Values


def latin_hypercube(slices: int, rows: int, columns: int, generator: np.random.Generator) -> Floats:
    """Slices × rows × columns of shares, spread evenly from 0 to 1 in each slice and over them all."""
    strata = generator.random((slices, rows, columns)).argsort(axis=1)
    places = (strata + generator.random(strata.shape)).reshape(-1, columns)
    ranks = places.argsort(axis=0).argsort(axis=0)
    return (ranks.reshape(strata.shape) + 0.5) / len(places)


def typical_rows(encoder: PlainTableEncoder, shares: Floats) -> Values:
    """The rows whose columns lie at those shares of their distributions."""
    pairs = zip(shares.T, encoder.columns_, strict=True)
    return Values.of_columns([_at(own, column, encoder) for own, column in pairs], len(shares))


def _at(shares: Floats, column: Column, encoder: PlainTableEncoder) -> object:
    profile = encoder.profiles_.get(column.name)
    if isinstance(column, Number):
        # Format 1 has no quantiles, but its knots are nearly that.
        usual = column.quantiles or [column.centre + column.spread * k for k in column.knots or [0]]
        missing = profile.missing / max(profile.rows, 1) if profile else 0
        edges = np.linspace(0, 1 - missing, len(usual) + 1)[1:]
        return np.array([*usual, np.nan])[np.searchsorted(edges, shares)]
    if not isinstance(column, Category) or not column.levels:
        return sparse.csr_array((len(shares), column.width), dtype=np.float32)
    counts = np.array(column.counts or [1] * column.width)
    # The rows that no level counts had rare levels, which have no feature.
    total = max(counts.sum(), profile.rows if profile and column.counts else 1)
    order = np.argsort(-counts, kind="stable")
    features = sparse.eye_array(column.width + 1, column.width, dtype=np.float32, format="csr")
    ranks = np.searchsorted(counts[order].cumsum(), shares * total)
    return features[np.append(order, column.width)[ranks]]
