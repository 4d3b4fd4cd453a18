"""Train table models on a surveyed table, in the same way wherever its rows are then kept."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from rosenblatt.engine.network import Floats, Indices
from rosenblatt.estimators.base import seed_of, warn_of_settings
from rosenblatt.estimators.schema import Task
from rosenblatt.files.blocks import Block
from rosenblatt.storage.checkpoint import Checkpoint
from rosenblatt.streaming.budget import Budget
from rosenblatt.streaming.pieces import Assembler, Piece, join, take
from rosenblatt.streaming.sampling import Reservoir
from rosenblatt.streaming.skipped import SkippedRows
from rosenblatt.streaming.spill import OnDisk, Spill
from rosenblatt.streaming.survey import Survey, read_blocks
from rosenblatt.tables.cells import Frame
from rosenblatt.tables.columns import Number
from rosenblatt.tables.encoder import TableEncoder
from rosenblatt.tables.ensemble import TableModel
from rosenblatt.tables.fitted import FEATURE_TYPE
from rosenblatt.tables.holdout import ParsedRows, Split
from rosenblatt.tables.levels import UNKNOWN
from rosenblatt.tables.plain_encoder import Values
from rosenblatt.tables.regression import having_met
from rosenblatt.tables.scoring import Aim, most_scored
from rosenblatt.tables.targets import Target
from rosenblatt.training.datasets import Dataset, InMemory, Rows


class Chunk(NamedTuple):
    """A block as it was read, which of its rows are trained on, and those rows encoded."""

    block: Block
    is_chosen: NDArray[np.bool_]
    piece: Piece | None


class Parsing(NamedTuple):
    """The encoder and the task, which turn a table's rows into pieces, here or on a worker."""

    encoder: TableEncoder
    target: Target
    task: Task
    mean_weight: float  # only the ratios of weights matter

    def piece(self, values: Values, truth: NDArray[Any], weights: Floats | None) -> Piece:
        if self.target.labels:
            targets = truth[:, None].astype(FEATURE_TYPE)
        else:
            targets = self.task.encode(truth, FEATURE_TYPE)
        weights = None if weights is None else weights / self.mean_weight
        return Piece(self.encoder.located(values), targets, weights)


# Keeps the chunks of a run for the length of a block: in memory, on disk or on a cluster.
Store: TypeAlias = Callable[["TableRun", Parsing, Iterator[Chunk]], AbstractContextManager[Dataset]]


@contextmanager
def in_memory(run: "TableRun", parsing: Parsing, chunks: Iterator[Chunk]) -> Iterator[Dataset]:
    yield InMemory(
        Assembler(parsing.encoder.expansion_).rows(join([chunk.piece for chunk in chunks]))
    )


@contextmanager
def on_disk(run: "TableRun", parsing: Parsing, chunks: Iterator[Chunk]) -> Iterator[Dataset]:
    with Spill() as spill:
        totals = np.zeros(max(1, parsing.task.class_count))
        for piece in filter(None, (chunk.piece for chunk in chunks)):
            spill.append(piece)
            totals += Rows(*piece).totals(parsing.task.class_count)
        yield OnDisk(spill, Assembler(parsing.encoder.expansion_), totals, run.budget)


class Trained(NamedTuple):
    rows: int  # that the model trained on
    guess: Floats  # the number that suits all their targets best, or their classes' shares
    held_count: int
    held_out: Block | None  # those rows, or a sample of them
    positions: Indices  # of those, in the table


