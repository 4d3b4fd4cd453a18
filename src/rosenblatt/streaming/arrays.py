"""Fit a perceptron or a network on files of plain numbers,."""

from collections import deque
from collections.abc import Iterator
from itertools import chain, takewhile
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
from rosenblatt.streaming.budget import Budget
from rosenblatt.streaming.checkpoint import Checkpoint
from rosenblatt.streaming.epochs import Epochs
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
from rosenblatt.tables.cells import cells_of
from rosenblatt.tables.encoder import Values
from rosenblatt.tables.estimators import MOST_CLASSES
from rosenblatt.tables.holdout import random_numbers
from rosenblatt.tables.parsing import plain_numbers
from rosenblatt.tables.targets import CLASSIFICATION, Target, find_target

_VALIDATION_NUMBERS = 4_000_000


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
        self.numbers: dict[Any, int] = {}
        self._name = ""

    def number(self, block: Block, target: str) -> NDArray[Any]:
        """−1 for a gap."""
        cells, self._name = block[target].keeping(["NA"]), target
        labels, positions = _distinct(cells.text if cells.is_text else cells.array)
        found = [
            -1 if pd.isna(label) else self.numbers.setdefault(label, len(self.numbers))
            for label in labels
        ]
        if len(self.numbers) > MOST_CLASSES:
            raise ValueError(f"The target has more classes than the limit of {MOST_CLASSES:,}.")
        return np.array(found, np.int16).take(positions)

    def values(self) -> NDArray[Any]:
        cells = cells_of(self._name, pd.Series(list(self.numbers), dtype=object))
        target = find_target(cells, CLASSIFICATION)[0]
        if np.isnan(truth := target.read(cells)).any():
            spelling = list(self.numbers)[np.isnan(truth).argmax()]
            raise ValueError(f"The target is missing in some rows, which have {spelling!r}.")
        return target.y(truth)


def fit_on_numbers(
    model: MLP | Perceptron,
    files: TableFiles,
    target: str,
    budget: Budget,
    checkpoint: Checkpoint,
) -> None:
    reader = _Reader(model, files, target, budget)
    learner: Learner
    if isinstance(model, Perceptron) and _needs_one_look(model) and not checkpoint:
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

    def portions(self) -> Iterator[Portion]:
        blocks = read_blocks(self._files, self._budget, "Parsing", None, self._verbose)
        return map(self._portion, blocks)

    @property
    def label_count(self) -> int:
        return len(self._labels.numbers) if self._labels else 0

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
            targets = labels.number(block, name) if labels else Target(name).read(block[name])
        if (is_gap := targets < 0 if labels else np.isnan(targets)).any():
            raise ValueError(f"The target is missing at {block.place(int(is_gap.argmax()))}.")
        return targets

    def _portion(self, block: Block) -> Portion:
        targets, table = self._targets(block), block.table.drop_columns([self._target])
        self._names = table.column_names
        with block.naming_faults():
            return Portion(plain_numbers(table), targets)


def _needs_one_look(model: Perceptron) -> bool:
    return model.n_iter == 1 and not model.shuffle and model.class_weight is None


def _in_one_pass(model: Perceptron, reader: _Reader) -> PerceptronLearner:
    """Rows that are used once and in order need not wait on disk, if the first show every class."""
    portions = reader.portions()
    first = next(portions)
    if (known := reader.label_count) > 1:
        learner = PerceptronLearner(model, reader.outline(0, first, None))
        for portion in takewhile(lambda _: reader.label_count == known, chain([first], portions)):
            learner.take(portion, 0)
    if known < 2 or reader.label_count > known:
        deque(portions, 0)  # to meet the other classes, before beginning again
        learner = PerceptronLearner(model, reader.outline(0, first, None))
        for portion in reader.portions():
            learner.take(portion, 0)
    learner.end_epoch()
    learner.finish()
    return learner


def _from_disk(model: MLP | Perceptron, reader: _Reader, epochs: Epochs) -> Learner:
    seed, share, first, spare = model._seed(), 0.0, 0, []
    if isinstance(model, MLP) and model.early_stopping:
        cells = sum(portion.X.size for portion in reader.portions())  # which costs one more pass
        share = min(model.validation_fraction, _VALIDATION_NUMBERS / cells)
    for X, targets in ahead(reader.portions()):
        kept: Any = slice(None)
        if share:
            kept, first = random_numbers(first + np.arange(len(X)), seed) >= share, first + len(X)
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
