"""Two of a file's columns and a target, as the page's rows."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rosenblatt.engine.network import Floats
from rosenblatt.explain.drawing import padded
from rosenblatt.files.blocks import Block
from rosenblatt.playground.datasets import PageData
from rosenblatt.playground.reading import QuestionError, in_page_words
from rosenblatt.playground.settings import MOST_CLASSES, PageSettings
from rosenblatt.playground.uploads import Upload
from rosenblatt.streaming.budget import Budget
from rosenblatt.streaming.survey import Survey
from rosenblatt.streaming.table_run import TableRun
from rosenblatt.tables.targets import CLASSIFICATION, Target, find_target
from rosenblatt.training.scaling import Scaling
from rosenblatt.workflow.checks import warn_of_data
from rosenblatt.workflow.log import Log
from rosenblatt.workflow.options import new_estimator

_MOST_ROWS, _FEWEST_TO_SPLIT = 2000, 20


def with_columns(upload: Upload, settings: PageSettings) -> PageSettings:
    """The settings if their columns suit the file, and otherwise with a first guess."""
    with suppress(ValueError):
        _rows(upload, settings)
        return settings
    labels = [name for name in upload.columns if name not in upload.numeric]
    labels.sort(key=lambda name: name != upload.columns[-1])
    measures = sorted(upload.numeric, key=lambda name: _makes_a_poor_axis(upload.numbers(name)))
    for target in (*labels, *reversed(upload.numeric)):
        with suppress(ValueError):
            across, up, *_ = (name for name in measures if name != target)
            guess = replace(settings, across=across, up=up, target=target, task="auto")
            _rows(upload, guess)
            return guess
    raise QuestionError(
        f"No column of {upload.name} can be the target: it needs numbers, or from 2 to "
        f"{MOST_CLASSES} classes."
    )


def _makes_a_poor_axis(values: Floats) -> bool:
    """Whether the column has few values, or only numbers the rows."""
    counts_rows = values[0] <= 1 and (np.diff(values) == 1).all()
    return bool(counts_rows or len(np.unique(values[~np.isnan(values)])) <= 4)


def file_data(upload: Upload, settings: PageSettings) -> PageData:
    data, target = _rows(upload, settings)
    warnings = [*_warnings(upload, data.names, target), *upload.faults]
    return replace(data, warnings=tuple(map(in_page_words, warnings)))


def _rows(upload: Upload, settings: PageSettings) -> tuple[PageData, Target]:
    names, block = (settings.across, settings.up, settings.target), upload.block
    if len(set(names)) < len(names):
        twice = max(names, key=names.count)
        raise ValueError(
            f"{twice!r} is chosen twice. Across, Up and Target must be three different columns."
        )
    if unfit := [name for name in names[:2] if name not in upload.numeric]:
        raise ValueError(f"{upload.name} has no column of numbers named {unfit[0]!r}.")
    with block.naming_faults():
        cells = block[settings.target]
        target = find_target(cells, None if settings.task == "auto" else settings.task)[0]
        truth = target.read(cells)
    X = np.column_stack([upload.numbers(name) for name in names[:2]])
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
    note = f"{upload.name} ({block.reading}): {len(X):,} of {len(block):,} rows, standardised."
    if incomplete := len(block) - len(complete):
        note += f" {incomplete:,} with missing values are left out."
    for column, parsed in (upload.numeric[name] for name in names[:2]):
        if detail := column.with_unparseable(parsed.unparseable).detail:
            note += f" {column.name}: {detail}."
    view = tuple(padded(column, 0.06) for column in X.T)
    data = PageData(X, y, training, classes, view, names, _standard(X[:training]), note=note)
    if classes is None:
        data = replace(data, target_scaling=_standard(y[:training, None]))
    return data, target


def _standard(columns: Floats) -> Scaling:
    if abs(columns).max() > 1e150:
        raise ValueError("These columns hold numbers too large to standardise.")
    spread = np.where(np.ptp(columns, axis=0) > 1e-150, columns.std(axis=0), 1)
    return Scaling.of(columns.mean(axis=0), 1 / spread, np.dtype(np.float64), is_centred=True)


class _ReadTable(NamedTuple):
    path: str
    block: Block

    def whole(self) -> Block:
        return self.block


def _warnings(upload: Upload, names: tuple[str, ...], target: Target) -> list[str]:
    """Those that `train` gives when the other columns are dropped."""
    chosen = upload.block.table.select([name for name in upload.columns if name in names])
    table, log = _ReadTable(upload.name, replace(upload.block, table=chosen)), Log(lambda _: None)
    kinds = {name: upload.numeric[name].column.kind for name in names[:2]}
    model = new_estimator(target, "mlp", None, {"kinds": kinds, "random_state": 0})
    survey = Survey.of(table, target.name, None, seed=0, verbose=False)
    warn_of_data(TableRun(model, table, survey, target, Budget.of(None)), log)
    return log.warnings