class TableRun:
    """A table with a target, and how a model would read its columns."""

    def __init__(
        self, model: TableModel, table: Any, survey: Survey, target: Target, budget: Budget
    ) -> None:
        warn_of_settings(model)
        self.model, self.table, self.survey, self.target = model, table, survey, target
        self.budget, self.seed = budget, seed_of(model)
        self.missing = SkippedRows()  # with no target, in the sample or the latest pass
        truth = self._read_truth(survey.sample)
        self._has_target = ~np.isnan(truth)
        self.sample = survey.sample.rows(self._has_target)
        self.truth = truth[self._has_target].astype(np.intp if target.labels else float)
        self.inputs = self.sample.table.drop_columns([target.name])
        self.weights = self.weights_of(self.sample)
        if self.inputs.num_columns == bool(target.weight):
            raise ValueError(f"{table.path} has only the target, and no column to predict it from.")
        self.encoder = model.new_encoder()
        with self.sample.naming_faults():
            self.values = self.encoder.learn(Frame(self.inputs), self.truth, survey.rows)
        self.first_unparseable: dict[str, Block] = {}  # a row for each column that has any
        for column in self.encoder.columns_:
            if isinstance(column, Number):
                self._note_unparseable(self.sample, column.name, column.unparseable)

    def without(self, name: str) -> "TableRun":
        """The same run, with that column left out unless its kind was asked for."""
        model = clone(self.model).set_params(kinds={name: "ignore"} | dict(self.model.kinds or {}))
        return TableRun(model, self.table, self.survey, self.target, self.budget)

    def plan(self, asked: str) -> Split:
        rows = len(self.truth) if self.survey.is_whole else self.survey.rows
        classes = self.truth if self.target.labels else None
        with self.sample.naming_faults():
            return Split.plan(asked, self._sampled(), classes, rows, self.encoder, self.seed)

    def weights_of(self, block: Block) -> Floats | None:
        with block.naming_faults():
            return self.target.weights(block.table)

    def blocks(self, title: str) -> Iterator[Block]:
        if self.survey.is_whole:
            return iter([self.survey.sample])
        return read_blocks(self.table, self.budget, title, self.survey.rows, self.model.verbose)

    def fit(
        self,
        model: TableModel,
        store: Store,
        checkpoint: Checkpoint,
        split: Split | None = None,
        fold: int = 0,
    ) -> Trained:
        """Fit the model, which is like the run's, on the rows that the split's fold leaves."""
        encoder, values, is_held = self.encoder, self.values, np.zeros(len(self.truth), bool)
        if split:  # the encoder must not learn from the held-out rows either
            is_held, encoder = split.holds_out(self._sampled(), fold), model.new_encoder()
            values = encoder.learn_like(
                self.encoder, Frame(self.inputs.filter(~is_held)), values.numbers[~is_held]
            )
        truth, weights, mean_weight = self.truth[~is_held], take(self.weights, ~is_held), 1.0
        if weights is not None:
            if not weights.any():
                raise ValueError(
                    f"The weight {self.target.weight!r} is 0 in all, or nearly all, of the rows."
                )
            mean_weight = float((weights / np.count_nonzero(weights)).sum())
        relative = None if weights is None else weights / mean_weight
        task, totals = model.task_for(truth, relative, self.target.classes), _Totals(self)
        parsing = Parsing(encoder, self.target, task, mean_weight)
        if self.survey.is_whole:
            piece = parsing.piece(values, truth, weights)
            totals.add(self.sample, truth, piece.weights, is_held, np.flatnonzero(self._has_target))
            chunks = iter([Chunk(self.sample, ~is_held, piece)])
        else:
            chunks = self._read_through(parsing, totals, split, fold)
        with store(self, parsing, chunks) as dataset:
            task = having_met(parsing.task, np.array([totals.lowest]))
            model.train_on(dataset, encoder, task, resume=checkpoint.follow)
        trained, aim = totals.trained(), Aim.of(model)
        if aim.quantile is None:
            return trained
        return trained._replace(guess=np.array([aim.guess(truth, relative)]))

    def _sampled(self) -> ParsedRows:
        return ParsedRows(Frame(self.inputs), self.values.numbers)

    def _read_truth(self, block: Block) -> Floats:
        with block.naming_faults():
            truth = self.target.read(block[self.target.name])
        if self.target.labels and (truth == UNKNOWN).any():
            place = block.place(int((truth == UNKNOWN).argmax()))
            raise ValueError(
                f"There is a new label at {place}. Did the file change during training?"
            )
        if getattr(self.model, "loss", None) == "poisson" and (truth < 0).any():
            row = int((truth < 0).argmax())
            raise ValueError(
                f"Poisson's loss needs targets of at least 0, but {block.place(row)} has {truth[row]:g}."
            )
        self.missing.add(block, np.isnan(truth))
        return truth

    def _note_unparseable(self, block: Block, name: str, texts: Any) -> None:
        if texts and name not in self.first_unparseable:
            self.first_unparseable[name] = block.copy_of(block[name].first_row_of(texts))

    def _read_through(
        self, parsing: Parsing, totals: "_Totals", split: Split | None, fold: int
    ) -> Iterator[Chunk]:
        """Parse every block. The encoder learns of any more texts that stand for missing values."""
        self.missing = SkippedRows()
        columns, seen = parsing.encoder.columns_, 0
        for read in self.blocks("Parsing"):
            first = seen - self.missing.count
            is_chosen = ~np.isnan(truth := self._read_truth(read))
            positions, seen = seen + np.flatnonzero(is_chosen), seen + len(read)
            if not is_chosen.any():
                yield Chunk(read, is_chosen, None)
                continue
            block, truth, new = read.rows(is_chosen), truth[is_chosen], dict[str, list[str]]()
            with block.naming_faults():
                values = parsing.encoder.values_of(frame := Frame(block.table), unparseable=new)
                rows = ParsedRows(frame, values.numbers, first)
                is_held = split.holds_out(rows, fold) if split else np.zeros(len(block), bool)
            for index, column in enumerate(columns):
                if isinstance(column, Number) and column.name in new:
                    columns[index] = column.with_unparseable(new[column.name])
                    self._note_unparseable(block, column.name, new[column.name])
            is_chosen[is_chosen] = ~is_held
            piece = parsing.piece(values, truth, self.weights_of(block))
            piece = piece.of(~is_held) if is_held.any() else piece
            totals.add(block, truth[~is_held], piece.weights, is_held, positions)
            yield Chunk(read, is_chosen, piece if piece.rows else None)


class _Totals:
    """The targets' sums and the held-out rows, gathered in one pass over the table."""

    def __init__(self, run: TableRun) -> None:
        self._classes, self._rows, self.lowest = len(run.target.labels), 0, np.inf
        self._held = Reservoir(most_scored(self._classes), run.seed)
        self._positions: list[Indices] = [np.zeros(0, np.intp)]
        self._sums, self._weight = np.zeros(max(1, self._classes)), 0.0

    def add(
        self,
        block: Block,
        kept: NDArray[Any],
        weights: Floats | None,
        is_held: NDArray[np.bool_],
        positions: Indices,
    ) -> None:
        """Count a block. `kept` and `weights` are the targets and weights of its training rows."""
        weights, classes = np.ones(len(kept)) if weights is None else weights, self._classes
        self._rows, self._weight = self._rows + len(kept), self._weight + weights.sum()
        self.lowest = kept.astype(float).min(initial=self.lowest)
        self._sums += (
            np.bincount(kept.astype(int), weights, classes) if classes else (kept * weights).sum()
        )
        if is_held.any():
            self._held.add(block.rows(is_held))
            self._positions.append(positions[is_held])

    def trained(self) -> Trained:
        sample, places = self._held.sample() if self._held.seen else (None, self._positions[0])
        positions = np.concatenate(self._positions)[places]
        return Trained(self._rows, self._sums / self._weight, self._held.seen, sample, positions)
