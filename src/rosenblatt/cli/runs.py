"""The ways in which `train` scores and fits a model: in memory, or a block at a time."""

from argparse import Namespace
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from rosenblatt.cli.inputs import report_absent
from rosenblatt.cli.output import say
from rosenblatt.cli.report import Evidence
from rosenblatt.files.blocks import Block
from rosenblatt.streaming.checkpoint import Checkpoint, Remembering
from rosenblatt.streaming.holdout import Holdout
from rosenblatt.streaming.parsing import Findings, Parser
from rosenblatt.tables import holdout
from rosenblatt.tables.encoder import TableEncoder
from rosenblatt.tables.scoring import Score, score

# If no more than this share of the rows were held out, they are not worth training again for.
_NEGLIGIBLE = 0.021
_SCORING = "Scoring: training with some rows held out."


@dataclass
class Run:
    options: Namespace
    model: Any  # not yet fitted
    block: Block  # the rows with a target, or a sample of them
    encoder: TableEncoder  # fitted on those
    parsed: Any  # their columns that are used, parsed
    labels: list[str]  # none for a regression
    truth: NDArray[Any]  # positions among the labels, or numbers

    @property
    def y(self) -> NDArray[Any]:
        return np.array(self.labels, object)[self.truth] if self.labels else self.truth


class InMemoryRun:
    def __init__(self, run: Run, checkpoint: Checkpoint, absent: int) -> None:
        self._run, self._trainer_for = run, partial(Remembering, checkpoint)
        self.rows, self.absent = len(run.block), absent

    def held_out_score(self) -> tuple[Score, Evidence]:
        run, options = self._run, self._run.options
        how, name = options.split or (None, None)
        cells = run.block[name] if name else None
        if cells and how == "time":
            split = holdout.time_split(cells, run.encoder)
        else:
            classes = run.truth if run.labels else None
            split = holdout.random_split(run.parsed, classes, options.seed, cells)
        twin = clone(run.model).set_params(kinds=run.encoder.kinds_, date_format=None)
        if isinstance(getattr(twin, "class_weight", None), dict):  # a fold may lack a class
            twin.set_params(class_weight=dict.fromkeys(run.labels, 1.0) | twin.class_weight)

        count = len(split.held_out)

        def fit(fold: int, X: Any, y: NDArray[Any]) -> Any:
            say(f"Scoring: fold {fold} of {count}." if count > 1 else _SCORING)
            return clone(twin)._fit_in_memory(X, y, None, self._trainer_for)

        folds = holdout.held_out_answers(fit, run.parsed, run.truth, run.labels, split)
        answers, models = zip(*folds, strict=True)
        evidence = Evidence(answers, models[0], run.parsed.filter(split.held_out[0]))
        return score(answers, run.labels, split.method), evidence

    def fitted(self) -> Any:
        run = self._run
        say(f"Training on all {self.rows:,} rows.")
        X = run.block.table.drop_columns([run.options.target])
        return run.model._fit_in_memory(X, run.y, None, self._trainer_for)


class StreamedRun:
    def __init__(
        self, run: Run, rows: int, fit: Callable[[Parser], Findings], has_reported: bool
    ) -> None:
        """`fit` trains a parser's model, from disk or on a cluster.

        `has_reported` is whether the rows without a target, and the strays, are already known.
        """
        self._run, self._fit = run, fit
        self._model: Any = None
        self._has_reported = has_reported
        self.rows, self.absent = rows, 0

    def held_out_score(self) -> tuple[Score, Evidence]:
        run, options = self._run, self._run.options
        with run.block.naming_faults():
            plan = Holdout.plan(run.block, self.rows, run.encoder, options.split, options.seed)
        say(_SCORING)
        model, findings = self._trained(plan)
        if not (held := findings.held_out.seen):
            raise ValueError("No row could be held out for a score. Give --test, or more --memory.")
        if held <= _NEGLIGIBLE * findings.rows:
            self._model, self.rows = model, findings.rows
        guess = (findings.counts if run.labels else findings.total) / findings.rows
        evidence = Evidence.on(model, findings.held_out.sample()[0], options.target, guess)
        return score(evidence.answers, run.labels, plan.method(len(evidence.table))), evidence

    def fitted(self) -> Any:
        if self._model is not None:
            say(f"Keeping that model, which trained on {self.rows:,} rows.")
            return self._model
        say("Training on all the rows.")
        model, findings = self._trained(None)
        self.rows = findings.rows
        return model

    def _trained(self, plan: Holdout | None) -> tuple[Any, Findings]:
        run, model = self._run, clone(self._run.model)
        model._check_settings()
        model._learn_targets(run.y, None)
        findings = self._fit(Parser(model, run.encoder, run.options.target, run.labels, plan))
        if not self._has_reported:
            report_absent(findings.absent, findings.first_absent, run.options.target)
            for name, row in findings.first_strays.items():
                report_stray(name, row)
        self._has_reported, self.absent = True, findings.absent
        return model, findings


def report_stray(name: str, row: Block) -> None:
    say(f"In column {name!r}, {row[name].text[0].as_py()!r} at {row.place(0)} is taken for a gap.")
