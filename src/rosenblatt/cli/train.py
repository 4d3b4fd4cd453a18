"""`rosenblatt train`: from a table to a scored, saved model."""

import dataclasses
import shlex
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from rosenblatt.cli.evaluate import evaluate
from rosenblatt.cli.inputs import asked_reading, read_for, report_reading, rows_with_a_target
from rosenblatt.cli.output import (
    check_destination,
    columns_summary,
    columns_text,
    say,
    score_text,
    show,
)
from rosenblatt.cli.report import Evidence, evidence_from, fold_importances, write_report
from rosenblatt.estimators.labels import class_numbers, find_classes
from rosenblatt.files.models import save
from rosenblatt.files.reading import Source
from rosenblatt.files.tables import read_cells
from rosenblatt.tables import holdout
from rosenblatt.tables.cells import Frame
from rosenblatt.tables.encoder import TableEncoder
from rosenblatt.tables.estimators import TableClassifier, TableRegressor
from rosenblatt.tables.scoring import Score, score
from rosenblatt.tables.suspicions import ordered_dates, suspicions
from rosenblatt.tables.targets import CLASSIFICATION, Target
from rosenblatt.training.checks import check_settings


def run(options: Namespace) -> None:
    check_destination(options.output, options.file, options.test)
    check_destination(options.report, options.file, options.test)
    if options.report and Path(options.report).resolve() == Path(options.output or "").resolve():
        raise ValueError(f"--report and --output both name {options.report}.")
    if options.test:
        Path(options.test).stat()  # better to miss it now than after training
    asked = asked_reading(options)
    table, found = read_cells(options.file, asked, [options.target])
    names = tuple(table.column_names)
    # A misspelt name should be the only thing said.
    for name in (options.target, *options.drop, *dict(options.kind), *(options.split or ())[1:]):
        Frame(table)[name]
    report_reading(options.file, table, found)
    table, target = rows_with_a_target(table, options.target, options.task)
    say(
        f"Task: {target.task} of {options.target!r}, since {target.reason}."
        + " --task overrules that." * (not options.task)
    )
    model, X = _estimator(options, target), table.drop_columns([options.target])
    encoder = TableEncoder(kinds=model.kinds, date_format=model.date_format).fit(X)
    say(columns_text(columns := columns_summary(encoder)))

    labels, truth = _truth(options, target)
    parsed = holdout.parsed_table(X, encoder)
    warnings = suspicions(parsed, encoder.kinds_, options.target, truth, bool(labels))
    if not (options.split or options.test) and (dated := ordered_dates(parsed, encoder.kinds_)):
        warnings.append(
            f"The rows are in order of {dated!r}. If you will predict later rows, "
            f"--split {shlex.quote(f'time:{dated}')} gives a more honest score."
        )
    for warning in warnings:
        say(f"Warning: {warning}")

    result, evidence = (
        (None, Evidence())
        if options.test
        else _held_out_score(options, model, encoder, table, parsed, truth, labels)
    )
    say(f"Training on all {len(table):,} rows.")
    model.fit(X, target.values)
    model.source_ = Source(
        Path(options.file).name, options.target, names, len(table), asked, found, result
    )
    if options.test:
        tested = read_for(model, options.test, options, [options.target])
        result = evaluate(model, tested, options.target, options.test)
        if options.report:
            evidence = evidence_from(model, tested, options.target, options.seed)
        model.source_ = dataclasses.replace(model.source_, score=result)
    if options.output:
        save(model, options.output)
    say(
        f"Saved {options.output}."
        if options.output
        else "The model was not saved: give --output to keep it."
    )
    summary = {
        "file": options.file, "reading": dataclasses.asdict(found), "rows": len(table),
        "rows_without_target": int((~target.is_present).sum()), "target": options.target, "task": target.task,
        "columns": columns, "warnings": warnings, "score": result, "model": options.output,
    }  # fmt: skip
    if options.report:
        write_report(options.report, model, evidence, summary)
    show(
        summary,
        score_text(result) if result else "There are too few rows for an honest score.",
        options.json,
    )


def _estimator(options: Namespace, target: Target) -> Any:
    # Rows to predict will be of new groups, so the group itself says nothing about them.
    groups = [options.split[1]] if options.split and options.split[0] == "group" else []
    kinds = (
        dict.fromkeys(groups, "ignore") | dict(options.kind) | dict.fromkeys(options.drop, "ignore")
    )
    if options.target in kinds:
        raise ValueError(
            f"{options.target!r} is the target, so --drop, --kind and group: cannot name it. See --task."
        )
    settings = {
        "hidden_layer_sizes": options.hidden, "effort": options.effort, "kinds": kinds or None,
        "date_format": options.date_format, "random_state": options.seed, "verbose": True,
    }  # fmt: skip
    model: Any
    if target.task == CLASSIFICATION:
        name = "logistic" if options.model == "linear" else options.model
        model = TableClassifier(model=name, class_weight=options.class_weight, **settings)
    elif options.class_weight or options.model in ("logistic", "perceptron"):
        option = "--class-weight" if options.class_weight else f"--model {options.model}"
        raise ValueError(
            f"{option} is for classes, but the task is regression. See --model linear, and --task."
        )
    else:
        model = TableRegressor(model=options.model, **settings)
    check_settings(model)
    return model


def _truth(options: Namespace, target: Target) -> tuple[list[str], Any]:
    """The labels, and each row's position among them; or no labels, and the numbers."""
    if target.task != CLASSIFICATION:
        return [], target.values
    classes = find_classes(target.values)
    named = options.class_weight if isinstance(options.class_weight, dict) else ()
    if strangers := [label for label in named if label not in classes]:
        raise ValueError(
            f"--class-weight names {strangers[0]!r}, but the classes are {classes.tolist()}."
        )
    return classes.tolist(), class_numbers(target.values, classes, np.dtype(np.float64))[
        :, 0
    ].astype(np.intp)


def _held_out_score(
    options: Namespace,
    model: Any,
    encoder: TableEncoder,
    table: Any,
    parsed: Any,
    truth: Any,
    labels: list[str],
) -> tuple[Score | None, Evidence]:
    if len(table) < holdout.FEWEST_ROWS:
        return None, Evidence()
    how, column = options.split or (None, None)
    cells = Frame(table)[column] if column else None
    if cells and how == "time":
        split = holdout.time_split(cells, options.date_format)
    else:
        split = holdout.random_split(parsed, truth if labels else None, options.seed, cells)
    twin = clone(model).set_params(kinds=encoder.kinds_, date_format=None)
    if isinstance(getattr(twin, "class_weight", None), dict):
        twin.set_params(class_weight=dict.fromkeys(labels, 1.0) | twin.class_weight)

    def on_fold(number: int) -> None:
        say(f"Scoring: fold {number} of {len(split.held_out)}.")

    answers, ranking = holdout.held_out_answers(twin, parsed, truth, labels, split, on_fold), []
    if options.report:
        y = np.array(labels, object)[truth] if labels else truth
        ranking = fold_importances(twin, parsed, y, split.held_out[0], options.seed)
    return score(answers, labels, split.method), Evidence(answers, ranking)
