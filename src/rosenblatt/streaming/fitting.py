"""Fit any of the estimators on files that need not fit in memory."""

import os
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from rosenblatt.estimators.base import Model, seed_of
from rosenblatt.estimators.mlp import check_trains_in_portions
from rosenblatt.estimators.perceptron import Perceptron
from rosenblatt.estimators.warning import warn
from rosenblatt.files.folders import TableFiles
from rosenblatt.storage.checkpoint import Checkpoint
from rosenblatt.streaming.arrays import fit_on_numbers
from rosenblatt.streaming.budget import Budget
from rosenblatt.streaming.survey import Survey
from rosenblatt.streaming.table_run import TableRun, on_disk
from rosenblatt.tables.ensemble import TableModel
from rosenblatt.tables.source import Reading
from rosenblatt.tables.targets import CLASSIFICATION, REGRESSION, find_target


def fit(
    model: Model,
    path: str | os.PathLike[str],
    target: str,
    *,
    memory: float | str | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    **reading: Any,
) -> Model:
    """Fit an estimator on a CSV or Parquet file, or a folder of them, of any size.

    Parameters
    ----------
    model : Perceptron, MLPClassifier, MLPRegressor, TableClassifier or TableRegressor
        It is fitted in place, and returned. The first three need columns of numbers with no missing values.
    path : str or path
    target : str
        The column to predict. All the others are inputs.
    memory : int or str, default=None
        A budget in bytes, or such as "500MB". Below 1 GB it makes the buffers smaller.
    checkpoint : str or path, default=None
        A file in which progress is saved, and from which the same call resumes. It needs a
        `random_state` that is a number.
    **reading
        How to read the files, as for `read_table`.
    """
    check_trains_in_portions(model)
    files, budget = TableFiles(path, Reading.request(**reading), [target]), Budget.of(memory)
    if not all(map(os.path.isfile, files.paths)):
        raise ValueError(f"{path} cannot be streamed, since it can be read only once.")
    is_continued = getattr(model, "warm_start", False) and model.__sklearn_is_fitted__()
    saved = Checkpoint()
    if checkpoint is not None:
        is_orderly = isinstance(model, Perceptron) and not model.shuffle
        if is_continued or not (is_orderly or isinstance(model.random_state, int | np.integer)):
            raise ValueError(
                "A checkpoint needs a random_state that is a number, and no warm start."
            )
        settings = model.get_params() | {"n_jobs": None, "verbose": None}
        with np.printoptions(threshold=2**62, floatmode="unique"):
            run = type(model).__name__, settings, target, files.files[0].asked, budget.block
            saved = Checkpoint(checkpoint, files.files, run)
    if isinstance(model, TableModel):
        _fit_on_a_table(model, files, target, budget, saved)
    else:
        fit_on_numbers(model, files, target, budget, saved)
    saved.finish()
    return model


def _fit_on_a_table(
    model: TableModel, files: TableFiles, name: str, budget: Budget, checkpoint: Checkpoint
) -> None:
    survey = Survey.of(files, name, budget, seed_of(model), model.verbose)
    with survey.sample.naming_faults():
        task = CLASSIFICATION if is_classifier(model) else REGRESSION
        target = find_target(survey.sample[name], task)[0]
    run = TableRun(model, files, survey, target, budget)
    run.fit(model, on_disk, checkpoint)
    if run.missing.count:
        warn(f"Left out {run.missing.count:,} row(s) with no {name!r}.")
