"""The user's own file: two of its columns, and a target."""

import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from pandas.api.types import is_numeric_dtype

from rosenblatt.engine.network import Floats
from rosenblatt.explain.drawing import padded
from rosenblatt.files.packing import is_compressed
from rosenblatt.files.tables import read_table
from rosenblatt.playground.datasets import PageData
from rosenblatt.playground.settings import MOST_CLASSES, PageSettings
from rosenblatt.tables.cells import Frame
from rosenblatt.tables.targets import CLASSIFICATION, find_target
from rosenblatt.training.scaling import Scaling

MOST_BYTES = 5_000_000
_MOST_ROWS, _MOST_COLUMNS = 2000, 1000
_FEWEST_TO_SPLIT = 20


class Upload:
    def __init__(self, name: str, contents: bytes) -> None:
        if len(contents) > MOST_BYTES:
            raise ValueError(f"{name} is too large: the limit is {MOST_BYTES // 10**6} MB.")
        if is_compressed(contents):
            raise ValueError(f"{name} is compressed. Unpack it first.")
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "upload")
            path.write_bytes(contents)
            try:
                self._table = read_table(path)
            except ValueError as error:
                raise ValueError(str(error).replace(str(path), name)) from None
        self.name, self.columns = name, list(self._table)
        self.numeric = [name for name in self.columns if is_numeric_dtype(self._table[name])]
        if len(self.columns) > _MOST_COLUMNS:
            raise ValueError(f"{name} has too many columns: the limit is {_MOST_COLUMNS:,}.")
        if len(self.numeric) < 2 or len(self.columns) < 3:
            raise ValueError(
                f"{name} needs two columns of numbers and a target, but has {len(self.columns)} "
                f"column(s), {len(self.numeric)} of numbers."
            )

    def with_columns(self, settings: PageSettings) -> PageSettings:
        """The settings, with a first guess unless they already name this file's columns."""
        if {settings.across, settings.up} <= set(self.numeric) and settings.target in self.columns:
            return settings
        labels = [name for name in self.columns if name not in self.numeric]
        labels.sort(key=lambda name: name != self.columns[-1])
        measures = sorted(self.numeric, key=self._makes_a_poor_axis)
        for target in (*labels, *reversed(self.numeric)):
            inputs = [name for name in measures if name != target]
            if len(inputs) < 2:
                continue
            guess = replace(settings, across=inputs[0], up=inputs[1], target=target, task="auto")
            with suppress(ValueError):
                self.data(guess)
                return guess
        raise ValueError(
            f"No column of {self.name} can be the target: it needs numbers, or from 2 to "
            f"{MOST_CLASSES} classes."
        )

    def _makes_a_poor_axis(self, name: str) -> bool:
        """Whether the column has few values, or only numbers the rows."""
        column = self._table[name]
        starts_a_count = column.dtype.kind == "i" and column.iloc[0] <= 1
        return bool((starts_a_count and (column.diff()[1:] == 1).all()) or column.nunique() <= 4)

    def data(self, settings: PageSettings) -> PageData:
        names = settings.across, settings.up, settings.target
        task = None if settings.task == "auto" else settings.task
        cells = Frame(self._table)[settings.target]
        target = find_target(cells, task)[0]
        truth = target.read(cells)
        X = self._table[list(names[:2])].to_numpy(float, na_value=np.nan)
        complete = np.flatnonzero(np.isfinite(X).all(axis=1) & ~np.isnan(truth))
        if len(complete) < 2:
            raise ValueError(f"Fewer than two rows have all of {', '.join(map(repr, names))}.")
        is_small = len(complete) < _FEWEST_TO_SPLIT
        generator = np.random.default_rng(settings.seed)
        chosen = complete if is_small else generator.permutation(complete)[:_MOST_ROWS]
        X, y = X[chosen], truth[chosen]
        y = np.array(target.labels, object)[y.astype(np.intp)] if target.labels else y
        training = len(X) if is_small else len(X) * 3 // 4
        classes = np.unique(y) if target.task == CLASSIFICATION else None
        if classes is not None and not 2 <= len(classes) <= MOST_CLASSES:
            raise ValueError(
                f"The target {settings.target!r} has {len(classes):,} class(es), "
                f"and the playground shows from 2 to {MOST_CLASSES}."
            )
        note = f"{self.name}: {len(X):,} of {len(self._table):,} rows, standardised."
        if incomplete := len(self._table) - len(complete):
            note += f" {incomplete:,} with missing values are left out."
        view = tuple(padded(column, 0.06) for column in X.T)
        data = PageData(X, y, training, classes, view, names, _standard(X[:training]), note=note)
        if classes is None:
            return replace(data, target_scaling=_standard(y[:training, None]))
        return data


def _standard(columns: Floats) -> Scaling:
    if abs(columns).max() > 1e150:
        raise ValueError("These columns hold numbers too large to standardise.")
    spread = np.where(np.ptp(columns, axis=0) > 1e-150, columns.std(axis=0), 1)
    return Scaling.of(columns.mean(axis=0), 1 / spread, np.dtype(np.float64), is_centred=True)
