"""`rosenblatt evaluate`: score a model on a table that has the answers."""

from argparse import Namespace
from typing import Any

import numpy as np

from rosenblatt.cli.inputs import (
    blocks_for,
    check_threshold,
    files_for,
    load_predictor,
    report_absent,
    rows_for,
)
from rosenblatt.cli.output import say, score_text, show
from rosenblatt.engine.network import Floats
from rosenblatt.files.blocks import Block
from rosenblatt.streaming.sampling import Reservoir
from rosenblatt.tables.scoring import Score, Tally
from rosenblatt.tables.targets import UNKNOWN, in_natural_order, read_truth

_LISTED = 5


def run(options: Namespace) -> None:
    model = load_predictor(options)
    source = getattr(model, "source_", None)
    if not (target := options.target or (source and source.target)):
        raise ValueError(f"{options.model} does not say which column it predicts. Give --target.")
    check_threshold(model, options.threshold)
    result = evaluate(model, options.file, target, options, options.threshold)
    summary = {"file": options.file, "target": target, "score": result}
    show(summary, score_text(result), options.json)


def evaluate(
    model: Any,
    path: str,
    target: str,
    options: Namespace,
    threshold: float | None = None,
    scored: Reservoir | None = None,
) -> Score:
    """The rows that count are also added to `scored`."""
    order = in_natural_order(getattr(model, "classes_", ()))
    labels = [str(model.classes_[place]) for place in order]
    if getattr(model, "n_outputs_", 1) > 1 and (not labels or model._is_multilabel):
        raise ValueError("The model predicts several columns, and evaluate scores only one.")
    tally, absent, unknown = Tally(labels, threshold), 0, 0
    first_absent, strangers = None, set[str]()
    for block in blocks_for(model, files_for(model, path, options, [target]), options):
        with block.naming_faults():
            truth = read_truth(block[target], labels)
        is_absent, is_unknown = np.isnan(truth), (truth == UNKNOWN) & bool(labels)
        absent, unknown = absent + int(is_absent.sum()), unknown + int(is_unknown.sum())
        if is_absent.any():
            first_absent = first_absent or block.copy_of(int(is_absent.argmax()))
        if is_unknown.any() and len(strangers) <= _LISTED:
            strangers.update(block.rows(is_unknown)[target].distinct[0].to_pylist())
        if (counts := ~(is_absent | is_unknown)).any():
            predicted = predictions(model, known := block.rows(counts), target)
            truth = truth[counts].astype(np.intp if labels else float)
            tally.add(truth, predicted[:, order] if labels else predicted)
            if scored:
                scored.add(known)
    if unknown:
        _report_unknown(unknown, sorted(strangers), labels, path, is_all=not tally.rows)
    if not tally.rows:
        raise ValueError(f"The target {target!r} is empty in every row.")
    report_absent(absent, first_absent, target)
    result = tally.score(f"on {tally.rows:,} rows of {path}")
    return result | {"rows_with_unknown_labels": unknown}


def predictions(model: Any, block: Block, target: str) -> Floats:
    """Numbers, or the probabilities of `classes_`."""
    with block.naming_faults():
        rows = rows_for(model, block.table, [target])
        answers: Floats = getattr(model, "predict_proba", model.predict)(rows)
    is_bare_perceptron = hasattr(model, "classes_") and answers.ndim == 1  # it is always sure
    return 1.0 * (answers[:, None] == model.classes_) if is_bare_perceptron else answers


def _report_unknown(
    rows: int, strangers: list[str], labels: list[str], path: str, is_all: bool
) -> None:
    def listed(names: list[str]) -> str:
        return ", ".join(map(repr, names[:_LISTED])) + ", …" * (len(names) > _LISTED)

    message = (
        f"{rows:,} row(s) of {path} have labels unknown to the model: "
        f"{listed(strangers)}. It knows {listed(labels)}."
    )
    if is_all:
        raise ValueError(f"All {message} Spell them the same way, and try again.")
    say(f"Warning: {message} The score leaves those rows out.")
