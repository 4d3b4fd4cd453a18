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
from rosenblatt.estimators.plain_autoencoder import PlainAutoencoder
from rosenblatt.estimators.plain_networks import PlainMLPClassifier, PlainMLPRegressor
from rosenblatt.estimators.plain_units import PlainUnits
from rosenblatt.files.blocks import Block
from rosenblatt.files.table_file import TableFile
from rosenblatt.streaming.budget import Budget
from rosenblatt.streaming.overlap import ahead
from rosenblatt.streaming.skipped import SkippedRows
from rosenblatt.tables.costs import Cost
from rosenblatt.tables.drift import Drift, DriftWarning
from rosenblatt.tables.fitted import FittedTable
from rosenblatt.tables.plain import PlainTableModel, PlainTableRegressor
from rosenblatt.tables.scoring import MOST_ANSWERS, Aim, decide
from rosenblatt.tables.source import Reading, Source
from rosenblatt.tables.targets import Target, find_event, in_natural_order
from rosenblatt.workflow.frames import FrameTable, Table, open_table
from rosenblatt.workflow.log import Log
from rosenblatt.workflow.missing_values import (
    answer_complete_rows,
    are_answered,
    are_complete,
    numbers_of,
)
from rosenblatt.workflow.rereading import read_as_in_training
from rosenblatt.workflow.text import threshold_text


