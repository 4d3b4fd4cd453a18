"""Find which columns only name or number the rows, and which numbers are really codes."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rosenblatt.tables.cells import Cells
from rosenblatt.tables.columns import Number, Numbers
from rosenblatt.tables.indicators import Category
from rosenblatt.tables.kinds import Finding
from rosenblatt.tables.levels import with_codes
from rosenblatt.tables.names import suggests

_FEWEST_ROWS = 20
_NEARLY_ALL = 0.9


class Context(NamedTuple):
    """The facts about a table that bear on each of its columns."""

    rows: int  # in all, since the cells may be a sample
    columns: int
    is_sorted_by_class: bool | None  # None if the target is not known

    @classmethod
    def of(cls, rows: int, columns: int, y: NDArray[Any] | None) -> "Context":
        if y is None or y.ndim != 1:
            return cls(rows, columns, None)
        runs = 1 + np.count_nonzero(y[1:] != y[:-1])
        is_sorted = runs <= len(y) / 5 and 1 < runs <= 3 * len(set(y.tolist()))
        return cls(rows, columns, bool(is_sorted))


def as_input(cells: Cells, finding: Finding, context: Context) -> Finding | str:
    """The column as a model should read it, or the reason to leave it out."""
    column, parsed = finding
    if parsed is None:
        if suggests(cells.name, "postcode"):
            finding = Finding(Category(cells.name))
        return _fault_of_text(with_codes(cells), finding.column.kind) or finding
    values = parsed.values
    if parsed.unparseable and not parsed.is_mostly_read:  # its column will refuse them
        return finding
    if np.isnan(values).all():
        return "empty"
    if values.min() == values.max():  # with missing values these are NaN, and those may matter
        return "constant"
    if type(column) is not Number or column.form:
        return finding
    values = values[~np.isnan(values)]
    if not (values == np.floor(values)).all():
        return finding
    if context.columns > 1 and _identifies_rows(cells.name, values, context):
        return "identifier"
    # A code that hardly repeats says nothing as a category, but its neighbours may be like it.
    is_code = suggests(cells.name, "postcode", "identifier", "code") and not _are_distinct(values)
    return Finding(Category(cells.name)) if is_code else finding


def _fault_of_text(cells: Cells, kind: str) -> str:
    distinct, present = len(cells.distinct[0]), len(cells) - cells.counts[-1]
    if distinct + (present < len(cells)) <= 1:
        return "constant" if present else "empty"
    is_distinct = present >= _FEWEST_ROWS and distinct > _NEARLY_ALL * present
    return "identifier" if kind == "category" and is_distinct else ""


def _are_distinct(values: Numbers) -> bool:
    return len(values) >= _FEWEST_ROWS and len(np.unique(values)) > _NEARLY_ALL * len(values)


def _identifies_rows(name: str, values: Numbers, context: Context) -> bool:
    """Whether these whole numbers are an identifier or a row number, and not a quantity."""
    if suggests(name, "identifier"):
        return _are_distinct(values)
    if np.ptp(values) >= 2 * context.rows or not _are_distinct(values):
        return False
    if suggests(name, "row number"):
        return not suggests(name, "time")
    if not (np.diff(values) > 0).mean() > 0.99 or suggests(name, "time"):
        return False
    if context.is_sorted_by_class is None:  # then only a name that says nothing is against it
        return values[0] <= 1 and sum(map(str.isalpha, name)) < 2
    return context.is_sorted_by_class
