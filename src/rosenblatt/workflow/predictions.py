"""The rows that `predict` writes: answers, with their ranges and reasons, in order or ranked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from rosenblatt.engine.network import Floats
from rosenblatt.files.blocks import Block
from rosenblatt.streaming.budget import Budget
from rosenblatt.streaming.overlap import ahead
from rosenblatt.tables.cells import Cells
from rosenblatt.tables.plain import PlainTableModel, PlainTableRegressor
from rosenblatt.tables.reasons import contributions
from rosenblatt.workflow.frames import Table, place_columns
from rosenblatt.workflow.predictor import Predictor
from rosenblatt.workflow.reasons import reasons_in_words


@dataclass(frozen=True)
class Predictions:
    """Arrow tables of the `kept` columns as they were written, and the answers."""

    predictor: Predictor
    table: Table
    kept: Sequence[str]
    as_spelled: bool
    coverage: float | None = None
    reasons: int | None = None
    top: int | None = None

    def __post_init__(self) -> None:
        model, labels = self.predictor.model, self.predictor.target.labels
        if self.coverage and labels:
            raise ValueError("--interval is for numbers, but the model predicts classes.")
        for option, is_asked in (("--interval", self.coverage), ("--reasons", self.reasons)):
            if is_asked and not isinstance(model, PlainTableModel):
                raise ValueError(
                    f"{option} needs a table model, as train makes, but this is a {model.public_name()}."
                )
        if self.top and labels and not self.predictor.has_probabilities:
            raise ValueError("--top ranks by probability, which a Perceptron does not give.")
        if self.top and labels and self.predictor.event is None:
            raise ValueError(
                f"--top needs one of the {len(labels)} classes to rank by. Give --positive."
            )

    def tables(self, budget: Budget) -> Iterator[Any]:
        blocks = self.predictor.blocks(self.table, budget, is_predicting=True)
        if self.top:
            yield self._ranked(blocks, self.top)
        else:
            yield from ahead(self._rows(block, *self._answers(block)) for block in blocks)
        self.predictor.warn_of_drift()
        self.predictor.warn_of_incomplete_rows("Their predictions are blank.")

    def _answers(self, block: Block) -> tuple[Any, Floats]:
        inputs = self.predictor.inputs(block, self.kept)
        return inputs, self.predictor.answers(inputs)

    def _ranked(self, blocks: Iterator[Block], count: int) -> Any:
        """The best `count` rows, with ties in the table's order. Only those get ranges and reasons."""
        event, best, keys = self.predictor.event, list[Any](), np.empty(0)
        for block in blocks:
            inputs, answers = self._answers(block)
            if (own := answers if event is None else answers[:, event]).ndim > 1:
                raise ValueError("The model predicts several columns, and --top ranks only one.")
            order = np.argsort(-np.append(keys, own), kind="stable")[:count]
            is_new = np.zeros(len(own), bool)
            is_new[order[order >= len(keys)] - len(keys)] = True
            if is_new.any():
                inputs = inputs.of(is_new) if self.coverage or self.reasons else None
                best.append(self._rows(block.rows(is_new), inputs, answers[is_new]))
                keys = np.append(keys, own[is_new])
                order = np.argsort(-keys, kind="stable")[:count]
                best, keys = [pa.concat_tables(best).take(order)], keys[order]
        return best[0]

    def _rows(self, block: Block, inputs: Any, answers: Floats) -> Any:
        predictor, model = self.predictor, self.predictor.model
        places = place_columns(self.table, block) if self.top else {}
        results = predictor.columns(answers, self.as_spelled)
        if self.coverage and isinstance(model, PlainTableRegressor):
            results["lower"], results["upper"] = model.intervals_of(inputs, self.coverage).T
        if self.reasons and isinstance(model, PlainTableModel):
            fitted, written = model.get_fitted(), predictor.rows_for(block.as_written, self.kept)
            parts, _ = contributions(fitted, inputs, predictor.event_in_model, model.n_jobs)
            count = min(self.reasons, len(fitted.encoder.columns_))
            results |= reasons_in_words(fitted.encoder.names_, parts, written, count)
        if clash := [name for name in self.kept if name in results | places]:
            raise ValueError(
                f"--keep cannot copy {clash[0]!r}: the output has its own column of that name."
            )
        with block.naming_faults():
            copies = {name: Cells(name, block.as_written[name]).as_written for name in self.kept}
        return pa.table(places | copies | results)
