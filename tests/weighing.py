"""A table whose weights decide the answer, for each place that rows are kept."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from rosenblatt import train_table

QUICK = {"hidden": 8, "effort": 0.2, "split": "random"}


def two_kinds(rows=3000):
    """Half the rows lie 10 above the others, and weigh nine times as much."""
    rng = np.random.default_rng(0)
    x, is_heavy = rng.standard_normal(rows).round(4), rng.random(rows) < 0.5
    weights = np.where(is_heavy, 9, 1) * (np.arange(rows) % 50 > 0)
    return pd.DataFrame({"x": x, "w": weights, "y": 3 * x + 10 * is_heavy})


def check_weighted_training(path, **route):
    (table := two_kinds()).to_csv(path, index=False)
    result = train_table(path, "y", weight="w", **QUICK, **route)
    assert list(result.model.kinds_) == ["x"]
    assert (result.model.predict(table[["x"]]) - 3 * table["x"]).mean() == pytest.approx(9, abs=0.5)
    held = result.held_out
    weights = table["w"][held.index]
    error = metrics.root_mean_squared_error(
        held["actual"], held["prediction"], sample_weight=weights
    )
    assert result.score["rmse"] == pytest.approx(error)
    assert result.score["baseline"]["r2"] == pytest.approx(0, abs=0.02)
    return result
