"""A table encoder's columns as a record of plain values, and back."""

import dataclasses
import math

import numpy as np

from rosenblatt.engine.expansion import HARD_LIMIT
from rosenblatt.files.conformity import checked, conforms, require
from rosenblatt.files.states import Record
from rosenblatt.tables.cells import MOST_COLUMNS
from rosenblatt.tables.columns import COLUMNS, Column, Date, Number
from rosenblatt.tables.dates import ISO
from rosenblatt.tables.drift import Profile
from rosenblatt.tables.encoder import DATE_FORMAT, TableEncoder
from rosenblatt.tables.indicators import Category
from rosenblatt.tables.zones import on_the_clock

# The format's limits on a column, so that a few bytes cannot ask for much memory.
_MOST_KNOTS, _MOST_BUCKETS = 65, 4096


def describe_encoder(encoder: TableEncoder) -> Record:
    return {
        "names": encoder.names_,
        "has_names": hasattr(encoder, "feature_names_in_"),
        "columns": [
            {"kind": column.kind, **dataclasses.asdict(column)} for column in encoder.columns_
        ],
        "ignored": encoder.ignored_,
        "profiles": {name: dataclasses.asdict(each) for name, each in encoder.profiles_.items()},
    }


def restore_encoder(encoder: TableEncoder, record: Record) -> None:
    columns = list(map(_restore_column, checked(record["columns"], list[Record], "columns")))
    names = checked(record["names"], list[str], "column names")
    ignored = checked(record["ignored"], dict[str, str], "ignored columns")
    require(columns and len(set(names)) == len(names) <= MOST_COLUMNS, "column names")
    require(sorted([*(each.name for each in columns), *ignored]) == sorted(names), "column names")
    profiles = {name: Profile(**each) for name, each in record.get("profiles", {}).items()}
    require(conforms(profiles, dict[str, Profile]), "profiles")
    require(
        all(min(each.rows, each.missing, each.rare) >= 0 for each in profiles.values()), "profiles"
    )
    has_names = checked(record["has_names"], bool, "column names")
    encoder.adopt(names, has_names, columns, ignored, profiles)


def _restore_column(record: Record) -> Column:
    require(record["kind"] in COLUMNS, "kinds of column")
    kind = COLUMNS[record.pop("kind")]
    column: Column = kind(**record)
    require(conforms(column, kind) and _is_sound(column), "columns")
    return column


def _is_sound(column: Column) -> bool:
    if isinstance(column, Category):
        return len(set(column.levels)) == column.width > 0 and _is_unicode("".join(column.levels))
    if not isinstance(column, Number):
        return 0 < column.width <= _MOST_BUCKETS
    if (
        isinstance(column, Date)
        and column.form not in ("", ISO)
        and not DATE_FORMAT.test(column.form)
    ):
        return False
    if isinstance(column, Date) and column.zone:
        on_the_clock(np.zeros(1), column.zone)  # which raises for a zone that there is not
    return (
        math.isfinite(column.centre)
        and column.spread > 0
        and 0 <= column.ramp_height <= 1
        and 1 != len(column.knots) <= _MOST_KNOTS
        and all(abs(knot) <= HARD_LIMIT for knot in column.knots)
        and bool(np.all(column.bins[1] > 0))
        and _is_unicode(column.form)
    )


def _is_unicode(text: str) -> bool:
    """JSON can spell half of a surrogate pair, which Arrow cannot hold."""
    return text.encode(errors="replace").decode() == text
