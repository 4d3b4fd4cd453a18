"""`rosenblatt train`: from a table to a scored, saved model."""

import dataclasses
import shlex
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from rosenblatt.cli.evaluate import evaluate
from rosenblatt.cli.inputs import asked_reading, check_outside, report_absent, report_reading
from rosenblatt.cli.output import (
    check_destinations,
    columns_summary,
    columns_text,
    say,
    score_text,
    show,
)
from rosenblatt.cli.report import Evidence, write_report
from rosenblatt.cli.runs import InMemoryRun, Run, StreamedRun, report_stray
from rosenblatt.estimators.labels import class_numbers, find_classes
from rosenblatt.files.blocks import Block
from rosenblatt.files.folders import TableFiles
from rosenblatt.files.models import save
from rosenblatt.files.reading import Source
from rosenblatt.streaming.budget import Budget
from rosenblatt.streaming.checkpoint import Checkpoint
from rosenblatt.streaming.parsing import Findings
from rosenblatt.streaming.sampling import Reservoir
from rosenblatt.streaming.survey import Survey
from rosenblatt.streaming.tables import fit_from_disk
from rosenblatt.tables import holdout
from rosenblatt.tables.columns import Number
from rosenblatt.tables.estimators import TableClassifier, TableRegressor
from rosenblatt.tables.suspicions import ordered_dates, suspicions
from rosenblatt.tables.targets import CLASSIFICATION, Target, read_target
from rosenblatt.training.checks import check_settings

_EVIDENCE_ROWS = 20_000
_STRAYS_REPORTED = 5
# These leave the model as it is, so a checkpoint does not depend on them.
_INCIDENTAL = ("file", "output", "report", "json", "checkpoint", "memory", "scheduler")


def run(options: Namespace) -> None:
    files = TableFiles(options.file, asked_reading(options), [options.target])
    tested = TableFiles(options.test, asked_reading(options)).paths if options.test else []
    check_destinations([options.output, options.report, options.checkpoint], files.paths + tested)
    check_outside(files, options.output, options.report, options.checkpoint)
    budget = Budget.of(options.memory)
    if options.scheduler is None:
        _train(options, files, budget, fit_from_disk)
        return
    from rosenblatt.distributed.connection import connect
    from rosenblatt.distributed.files import fit_on_cluster

    if not all(Path(path).is_file() for path in files.paths):
        raise ValueError(f"A cluster's workers cannot read {files.path}, which is not a file.")
    with connect(options.scheduler) as client:
        _train(options, files, budget, partial(fit_on_cluster, client))


def _train(
    options: Namespace, files: TableFiles, budget: Budget, fit_in_blocks: Callable[..., Findings]
) -> None:
    survey, is_streamed = None, bool(options.scheduler) or not budget.holds(files)
    if is_streamed:
        survey = Survey.of(files, options.target, budget, options.seed, verbose=True)
    run, task, absent = _prepare(options, files, survey)
    warnings = _warnings(run)
    # A table that fits may yet have features that do not.
    is_streamed = is_streamed or not budget.holds(files, len(run.block) * run.encoder.bytes_per_row)
    checkpoint = _checkpoint(options, files, budget if is_streamed else None)
    way: InMemoryRun | StreamedRun = InMemoryRun(run, checkpoint, absent)
    if is_streamed:
        say(
            f"Training on the cluster at {options.scheduler}."
            if options.scheduler
            else f"Streaming, since in memory it would take over {budget.total / 1e9:.3g} GB (--memory)."
        )
        rows = survey.rows if survey else len(run.block) + absent
        fit = partial(fit_in_blocks, files, rows=rows, budget=budget, checkpoint=checkpoint)
        way = StreamedRun(run, rows, fit, has_reported=not survey)

    is_scored = not options.test and len(run.block) >= holdout.FEWEST_ROWS
    result, evidence = way.held_out_score() if is_scored else (None, Evidence())
    model, names, found = way.fitted(), tuple(run.block.table.column_names), run.block.reading
    asked = asked_reading(options)
    model.set_params(verbose=False).source_ = Source(
        Path(options.file).resolve().name, options.target, names, way.rows, asked, found, result
    )
    if options.test:
        scored = Reservoir(_EVIDENCE_ROWS, options.seed)
        result = evaluate(model, options.test, options.target, options, scored=scored)
        evidence = Evidence.on(model, scored.sample()[0], options.target)
        model.source_ = dataclasses.replace(model.source_, score=result)
    if options.output:
        save(model, options.output)
    checkpoint.finish()
    unsaved = "The model was not saved: give --output to keep it."
    say(f"Saved {options.output}." if options.output else unsaved)
    summary = {
        "file": options.file, "reading": dataclasses.asdict(found), "rows": way.rows,
        "rows_without_target": way.absent, "streamed": is_streamed, "target": options.target,
        "task": task, "columns": columns_summary(model.encoder_), "warnings": warnings,
        "score": result, "model": options.output,
    }  # fmt: skip
    if options.report:
        write_report(options.report, model, evidence, summary, options.seed)
    unscored = "There are too few rows for an honest score."
    show(summary, score_text(result) if result else unscored, options.json)


