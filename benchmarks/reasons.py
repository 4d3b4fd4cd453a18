"""The reasons for 10,000 rows, beside CatBoost's SHAP values. Both models have default settings."""

from benchmarks import real_data
from benchmarks.report import speed_table
from benchmarks.tables import as_given, fitted
from benchmarks.timing import Trial
from benchmarks.turns import OURS, Entry, race

FILES = ["adult-train.csv", "california_housing.csv"]
ROWS = 10_000


def _reasons(library, file):
    X, y = real_data.table(file)
    X = as_given(library, X)
    model, rows = fitted(library, X, y, y.dtype == object), X[:ROWS]
    if library == OURS:
        return Trial(lambda: model.explain(rows))
    from catboost import Pool

    pool = Pool(rows, cat_features=model.get_cat_feature_indices())
    return Trial(lambda: model.get_feature_importance(pool, type="ShapValues"))


def reasons(options):
    heats = {
        f"{ROWS:,} rows of {file}": [
            Entry(library, (_reasons, library, file)) for library in (OURS, "CatBoost")
        ]
        for file in FILES
    }
    return speed_table(race(heats, options.rounds or 3))
