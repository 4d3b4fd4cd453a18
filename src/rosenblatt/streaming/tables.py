"""Fit a table estimator on files, whose parsed rows wait on disk."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rosenblatt.engine.network import Indices
from rosenblatt.estimators.perceptron import Perceptron
from rosenblatt.files.folders import TableFiles
from rosenblatt.streaming.budget import Budget
from rosenblatt.streaming.checkpoint import Checkpoint
from rosenblatt.streaming.epochs import Epochs
from rosenblatt.streaming.holdout import chances
from rosenblatt.streaming.learners import NetworkLearner, Outline, PerceptronLearner, Portion
from rosenblatt.streaming.parsing import Findings, Parser, new_findings, read_through
from rosenblatt.streaming.spill import Spill
from rosenblatt.tables.trainers import FEWEST_ROWS_TO_HOLD_OUT, Trial
from rosenblatt.training.threads import thread_count

_VALIDATION_SHARE, _MOST_VALIDATION_ROWS, _VALIDATION_BYTES = 0.05, 20_000, 32_000_000


def fit_from_disk(
    files: TableFiles, parser: Parser, rows: int, budget: Budget, checkpoint: Checkpoint
) -> Findings:
    """Fit the parser's model on about so many `rows`."""
    model, encoder, seed = parser.model, parser.encoder, parser.model._seed()
    row_bytes = encoder.bytes_per_row + 16 * len(parser.labels)  # with its answers
    most = min(_MOST_VALIDATION_ROWS, _VALIDATION_BYTES // row_bytes)
    share = min(max(_VALIDATION_SHARE * rows, FEWEST_ROWS_TO_HOLD_OUT), most) / rows
    share *= rows >= 5 * FEWEST_ROWS_TO_HOLD_OUT
    findings = new_findings(parser, seed)
    with Spill() as training, Spill() as validation:
        for block, first, parsed in read_through(files, parser, rows, budget, findings):
            is_spare = chances(first + np.arange(len(block)), seed + 1) < share
            for spill, is_chosen in ((training, ~is_spare), (validation, is_spare)):
                if (is_chosen := is_chosen & parsed.is_for_training).any():
                    spill.append(*parser.encoded(parsed, is_chosen))
        epochs = Epochs(training, encoder, budget, checkpoint)
        model._learn(encoder, _FromDisk(epochs, validation, findings.counts, model.n_jobs))
    return findings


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
