"""Restore a column from its record, which may be anyone's work."""

import math

import numpy as np

from rosenblatt.engine.expansion import HARD_LIMIT
from rosenblatt.records.conformity import Record, conforms, require
from rosenblatt.tables.columns import COLUMNS, Column, Date, Number
from rosenblatt.tables.cycles import MONTH, WAVES
from rosenblatt.tables.dates import DATE_FORMAT, ISO
from rosenblatt.tables.indicators import Category
from rosenblatt.tables.zones import on_the_clock

# The format's limits on a column, so that a few bytes cannot ask for much memory.
_MOST_KNOTS, _MOST_BUCKETS = 65, 4096
_RENAMED = {"flags_gaps": "flags_missing", "strays": "unparseable"}  # since format 1


def restore_column(record: Record) -> Column:
    require(record["kind"] in COLUMNS, "kinds of column")
    record = dict(record)
    kind = COLUMNS[record.pop("kind")]
    column: Column = kind(**{_RENAMED.get(name, name): value for name, value in record.items()})
    require(conforms(column, kind) and _is_sound(column), "columns")
    return column


def _is_sound(column: Column) -> bool:
    if isinstance(column, Category):
        are_counts = len(column.counts) in (0, column.width) and min(column.counts, default=1) > 0
        are_levels = len(set(column.levels)) == column.width > 0
        return are_counts and are_levels and _is_unicode("".join(column.levels))
    if not isinstance(column, Number):
        return 0 < column.width <= _MOST_BUCKETS
    if isinstance(column, Date):
        if column.form not in ("", ISO) and not DATE_FORMAT.test(column.form):
            return False
        if not {*column.cycles} <= {*WAVES, MONTH} or math.isnan(column.last):
            return False
        if column.zone:
            on_the_clock(np.zeros(1), column.zone)  # which raises for a zone that there is not
    return (
        math.isfinite(column.centre)
        and column.spread > 0
        and 0 <= column.ramp_height <= 1
        and 1 != len(column.knots) <= _MOST_KNOTS
        and all(abs(knot) <= HARD_LIMIT for knot in column.knots)
        and bool(np.all(column.parts[0].bins[1] > 0))
        and len(column.quantiles) <= _MOST_KNOTS
        and all(map(math.isfinite, column.quantiles))
        and _is_unicode(column.form)
    )


def _is_unicode(text: str) -> bool:
    """Whether Arrow can hold the text. JSON can spell half of a surrogate pair."""
    return text.encode(errors="replace").decode() == text
