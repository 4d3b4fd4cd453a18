"""Fit a perceptron or a network on files of plain numbers,."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.exceptions import ConvergenceWarning

from rosenblatt.estimators.base import warn
from rosenblatt.estimators.mlp import MLP
from rosenblatt.estimators.perceptron import Perceptron
from rosenblatt.estimators.progress import progress_bar
from rosenblatt.files.blocks import Block
from rosenblatt.files.folders import TableFiles
from rosenblatt.files.table_file import TableFile
from rosenblatt.files.tables import typed
from rosenblatt.streaming.budget import Budget
from rosenblatt.streaming.checkpoint import Checkpoint
from rosenblatt.streaming.epochs import Epochs
from rosenblatt.streaming.holdout import chances
from rosenblatt.streaming.learners import (
    Learner,
    NetworkLearner,
    Outline,
    PerceptronLearner,
    Portion,
)
from rosenblatt.streaming.overlap import ahead
from rosenblatt.streaming.spill import Spill
from rosenblatt.streaming.survey import read_blocks
from rosenblatt.tables.cells import Cells
from rosenblatt.tables.encoder import Values
from rosenblatt.tables.estimators import MOST_CLASSES
from rosenblatt.tables.parsing import plain_numbers
from rosenblatt.tables.targets import read_truth

_VALIDATION_NUMBERS = 4_000_000


def labels_as_values(labels: Any) -> NDArray[Any]:
    """An Arrow array of labels, with the type that `read_table` would give them."""
    return np.asarray(pd.Series(typed(Cells("", labels), labels, None)).infer_objects())


def _distinct(column: Any) -> tuple[list[Any], NDArray[Any]]:
    """Labels, among which None stands for none, and each row's position among them."""
    if pa.types.is_integer(column.type) and not column.null_count:
        numbers = column.to_numpy()
        if numbers.min() >= 0 and numbers.max() < MOST_CLASSES:  # far quicker than hashing
            counts = np.bincount(positions := numbers.astype(np.intp, copy=False)).tolist()
            return [label if count else None for label, count in enumerate(counts)], positions
    coded = column.dictionary_encode(null_encoding="encode")
    return coded.dictionary[: MOST_CLASSES + 3].to_pylist(), coded.indices.to_numpy()


class _Labels:
    """Numbers each label as it first goes by, since no one knows them all until the end."""

    def __init__(self) -> None:
        self._numbers: dict[Any, int] = {}

    def number(self, block: Block, target: str) -> NDArray[Any]:
        """−1 for a gap."""
        cells = block[target]
        labels, positions = _distinct(cells.text if cells.is_text else cells.array)
        found = [
            -1 if pd.isna(label) else self._numbers.setdefault(label, len(self._numbers))
            for label in labels
        ]
        if len(self._numbers) > MOST_CLASSES:
            raise ValueError(f"The target has more classes than the limit of {MOST_CLASSES:,}.")
        return np.array(found, np.int16).take(positions)

    def values(self) -> NDArray[Any]:
        return labels_as_values(pa.array(list(self._numbers)))


def fit_on_numbers(
    model: MLP | Perceptron,
    files: TableFiles,
    target: str,
    budget: Budget,
    checkpoint: Checkpoint,
) -> None:
    reader = _Reader(model, files, target, budget)
    learner: Learner
    if isinstance(model, Perceptron) and model.n_iter == 1 and not (model.shuffle or checkpoint):
        learner = _in_one_pass(model, reader)
    else:
        with Spill() as spill:
            learner = _from_disk(model, reader, Epochs(spill, None, budget, checkpoint))
    if message := learner.advice():
        warn(message, ConvergenceWarning)


class _Reader:
    def __init__(self, model: Any, files: TableFiles, target: str, budget: Budget) -> None:
        self._files, self._target, self._budget, self._verbose = (
            files,
            target,
            budget,
            model.verbose,
        )
        self._labels = _Labels() if is_classifier(model) else None
        self._counts, self._names = np.zeros(MOST_CLASSES, np.int64), list[str]()

    def targets(self) -> Iterator[NDArray[Any]]:
        def read(file: TableFile) -> Iterator[Block]:
            return replace(file, only=self._target).blocks(self._budget.block)

        is_all_parquet = all(file.is_parquet for file in self._files.files)
        blocks = (
            self._files.each(read) if is_all_parquet else self._files.blocks(self._budget.block)
        )
        return map(self._targets, ahead(blocks))

    def portions(self) -> Iterator[Portion]:
        blocks = read_blocks(self._files, self._budget, "Parsing", None, self._verbose)
        return ahead(map(self._portion, blocks))

    def count(self, targets: NDArray[Any]) -> None:
        """These are of rows that are trained on."""
        if self._labels:
            self._counts += np.bincount(targets, minlength=MOST_CLASSES)

    def outline(self, rows: int, sample: Portion, validation: Portion | None) -> Outline:
        if not self._labels:
            return Outline(rows, sample, validation, None, None, self._names)
        labels = self._labels.values()
        return Outline(rows, sample, validation, labels, self._counts[: len(labels)], self._names)

    def _targets(self, block: Block) -> NDArray[Any]:
        labels, name = self._labels, self._target
        with block.naming_faults():
            targets = labels.number(block, name) if labels else read_truth(block[name], ())
        if (is_gap := targets < 0 if labels else np.isnan(targets)).any():
            raise ValueError(f"The target is missing at {block.place(int(is_gap.argmax()))}.")
        return targets

    def _portion(self, block: Block) -> Portion:
        targets, table = self._targets(block), block.table.drop_columns([self._target])
        self._names = table.column_names
        with block.naming_faults():
            return Portion(plain_numbers(table), targets)


def _in_one_pass(model: Perceptron, reader: _Reader) -> PerceptronLearner:
    """Rows that are used once and in order need not wait on disk. Only the classes come first."""
    rows = 0
    for targets in reader.targets():
        reader.count(targets)
        rows += len(targets)
    portions = reader.portions()
    first = next(portions)
    learner = PerceptronLearner(model, reader.outline(rows, first, None))
    for portion in chain([first], portions):
        learner.take(portion, 0)
    learner.end_epoch()
    learner.finish()
    return learner


def _from_disk(model: MLP | Perceptron, reader: _Reader, epochs: Epochs) -> Learner:
    seed, share, first, spare = model._seed(), 0.0, 0, []
    if isinstance(model, MLP) and model.early_stopping:
        rows, width = sum(map(len, reader.targets())), next(reader.portions()).X.shape[1]
        share = min(model.validation_fraction, _VALIDATION_NUMBERS / (rows * width))
    for X, targets in reader.portions():
        kept: Any = slice(None)
        if share:
            kept, first = chances(first + np.arange(len(X)), seed) >= share, first + len(X)
            spare.append((X[~kept], targets[~kept]))
        epochs.spill.append(Values.of_numbers(X[kept]), targets[kept])
        reader.count(targets[kept])
    rows = epochs.spill.rows
    if getattr(model, "early_stopping", False) and min(rows, first - rows) < 2:
        raise ValueError("The validation set is too small. Turn early_stopping off.")
    validation = Portion(*map(np.concatenate, zip(*spare, strict=True))) if spare else None
    outline = reader.outline(rows, epochs.sample(seed), validation)
    learner = (
        PerceptronLearner(model, outline)
        if isinstance(model, Perceptron)
        else NetworkLearner(model, outline)
    )
    with progress_bar("Training", 1, model.verbose) as advance:
        epochs.train([learner], 1, advance)
    return learner