def _prepare(options: Namespace, files: TableFiles, survey: Survey | None) -> tuple[Run, str, int]:
    """Settle the task and the columns, and say so. Also gives the task, and the rows without one."""
    block = survey.sample if survey else files.whole()
    # A misspelt name should be the only thing said.
    for name in (options.target, *options.drop, *dict(options.kind), *(options.split or ())[1:]):
        block[name]
    report_reading(files, survey.rows if survey else len(block), block)
    with block.naming_faults():
        target = read_target(block[options.target], options.task)
    if (absent := int((~target.is_present).sum())) and not survey:
        report_absent(absent, block.copy_of(int(target.is_present.argmin())), options.target)
    block, is_guessed = block.rows(target.is_present), bool(survey and not options.task)
    say(
        f"Task: {target.task} of {options.target!r}, since {'in a sample ' * is_guessed}"
        f"{target.reason}." + " --task overrules that." * (not options.task)
    )
    model, X = _estimator(options, target), block.table.drop_columns([options.target])
    if not X.num_columns:
        raise ValueError(f"{files.path} has only the target, and no column to predict it from.")
    with block.naming_faults():
        encoder = survey.encoder(model, X) if survey else model._new_encoder().fit(X)
    say(columns_text(columns_summary(encoder)))
    _report_strays(block, encoder.columns_)
    parsed = holdout.parsed_table(X, encoder)
    return (
        Run(options, model, block, encoder, parsed, *_truth(options, target)),
        target.task,
        absent,
    )


def _report_strays(block: Block, columns: list[Any]) -> None:
    with_strays = [column for column in columns if isinstance(column, Number) and column.strays]
    for column in with_strays[:_STRAYS_REPORTED]:
        report_stray(column.name, block.copy_of(block[column.name].first_row_of(column.strays)))


def _warnings(run: Run) -> list[str]:
    options, kinds = run.options, run.encoder.kinds_
    warnings = suspicions(run.parsed, kinds, options.target, run.truth, bool(run.labels))
    if not (options.split or options.test) and (dated := ordered_dates(run.parsed, kinds)):
        warnings.append(
            f"The rows are in order of {dated!r}. If you will predict later rows, "
            f"--split {shlex.quote(f'time:{dated}')} gives a more honest score."
        )
    for warning in warnings:
        say(f"Warning: {warning}")
    return warnings


def _checkpoint(options: Namespace, files: TableFiles, budget: Budget | None) -> Checkpoint:
    """A streamed run, which has a `budget`, also depends on the size of its buffers."""
    settings = {name: value for name, value in vars(options).items() if name not in _INCIDENTAL}
    settings |= {"block": budget and budget.block, "is_on_cluster": bool(options.scheduler)}
    checkpoint = Checkpoint(options.checkpoint, files.files, settings)
    if checkpoint.is_resumed:
        say(f"Resuming from {options.checkpoint}.")
    return checkpoint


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
    numbers = class_numbers(target.values, classes, np.dtype(np.float64))
    return classes.tolist(), numbers[:, 0].astype(np.intp)
