"""Score a model on a table that has the answers."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rosenblatt.estimators.plain import Recorded
from rosenblatt.files.blocks import Block
from rosenblatt.streaming.budget import Budget
from rosenblatt.streaming.skipped import SkippedRows
from rosenblatt.tables.cells import quoted
from rosenblatt.tables.levels import UNKNOWN
from rosenblatt.tables.scoring import COVERAGE, Score, Tally
from rosenblatt.tables.source import Reading
from rosenblatt.workflow.frames import Table, target_name
from rosenblatt.workflow.log import Log
from rosenblatt.workflow.missing_values import are_answered
from rosenblatt.workflow.predictor import Predictor, ranges_of
from rosenblatt.workflow.text import weighted

_LISTED = 5


def evaluate(
    model: Recorded,
    source: Any,
    target: str | None = None,
    *,
    threshold: float | None = None,
    positive: object = None,
    memory: float | str | None = None,
    date_format: str | None = None,
    log: Callable[[str], object] | None = None,
    **reading: Any,
) -> Score:
    """Score a fitted model on a table that has the answers, as `rosenblatt evaluate` does.

    Parameters
    ----------
    model : Perceptron, MLPClassifier, MLPRegressor, TableClassifier or TableRegressor
    source : path or frame
        A file, a folder of files, or a pandas or Polars frame.
    target : str, default=None
        The column with the answers. A model from `train_table` remembers it.
    threshold : float, default=None
        Of two classes, choose the event when its probability is at least this.
        It overrules the one that `train_table` chose by `cost`.
    positive : label, default=None
        The event. By default it is yes, true or 1 if the labels are such, or else the rarer class.
    memory, date_format, log, **reading
        As for `train_table`.

    Returns
    -------
    dict
        The metrics beside those of always guessing, as `--json` gives them, and the `warnings`.
    """
    predictor = Predictor(model, Log(log), date_format)
    if not (target := predictor.target.name if target is None else target_name(target)):
        raise ValueError(
            "The model does not say which column it predicts. Give the target (--target)."
        )
    predictor.set_threshold(threshold, positive)
    table = predictor.open(source, Reading.request(**reading), [target])
    score = score_on(predictor, table, target, Budget.of(memory))
    return score | {"warnings": predictor.log.warnings}


def score_on(
    predictor: Predictor,
    table: Table,
    name: str,
    budget: Budget,
    observe: Callable[[Block, NDArray[np.bool_]], None] | None = None,
) -> Score:
    """The score on the table. `observe` is given each block, and which of its rows are scored."""
    labels, log, source = predictor.target.labels, predictor.log, predictor.source
    target = predictor.target._replace(weight=source.weight if source else "")
    tally, missing, unknown = Tally(labels, predictor.aim), SkippedRows(), 0
    new_labels, has_targets = set[str](), False
    for block in predictor.blocks(table, budget):
        if target.weight and target.weight not in block.table.column_names:
            log.say(f"There is no column {target.weight!r}, so the rows all weigh the same.")
            target = target._replace(weight="")
        with block.naming_faults():
            truth = target.read(block[name])
        is_missing, is_unknown = np.isnan(truth), (truth == UNKNOWN) & bool(labels)
        missing.add(block, is_missing)
        unknown += int(is_unknown.sum())
        if is_unknown.any() and len(new_labels) <= _LISTED:
            new_labels.update(block.rows(is_unknown)[name].distinct[0].to_pylist())
        if (is_scored := ~(is_missing | is_unknown)).any():
            inputs = predictor.inputs(rows := block.rows(is_scored), [name])
            answers, has_targets = predictor.answers(inputs), True
            if answers.ndim > 1 and not labels:
                raise ValueError(
                    "The model predicts several columns, and evaluate scores only one."
                )
            if not (is_answered := are_answered(answers)).all():
                is_scored[is_scored] = is_answered
                rows, answers = rows.rows(is_answered), answers[is_answered]
        if is_scored.any():
            with rows.naming_faults():
                weights = target.weights(rows.table)
            ranges = ranges_of(predictor.model, inputs, COVERAGE)
            tally.add(
                truth[is_scored].astype(np.intp if labels else float), answers, weights, ranges
            )
        if observe:
            observe(block, is_scored)
    if unknown:
        message = (
            f"{unknown:,} row(s) of {table.path} have labels unknown to the model: "
            f"{quoted(sorted(new_labels), _LISTED)}. It knows {quoted(labels, _LISTED)}."
        )
        if not tally.rows:
            raise ValueError(f"All {message} Spell them the same way, and try again.")
        log.warn(f"{message} The score leaves those rows out.")
    predictor.warn_of_incomplete_rows("The score leaves those rows out.")
    if not tally.rows:
        others = " that the model can predict" if has_targets else ""
        raise ValueError(f"The target {name!r} is empty in every row{others}.")
    log.missing_targets(missing, name)
    predictor.warn_of_drift()
    score = tally.score(weighted(f"on {tally.rows:,} rows of {table.path}", target.weight))
    return score | {"rows_with_unknown_labels": unknown}
