"""Fit a table estimator on files, whose parsed rows wait on disk."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from rosenblatt.engine.network import Indices
from rosenblatt.estimators.labels import Balance
from rosenblatt.estimators.perceptron import Perceptron
from rosenblatt.files.blocks import Block
from rosenblatt.streaming.budget import Budget
from rosenblatt.streaming.checkpoint import Checkpoint, Remembering
from rosenblatt.streaming.epochs import Epochs
from rosenblatt.streaming.learners import NetworkLearner, Outline, PerceptronLearner, Portion
from rosenblatt.streaming.parsing import Parsed, Parser
from rosenblatt.streaming.sampling import Reservoir
from rosenblatt.streaming.spill import Spill
from rosenblatt.streaming.survey import Survey, read_blocks
from rosenblatt.tables.cells import Frame
from rosenblatt.tables.columns import Number
from rosenblatt.tables.encoder import TableEncoder
from rosenblatt.tables.ensemble import TableModel
from rosenblatt.tables.holdout import MOST_HELD_OUT, ParsedRows, Split, random_numbers
from rosenblatt.tables.scoring import MOST_ANSWERS
from rosenblatt.tables.targets import Target
from rosenblatt.tables.trainers import FEWEST_ROWS_TO_HOLD_OUT, Trial
from rosenblatt.training.threads import thread_count

_VALIDATION_SHARE, _MOST_VALIDATION_ROWS, _VALIDATION_BYTES = 0.05, 20_000, 32_000_000


# Each block as it was read, how many rows with a target come before it, and those of its own.
Pass = Iterator[tuple[Block, int, Parsed | None]]
Route = Callable[["TableRun", Parser, Pass, Checkpoint], None]


class Trained(NamedTuple):
    model: TableModel
    rows: int  # that it trained on
    guess: Any  # their mean target, or their classes' shares
    held_count: int
    held_out: Block | None  # a sample of those rows
    positions: Indices  # of that sample, in the table


class TableRun:
    """A table that has been surveyed, on which copies of a model can be trained."""

    def __init__(
        self, model: TableModel, table: Any, survey: Survey, target: Target, budget: Budget
    ) -> None:
        self.model, self.table, self.survey, self.target = model, table, survey, target
        self.budget, self.seed = budget, model._seed()
        truth = Parser(model, TableEncoder(), target).truth(survey.sample)
        self.sample, self.truth = survey.sample.rows(~np.isnan(truth)), truth[~np.isnan(truth)]
        self.truth = self.truth.astype(np.intp if target.labels else float)
        self.inputs = self.sample.table.drop_columns([target.name])
        if not self.inputs.num_columns:
            raise ValueError(f"{table.path} has only the target, and no column to predict it from.")
        self.encoder = model._new_encoder()
        with self.sample.naming_faults():
            self.values = self.encoder.learn(Frame(self.inputs), self.truth, survey.rows)
        self.missing, self.first_missing = 0, None
        self.first_strays = {
            column.name: self.sample.copy_of(self.sample[column.name].first_row_of(column.strays))
            for column in self.encoder.columns_
            if isinstance(column, Number) and column.strays
        }

    def without(self, name: str) -> "TableRun":
        model = clone(self.model).set_params(kinds={name: "ignore"} | dict(self.model.kinds or {}))
        return TableRun(model, self.table, self.survey, self.target, self.budget)

    def plan(self, asked: str) -> Split:
        sample = ParsedRows(Frame(self.inputs), self.values.numbers)
        rows = len(self.truth) if self.survey.is_whole else self.survey.rows
        classes = self.truth if self.target.labels else None
        return Split.plan(asked, sample, classes, rows, self.encoder, self.seed)

    def blocks(self, title: str) -> Iterator[Block]:
        if self.survey.is_whole:
            return iter([self.survey.sample])
        return read_blocks(self.table, self.budget, title, self.survey.rows, self.model.verbose)

    def fit(self, route: Route, checkpoint: Checkpoint, split: Split | None, fold: int) -> Trained:
        model, encoder, target = clone(self.model), self.encoder, self.target
        is_kept = np.ones(len(self.truth), bool)
        if split:
            is_kept = ~split.holds_out(ParsedRows(Frame(self.inputs), self.values.numbers), fold)
            encoder = model._new_encoder()
            encoder.learn(Frame(self.inputs.filter(is_kept)), like=self.encoder)
        model._check_settings()
        model._learn_targets(target.y(self.truth[is_kept]), None, target.classes)
        parser = Parser(model, encoder, target, split, fold)
        most = min(2 * MOST_HELD_OUT, MOST_ANSWERS // max(1, len(target.labels)))
        held, positions = Reservoir(most, self.seed), [np.zeros(0, np.int64)]
        sums, rows = np.zeros(max(1, len(target.labels))), 0

        def read_through() -> Pass:
            nonlocal sums, rows
            first = seen = self.missing = 0
            is_sample = route is fit_in_memory or (self.survey.is_whole and route is fit_from_disk)
            blocks = (
                self.blocks("Parsing")
                if is_sample
                else read_blocks(
                    self.table, self.budget, "Parsing", self.survey.rows, model.verbose
                )
            )
            for block in blocks:
                is_missing = np.isnan(truth := parser.truth(block))
                if is_missing.any():
                    self.missing += int(is_missing.sum())
                    self.first_missing = self.first_missing or block.copy_of(
                        int(is_missing.argmax())
                    )
                parsed = None if is_missing.all() else parser.parse(block, truth, first)
                if parsed:
                    kept = parsed.truth[~parsed.is_held_out]
                    rows += len(kept)
                    sums += (
                        np.bincount(kept.astype(np.intp), minlength=len(sums))
                        if target.labels
                        else kept.sum()
                    )
                    if not target.labels and (kept < 0).any():
                        model.is_non_negative_ = False
                    for index, column in enumerate(encoder.columns_):
                        if isinstance(column, Number) and (
                            strays := parsed.strays.get(column.name)
                        ):
                            encoder.columns_[index] = column.with_strays(strays)
                            row = parsed.block.copy_of(
                                parsed.block[column.name].first_row_of(strays)
                            )
                            self.first_strays.setdefault(column.name, row)
                    if parsed.is_held_out.any():
                        held.add(parsed.block.rows(parsed.is_held_out))
                        positions.append(seen + np.flatnonzero(~is_missing)[parsed.is_held_out])
                yield block, first, parsed
                first, seen = first + int((~is_missing).sum()), seen + len(block)
            if not rows:
                raise ValueError(f"No row of {self.table.path} is left to train on.")
            if target.labels:
                model._balance = Balance(sums / rows, float(rows))

        route(self, parser, read_through(), checkpoint)
        sample, places = held.sample() if held.seen else (None, positions[0])
        return Trained(
            model, rows, sums / rows, held.seen, sample, np.concatenate(positions)[places]
        )


def fit_in_memory(run: TableRun, parser: Parser, blocks: Pass, checkpoint: Checkpoint) -> None:
    ((_, _, parsed),) = blocks
    assert parsed is not None
    (values, targets), model = parser.encoded(parsed, ~parsed.is_held_out), parser.model
    given = (
        parser.encoder.features_of(values),
        targets,
        None,
        len(parser.target.labels),
        model.n_jobs,
    )
    model._learn(parser.encoder, Remembering(checkpoint, *given))


def fit_from_disk(run: TableRun, parser: Parser, blocks: Pass, checkpoint: Checkpoint) -> None:
    model, encoder, rows = parser.model, parser.encoder, run.survey.rows
    row_bytes = encoder.bytes_per_row + 16 * len(parser.target.labels)  # with its answers
    most = min(_MOST_VALIDATION_ROWS, _VALIDATION_BYTES // row_bytes)
    share = min(max(_VALIDATION_SHARE * rows, FEWEST_ROWS_TO_HOLD_OUT), most) / rows
    share *= rows >= 5 * FEWEST_ROWS_TO_HOLD_OUT
    with Spill() as training, Spill() as validation:
        for _, first, parsed in blocks:
            if parsed:
                is_spare = (
                    random_numbers(first + np.arange(len(parsed.truth)), run.seed + 1) < share
                )
                for spill, is_chosen in ((training, ~is_spare), (validation, is_spare)):
                    if (is_chosen := is_chosen & ~parsed.is_held_out).any():
                        spill.append(*parser.encoded(parsed, is_chosen))
        epochs = Epochs(training, encoder, run.budget, checkpoint)
        counts = model._balance.shares * model._balance.total if parser.target.labels else ()
        model._learn(encoder, _FromDisk(epochs, validation, counts, model.n_jobs))


class _FromDisk:
    """A table model's trainer. All its networks share one set of validation rows."""

    has_all_at_hand = False

    def __init__(self, epochs: Epochs, spare: Spill, counts: Indices, n_jobs: int | None) -> None:
        assert epochs.encoder is not None
        self._epochs, self._n_jobs, self.rows = epochs, n_jobs, epochs.spill.rows
        self.can_hold_out = spare.rows >= FEWEST_ROWS_TO_HOLD_OUT / 2
        source = spare if self.can_hold_out else epochs.spill
        values, targets = source.read(
            np.array([0]), np.array([min(source.rows, spare.rows or 1000)])
        )
        sample = Portion(epochs.encoder.features_of(values), targets)
        labels = np.arange(len(counts), dtype=np.int16) if len(counts) else None
        validation = sample if self.can_hold_out else None
        self._outline = Outline(self.rows, sample, validation, labels, counts)

    def train(
        self, models: Sequence[Any], work: float, advance: Callable[[float], object]
    ) -> list[Any]:
        if models:
            threads = thread_count(self._n_jobs, work * len(models)) if len(models) > 1 else 1
            each = self._n_jobs if threads == 1 else max(1, threads // len(models))
            learners = [
                NetworkLearner(model.set_params(n_jobs=each), self._outline) for model in models
            ]
            self._epochs.train(learners, threads, advance)
        return list(models)

    def train_and_try(self, perceptron: Perceptron) -> tuple[Perceptron, Trial]:
        self._epochs.train([PerceptronLearner(perceptron, self._outline)], 1, lambda _: None)
        X, targets = self._outline.sample
        return perceptron, Trial(perceptron.net_input(X), targets, np.ones(len(targets)))
