"""Fit any of the estimators on files that need not fit in memory."""

import os
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from rosenblatt.estimators.base import warn
from rosenblatt.estimators.mlp import MLP
from rosenblatt.estimators.perceptron import Perceptron
from rosenblatt.files.folders import TableFiles
from rosenblatt.files.reading import Reading
from rosenblatt.streaming.arrays import fit_on_numbers
from rosenblatt.streaming.budget import Budget
from rosenblatt.streaming.checkpoint import Checkpoint
from rosenblatt.streaming.survey import Survey
from rosenblatt.streaming.tables import TableRun, fit_from_disk
from rosenblatt.tables.ensemble import TableModel
from rosenblatt.tables.targets import CLASSIFICATION, REGRESSION, find_target
from rosenblatt.tables.trainers import Model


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
        It is fitted in place, and returned. The first three need columns of numbers with no gaps.
    path : str or path
    target : str
        The column to predict. All the others are inputs.
    memory : int or str, default=None
        A budget in bytes, or such as "500MB". Below 1 GB it makes the buffers smaller.
    checkpoint : str or path, default=None
        A file in which progress is saved, and from which the same call resumes. It needs a
        `random_state` that is a number.
    **reading
        `encoding`, `delimiter`, `decimal`, `header` and `missing`, as for `read_table`.
    """
    if not isinstance(model, Perceptron | MLP | TableModel):
        raise TypeError(
            f"Only Rosenblatt's own predictors can stream, not a {type(model).__name__}."
        )
    model._check_settings()
    if getattr(model, "_skl_callbacks", None):
        warn("Callbacks have no effect: they are not called while streaming.")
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
    with model._all_or_nothing(is_fresh=not is_continued):
        if isinstance(model, TableModel):
            _fit_on_a_table(model, files, target, budget, saved)
        else:
            fit_on_numbers(model, files, target, budget, saved)
    saved.finish()
    return model


def _fit_on_a_table(
    model: TableModel, files: TableFiles, target: str, budget: Budget, checkpoint: Checkpoint
) -> None:
    survey = Survey.of(files, target, budget, model._seed(), model.verbose)
    sample, task = survey.sample, CLASSIFICATION if is_classifier(model) else REGRESSION
    with sample.naming_faults():
        found = find_target(sample[target], task)[0]
    run = TableRun(model, files, survey, found, budget)
    fitted = run.fit(fit_from_disk, checkpoint, None, 0).model
    vars(model).update(
        {name: value for name, value in vars(fitted).items() if "_" in (name[0], name[-1])}
    )
    if run.missing:
        warn(f"Left out {run.missing:,} row(s) with no {target!r}.")
