"""Any fitted model, applied to a table's blocks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rosenblatt.engine.network import Floats
from rosenblatt.estimators.plain import PlainModel, Recorded
from rosenblatt.estimators.plain_networks import PlainMLPClassifier, PlainMLPRegressor
from rosenblatt.estimators.plain_perceptron import PlainPerceptron
from rosenblatt.files.blocks import Block
from rosenblatt.files.table_file import TableFile
from rosenblatt.streaming.budget import Budget
from rosenblatt.streaming.overlap import ahead
from rosenblatt.tables.cells import Cells
from rosenblatt.tables.drift import Drift, DriftWarning
from rosenblatt.tables.fitted import FittedTable
from rosenblatt.tables.parsing import plain_numbers
from rosenblatt.tables.plain import PlainTableModel
from rosenblatt.tables.scoring import MOST_ANSWERS, Threshold, decide
from rosenblatt.tables.source import Reading, Source
from rosenblatt.tables.targets import Target, find_event, in_natural_order
from rosenblatt.workflow.frames import FrameTable, Table, open_table
from rosenblatt.workflow.log import Log
from rosenblatt.workflow.rereading import read_as_in_training


class Predictor:
    """A model, with its classes in their natural order, and a count of the rows that are unusual."""

    def __init__(self, model: Recorded, log: Log, date_format: str | None = None) -> None:
        if not isinstance(model, PlainModel):
            name = model.public_name() if isinstance(model, Recorded) else type(model).__name__
            raise ValueError(f"A {name} is not one of Rosenblatt's predictors.")
        if isinstance(model, PlainTableModel) and date_format:
            model = model.with_date_format(date_format)
        self.model, self.log = model, log
        self.threshold: Threshold | None = None
        self.source: Source | None = getattr(model, "source_", None)
        fitted = model.get_fitted()
        self._encoder = fitted.encoder if isinstance(fitted, FittedTable) else None
        self._drift = Drift(self._encoder.profiles_ if self._encoder else {})
        schema = fitted.schema
        classes = schema.classification.classes if schema.task.class_count else np.empty(0)
        spelled = self.source and self.source.labels
        labels = spelled if spelled and len(spelled) == len(classes) else list(map(str, classes))
        self._order = in_natural_order(labels)
        self.target = Target(
            self.source.target if self.source else "",
            classes[self._order],
            tuple(labels[place] for place in self._order),
            self.source.unit if self.source else "",
        )

    def set_threshold(self, probability: float | None, positive: object) -> None:
        """Choose the event, which may be named as `positive`, from that probability on."""
        if probability is None:
            if positive is not None:
                raise ValueError("--positive names the class that --threshold is for. Give both.")
            return
        labels = self.target.labels
        if len(labels) != 2 or isinstance(self.model, PlainPerceptron):
            raise ValueError(
                "--threshold needs a model that gives the probabilities of two classes."
            )
        if not 0 <= probability <= 1:
            raise ValueError(f"The threshold must be from 0 to 1, not {probability!r}.")
        shares = self.model.get_fitted().schema.classification.balance.shares[self._order]
        if not shares.any() and self.source and self.source.score:  # a model of format 1
            shares = np.array([self.source.score["classes"][label]["rows"] for label in labels])
        event = find_event(labels, shares, None if positive is None else str(positive))
        self.threshold = Threshold(event, probability)
        hint = " --positive chooses the class." if positive is None else ""
        self.log.say(
            f"Predicting {labels[event]!r} where its probability is at least {probability:g}.{hint}"
        )

    def open(self, source: Any, asked: Reading, also: Sequence[str]) -> Table:
        """A table that should have the model's columns, and those `also` named."""
        names = getattr(self.model, "feature_names_in_", ())
        needed = self._encoder.kinds_ if len(names) and self._encoder else names
        if self.source:
            missing = dict.fromkeys([*self.source.asked.missing, *asked.missing])
            asked = replace(asked, missing=tuple(missing))
        return open_table(source, asked, [*needed, *also])

    def blocks(self, table: Table, budget: Budget, is_predicting: bool = False) -> Iterator[Block]:
        """Blocks few enough in rows to predict at once."""

        def read(file: TableFile) -> Iterator[Block]:
            file = replace(file, is_predicting=is_predicting)
            return read_as_in_training(file, self.source, budget.block)

        blocks = [table.whole()] if isinstance(table, FrameTable) else ahead(table.each(read))
        rows, most_rows = 0, MOST_ANSWERS // max(1, len(self.target.labels))
        for block, coming in pairwise(chain(blocks, [None])):
            assert block is not None
            rows += len(block)
            if coming is None:
                self.log.reading(table, rows, block)
            for start in range(0, len(block), most_rows):
                yield block.rows(slice(start, start + most_rows))

    def answers(self, block: Block, others: Sequence[str]) -> Floats:
        """The predicted numbers, or the labels' probabilities. A perceptron is always sure."""
        model = self.model
        with block.naming_faults():
            rows = _rows_for(model, block.table, others)
            if isinstance(model, PlainTableModel):
                answers = model.answers(rows, self._drift)
            elif isinstance(model, PlainPerceptron):
                answers = 1.0 * (model.predict(rows)[:, None] == model.classes_)
            elif isinstance(model, PlainMLPClassifier) and self.target.labels:
                answers = model.predict_proba(rows)
            else:
                assert isinstance(model, PlainMLPClassifier | PlainMLPRegressor)
                answers = model.predict(rows)
        return answers[:, self._order] if self.target.labels else answers

    def columns(self, answers: Floats, as_spelled: bool = False) -> dict[str, Any]:
        """The answers as columns: the prediction, and each label's probability."""
        if not (labels := self.target.labels):
            if answers.ndim == 1:
                return {"prediction": answers}
            return {f"prediction_{output}": np.array(each) for output, each in enumerate(answers.T)}
        classes = pa.array(labels if as_spelled else self.target.classes.tolist())
        columns = {"prediction": classes.take(decide(answers, self.threshold))}
        if not isinstance(self.model, PlainPerceptron):
            shown = answers.astype(float).round(8).T  # beyond these digits is float32's rounding
            for label, probabilities in zip(labels, shown, strict=True):
                columns[f"probability_{label}"] = probabilities
        return columns

    def predictions(
        self, table: Table, budget: Budget, kept: Sequence[str], as_spelled: bool
    ) -> Iterator[Any]:
        """An Arrow table for each block: the `kept` columns as they were written, and the answers."""

        def of(block: Block) -> Any:
            results = self.columns(self.answers(block, list(dict.fromkeys(kept))), as_spelled)
            if clash := [name for name in kept if name in results]:
                raise ValueError(
                    f"--keep cannot copy {clash[0]!r}: the output has its own column of that name."
                )
            with block.naming_faults():
                copies = {name: Cells(name, block.as_written[name]).as_written for name in kept}
            return pa.table(copies | results)

        yield from ahead(map(of, self.blocks(table, budget, is_predicting=True)))
        self.warn_of_drift()

    def warn_of_drift(self) -> None:
        for message in self._drift.messages():
            self.log.warn(message, DriftWarning)


def _rows_for(model: PlainModel, table: Any, others: Sequence[str]) -> Any:
    """The rows as the model's `predict` takes them. With no names, it takes all but the `others`."""
    if (names := getattr(model, "feature_names_in_", None)) is not None:
        if isinstance(model, PlainTableModel):
            return table
        return pd.DataFrame(plain_numbers(table.select(names.tolist())), columns=names, copy=False)
    if table.num_columns != model.n_features_in_:
        table = table.drop_columns(list(others))
    if table.num_columns != model.n_features_in_:
        raise ValueError(
            f"The table has {table.num_columns} columns to predict from, "
            f"but the model takes {model.n_features_in_}."
        )
    if isinstance(model, PlainTableModel):
        return table.rename_columns(model.get_fitted().encoder.names_)
    return plain_numbers(table)
