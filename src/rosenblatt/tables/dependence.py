"""Find rows that are not independent, because they repeat an entity or span time.

Random rows are then an easier test than the new entities or later rows that a model will meet.
"""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rosenblatt.engine.network import Indices
from rosenblatt.tables.cells import Cells, Frame
from rosenblatt.tables.columns import Date
from rosenblatt.tables.dates import is_time_of_day
from rosenblatt.tables.encoder import TableEncoder, kind_of
from rosenblatt.tables.kinds import Finding
from rosenblatt.tables.names import suggests

_MOST_ROWS, _MOST_CELLS, _FEWEST_ROWS = 100_000, 2_000_000, 30
_MOST_CANDIDATES, _PAIRS = 200, 2000
_FEWEST_TIMES = 5


def honest_splits(table: Any, truth: NDArray[Any], encoder: TableEncoder) -> list[str]:
    """Splits such as "group:patient" and "time:day" that suit these input columns."""
    if len(table) < _FEWEST_ROWS:
        return []
    most = max(1000, min(_MOST_ROWS, _MOST_CELLS // table.num_columns))
    rows = np.sort(np.random.default_rng(0).permutation(len(table))[:most])
    frame, found = Frame(table.take(rows)), {}
    for name in frame.names:
        with suppress(ValueError):  # a column that was dropped may be unreadable
            found[name] = (cells := frame[name]), kind_of(cells, encoder)
    splits = {"group": _entity(found, truth[rows]), "time": _time(found)}
    return [f"{how}:{name}" for how, name in splits.items() if name is not None]


def _time(found: dict[str, tuple[Cells, Finding]]) -> str | None:
    """The column that says when a row arose. One that the rows are in order of is preferred."""
    merits = {}
    for name, (_, (column, parsed)) in found.items():
        is_date = isinstance(column, Date) and not is_time_of_day(column.form)
        is_named = column.kind == "number" and suggests(name, "date", "time", "year")
        if parsed is None or not (is_date or is_named) or suggests(name, "birth"):
            continue
        times = parsed.values[np.isfinite(parsed.values)]
        distinct = len(np.unique(times))
        if distinct < _FEWEST_TIMES or 2 * len(times) < len(parsed.values):
            continue
        steps = np.diff(times)
        forward, backward = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
        is_ordered = min(forward, backward) <= 0.05 * (forward + backward)
        is_year = suggests(name, "year") and times.min() >= 1800 and times.max() <= 2200
        is_timestamp = times.min() > 1e8 and suggests(name, "date")
        is_count = is_ordered and not suggests(name, "cycle")
        if is_date or is_year or is_timestamp or is_count:
            merits[name] = is_date, is_ordered, distinct
    return max(merits, key=merits.__getitem__, default=None)


def _entity(found: dict[str, tuple[Cells, Finding]], truth: NDArray[Any]) -> str | None:
    """The column whose repeated values each stand for one patient, shop or the like.

    Its name may say so. Or other things stay the same wherever it does, as a patient's height.
    """
    if not found:
        return None
    codes = [
        pd.factorize(parsed.values, use_na_sentinel=False)[0] if parsed else cells.distinct[1]
        for cells, (_, parsed) in found.values()
    ]
    # Whole duplicates are kept on one side anyway.
    rows = pd.DataFrame(np.column_stack([*codes, pd.factorize(truth)[0]]))
    matrix = rows[~rows.duplicated(list(range(len(codes))))].to_numpy()
    matrix = matrix[np.random.default_rng(0).permutation(len(matrix))]
    at_random, merits = (matrix[1 : _PAIRS + 1] != matrix[:-1][:_PAIRS]).mean(axis=0), {}
    order = sorted(enumerate(found), key=lambda pair: not suggests(pair[1], "identifier", "entity"))
    for place, name in order[:_MOST_CANDIDATES]:
        (_, (column, parsed)), own = found[name], matrix[:, place]
        first, second = _neighbours(own)
        groups = len(matrix) - len(first)
        is_named = suggests(name, "identifier", "entity")
        is_rare = len(first) < max(10, len(matrix) / (100 if is_named else 10))
        is_few = groups < (10 if is_named else 20) or 2 * np.bincount(own).max() > len(matrix)
        if column.kind == "date" or is_few or is_rare:
            continue
        pairs = slice(None, None, len(first) // _PAIRS + 1)
        differ = (matrix[first[pairs]] != matrix[second[pairs]]).mean(axis=0)
        is_fixed = (differ <= 0.1 * at_random) & (at_random * len(first) >= 10) & (at_random > 0.05)
        fixed, fixes_target = int(is_fixed[:-1].sum()) - 1, bool(is_fixed[-1])
        # One measurement often fixes another, as minutes do a charge, so numbers need more.
        if is_named or fixed + fixes_target >= (3 if parsed else 1):
            merits[name] = is_named, fixed + fixes_target, parsed is None, groups
    return max(merits, key=merits.__getitem__, default=None)


def _neighbours(codes: Indices) -> tuple[Indices, Indices]:
    """Pairs of rows that have the same code."""
    order = np.argsort(codes, kind="stable")
    is_same = codes[order[1:]] == codes[order[:-1]]
    return order[:-1][is_same], order[1:][is_same]
