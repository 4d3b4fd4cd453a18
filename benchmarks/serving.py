"""A table model's `predict_proba`: one row beside CatBoost, and many beside LightGBM."""

import json
import warnings

import numpy as np
import pandas as pd

from benchmarks.processes import apart
from benchmarks.real_data import data_file
from benchmarks.report import speed_table
from benchmarks.timing import Trial
from benchmarks.turns import OURS, Entry, at_its_best, race

FILES = {
    "adult": "adult-train.csv",
    "Telco": "Telco-Customer-Churn.csv",
    "white wine": "winequality-white.csv",
}
REQUESTS, MANY_ROWS = 200, 200_000


def _table(name):
    """(X, whether each row has the commonest class), so that no peer needs trees for each class."""
    manifest = json.loads(data_file("manifest.json").read_text())
    entry = next(entry for entry in manifest if entry["file"] == FILES[name])
    table = pd.read_csv(data_file(entry["file"]), **entry["pandas_kwargs"])
    y = table.pop(entry["target"])
    return table.drop(columns=entry["drop"]).rename(columns=str), (y == y.mode()[0]).to_numpy(int)


def _categories(X):
    return list(X.select_dtypes(exclude="number"))


def _as_given(library, X):
    """The frame in the form that the library needs."""
    if library == "CatBoost":
        return X.fillna(dict.fromkeys(_categories(X), ""))
    return X.astype(dict.fromkeys(_categories(X), "category")) if library == "LightGBM" else X


def _trained(library, name):
    X, y = _table(name)
    if library == "CatBoost":
        from catboost import CatBoostClassifier

        model = CatBoostClassifier(
            cat_features=_categories(X), verbose=0, allow_writing_files=False
        )
    elif library == "LightGBM":
        from lightgbm import LGBMClassifier

        model = LGBMClassifier(verbose=-1)
    else:
        from rosenblatt import TableClassifier

        model = TableClassifier(random_state=0)
    return model.fit(_as_given(library, X), y)


def _one_row(library, model, name):
    """Each call gets another row: a list that holds a dict for us, and a list for CatBoost."""
    warnings.filterwarnings("ignore", "Column .* is unlike the training data")
    rows = _as_given(library, _table(name)[0])[:REQUESTS].to_dict("records")
    requests = [[row] if library == OURS else list(row.values()) for row in rows]
    return Trial(lambda: [model.predict_proba(each) for each in requests], calls=len(requests))


def _many_rows(library, model, name):
    X = _as_given(library, _table(name)[0])
    tiled = X.take(np.arange(MANY_ROWS) % len(X))
    return Trial(lambda: model.predict_proba(tiled))


def serving(options):
    heats = {}
    for work, trial, peer, names in (
        ("One row from a list", _one_row, "CatBoost", ("adult", "Telco")),
        (f"{MANY_ROWS:,} rows from a frame", _many_rows, "LightGBM", ("adult", "white wine")),
    ):
        for name in names:
            ours, theirs = apart([(_trained, library, name) for library in (OURS, peer)])
            heats[f"{work}, {name}"] = [
                Entry(OURS, (trial, OURS, ours, name)),
                *at_its_best(peer, (trial, peer, theirs, name)),
            ]
    return speed_table(race(heats, options.rounds or 5))