class Predictor:
    """A model, with its classes in their natural order, and a count of the rows that are unusual."""

    def __init__(self, model: Recorded, log: Log, date_format: str | None = None) -> None:
        if not isinstance(model, PlainModel) or isinstance(model, PlainAutoencoder):
            name = model.public_name() if isinstance(model, Recorded) else type(model).__name__
            raise ValueError(f"{name} is not one of Rosenblatt's predictors.")
        if isinstance(model, PlainTableModel) and date_format:
            model = model.with_date_format(date_format)
        self.model, self.log = model, log
        self.has_probabilities = not isinstance(model, PlainUnits)
        self.source: Source | None = getattr(model, "source_", None)
        fitted = model.get_fitted()
        self._encoder = fitted.encoder if isinstance(fitted, FittedTable) else None
        self._drift = Drift(self._encoder.profiles_ if self._encoder else {})
        self._incomplete = SkippedRows()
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
        self.aim, self.event = Aim.of(model), None
        if len(labels) == 2:
            stored = self.source.event if self.source else None
            self.event = find_event(self.target.labels, self._shares(), stored)
            self.aim = Aim(self.event)
            if self.source and stored:
                cost = Cost.of(self.source.cost) if self.source.cost else None
                self.aim = Aim(self.event, self.source.threshold, cost)

    @property
    def event_in_model(self) -> int | None:
        """The event's place in `classes_`."""
        return None if self.event is None else int(self._order[self.event])

    def _shares(self) -> Floats:
        shares = self.model.get_fitted().schema.classification.balance.shares[self._order]
        if not shares.any() and self.source and self.source.score:  # a model of format 1
            return np.array(
                [self.source.score["classes"][each]["rows"] for each in self.target.labels]
            )
        return shares

    def set_threshold(self, probability: float | None, positive: object) -> None:
        """Overrule the model's own threshold, and its event, with any that are given."""
        labels, aim = self.target.labels, self.aim
        if positive is not None:
            if not labels:
                raise ValueError("--positive names a class, but the model predicts numbers.")
            self.event = find_event(labels, np.empty(0), positive)
            if len(labels) == 2 and self.event != aim.event:
                # The decisions stay the same, and are seen from the other class.
                flipped = None if aim.probability is None else 1 - aim.probability
                aim = Aim(self.event, flipped, aim.cost and Cost(*aim.cost[::-1]))
        if probability is not None:
            if len(labels) != 2 or not self.has_probabilities:
                raise ValueError(
                    "--threshold needs a model that gives the probabilities of two classes."
                )
            if not 0 <= probability <= 1:
                raise ValueError(f"The threshold must be from 0 to 1, not {probability!r}.")
            aim = aim._replace(probability=probability)
        self.aim = aim
        if aim.probability is not None:
            hint = " --positive chooses the class." if positive is None else ""
            hint = " --threshold overrules that." if probability is None else hint
            self.log.say(f"{threshold_text(labels[aim.event], aim.probability)}.{hint}")

    def open(self, source: Any, asked: Reading, also: Sequence[str]) -> Table:
        """A table that should have the model's columns, and those `also` named."""
        names = getattr(self.model, "feature_names_in_", ())
        needed = self._encoder.kinds_ if len(names) and self._encoder else names
        if self.source:
            missing = dict.fromkeys([*self.source.asked.missing, *asked.missing])
            asked = replace(asked, missing=tuple(missing))
        return open_table(source, asked, [*needed, *also])

    def blocks(self, table: Table, budget: Budget, is_predicting: bool = False) -> Iterator[Block]:
        """The table in blocks that are small enough to predict at once."""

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

    def inputs(self, block: Block, others: Sequence[str]) -> Any:
        """The rows as the model takes them. For a table model, those are `Values`."""
        with block.naming_faults():
            rows = self.rows_for(block.table, others)
            if isinstance(self.model, PlainTableModel):
                return self.model.values_of(rows, self._drift)
            names = getattr(self.model, "feature_names_in_", None)
            numbers = numbers_of(rows if names is None else rows.select(names.tolist()))
        self._incomplete.add(block, ~are_complete(numbers))
        return numbers if names is None else pd.DataFrame(numbers, columns=names, copy=False)

    def rows_for(self, table: Any, others: Sequence[str]) -> Any:
        """The table with the model's columns. If those had no names, they are all but the `others`."""
        model = self.model
        if hasattr(model, "feature_names_in_"):
            return table
        if table.num_columns != model.n_features_in_:
            table = table.drop_columns(list(dict.fromkeys(others)))
        if table.num_columns != model.n_features_in_:
            raise ValueError(
                f"The table has {table.num_columns} columns to predict from, "
                f"but the model takes {model.n_features_in_}."
            )
        return table.rename_columns(self._encoder.names_) if self._encoder else table

    def answers(self, inputs: Any) -> Floats:
        """The predicted numbers, or the labels' probabilities. NaN where there is no answer."""
        model = self.model
        if isinstance(model, PlainTableModel):
            answers = model.answers_to(inputs)
        else:
            answers = answer_complete_rows(self._answers_to_numbers, inputs)
        return answers[:, self._order] if self.target.labels else answers

    def _answers_to_numbers(self, rows: Any) -> Floats:
        model = self.model
        if isinstance(model, PlainUnits):  # a perceptron gives its class a probability of 1
            return np.array(model.predict(rows)[:, None] == model.classes_, float)
        if isinstance(model, PlainMLPClassifier) and self.target.labels:
            return model.predict_proba(rows)
        assert isinstance(model, PlainMLPClassifier | PlainMLPRegressor)
        return model.predict(rows)

    def columns(self, answers: Floats, as_spelled: bool = False) -> dict[str, Any]:
        """The answers as columns: the prediction, and each label's probability."""
        is_blank = ~are_answered(answers)

        def blanked(values: Any) -> Any:
            return pa.array(values, mask=is_blank) if is_blank.any() else values

        if not (labels := self.target.labels):
            if answers.ndim == 1:
                return {"prediction": blanked(answers)}
            return {
                f"prediction_{output}": blanked(np.array(each))
                for output, each in enumerate(answers.T)
            }
        classes = pa.array(labels if as_spelled else self.target.classes.tolist())
        columns = {"prediction": classes.take(blanked(decide(answers, self.aim.threshold)))}
        if self.has_probabilities:
            shown = answers.astype(float).round(8).T  # beyond these digits is float32's rounding
            for label, probabilities in zip(labels, shown, strict=True):
                columns[f"probability_{label}"] = blanked(probabilities)
        return columns

    def warn_of_drift(self) -> None:
        for message in self._drift.messages():
            self.log.warn(message, DriftWarning)

    def warn_of_incomplete_rows(self, outcome: str) -> None:
        if first := self._incomplete.first:
            self.log.warn(
                f"{self._incomplete.count:,} row(s) lack a number that this model needs, "
                f"the first at {first.place(0)}. {outcome}"
            )


def ranges_of(model: PlainModel, inputs: Any, coverage: float) -> Floats | None:
    """The rows' prediction intervals, or None if the model has none."""
    if isinstance(model, PlainTableRegressor) and model.get_fitted().findings.ranges:
        return model.intervals_of(inputs, coverage)
    return None
