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
from rosenblatt.files.rows_out import write_csv
from rosenblatt.files.writing import replacing
from rosenblatt.storage.checkpoint import Checkpoint
from rosenblatt.streaming.pieces import concatenate
from rosenblatt.streaming.sampling import Reservoir
from rosenblatt.streaming.table_run import Store, TableRun, Trained
from rosenblatt.tables.costs import Cost
from rosenblatt.tables.drift import Drift
from rosenblatt.tables.ensemble import TableModel
from rosenblatt.tables.holdout import Split
from rosenblatt.tables.scoring import COVERAGE, Aim, Answers, Score, Tally, most_scored
from rosenblatt.tables.source import Reading
from rosenblatt.tables.targets import Target
from rosenblatt.workflow.checks import input_keys, warn_of_overlap
from rosenblatt.workflow.evaluation import score_on
from rosenblatt.workflow.frames import FrameTable, Table, place_columns
from rosenblatt.workflow.log import Log
from rosenblatt.workflow.predictor import Predictor, ranges_of
from rosenblatt.workflow.text import cost_text, threshold_text, weighted

# If no more than this share of the rows were held out, they are not worth training again for.
_NEGLIGIBLE = 0.021
_UNPARSEABLE_REPORTED = 5
_COVERAGES = (0.5, 0.8, COVERAGE)


class HeldOut(NamedTuple):
    """A score, and what it was made from."""

    score: Score
    answers: Sequence[Answers]  # for each fold
    positions: pd.Series  # of those rows in their table, with its index
    table: pa.Table  # the first fold's rows
    places: pa.Table  # where to find the rows of all the folds
    weights: Floats | None  # of those rows
    ranges: dict[float, Floats]  # by coverage, those rows × 2, if the models have any


class _Fold(NamedTuple):
    answers: Answers
    places: pa.Table
    weights: Floats | None
    ranges: dict[float, Floats]


def _joined(folds: Sequence[_Fold]) -> _Fold:
    answers, places, weights, ranges = zip(*folds, strict=True)
    return _Fold(
        Answers(*map(np.concatenate, zip(*answers, strict=True))),
        pa.concat_tables(places),
        concatenate(weights),
        {each: np.vstack([own[each] for own in ranges]) for each in _COVERAGES if all(ranges)},
    )


