"""Fit a perceptron or a network on files of plain numbers, in one pass that parses them to disk."""

from collections.abc import Iterator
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
from rosenblatt.tables.cells import Cells, RowError
from rosenblatt.tables.encoder import Values
from rosenblatt.tables.estimators import MOST_CLASSES
from rosenblatt.tables.parsing import plain_numbers
from rosenblatt.tables.targets import read_truth

_VALIDATION_NUMBERS = 4_000_000


def labels_as_values(labels: Any) -> NDArray[Any]:
    """An Arrow array of labels, with the type that `read_table` would give them."""
    return np.asarray(pd.Series(typed(Cells("", labels), labels, None)).infer_objects())


class _Labels:
    """Numbers each label as it first goes by, since no one knows them all until the end."""

    def __init__(self) -> None:
        self._numbers: dict[Any, int] = {}
        self.counts = np.zeros(0, np.int64)

    def number(self, block: Block, target: str) -> NDArray[Any]:
        """−1 for a gap."""
        cells = block[target]
        coded = (
            cells.text if cells.is_text else block.table[target].combine_chunks()
        ).dictionary_encode()
        found = [
            -1 if label != label else self._numbers.setdefault(label, len(self._numbers))
            for label in coded.dictionary[: MOST_CLASSES + 2].to_pylist()
        ]
        if len(self._numbers) > MOST_CLASSES:
            raise ValueError(f"The target has more classes than the limit of {MOST_CLASSES:,}.")
        return np.array([*found, -1], np.int16)[coded.indices.fill_null(-1).to_numpy()]  # type: ignore[no-any-return]

    def count(self, numbers: NDArray[Any]) -> None:
        counts = np.bincount(numbers, minlength=len(self._numbers))
        counts[: len(self.counts)] += self.counts
        self.counts = counts

    def values(self) -> NDArray[Any]:
        return labels_as_values(pa.array(list(self._numbers)))


def fit_on_numbers(
    model: MLP | Perceptron,
    files: TableFiles,
    target: str,
    budget: Budget,
    checkpoint: Checkpoint,
) -> None:
    labels, names = _Labels() if is_classifier(model) else None, list[str]()
    share, seed, first = _validation_share(model, files, budget), model._seed(), 0

    def parsed() -> Iterator[tuple[Values, NDArray[Any]]]:
        for block in read_blocks(files, budget, "Parsing", None, model.verbose):
            with block.naming_faults():
                targets = labels.number(block, target) if labels else read_truth(block[target], ())
                if (is_gap := targets < 0 if labels else np.isnan(targets)).any():
                    raise RowError(
                        "The target is missing at", int(is_gap.argmax()), "(drop that row)."
                    )
                table = block.table.drop_columns([target])
                names[:] = table.column_names
                yield Values.of_numbers(plain_numbers(table)), targets

    with Spill() as training, Spill() as spare:
        for values, targets in ahead(parsed()):
            kept = values, targets
            if share:
                is_spare = chances(first + np.arange(len(targets)), seed) < share
                spare.append(values.of(is_spare), targets[is_spare])
                first, kept = first + len(targets), (values.of(~is_spare), targets[~is_spare])
            training.append(*kept)
            if labels:
                labels.count(kept[1])
        if share and min(spare.rows, training.rows) < 2:
            raise ValueError(f"{first} rows are too few for early_stopping. Turn it off.")
        epochs, validation = Epochs(training, None, budget, checkpoint), None
        if share:
            values, targets = spare.read(np.array([0]), np.array([spare.rows]))
            validation = Portion(values.numbers, targets)
        classes, counts = (labels.values(), labels.counts) if labels else (None, None)
        outline = Outline(training.rows, epochs.sample(seed), validation, classes, counts, names)
        learner: Learner = (
            PerceptronLearner(model, outline)
            if isinstance(model, Perceptron)
            else NetworkLearner(model, outline)
        )
        with progress_bar("Training", 1, model.verbose) as advance:
            epochs.train([learner], 1, advance)
    if message := learner.advice():
        warn(message, ConvergenceWarning)


def _validation_share(model: MLP | Perceptron, files: TableFiles, budget: Budget) -> float:
    """Early stopping costs one more pass, to count the rows."""
    if isinstance(model, Perceptron) or not model.early_stopping:
        return 0
    cells = sum(len(block) * block.table.num_columns for block in files.blocks(budget.block))
    return float(min(max(model.validation_fraction, 1e-300), _VALIDATION_NUMBERS / cells))
