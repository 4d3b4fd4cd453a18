"""What a model did on rows that it had not seen, and the page that `train --report` makes of it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rosenblatt.cli.evaluate import predictions
from rosenblatt.cli.output import say, score_tables
from rosenblatt.explain.importance import Importance, importances
from rosenblatt.explain.report import Report
from rosenblatt.files.blocks import Block
from rosenblatt.files.writing import replacing
from rosenblatt.tables.scoring import Answers
from rosenblatt.tables.targets import read_truth


class Evidence(NamedTuple):
    answers: Sequence[Answers] = ()  # for each fold
    model: Any = None  # that gave the first fold's, if one did
    table: Any = None  # that fold's rows

    @classmethod
    def on(cls, model: Any, block: Block, target: str, guess: Any = 0) -> "Evidence":
        """Every row has a target that the model knows. `guess` is a mean, or the classes' shares."""
        labels = list(getattr(model, "classes_", ()))
        truth = read_truth(block[target], labels).astype(np.intp if labels else float)
        predicted = predictions(model, block, target)
        answers = Answers(truth, predicted, np.broadcast_to(guess, predicted.shape))
        return cls([answers], model, block.table)


def write_report(
    path: str, model: Any, evidence: Evidence, summary: dict[str, Any], seed: int
) -> None:
    ranking: Sequence[Importance] = ()
    if evidence.model is not None:
        say("Measuring which columns matter.")
        truth = evidence.answers[0].truth
        y = model.classes_[truth] if hasattr(model, "classes_") else truth
        ranking = importances(evidence.model, evidence.table, y, seed)
    tables = score_tables(summary["score"]) if summary["score"] else []
    report = Report(
        model, tables, evidence.answers, ranking, summary["columns"], summary["warnings"]
    )
    with replacing(path) as file:
        file.write(report.page().encode(errors="replace"))
    say(f"Wrote {path}.")
