"""Real data sets, which are not part of the project."""

import functools
import json
import os
from pathlib import Path

import numpy as np
import pandas as pd


def data_file(name):
    path = Path(os.environ.get("ROSENBLATT_DATA", ""), name)
    if "ROSENBLATT_DATA" not in os.environ or not path.exists():
        raise SystemExit(f"Set ROSENBLATT_DATA to a folder that holds {name}.")
    return path


@functools.cache
def mnist(part):
    """The pixels over 255, in float32, and the digits of the part "train" or "test"."""
    with np.load(data_file("mnist.npz")) as arrays:
        pixels, digits = arrays[f"x_{part}"], arrays[f"y_{part}"]
    return pixels.reshape(-1, 784) / np.float32(255), digits.astype(np.int64)


def scored_tables():
    """The entries of the folder's manifest, and of the one in `more/`, that have a target to score."""
    return [
        entry | {"path": f"{folder}{entry['file']}"}
        for folder in ("", "more/")
        for entry in json.loads(data_file(f"{folder}manifest.json").read_text())
        if entry["scored"]
    ]


def table(entry, most_rows=None):
    """(X, y) for an entry or its file's name, shuffled and without duplicates."""
    if isinstance(entry, str):
        entry = next(each for each in scored_tables() if each["file"] == entry)
    rows = pd.read_csv(data_file(entry["path"]), **entry["pandas_kwargs"])
    rows = rows.drop(columns=entry["drop"]).drop_duplicates()
    rows = rows.take(np.random.RandomState(0).permutation(len(rows))[:most_rows])
    y = rows.pop(entry["target"]).to_numpy()
    return rows.rename(columns=str).reset_index(drop=True), y
