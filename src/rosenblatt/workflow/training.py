"""From a table to a scored model."""

import dataclasses
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from rosenblatt.files.folders import TableFiles
from rosenblatt.storage.checkpoint import Checkpoint
from rosenblatt.storage.models import save
from rosenblatt.streaming.budget import Budget
from rosenblatt.streaming.survey import Survey
from rosenblatt.streaming.table_run import Store, TableRun, in_memory, on_disk
from rosenblatt.tables.costs import Cost
from rosenblatt.tables.dependence import honest_splits
from rosenblatt.tables.holdout import FEWEST_ROWS
from rosenblatt.tables.source import Reading, Source
from rosenblatt.tables.targets import REGRESSION, Target, find_target
from rosenblatt.workflow.checks import warn_of_data
from rosenblatt.workflow.frames import FrameTable, check_outputs, open_table, target_name
from rosenblatt.workflow.held_out import HeldOut, Scorer, write_held_out
from rosenblatt.workflow.log import Log
from rosenblatt.workflow.options import (
    aim_of,
    column_kinds,
    listed,
    loss_settings,
    new_estimator,
    split_column,
)
from rosenblatt.workflow.result import TrainingResult
from rosenblatt.workflow.text import columns_summary, columns_text, split_option

Location = str | os.PathLike[str]
_READ_WHOLE = Budget(1.5e9)
_MUCH_WORSE = 1.15


def train_table(
    source: Any,
    target: str,
    *,
    task: str | None = None,
    drop: str | Iterable[str] = (),
    kind: Mapping[str, str] | None = None,
    model: str = "mlp",
    hidden: int | Sequence[int] | None = None,
    effort: float | str = 1.0,
    class_weight: Mapping[Any, float] | str | None = None,
    loss: str | None = None,
    quantile: float | None = None,
    weight: str | None = None,
    cost: Mapping[str, float] | None = None,
    positive: object = None,
    seed: int = 0,
    split: str | None = None,
    test: Any = None,
    output: Location | None = None,
    report: Location | None = None,
    held_out: Location | None = None,
    memory: float | str | None = None,
    checkpoint: Location | None = None,
    scheduler: Any = None,
    not_missing: str | Iterable[str] = (),
    date_format: str | None = None,
    log: Callable[[str], object] | None = None,
    **reading: Any,
) -> TrainingResult:
    """Train a model on a table and score it, as `rosenblatt train` does.

    Parameters
    ----------
    source : path or frame
        A file, a folder of files, or a pandas or Polars frame.
    target : str
        The column to predict.
    task : {"classification", "regression"}, default=None
        None chooses from the target.
    drop, kind
        Columns to leave out, and a dict that overrules the kinds of others.
    model, hidden, effort, class_weight, seed
        The estimator's `model`, `hidden_layer_sizes`, `effort`, `class_weight` and `random_state`.
    loss, quantile
        Those of `TableRegressor`. Either makes the task a regression.
    weight : str, default=None
        A column that weighs the rows, in training and in the score. It is not an input.
    cost : dict, default=None
        Such as `{"miss": 50, "alarm": 1}`, for two classes. The model then predicts the event from
        the probability at which held-out rows cost the least.
    positive : label, default=None
        The event. By default it is yes, true or 1 if the labels are such, or else the rarer class.
    split : str, default=None
        The rows to score on: "random", "time:COLUMN" or "group:COLUMN". None takes random ones,
        and also tries the other two where the rows span time or repeat an entity.
    test : path or frame, default=None
        Rows to score on instead.
    output, report, held_out : path, default=None
        Where to write the model, the report's page, and a CSV file of the rows that were scored.
    memory, checkpoint, scheduler
        A budget such as "2GB", a file to resume from, and a Dask cluster's address or client.
    log : callable, default=None
        Is given each message, as `print` could be. With None, only the warnings are issued.
    not_missing, date_format, **reading
        As for `read_table`, except that `not_missing` is for the target.
    """
    target, asked, messages = target_name(target), Reading.request(**reading), Log(log)
    weight = "" if weight is None else target_name(weight, "weight")
    kinds, grouped = column_kinds(target, kind, drop, split, weight), split_column(split, test)
    losses, costs = loss_settings(loss, quantile, task), None if cost is None else Cost.of(cost)
    is_verbose = log is not None
    table, budget = open_table(source, asked, [target]), Budget.of(memory)
    if checkpoint is not None and isinstance(table, FrameTable):
        raise ValueError("A checkpoint needs a file to read again. Save the frame as Parquet.")
    tested = TableFiles(test, asked).paths if isinstance(test, str | os.PathLike) else []
    check_outputs([output, report, held_out, checkpoint], table, tested)
    with _cluster_store(scheduler) as on_cluster:
        is_streamed = isinstance(table, TableFiles) and bool(on_cluster or not budget.holds(table))
        # A table's text takes several times the room of its values, so a large one is never held whole.
        in_blocks = is_streamed or (isinstance(table, TableFiles) and not _READ_WHOLE.holds(table))
        survey = Survey.of(table, target, budget if in_blocks else None, seed, is_verbose)
        for name in (target, *kinds, *grouped):  # a misspelt name should be the only thing said
            survey.sample[name]
        messages.reading(table, survey.rows, survey.sample)
        task = task or (REGRESSION if losses else None)
        found = _find_target(survey, target, task, listed(not_missing), messages)
        found = found._replace(weight=weight)
        settings = {
            "hidden_layer_sizes": hidden, "effort": effort, "kinds": kinds or None,
            "date_format": date_format, "random_state": seed, "verbose": is_verbose,
        }  # fmt: skip
        estimator = new_estimator(found, model, class_weight, settings | losses)
        run = TableRun(estimator, table, survey, found, budget)
        aim = aim_of(run, costs, positive)
        messages.say(columns_text(columns_summary(run.encoder)))
        warn_of_data(run, messages)

        if on_cluster:
            messages.say(f"Training on the cluster at {scheduler}.")
        elif is_streamed:
            size = f"{budget.total / 1e9:.3g} GB"
            messages.say(f"Streaming, since in memory it would take over {size} (--memory).")
        store = on_cluster or (on_disk if is_streamed else in_memory)
        is_split = test is None or bool(costs)  # a threshold is not chosen on the test's rows
        # What the model depends on. A streamed one also depends on the size of its buffers.
        identity = run.model.get_params() | {"verbose": None}, found, asked, split, is_split
        buffers = in_blocks and budget.block, is_streamed, bool(on_cluster)
        saved = Checkpoint(checkpoint, table.files, (identity, buffers))
        if saved.is_resumed:
            messages.say(f"Resuming from {checkpoint}.")
        scorer = Scorer(run, aim, store, saved, messages)
        scored = (
            _scores(scorer, split if test is None else "random", messages) if is_split else None
        )
        fitted = scorer.final_model()
    sample = survey.sample
    fitted.source_ = Source(
        Path(table.path).resolve().name, target, tuple(sample.table.column_names), scorer.rows,
        asked, sample.reading, None, found.labels, found.unit, weight,
        found.labels[aim.event] if len(found.labels) == 2 else None, scorer.aim.probability,
        costs._asdict() if costs else None,
    )  # fmt: skip
    if test is not None:
        scored = scorer.on_test(fitted, test)
    fitted.source_ = dataclasses.replace(fitted.source_, score=scored and scored.score)
    if output:
        save(fitted, output)
        messages.say(f"Saved {output}.")
    saved.finish()
    result = TrainingResult(fitted, messages.warnings, scored, is_streamed, run.missing.count)
    if held_out and scored:
        rows = write_held_out(result.held_out, scored, found, held_out)
        messages.say(f"Wrote {rows:,} held-out predictions to {held_out}.")
    elif held_out:
        messages.warn(f"There are too few rows to hold any out, so {held_out} is not written.")
    if report:
        result.write_report(report)
        messages.say(f"Wrote {report}.")
    return result


