"""Decide what a column holds. Files, frames, targets and inputs all ask here."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rosenblatt.tables.cells import Cells
from rosenblatt.tables.columns import COLUMNS, Boolean, Column, Date, Number
from rosenblatt.tables.indicators import Category, Text
from rosenblatt.tables.levels import with_codes
from rosenblatt.tables.parsing import Parsed, is_sign

KINDS = ("number", "category", "boolean", "date", "text", "ignore")


class Finding(NamedTuple):
    """A column that can read the cells. Numbers, booleans and dates come parsed."""

    column: Column
    parsed: Parsed | None = None


def find_kind(cells: Cells, date_format: str | None = None) -> Finding:
    """Find the cells' kind, whether or not a model could use them."""
    if cells.is_declared_category or (cells.is_text and not cells.sample):
        return Finding(Category(cells.name))
    has_digits = not cells.is_text or re.search(r"\d", "".join(cells.sample))
    for kind in (Boolean, Date, Number) if has_digits else (Boolean,):
        if found := kind.recognise(cells, date_format):
            return Finding(*found)
    return Finding(Text(cells.name) if Text.suits(cells) else Category(cells.name))


def read_as(kind: str, cells: Cells, date_format: str | None) -> Finding:
    """The cells as the kind that the user asked for."""
    if not issubclass(COLUMNS[kind], Number):
        return Finding(COLUMNS[kind](cells.name))
    parsed = (column := COLUMNS[kind].for_cells(cells, date_format)).parse(cells)
    if parsed.unparseable and parsed.share < 0.5:
        hint = " Give its date_format (--date-format)." if kind == "date" else ""
        raise ValueError(
            f"Column {cells.name!r} cannot be read as a {kind}: it holds {parsed.unparseable[0]!r}.{hint}"
        )
    return Finding(column, parsed)


def typed(cells: Cells, finding: Finding) -> Any:
    """The cells as a pandas series. Text becomes another type only if that loses nothing."""
    column, parsed = finding
    has_unit = type(column) is Number and column.form and not is_sign(column.form)
    if not cells.is_text:
        series = cells.array.to_pandas(date_as_object=False)
    elif parsed is None or parsed.unparseable or has_unit:
        series = (cells if parsed else with_codes(cells)).text.to_pandas()
    elif isinstance(column, Date):
        series = pd.Series(pd.to_datetime(parsed.values, unit="s"))
        series = series.dt.tz_localize(column.zone or None)
    elif isinstance(column, Boolean):
        series = pd.Series(parsed.values).astype("boolean")
        series = series if series.hasnans else series.astype(bool)
    else:
        values = parsed.values
        is_whole = abs(values).max() < 2**53 and (values == np.floor(values)).all()
        series = pd.Series(values.astype(np.int64) if is_whole else values)
    return series.astype("category") if cells.is_declared_category else series
