"""The column to predict, as a file holds it: its task, its values and its gaps."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rosenblatt.tables import parsing
from rosenblatt.tables.cells import Cells, RowError
from rosenblatt.tables.columns import Numbers
from rosenblatt.tables.estimators import MOST_CLASSES
from rosenblatt.tables.indicators import positions_in, values_of
from rosenblatt.tables.kinds import find_kind

CLASSIFICATION, REGRESSION = "classification", "regression"
UNKNOWN = -1  # the position of a label that is not among the classes
_MOST_NUMBERED_CLASSES = 12


class Target(NamedTuple):
    task: str
    reason: str
    values: NDArray[Any]  # numbers, or labels as they were spelled; only of the rows that have one
    is_present: NDArray[np.bool_]


def read_target(cells: Cells, task: str | None) -> Target:
    labels, positions = cells.distinct
    if not len(labels):
        raise ValueError(f"The target {cells.name!r} is empty in every row.")
    task, reason = (task, "as asked") if task else _choose_task(cells)
    if task == REGRESSION:
        numbers = _numbers(cells)
        return Target(task, reason, numbers[~np.isnan(numbers)], ~np.isnan(numbers))
    if len(labels) > MOST_CLASSES:
        raise ValueError(
            f"The target {cells.name!r} has {len(labels):,} classes; the limit is {MOST_CLASSES:,}."
        )
    spellings = _one_spelling_for_each_class(cells)
    is_present = (spellings != "")[positions]
    return Target(task, reason, spellings[positions[is_present]], is_present)


def read_truth(cells: Cells, labels: Sequence[str]) -> Numbers:
    """Each row's position among the labels, or with no labels its number. A gap is NaN."""
    if not labels:
        return _numbers(cells)
    truth, (texts, positions) = positions_in(tuple(labels), cells, by_value=True), cells.distinct
    are_values = not np.isnan(values_of(pa.array(labels))).any()
    is_gap = np.append(parsing.are_weak_gaps(texts) & are_values, True)
    return np.where(is_gap[positions], np.nan, truth)


def _numbers(cells: Cells) -> Numbers:
    demand = f"The target {cells.name!r} must be numbers for regression, but"
    if cells.is_time:
        raise ValueError(f"{demand} it holds dates.")
    unit = parsing.common_unit(cells.text.drop_null()[:200].to_pylist()) if cells.is_text else ""
    numbers = parsing.read_numbers(cells, unit)
    hint = "If that stands for a gap, give it to --missing."
    if strays := numbers.strays[:1]:
        raise RowError(demand, cells.first_row_of(strays), f"has {strays[0]!r}. {hint}")
    if np.isinf(numbers.values).any():
        raise RowError(demand, int(np.isinf(numbers.values).argmax()), f"has infinity. {hint}")
    return numbers.values


def _one_spelling_for_each_class(cells: Cells) -> NDArray[np.object_]:
    """For each distinct text, and "" for a gap. Among numbers, 1.0 is the same class as 1."""
    texts, finding = cells.distinct[0], find_kind(cells)
    spellings = np.array([*texts.to_pylist(), ""], object)
    if finding.kind in ("number", "boolean") and finding.parsed and not finding.parsed.strays:
        values = np.full(len(spellings), np.nan)
        values[cells.distinct[1]] = finding.parsed.values
        commonest = {
            values[place]: spellings[place] for place in cells.counts.argsort(kind="stable")
        }
        return np.array([commonest.get(value, "") for value in values.tolist()], object)
    return spellings


def in_natural_order(labels: Sequence[Any]) -> NDArray[np.intp]:
    """Their positions by value if all are numbers, since as text 10 comes before 2."""
    values = parsing.numbers_in(pa.array([str(label) for label in labels], pa.string()))
    return np.arange(len(labels)) if np.isnan(values).any() else values.argsort(kind="stable")


def _choose_task(cells: Cells) -> tuple[str, str]:
    finding, distinct = find_kind(cells), len(cells.distinct[0])
    if finding.kind != "number" or finding.parsed is None:
        if 20 <= distinct <= MOST_CLASSES and distinct > 0.9 * (len(cells) - cells.counts[-1]):
            raise ValueError(
                f"The target {cells.name!r} is not numbers, and is different in nearly every row, "
                "so it has no classes to learn. --task overrules that."
            )
        return CLASSIFICATION, f"it holds {distinct:,} labels"
    values = np.unique(finding.parsed.values[~np.isnan(finding.parsed.values)])
    is_whole = bool((values == np.floor(values)).all())
    if len(values) <= 2:
        return CLASSIFICATION, f"it holds only {len(values)} value(s)"
    if is_whole and len(values) <= min(_MOST_NUMBERED_CLASSES, len(cells) / 2):
        return CLASSIFICATION, f"it holds only {len(values)} different whole numbers"
    return REGRESSION, f"it holds {len(values):,} different {'whole ' * is_whole}numbers"
