"""Large tables with a known rule, sorted by their label, for the streaming benchmarks."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, parquet

_BLOCK_ROWS = 500_000
_NUMBERS = 12


def customers(rows, seed):
    """Twelve numbers at full precision, two categories, and a noisy label. About 250 bytes a row."""
    rule, rng = np.random.default_rng(0), np.random.default_rng(seed)
    X = rng.standard_normal((rows, _NUMBERS))
    region, plan = rng.integers(20, size=rows), rng.integers(3, size=rows)
    hidden = np.tanh(X @ rule.standard_normal((_NUMBERS, 16)) / 2) @ rule.standard_normal(16)
    odds = 1.5 * hidden + rule.standard_normal(20)[region] + (plan - 1) * X[:, 0]
    columns = {f"x{index}": each for index, each in enumerate(X.T)}
    columns["region"] = pa.array([f"region {each}" for each in range(20)]).take(region)
    columns["plan"] = pa.array(["monthly", "yearly", "lifetime"]).take(plan)
    columns["label"] = pa.array(["no", "yes"]).take((rng.logistic(size=rows) < odds).astype(int))
    return pa.table(columns)


def write_sorted_csv(path, rows):
    """Every "no" comes before the first "yes"."""
    style = csv.WriteOptions(quoting_style="none")
    with csv.CSVWriter(path, customers(1, 0).schema, write_options=style) as writer:
        for label in ("no", "yes"):
            for start in range(0, rows, _BLOCK_ROWS):
                table = customers(min(_BLOCK_ROWS, rows - start), seed=[1, start])
                writer.write(table.filter(pc.equal(table["label"], label)))


def write_parquet(path, rows, columns):
    """Float32 columns, and a label that a plane nearly decides."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((columns, rows), np.float32)
    label = rng.standard_normal(columns, np.float32) @ X + rng.normal(0, 0.1, rows) > 0
    table = pa.table({f"x{index}": each for index, each in enumerate(X)})
    parquet.write_table(table.append_column("label", pa.array(label.astype(np.int64))), path)
