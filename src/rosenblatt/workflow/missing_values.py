"""Rows with missing values, for the models that take only numbers."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rosenblatt.engine.network import Floats
from rosenblatt.tables.cells import Cells
from rosenblatt.tables.columns import Date, Number, Numbers
from rosenblatt.tables.kinds import find_kind
from rosenblatt.tables.parsing import Parsed, read_numbers, rows_of


class Measured(NamedTuple):
    column: Number
    parsed: Parsed


def find_numbers(cells: Cells) -> Measured | None:
    """The column and its values, if `train` would take it for numbers or booleans."""
    column, parsed = find_kind(cells)
    if parsed and isinstance(column, Number) and not isinstance(column, Date):
        return Measured(column, parsed)
    return None


def numbers_of(table: Any) -> Floats:
    """An Arrow table's rows, with NaN wherever `train` would find a missing value."""
    return rows_of(table, _read)


def _read(cells: Cells) -> Numbers:
    if not (plain := read_numbers(cells)).unparseable:
        return plain.values
    if not (found := find_numbers(cells)):
        return Number(cells.name).read(cells)  # which names the first word
    found.column.check(cells, found.parsed)
    return found.parsed.values


def are_complete(rows: Any) -> Any:
    return np.isfinite(np.asarray(rows)).all(axis=1)


def are_answered(answers: Floats) -> Any:
    return ~np.isnan(answers if answers.ndim == 1 else answers[:, 0])


def answer_complete_rows(answer: Callable[[Any], Floats], rows: Any) -> Floats:
    """The answers, with NaN for each row that lacks a number."""
    if (is_complete := are_complete(rows)).all():
        return answer(rows)
    filled = rows.copy()
    filled[~is_complete] = 0  # so that a block with no complete row still gives the shape
    answers = answer(filled)
    answers[~is_complete] = np.nan
    return answers
