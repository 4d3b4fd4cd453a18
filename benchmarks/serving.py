"""A table model's `predict_proba`: one row beside CatBoost, and many beside LightGBM."""

import warnings

import numpy as np
import pandas as pd

from benchmarks import real_data
from benchmarks.processes import apart
from benchmarks.report import speed_table
from benchmarks.tables import as_given, fitted
from benchmarks.timing import Trial
from benchmarks.turns import OURS, Entry, at_its_best, race

FILES = {
    "adult": "adult-train.csv",
    "Telco": "Telco-Customer-Churn.csv",
    "white wine": "winequality-white.csv",
}
REQUESTS, MANY_ROWS = 200, 200_000


def _table(library, name):
    """(X, whether each row has the commonest class), so that no peer needs trees for each class."""
    X, y = real_data.table(FILES[name])
    return as_given(library, X), (y == pd.Series(y).mode()[0]).astype(int)


def _trained(library, name):
    return fitted(library, *_table(library, name), is_classes=True)


def _one_row(library, model, name):
    """Each call gets another row: a list that holds a dict for us, and a list for CatBoost."""
    warnings.filterwarnings("ignore", "Column .* is unlike the training data")
    rows = _table(library, name)[0][:REQUESTS].to_dict("records")
    requests = [[row] if library == OURS else list(row.values()) for row in rows]
    return Trial(lambda: [model.predict_proba(each) for each in requests], calls=len(requests))


def _many_rows(library, model, name):
    X = _table(library, name)[0]
    tiled = X.take(np.arange(MANY_ROWS) % len(X))
    return Trial(lambda: model.predict_proba(tiled))


def serving(options):
    tables = []
    for work, trial, peer, names in (
        ("One row from a list", _one_row, "CatBoost", ("adult", "Telco")),
        (f"{MANY_ROWS:,} rows from a frame", _many_rows, "LightGBM", ("adult", "white wine")),
    ):
        heats = {}
        for name in names:
            ours, theirs = apart([(_trained, library, name) for library in (OURS, peer)])
            heats[f"{work}, {name}"] = [
                Entry(OURS, (trial, OURS, ours, name)),
                *at_its_best(peer, (trial, peer, theirs, name)),
            ]
        tables.append(speed_table(race(heats, options.rounds or 5)))
    return "\n\n".join(tables)
