"""Score models on rows that they did not train on, and make the model to keep."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from sklearn.base import clone

from rosenblatt.engine.network import Floats, Indices
from rosenblatt.files.blocks import Block
from rosenblatt.storage.checkpoint import Checkpoint
from rosenblatt.streaming.sampling import Reservoir
from rosenblatt.streaming.table_run import Store, TableRun, Trained
from rosenblatt.tables.drift import Drift
from rosenblatt.tables.ensemble import TableModel
from rosenblatt.tables.holdout import Split
from rosenblatt.tables.scoring import Answers, Score, most_scored, score
from rosenblatt.tables.source import Reading
from rosenblatt.workflow.checks import input_keys, warn_of_overlap
from rosenblatt.workflow.evaluation import score_on
from rosenblatt.workflow.frames import FrameTable, Table
from rosenblatt.workflow.log import Log
from rosenblatt.workflow.predictor import Predictor

# If no more than this share of the rows were held out, they are not worth training again for.
_NEGLIGIBLE = 0.021
_UNPARSEABLE_REPORTED = 5
_COVERAGES = (0.5, 0.8, 0.9)


class HeldOut(NamedTuple):
    """A score, and what it was made from."""

    score: Score
    answers: Sequence[Answers]  # for each fold
    positions: pd.Series  # of those rows in their table, with its index
    model: TableModel  # that gave the first fold's answers
    table: pa.Table  # that fold's rows
    ranges: dict[float, Floats]  # by coverage, rows × 2 for all the folds, if the models have any


class Scorer:
    """Trains a run's models, whose rows are all kept in the same store."""

    def __init__(self, run: TableRun, store: Store, checkpoint: Checkpoint, log: Log) -> None:
        self.run, self._store, self._checkpoint, self._log = run, store, checkpoint, log
        self._keeper: tuple[TableModel, Trained] | None = None
        self._has_reported = False
        self.rows = self.missing = 0  # that the final model trained on, and that have no target

    def on_split(self, asked: str, is_main: bool = True) -> HeldOut:
        how, _, name = asked.partition(":")
        run = self.run if is_main or how != "group" else self.run.without(name)
        split = run.plan(asked)
        folds, ranges, positions, first = [], [], [], None
        for fold in range(split.count):
            step = f"fold {fold + 1} of {split.count}"
            self._log.say(f"Scoring: {step if split.count > 1 else 'with some rows held out'}.")
            model, trained = self._fit(run, split, fold)
            if trained.held_out is None:
                raise ValueError("No row could be held out for a score. Give --test.")
            answers, own = self._answers(model, trained.held_out, trained.guess)
            folds.append(answers)
            ranges.append(own)
            positions.append(trained.positions)
            first = first or (model, trained.held_out.table)
        if is_main and split.count == 1 and trained.held_count <= _NEGLIGIBLE * trained.rows:
            self._keeper = model, trained
        rows = np.concatenate(positions)
        assert first is not None
        result = score(folds, run.target.labels, split.method(len(rows)))
        ends = {c: np.vstack([own[c] for own in ranges]) for c in _COVERAGES if all(ranges)}
        return HeldOut(result, folds, _located(run.table, rows), *first, ends)

    def final_model(self) -> TableModel:
        kept = self._keeper
        if kept:
            self._log.say(f"Keeping the first model, which trained on {kept[1].rows:,} rows.")
        else:
            self._log.say("Training on all the rows.")
        model, trained = kept or self._fit(self.run, None, 0)
        self.rows, model.verbose = trained.rows, False
        return model

    def on_test(self, model: TableModel, source: Any) -> HeldOut:
        run, predictor = self.run, Predictor(model, self._log)
        asked = model.source_.asked if isinstance(source, str | os.PathLike) else Reading()
        table = predictor.open(source, asked, [run.target.name])
        most = most_scored(len(run.target.labels))
        scored, keys, counted = Reservoir(most, run.seed), [], []

        def observe(block: Block, counts: NDArray[np.bool_]) -> None:
            counted.append(counts)
            if counts.any():
                scored.add(rows := block.rows(counts))
                keys.append(input_keys(rows, model.encoder_))

        result = score_on(predictor, table, run.target.name, run.budget, observe)
        warn_of_overlap(run, model.encoder_, np.concatenate(keys), table.path, self._log)
        sample, places = scored.sample()
        positions = np.flatnonzero(np.concatenate(counted))[places]
        answers, ranges = self._answers(model, sample, 0)
        return HeldOut(result, [answers], _located(table, positions), model, sample.table, ranges)

    def _answers(
        self, model: TableModel, block: Block, guess: Any
    ) -> tuple[Answers, dict[float, Floats]]:
        target = self.run.target
        truth = target.read(block[target.name]).astype(np.intp if target.labels else float)
        with block.naming_faults():
            values = model.values_of(block.table, Drift({}))
        predicted, fitted = model.answers_to(values), model.get_fitted()
        ranges = {
            c: fitted.answers(values, model.n_jobs, c) for c in _COVERAGES if fitted.findings.ranges
        }
        return Answers(truth, predicted, np.broadcast_to(guess, predicted.shape)), ranges

    def _fit(self, run: TableRun, split: Split | None, fold: int) -> tuple[TableModel, Trained]:
        trained = run.fit(model := clone(run.model), self._store, self._checkpoint, split, fold)
        if not self._has_reported:
            hint = " If that is a class, give it to --not-missing." if run.target.labels else ""
            self._log.missing_targets(run.missing, run.first_missing, run.target.name, hint)
            for name, row in list(run.first_unparseable.items())[:_UNPARSEABLE_REPORTED]:
                text = row[name].text[0].as_py()
                what = f"{text!r} at {row.place(0)}"
                self._log.say(f"In column {name!r}, {what} is taken for a missing value.")
        self._has_reported, self.missing = True, run.missing
        return model, trained


def _located(table: Table, positions: Indices) -> pd.Series:
    if isinstance(table, FrameTable) and table.index is not None:
        return pd.Series(positions, table.index[positions])
    return pd.Series(positions, pd.Index(positions, name="row"))
