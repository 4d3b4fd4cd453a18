"""Fit a perceptron or a network on files of plain numbers."""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from sklearn.base import is_classifier

from rosenblatt.engine.network import Floats, Indices
from rosenblatt.estimators.fitting import Fit
from rosenblatt.estimators.mlp import MLP
from rosenblatt.estimators.perceptron import Perceptron
from rosenblatt.files.blocks import Block
from rosenblatt.files.folders import TableFiles
from rosenblatt.storage.checkpoint import Checkpoint
from rosenblatt.streaming.budget import Budget
from rosenblatt.streaming.overlap import ahead
from rosenblatt.streaming.pieces import Assembler, Piece
from rosenblatt.streaming.spill import OnDisk, Spill
from rosenblatt.streaming.survey import read_blocks
from rosenblatt.tables.cells import cells_of
from rosenblatt.tables.fitted import MOST_CLASSES
from rosenblatt.tables.parsing import plain_numbers
from rosenblatt.tables.targets import CLASSIFICATION, Target, find_target
from rosenblatt.training.datasets import Dataset, Executor, Rows
from rosenblatt.training.loop import Learner


def fit_on_numbers(
    model: MLP | Perceptron, files: TableFiles, target: str, budget: Budget, checkpoint: Checkpoint
) -> None:
    reader = _Reader(model, files, target, budget)
    is_one_look = isinstance(model, Perceptron) and model.n_iter == 1 and not model.shuffle
    if is_one_look and model.class_weight is None and model.keep != "best" and not checkpoint:
        _fit_in_one_pass(model, reader)
        return
    fit: Fit[Any] = model.new_fit()
    counts = np.zeros(MOST_CLASSES)
    with Spill() as spill:
        for piece in ahead(reader.pieces()):
            if reader.has_classes:
                counts += np.bincount(piece.y, minlength=MOST_CLASSES)
            spill.append(piece if reader.has_classes else reader.encoded(fit, piece))
        assembler, totals = Assembler(), np.array([spill.rows], float)
        if reader.has_classes:
            assembler = Assembler(None, numbers := reader.class_numbers(fit, piece))
            classes, count = numbers[:, 0].astype(np.intp), fit.schema.task.class_count
            totals = np.bincount(classes, counts[: len(classes)], count)
        dataset = OnDisk(spill, assembler, totals, budget)
        fit.advise(fit.run(dataset, resume=checkpoint.follow), dataset)


class _Reader:
    """A reader of pieces. It numbers the labels as they come, since they are not all known yet."""

    def __init__(
        self, model: MLP | Perceptron, files: TableFiles, target: str, budget: Budget
    ) -> None:
        self._files, self._target, self._budget = files, target, budget
        self._verbose = model.verbose
        self.has_classes, self.labels = is_classifier(model), dict[Any, int]()
        self._names: list[str] = []

    def pieces(self) -> Iterator[Piece]:
        blocks = read_blocks(self._files, self._budget, "Parsing", None, self._verbose)
        return map(self._piece, blocks)

    def encoded(self, fit: Fit[Any], piece: Piece, classes: Any = None) -> Piece:
        frame = pd.DataFrame(piece.X, columns=self._names, copy=False)
        rows = fit.check(frame, piece.y, None, classes)
        return Piece(rows.X, rows.targets)

    def class_numbers(self, fit: Fit[Any], piece: Piece) -> Floats:
        """Settle the fit's classes as those so far, with the type that `read_table` would give them."""
        cells = cells_of(self._target, pd.Series(list(self.labels), dtype=object))
        target = find_target(cells, CLASSIFICATION)[0]
        if np.isnan(truth := target.read(cells)).any():
            spelling = list(self.labels)[np.isnan(truth).argmax()]
            raise ValueError(f"The target is missing in some rows, which have {spelling!r}.")
        labels = target.y(truth)
        self.encoded(fit, Piece(piece.X[:1], labels[:1]), labels)
        return fit.schema.task.encode(labels, fit.schema.dtype)

    def _piece(self, block: Block) -> Piece:
        name, table = self._target, block.table.drop_columns([self._target])
        with block.naming_faults():
            targets = self._numbered(block) if self.has_classes else Target(name).read(block[name])
            if (is_missing := targets < 0 if self.has_classes else np.isnan(targets)).any():
                raise ValueError(
                    f"The target is missing at {block.place(int(is_missing.argmax()))}."
                )
            self._names = table.column_names
            return Piece(plain_numbers(table), targets)

    def _numbered(self, block: Block) -> NDArray[np.int16]:
        cells = block[self._target].keeping(["NA"])
        labels, positions = _distinct(cells.text if cells.is_text else cells.array)
        found = [
            -1 if pd.isna(each) else self.labels.setdefault(each, len(self.labels))
            for each in labels
        ]
        if len(self.labels) > MOST_CLASSES:
            raise ValueError(f"The target has more classes than the limit of {MOST_CLASSES:,}.")
        return np.array(found, np.int16).take(positions)


def _distinct(column: Any) -> tuple[list[Any], NDArray[Any]]:
    """Labels, among which None stands for none, and each row's position among them."""
    if pa.types.is_integer(column.type) and not column.null_count:
        numbers = column.to_numpy()
        if numbers.min() >= 0 and numbers.max() < MOST_CLASSES:  # far quicker than hashing
            counts = np.bincount(positions := numbers.astype(np.intp, copy=False)).tolist()
            return [label if count else None for label, count in enumerate(counts)], positions
    coded = column.dictionary_encode(null_encoding="encode")
    return coded.dictionary[: MOST_CLASSES + 3].to_pylist(), coded.indices.to_numpy()


class _NewClassError(Exception):
    """A label has come that the first rows did not have."""


class _Passing(Dataset):
    """Rows that are used once and in order, and so need not wait on disk. Their number is unknown."""

    rows, most_to_fetch = 2**62, 0

    def __init__(self, pieces: Iterator[Piece], first: Piece, numbers: Floats) -> None:
        self._pieces, self._first = pieces, first
        self._assembler, self._labels = Assembler(None, numbers), len(numbers)

    def take(self, positions: Indices) -> Rows:
        return self._assembler.rows(self._first)

    def executor(self, learners: Sequence[Learner], threads: int) -> Executor:
        def advance(_: Sequence[Learner]) -> None:
            for piece in chain([self._first], self._pieces):
                if piece.y.max() >= self._labels:
                    raise _NewClassError
                learner.take(self._assembler.rows(piece)._replace(positions=np.arange(0)))
            learner.count([0], self.rows)

        (learner,) = learners
        return advance


def _fit_in_one_pass(model: Perceptron, reader: _Reader) -> None:
    pieces = reader.pieces()
    first = next(pieces)
    try:
        if len(reader.labels) < 2:
            raise _NewClassError
        _take_one_pass(model, reader, first, pieces)
    except _NewClassError:
        deque(pieces, 0)  # to meet the other classes, before beginning again
        _take_one_pass(model, reader, next(pieces := reader.pieces()), pieces)


def _take_one_pass(model: Perceptron, reader: _Reader, first: Piece, rest: Iterator[Piece]) -> None:
    fit = model.new_fit()
    dataset = _Passing(rest, first, reader.class_numbers(fit, first))
    fit.advise(fit.run(dataset), dataset)