def _cluster_store(scheduler: Any) -> AbstractContextManager[Store | None]:
    if scheduler is None:
        return nullcontext()
    from rosenblatt.distributed.files import store_at  # noqa: PLC0415 (it needs the extra)

    return store_at(scheduler)


def _find_target(
    survey: Survey, name: str, task: str | None, not_missing: list[str], log: Log
) -> Target:
    with survey.sample.naming_faults():
        target, reason = find_target(survey.sample[name], task, not_missing)
    reason = reason if task or survey.is_whole else f"in a sample {reason}"
    hint = "" if task else " --task overrules that."
    log.say(f"Task: {target.task} of {name!r}, since {reason}.{hint}")
    if "NA" in target.labels and "NA" not in not_missing:
        log.say("'NA' is taken for a class. If it is a missing value, give --missing NA.")
    return target


def _scores(scorer: Scorer, split: str | None, log: Log) -> HeldOut | None:
    """The score that was asked for; or that on random rows, with any that would be more honest."""
    run = scorer.run
    if len(run.truth) < FEWEST_ROWS:
        return None
    held_out = scorer.on_split(split or "random")
    if split:
        return held_out
    others = held_out.score["others"] = {}
    inputs = run.inputs.drop_columns([run.target.weight] if run.target.weight else [])
    for other in honest_splits(inputs, run.truth, run.encoder):
        how, _, name = other.partition(":")
        if how == "time":
            fact, rows = f"The rows span time, by {name!r}.", "later rows"
        else:
            fact, rows = f"Several rows have the same {name!r}.", f"rows of a new {name!r}"
        option = split_option(other)
        log.say(f"{fact} Scoring on {rows} too, as {option} does.")
        try:
            others[other] = scorer.on_split(other, is_main=False).score
        except ValueError as error:
            log.warn(f"{fact} The score may be too good for {rows}, and {option} fails: {error}")
            continue
        metric = "log_loss" if run.target.labels else "rmse"
        if others[other][metric] > _MUCH_WORSE * held_out.score[metric]:
            log.warn(
                f"{fact} The score is too good for {rows}: if you will predict those, use {option}."
            )
    return held_out
