"""The reasons for 10,000 rows, beside CatBoost's SHAP values. Both models have default settings."""

import json

import pandas as pd

from benchmarks.real_data import data_file
from benchmarks.report import speed_table
from benchmarks.timing import Trial
from benchmarks.turns import OURS, Entry, race

FILES = ["adult-train.csv", "california_housing.csv"]
ROWS = 10_000


def _table(file):
    """(X, y, whether y is classes)"""
    manifest = json.loads(data_file("manifest.json").read_text())
    entry = next(each for each in manifest if each["file"] == file)
    X = pd.read_csv(data_file(file), **entry["pandas_kwargs"])
    y = X.pop(entry["target"])
    return X.rename(columns=str), y, entry["task"] == "classification"


def _ours(file):
    from rosenblatt import TableClassifier, TableRegressor
    from rosenblatt.tables.reasons import explain

    X, y, is_classes = _table(file)
    model = (TableClassifier if is_classes else TableRegressor)(random_state=0).fit(X, y)
    return Trial(lambda: explain(model, X[:ROWS]))


def _catboost(file):
    from catboost import CatBoostClassifier, CatBoostRegressor, Pool

    X, y, is_classes = _table(file)
    categories = list(X.select_dtypes(exclude="number"))
    X = X.fillna(dict.fromkeys(categories, ""))
    kind = CatBoostClassifier if is_classes else CatBoostRegressor
    model = kind(verbose=False, allow_writing_files=False).fit(X, y, cat_features=categories)
    rows = Pool(X[:ROWS], cat_features=categories)
    return Trial(lambda: model.get_feature_importance(rows, type="ShapValues"))


def reasons(options):
    heats = {
        f"{ROWS:,} rows of {file}": [
            Entry(OURS, (_ours, file)),
            Entry("CatBoost", (_catboost, file)),
        ]
        for file in FILES
    }
    return speed_table(race(heats, options.rounds or 3))