class Scorer:
    """The trainer of a run's models, whose rows are all kept in the same store."""

    def __init__(
        self, run: TableRun, aim: Aim, store: Store, checkpoint: Checkpoint, log: Log
    ) -> None:
        self.run, self._store, self._checkpoint, self._log = run, store, checkpoint, log
        self.aim = aim  # with a cost, the first split gives it a threshold
        self._keeper: tuple[TableModel, Trained] | None = None
        self._has_reported = False
        self.rows = 0  # that the final model trained on
        if run.survey.is_whole:
            self._report_missing_values()

    def on_split(self, asked: str, is_main: bool = True) -> HeldOut:
        how, _, name = asked.partition(":")
        run = self.run if is_main or how != "group" else self.run.without(name)
        split, labels = run.plan(asked), run.target.labels
        folds, positions, first = [], [], None
        for fold in range(split.count):
            step = f"fold {fold + 1} of {split.count}"
            self._log.say(f"Scoring: {step if split.count > 1 else 'with some rows held out'}.")
            model, trained = self._fit(run, split, fold)
            if trained.held_out is None:
                raise ValueError("No row could be held out for a score. Give --test.")
            folds.append(self._fold(model, run.table, trained.held_out, trained.guess))
            positions.append(trained.positions)
            first = first if fold else trained.held_out.table
            if is_main and not fold and trained.held_count <= _NEGLIGIBLE * trained.rows:
                self._keeper = (model, trained) if split.folds is None else None
        rows, whole = np.concatenate(positions), _joined(folds)
        assert first is not None
        cost = self.aim.cost if is_main else None
        measured = {"cost": self._choose_threshold(cost, whole)} if cost else {}
        guess = Tally(labels, self.aim._replace(probability=None))
        guess.add(whole.answers.truth, whole.answers.guessed, whole.weights)
        compared = [] if split.folds is None else folds  # for the spread between them
        tallies = [self._tally(each) for each in compared]
        method = weighted(split.method(len(rows)), run.target.weight)
        score: Score = self._tally(whole).score(method, guess, tallies) | measured
        if cost:
            self._log.say(
                f"{threshold_text(score['event'], score['threshold'])}, {cost_text(cost._asdict())}. "
                f"New rows should then cost {score['cost']:.4g} each, "
                f"against {score['baseline']['cost']:.4g} with one answer for all."
            )
        answers = [own.answers for own in folds]
        return HeldOut(score, answers, _located(run.table, rows), first, *whole[1:])

    def _tally(self, fold: _Fold) -> Tally:
        (truth, predicted, _), ranges = fold.answers, fold.ranges.get(COVERAGE)
        return Tally(self.run.target.labels, self.aim).add(truth, predicted, fold.weights, ranges)

    def _choose_threshold(self, cost: Cost, rows: _Fold) -> float:
        """Give the aim the cheapest threshold for these rows, and estimate its cost on new ones."""
        (truth, predicted, _), event = rows.answers, self.aim.event
        weights = np.ones(len(truth)) if rows.weights is None else rows.weights
        if not (totals := np.bincount(truth, weights, 2)).all():
            absent = self.run.target.labels[totals.argmin()]
            raise ValueError(f"No held-out row is {absent!r}, so --cost cannot choose a threshold.")
        outcomes = predicted[:, event], truth == event, weights / weights.max()
        self.aim = self.aim._replace(probability=cost.threshold(*outcomes))
        return cost.cross_validated(*outcomes)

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
        fold = self._fold(model, table, sample, 0)
        return HeldOut(result, [fold.answers], _located(table, positions), sample.table, *fold[1:])

    def _fold(self, model: TableModel, table: Table, block: Block, guess: Any) -> _Fold:
        target = self.run.target
        truth = target.read(block[target.name]).astype(np.intp if target.labels else float)
        with block.naming_faults():
            values = model.values_of(block.table, Drift({}))
        predicted = model.answers_to(values)
        ranges = {each: ranges_of(model, values, each) for each in _COVERAGES}
        return _Fold(
            Answers(truth, predicted, np.broadcast_to(guess, predicted.shape)),
            pa.table(place_columns(table, block)),
            self.run.weights_of(block) if target.weight in block.table.column_names else None,
            {each: ends for each, ends in ranges.items() if ends is not None},
        )

    def _fit(self, run: TableRun, split: Split | None, fold: int) -> tuple[TableModel, Trained]:
        trained = run.fit(model := clone(run.model), self._store, self._checkpoint, split, fold)
        self._report_missing_values()
        return model, trained

    def _report_missing_values(self) -> None:
        """Say once, when all the rows have been parsed, which lack a target or a number."""
        if self._has_reported:
            return
        run, self._has_reported = self.run, True
        hint = " If that is a class, give it to --not-missing." if run.target.labels else ""
        self._log.missing_targets(run.missing, run.target.name, hint)
        for name, row in list(run.first_unparseable.items())[:_UNPARSEABLE_REPORTED]:
            what = f"{row[name].text[0].as_py()!r} at {row.place(0)}"
            self._log.say(f"In column {name!r}, {what} is taken for a missing value.")


def write_held_out(answers: pd.DataFrame, held_out: HeldOut, target: Target, path: Any) -> int:
    """Write the answers, which are in the table's order, with their places and any ranges."""
    order = np.argsort(held_out.positions.to_numpy())
    rows = held_out.places.take(order).to_pydict() | dict(answers.items())
    for name in ("actual", "prediction") if target.labels else ():
        rows[name] = answers[name].map(dict(zip(target.classes, target.labels, strict=True)))
    if COVERAGE in held_out.ranges:
        rows["lower"], rows["upper"] = held_out.ranges[COVERAGE][order].T
    with replacing(path) as file:
        return write_csv([pa.table(rows)], file)


def _located(table: Table, positions: Indices) -> pd.Series:
    if isinstance(table, FrameTable) and table.index is not None:
        return pd.Series(positions, table.index[positions])
    return pd.Series(positions, pd.Index(positions, name="row"))
