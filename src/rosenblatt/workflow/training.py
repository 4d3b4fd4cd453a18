"""From a table to a scored model."""

import dataclasses
import os
import shlex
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
from rosenblatt.tables.dependence import honest_splits
from rosenblatt.tables.ensemble import TableModel
from rosenblatt.tables.estimators import TableClassifier, TableRegressor
from rosenblatt.tables.holdout import FEWEST_ROWS
from rosenblatt.tables.levels import UNKNOWN, find_levels
from rosenblatt.tables.source import Reading, Source
from rosenblatt.tables.targets import Target, find_target
from rosenblatt.training.checks import check_settings
from rosenblatt.workflow.checks import warn_of_data
from rosenblatt.workflow.frames import FrameTable, check_outputs, open_table, target_name
from rosenblatt.workflow.held_out import HeldOut, Scorer
from rosenblatt.workflow.log import Log
from rosenblatt.workflow.result import TrainingResult
from rosenblatt.workflow.text import columns_summary, columns_text

Location = str | os.PathLike[str]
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
    seed: int = 0,
    split: str | None = None,
    test: Any = None,
    output: Location | None = None,
    report: Location | None = None,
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
    split : str, default=None
        The rows to score on: "random", "time:COLUMN" or "group:COLUMN". None takes random ones,
        and also tries the other two where the rows span time or repeat an entity.
    test : path or frame, default=None
        Rows to score on instead.
    output, report : path, default=None
        Where to save the model, and where to write the report's page.
    memory, checkpoint, scheduler
        A budget such as "2GB", a file to resume from, and a Dask cluster's address or client.
    log : callable, default=None
        Is given each message, as `print` could be. With None, only the warnings are issued.
    not_missing, date_format, **reading
        As for `read_table`, except that `not_missing` is for the target.
    """
    target, asked, heard = target_name(target), Reading.request(**reading), Log(log)
    kinds, grouped = _kinds(target, kind, drop, split), _split_column(split, test)
    is_verbose = log is not None
    table, budget = open_table(source, asked, [target]), Budget.of(memory)
    if checkpoint is not None and isinstance(table, FrameTable):
        raise ValueError("A checkpoint needs a file to read again. Save the frame as Parquet.")
    tested = TableFiles(test, asked).paths if isinstance(test, str | os.PathLike) else []
    check_outputs([output, report, checkpoint], table, tested)
    with _cluster_store(scheduler) as on_cluster:
        is_streamed = isinstance(table, TableFiles) and bool(on_cluster or not budget.holds(table))
        survey = Survey.of(table, target, budget if is_streamed else None, seed, is_verbose)
        for name in (target, *kinds, *grouped):  # a misspelt name should be the only thing said
            survey.sample[name]
        heard.reading(table, survey.rows, survey.sample)
        found = _find_target(survey, target, task, _listed(not_missing), heard)
        settings = {
            "hidden_layer_sizes": hidden, "effort": effort, "kinds": kinds or None,
            "date_format": date_format, "random_state": seed, "verbose": is_verbose,
        }  # fmt: skip
        estimator = _estimator(found, model, class_weight, settings)
        run = TableRun(estimator, table, survey, found, budget)
        heard.say(columns_text(columns_summary(run.encoder)))
        warn_of_data(run, heard)

        if on_cluster:
            heard.say(f"Training on the cluster at {scheduler}.")
        elif is_streamed:
            size = f"{budget.total / 1e9:.3g} GB"
            heard.say(f"Streaming, since in memory it would take over {size} (--memory).")
        store = on_cluster or (on_disk if is_streamed else in_memory)
        # What the model depends on. A streamed one also depends on the size of its buffers.
        identity = run.model.get_params() | {"verbose": None}, found, asked, split, test is None
        buffers = is_streamed and budget.block, bool(on_cluster)
        saved = Checkpoint(checkpoint, table.files, (identity, buffers))
        if saved.is_resumed:
            heard.say(f"Resuming from {checkpoint}.")
        scorer = Scorer(run, store, saved, heard)
        held_out = _scores(scorer, split, heard) if test is None else None
        fitted = scorer.final_model()
    sample = survey.sample
    fitted.source_ = Source(
        Path(table.path).resolve().name, target, tuple(sample.table.column_names), scorer.rows,
        asked, sample.reading, None, found.labels, found.unit,
    )  # fmt: skip
    if test is not None:
        held_out = scorer.on_test(fitted, test)
    fitted.source_ = dataclasses.replace(fitted.source_, score=held_out and held_out.score)
    if output:
        save(fitted, output)
        heard.say(f"Saved {output}.")
    saved.finish()
    result = TrainingResult(fitted, heard.warnings, held_out, is_streamed, scorer.missing)
    if report:
        heard.say("Measuring which columns matter.")
        result.write_report(report)
        heard.say(f"Wrote {report}.")
    return result


def _listed(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(map(str, names))


def _split_column(split: str | None, test: Any) -> list[str]:
    if split is not None and test is not None:
        raise ValueError("Give either a split or a test table, not both.")
    how, _, name = (split or "random").partition(":")
    if (how, bool(name)) not in (("random", False), ("time", True), ("group", True)):
        raise ValueError(f"The split must be random, time:COLUMN or group:COLUMN, not {split!r}.")
    return [name] if name else []


def _kinds(
    target: str, kind: Mapping[str, str] | None, drop: str | Iterable[str], split: str | None
) -> dict[str, str]:
    # Rows to predict will be of new groups, so the group itself says nothing about them.
    groups = [split.removeprefix("group:")] if split and split.startswith("group:") else []
    asked = {str(name): each for name, each in (kind or {}).items()}
    kinds = dict.fromkeys(groups, "ignore") | asked | dict.fromkeys(_listed(drop), "ignore")
    if target in kinds:
        raise ValueError(
            f"{target!r} is the target, so --drop, --kind and group: cannot name it. See --task."
        )
    return kinds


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


def _estimator(
    target: Target, name: str, class_weight: Any, settings: dict[str, Any]
) -> TableModel:
    if isinstance(class_weight, Mapping) and target.labels:
        places = find_levels(list(map(str, class_weight)), target.labels)
        if UNKNOWN in places:
            unknown = list(class_weight)[places.argmin()]
            raise ValueError(
                f"--class-weight names {unknown!r}, but the classes are {list(target.labels)}."
            )
        class_weight = dict(zip(target.y(places).tolist(), class_weight.values(), strict=True))
    model: TableModel
    if target.labels:
        name = "logistic" if name == "linear" else name
        model = TableClassifier(model=name, class_weight=class_weight, **settings)
    elif class_weight or name in ("logistic", "perceptron"):
        option = "--class-weight" if class_weight else f"--model {name}"
        raise ValueError(
            f"{option} is for classes, but the task is regression. See --model linear, and --task."
        )
    else:
        model = TableRegressor(model=name, **settings)
    check_settings(model)
    return model


def _scores(scorer: Scorer, split: str | None, log: Log) -> HeldOut | None:
    """The score that was asked for; or that on random rows, with any that would be more honest."""
    run = scorer.run
    if len(run.truth) < FEWEST_ROWS:
        return None
    held_out = scorer.on_split(split or "random")
    if split:
        return held_out
    others = held_out.score["others"] = {}
    for other in honest_splits(run.inputs, run.truth, run.model.date_format):
        how, _, name = other.partition(":")
        if how == "time":
            fact, rows = f"The rows span time, by {name!r}.", "later rows"
        else:
            fact, rows = f"Several rows have the same {name!r}.", f"rows of a new {name!r}"
        option = f"--split {shlex.quote(other)}"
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
