"""Read a command's table, and give a model the columns that it needs."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rosenblatt.cli.output import say
from rosenblatt.files.models import load
from rosenblatt.files.reading import Reading
from rosenblatt.files.tables import read_cells
from rosenblatt.tables.cells import Frame, no_such_column
from rosenblatt.tables.columns import Date
from rosenblatt.tables.encoder import TableEncoder
from rosenblatt.tables.ensemble import TableModel
from rosenblatt.tables.kinds import read_as
from rosenblatt.tables.targets import Target, read_target

_OPTIONS = ("encoding", "delimiter", "decimal", "header", "sheet")


def asked_reading(options: Namespace) -> Reading:
    return Reading(
        **{name: getattr(options, name) for name in _OPTIONS}, missing=tuple(options.missing)
    )


def report_reading(path: str, table: Any, found: Reading) -> None:
    say(f"Read {len(table):,} rows and {table.num_columns:,} columns from {path} ({found}).")


def rows_with_a_target(table: Any, name: str, task: str | None) -> tuple[Any, Target]:
    target = read_target(Frame(table)[name], task)
    if absent := int((~target.is_present).sum()):
        first = int(target.is_present.argmin())
        spelling = str(table[name][first].as_py() or "").strip()
        say(
            f"Left out {absent:,} row(s) with no {name!r}, "
            f"the first at row {first + 1:,}{spelling and f', which has {spelling!r}'}."
        )
        table = table.filter(target.is_present)
    return table, target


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


def read_for(model: Any, path: str, options: Namespace, also: Sequence[str] = ()) -> Any:
    """A table with the model's columns and those `also` named, read as its own file was."""
    return _read(model, path, options, also)[0]


def read_with_copies(
    model: Any, path: str, options: Namespace, kept: Sequence[str]
) -> tuple[Any, Any]:
    """That table, and the same rows with their decimal marks and gap codes as the user wrote them."""
    table, found, needed = _read(model, path, options, kept)
    if not kept or not (found.missing or found.decimal == ","):
        return table, table
    as_written, _ = read_cells(path, found, needed, rewrites=False)
    return table, as_written.rename_columns(table.column_names)


def _read(
    model: Any, path: str, options: Namespace, also: Sequence[str]
) -> tuple[Any, Reading, list[str]]:
    asked, source = asked_reading(options), getattr(model, "source_", None)
    names = getattr(model, "feature_names_in_", ())
    needed = [*(model.kinds_ if len(names) and isinstance(model, TableModel) else names), *also]
    attempts, usual = [asked], None
    if source:
        asked = replace(asked, missing=tuple(dict.fromkeys(source.asked.missing + asked.missing)))
        header = source.found.header if asked.header is None else asked.header
        told = {
            name: getattr(asked, name) or getattr(source.asked, name)
            for name in ("encoding", "delimiter", "sheet")
        }
        # This file may have been saved another way. If what was remembered fails, it is judged afresh.
        attempts, usual = (
            list(dict.fromkeys([replace(asked, header=header, **told), asked])),
            source.found,
        )
    errors = []
    for attempt in attempts:
        try:
            table, found = read_cells(path, attempt, needed, usual)
            table = _named(table, found, source)
            if absent := [name for name in needed if name not in table.column_names]:
                raise ValueError(
                    f"{path} does not suit the model. {no_such_column(absent[0], table.column_names)}"
                )
        except ValueError as error:
            errors.append(error)
        else:
            report_reading(path, table, found)
            return table, found, needed
    raise errors[0]


def _named(table: Any, found: Reading, source: Any) -> Any:
    """Columns with no header are those of the training file, with or without the target."""
    if not source or found.header is not False:
        return table
    for names in (source.names, [name for name in source.names if name != source.target]):
        if table.num_columns == len(names):
            return table.rename_columns(list(names))
    raise ValueError(
        f"The file has {table.num_columns} columns and no header, "
        f"but the model's had {len(source.names)}, with the target."
    )


def rows_for(model: Any, table: Any, others: Sequence[str]) -> Any:
    """What the model's `predict` takes. An array model with no names takes all but the `others`."""
    if isinstance(model, TableModel):
        return (
            table
            if hasattr(model, "feature_names_in_")
            else _array_columns(model, table, others).rename_columns(model.encoder_.names_)
        )
    frame, columns = Frame(_array_columns(model, table, others)), {}
    for name in frame.names:
        parsed = read_as("number", frame[name], None).parsed
        assert parsed is not None
        if not np.isfinite(parsed.values).all():
            raise ValueError(
                f"Row {np.isfinite(parsed.values).argmin() + 1} of column {name!r} "
                "is no number, which this model needs."
            )
        columns[name] = parsed.values
    rows = pd.DataFrame(columns)
    return rows if hasattr(model, "feature_names_in_") else rows.to_numpy()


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
