"""`rosenblatt evaluate`: score a model on a table that has the answers."""

from argparse import Namespace
from typing import Any

import numpy as np
import pyarrow as pa

from rosenblatt.cli.inputs import load_predictor, read_for, rows_for, rows_with_a_target
from rosenblatt.cli.output import say, score_text, show
from rosenblatt.tables.cells import Cells
from rosenblatt.tables.columns import positions_in
from rosenblatt.tables.scoring import Answers, Score, guess, score
from rosenblatt.tables.targets import CLASSIFICATION, REGRESSION, in_natural_order


def run(options: Namespace) -> None:
    model = load_predictor(options)
    source = getattr(model, "source_", None)
    if not (options.target or source):
        raise ValueError(f"{options.model} does not say which column it predicts. Give --target.")
    target = options.target or source.target  # type: ignore[union-attr]
    result = evaluate(
        model,
        read_for(model, options.file, options, [target]),
        target,
        options.file,
        options.threshold,
    )
    show(
        {"file": options.file, "target": target, "score": result}, score_text(result), options.json
    )


def evaluate(model: Any, table: Any, name: str, path: str, threshold: float | None = None) -> Score:
    order = in_natural_order(getattr(model, "classes_", ()))
    labels = [str(model.classes_[place]) for place in order]
    if getattr(model, "n_outputs_", 1) > 1 and (not labels or model._is_multilabel):
        raise ValueError("The model predicts several columns, and evaluate scores only one.")
    if threshold is not None and not labels:
        raise ValueError("--threshold needs a model with two classes.")
    table, target = rows_with_a_target(table, name, CLASSIFICATION if labels else REGRESSION)
    truth, unknown = target.values, 0
    if labels:
        truth = positions_in(
            tuple(labels), Cells(name, pa.array(target.values)), by_value=True
        ).astype(np.intp)
        if unknown := int((truth < 0).sum()):
            _report_unknown(target.values[truth < 0], labels, path, is_all=unknown == len(truth))
            table, truth = table.filter(truth >= 0), truth[truth >= 0]
    rows = rows_for(model, table, [name])
    if hasattr(model, "predict_proba"):
        predicted = model.predict_proba(rows)
    else:  # a bare perceptron is sure of every answer
        predicted = (
            1.0 * (model.predict(rows)[:, None] == model.classes_)
            if labels
            else model.predict(rows)
        )
    answers = Answers(
        truth, predicted[:, order] if labels else predicted, guess(truth, len(labels), len(truth))
    )
    return score([answers], labels, f"on {len(truth):,} rows of {path}", threshold) | {
        "rows_with_unknown_labels": unknown
    }


def _report_unknown(unknown: Any, labels: list[str], path: str, is_all: bool) -> None:
    def listed(names: list[str]) -> str:
        return ", ".join(map(repr, names[:5])) + ", …" * (len(names) > 5)

    message = (
        f"{len(unknown):,} row(s) of {path} have labels unknown to the model: "
        f"{listed(sorted(set(unknown)))}. It knows {listed(labels)}."
    )
    if is_all:
        raise ValueError(f"All {message} Spell them the same way, and try again.")
    say(f"Warning: {message} The score leaves those rows out.")
