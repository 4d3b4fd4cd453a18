"""Tables: error and time beside scikit-learn's models, and the time to read and encode."""

import json
import statistics
import tempfile
import time

import numpy as np
import pandas as pd
from sklearn import compose, ensemble, impute, neural_network, preprocessing
from sklearn.pipeline import make_pipeline

from benchmarks.processes import apart
from benchmarks.real_data import data_file
from benchmarks.report import speed_table
from benchmarks.timing import Trial
from benchmarks.turns import OURS, Entry, at_its_best, race

MOST_ROWS = 12_000
SMALLEST_CLASS_ERROR = 0.1  # so that one nearly perfect table cannot decide a mean of ratios


def _usual_encoder():
    numbers = make_pipeline(impute.SimpleImputer(strategy="median"), preprocessing.StandardScaler())
    return compose.ColumnTransformer(
        [("numbers", numbers, compose.make_column_selector(dtype_include="number"))],
        remainder=preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )


def _model(name, is_classes):
    if name == OURS:
        from rosenblatt import TableClassifier, TableRegressor

        return (TableClassifier if is_classes else TableRegressor)(random_state=0)
    if name == "boosting":
        return (
            ensemble.HistGradientBoostingClassifier
            if is_classes
            else ensemble.HistGradientBoostingRegressor
        )(random_state=0)
    regressor = compose.TransformedTargetRegressor(
        neural_network.MLPRegressor(random_state=0), transformer=preprocessing.StandardScaler()
    )
    return make_pipeline(
        _usual_encoder(), neural_network.MLPClassifier(random_state=0) if is_classes else regressor
    )


def _error_and_time(name, entry):
    """(seconds to fit, test RMSE): of the target, or of the classes' probabilities."""
    table = pd.read_csv(data_file(entry["file"]), **entry["pandas_kwargs"])
    table = table.drop(columns=entry["drop"]).drop_duplicates()
    table = table.take(np.random.RandomState(0).permutation(len(table))[:MOST_ROWS])
    y, X = (
        table[entry["target"]].to_numpy(),
        table.drop(columns=entry["target"]).rename(columns=str),
    )
    if name == "boosting":
        X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    is_classes, results = entry["task"] == "classification", []
    for quarter in range(3 if len(y) < 2000 else 1):
        held_out, start = np.arange(len(y)) % 4 == quarter, time.perf_counter()
        model = _model(name, is_classes).fit(X[~held_out], y[~held_out])
        seconds = time.perf_counter() - start
        if is_classes:
            errors = model.predict_proba(X[held_out]) - (y[held_out, None] == model.classes_)
        else:
            errors = model.predict(X[held_out]) - y[held_out]
        results.append((seconds, np.sqrt((errors**2).sum() / len(errors))))
    return tuple(np.mean(results, axis=0))


def _accuracy_table(entries, results):
    """`results` holds each contender's (seconds, error) for each entry, ours first."""
    names = list(results)
    lines = [
        ["Table", "Credit", *(f"{name}: error (time)" for name in names)],
        ["---", "---", *["---:"] * len(names)],
    ]
    for index, entry in enumerate(entries):
        cells = (
            f"{results[name][index][1]:.4g} ({results[name][index][0]:.2f} s)" for name in names
        )
        lines.append([entry["file"], entry["credit"], *cells])
    floors = [SMALLEST_CLASS_ERROR * (entry["task"] == "classification") for entry in entries]
    means = {
        name: statistics.geometric_mean(
            max(error, floor) for (_, error), floor in zip(results[name], floors, strict=True)
        )
        for name in names
    }
    lines.append(
        [
            "**Our error over theirs**",
            "",
            "",
            *(f"**{means[names[0]] / means[name]:.3f}**" for name in names[1:]),
        ]
    )
    lines.append(
        [
            "**Total time**",
            "",
            *(f"**{sum(seconds for seconds, _ in results[name]):.1f} s**" for name in names),
        ]
    )
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def accuracy(_):
    manifest = json.loads(data_file("manifest.json").read_text())
    entries = [entry for entry in manifest if entry["scored"]]
    results = {  # the first table comes twice, to warm up
        name: apart([(_error_and_time, name, entry) for entry in entries[:1] + entries])[1:]
        for name in (OURS, "boosting", "scikit-learn's MLP")
    }
    return _accuracy_table(entries, results)


def _write_mixed_csv(path):
    """A million rows of eight numbers and four categories, with missing values."""
    import pyarrow as pa
    from pyarrow import csv

    rng, rows = np.random.default_rng(0), 1_000_000
    columns = {
        f"number {index}": pa.array(
            rng.lognormal(index, 1, rows).round(3), mask=rng.random(rows) < 0.02
        )
        for index in range(8)
    }
    columns |= {
        f"category {size}": pa.array([f"level {each}" for each in range(size)]).take(
            rng.integers(size, size=rows)
        )
        for size in (2, 5, 12, 40)
    }
    csv.write_csv(pa.table(columns), path)


def _our_reading(path):
    from rosenblatt import TableEncoder, read_table

    return Trial(lambda: TableEncoder().fit_transform(read_table(path)))


def _usual_reading(path):
    return Trial(lambda: _usual_encoder().fit_transform(pd.read_csv(path)))


def reading(options):
    with tempfile.TemporaryDirectory() as folder:
        _write_mixed_csv(path := f"{folder}/table.csv")
        entries = [
            Entry(OURS, (_our_reading, path)),
            *at_its_best("pandas and `ColumnTransformer`", (_usual_reading, path)),
        ]
        return speed_table(race({"A million rows of 12 columns": entries}, options.rounds or 3))
