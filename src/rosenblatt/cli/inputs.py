"""Read a command's table, and give a model the columns that it needs."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from rosenblatt.cli.output import say
from rosenblatt.files.blocks import Block
from rosenblatt.files.folders import TableFiles
from rosenblatt.files.models import load
from rosenblatt.files.reading import Reading, Source
from rosenblatt.files.table_file import TableFile
from rosenblatt.streaming.budget import Budget
from rosenblatt.streaming.overlap import ahead
from rosenblatt.tables.cells import no_such_column
from rosenblatt.tables.columns import Date
from rosenblatt.tables.encoder import TableEncoder
from rosenblatt.tables.ensemble import TableModel
from rosenblatt.tables.parsing import plain_numbers
from rosenblatt.tables.scoring import MOST_ANSWERS
from rosenblatt.tables.targets import in_natural_order

_OPTIONS = ("encoding", "delimiter", "decimal", "header", "sheet", "missing")


def asked_reading(options: Namespace) -> Reading:
    return Reading.request(**{name: getattr(options, name) for name in _OPTIONS})


def check_outside(files: TableFiles, *paths: str | None) -> None:
    for path in filter(files.would_take, filter(None, paths)):
        raise ValueError(f"Cannot write {path}: it would become part of the table {files.path}.")


def report_reading(files: TableFiles, rows: int, block: Block) -> None:
    where = f"{len(files.files):,} file(s) in {files.path}" if files.is_folder else files.path
    say(
        f"Read {rows:,} rows and {block.table.num_columns:,} columns from {where} ({block.reading})."
    )


def report_absent(count: int, first: Block | None, target: str) -> None:
    """`first` begins with the first of those rows."""
    if first:
        spelling = str(first.table[target][0].as_py() or "").strip()
        say(
            f"Left out {count:,} row(s) with no {target!r}, "
            f"the first at {first.place(0)}{spelling and f', which has {spelling!r}'}."
        )


def load_predictor(options: Namespace) -> Any:
    model = load(options.model)
    if isinstance(model, TableEncoder):
        raise ValueError(f"{options.model} holds only a TableEncoder, which predicts nothing.")
    if options.date_format and isinstance(model, TableModel):
        columns = model.encoder_.columns_
        columns[:] = [
            replace(each, form=options.date_format) if isinstance(each, Date) else each
            for each in columns
        ]
    return model


def check_threshold(model: Any, threshold: float | None) -> None:
    if threshold is None:
        return
    classes = getattr(model, "classes_", ())
    if (
        len(classes) != 2
        or not hasattr(model, "predict_proba")
        or getattr(model, "_is_multilabel", False)
    ):
        raise ValueError("--threshold needs a model that gives the probabilities of two classes.")
    label = classes[in_natural_order(classes)].tolist()[1]
    say(f"Predicting {label!r} where its probability is at least {threshold:g}.")


def files_for(model: Any, path: str, options: Namespace, also: Sequence[str]) -> TableFiles:
    """A table that should have the model's columns, and those `also` named."""
    names = getattr(model, "feature_names_in_", ())
    needed = model.kinds_ if len(names) and isinstance(model, TableModel) else names
    files = TableFiles(path, asked_reading(options), [*needed, *also])
    files.files = [
        replace(file, is_predicting=options.command == "predict") for file in files.files
    ]
    return files


def blocks_for(model: Any, files: TableFiles, options: Namespace) -> Iterator[Block]:
    """Blocks few enough in rows to predict at once, read as the model's own file was."""
    read = partial(_read, getattr(model, "source_", None), Budget.of(options.memory).block)
    blocks, rows = ahead(files.each(read)), 0
    most_rows = MOST_ANSWERS // len(getattr(model, "classes_", [0]))
    block: Block | None = next(blocks)
    while block:
        coming, rows = next(blocks, None), rows + len(block)
        if not coming:
            report_reading(files, rows, block)
        for start in range(0, len(block), most_rows):
            yield block.rows(slice(start, start + most_rows))
        block = coming


def _read(source: Source | None, size: int, file: TableFile) -> Iterator[Block]:
    """This file may have been saved another way. If what was remembered fails, it is judged afresh."""
    errors = []
    for attempt in _attempts(file, source):
        blocks = (_suited(block, file, source) for block in attempt.blocks(size))
        try:
            first = next(blocks)
        except ValueError as error:
            errors.append(error)
        else:
            yield first
            del first
            yield from blocks
            return
    raise errors[0]


def _attempts(file: TableFile, source: Source | None) -> list[TableFile]:
    if not source:
        return [file]
    asked = file.asked
    asked = replace(asked, missing=tuple(dict.fromkeys([*source.asked.missing, *asked.missing])))
    told = {
        name: getattr(asked, name) or getattr(source.asked, name)
        for name in ("delimiter", "encoding", "header_rows", "sheet")
    }
    header = source.found.header if asked.header is None else asked.header
    readings = dict.fromkeys([replace(asked, header=header, **told), asked])
    return [replace(file, asked=reading, usual=source.found) for reading in readings]


def _suited(block: Block, file: TableFile, source: Source | None) -> Block:
    if source and block.reading.header is False:
        # Its columns are those of the training file, with or without the target.
        count, without = block.table.num_columns, [n for n in source.names if n != source.target]
        if count not in (len(source.names), len(without)):
            raise ValueError(
                f"{file.path} has {count} columns and no header, "
                f"but the model's file had {len(source.names)}, with the target."
            )
        names = without if count == len(without) else list(source.names)
        table, as_written = (each.rename_columns(names) for each in (block.table, block.as_written))
        block = replace(block, table=table, as_written=as_written)
    present = dict.fromkeys(block.table.column_names)
    if absent := [name for name in file.known_names if name not in present]:
        raise ValueError(
            f"{file.path} does not suit the model. {no_such_column(absent[0], list(present))}"
        )
    return block


def rows_for(model: Any, table: Any, others: Sequence[str]) -> Any:
    """What the model's `predict` takes. An array model with no names takes all but the `others`."""
    has_names = hasattr(model, "feature_names_in_")
    if isinstance(model, TableModel) and has_names:
        return table
    table = _array_columns(model, table, others)
    if isinstance(model, TableModel):
        return table.rename_columns(model.encoder_.names_)
    rows = plain_numbers(table)
    return pd.DataFrame(rows, columns=table.column_names, copy=False) if has_names else rows


def _array_columns(model: Any, table: Any, others: Sequence[str]) -> Any:
    if hasattr(model, "feature_names_in_"):
        return table.select(model.feature_names_in_.tolist())
    if table.num_columns != model.n_features_in_:
        table = table.drop_columns(list(others))
    if table.num_columns != model.n_features_in_:
        raise ValueError(
            f"The file has {table.num_columns} columns to predict from, "
            f"but the model takes {model.n_features_in_}."
        )
    return table
