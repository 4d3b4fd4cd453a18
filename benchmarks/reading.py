"""The time to read and encode a table."""

import tempfile

import numpy as np
import pandas as pd
from sklearn import compose, impute, preprocessing
from sklearn.pipeline import make_pipeline

from benchmarks.report import speed_table
from benchmarks.timing import Trial
from benchmarks.turns import OURS, Entry, at_its_best, race


def _usual_encoder():
    numbers = make_pipeline(impute.SimpleImputer(strategy="median"), preprocessing.StandardScaler())
    return compose.ColumnTransformer(
        [("numbers", numbers, compose.make_column_selector(dtype_include="number"))],
        remainder=preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )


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
