"""The column to predict, as a table holds it: its task, its labels or numbers, and its event."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rosenblatt.tables import parsing
from rosenblatt.tables.cells import Cells, RowError
from rosenblatt.tables.columns import Number, Numbers
from rosenblatt.tables.fitted import MOST_CLASSES
from rosenblatt.tables.kinds import Finding, find_kind, typed
from rosenblatt.tables.levels import UNKNOWN, find_levels, keys_of, with_codes

CLASSIFICATION, REGRESSION = "classification", "regression"
_MOST_NUMBERED_CLASSES = 12
# (the other label, the event), as `keys_of` gives them, for which true is 1.
_EVENTS = [(0, 1), (-1, 1), ("no", "yes"), ("n", "y"), ("f", "t"), ("negative", "positive")]


class Target(NamedTuple):
    """A target column, and how to read it. A regression has no labels."""

    name: str
    classes: NDArray[Any] = np.empty(0)  # with the type that `read_table` gives them
    labels: tuple[str, ...] = ()  # the same, as they are spelled
    unit: str = ""
    weight: str = ""  # the column that weighs the rows, if one does

    @property
    def task(self) -> str:
        return CLASSIFICATION if self.labels else REGRESSION

    def read(self, cells: Cells) -> Numbers:
        """Each row's number, or its position among the labels or UNKNOWN. NaN where missing."""
        if not self.labels:
            demand = f"The target {cells.name!r} must be numbers for regression, but"
            hint = " If that stands for a missing value, give it to --missing."
            return _numbers(cells, self.unit, demand, hint)
        texts, positions = cells.keeping(self.labels).distinct
        truth = find_levels(texts, self.labels).astype(float)
        if not any(isinstance(key, str) for key in keys_of(self.labels)):
            truth[parsing.are_placeholders(texts)] = np.nan
        return np.append(truth, np.nan)[positions]

    def y(self, truth: NDArray[Any]) -> NDArray[Any]:
        """The `y` that `fit` takes, for rows that all have a target."""
        return self.classes[truth.astype(np.intp)] if self.labels else truth

    def weights(self, table: Any) -> Numbers | None:
        """The weights of an Arrow table's rows, if they have any."""
        if not self.weight:
            return None
        demand = f"The weight {self.weight!r} must be a number of at least 0, but"
        weights = _numbers(Cells(self.weight, table[self.weight]), "", demand, "")
        if (is_bad := ~(weights >= 0)).any():
            bad = weights[row := int(is_bad.argmax())]
            raise RowError(demand, row, "has none." if np.isnan(bad) else f"has {bad:g}.")
        return weights


def _numbers(cells: Cells, unit: str, demand: str, hint: str) -> Numbers:
    if cells.is_time:
        raise ValueError(f"{demand} it holds dates.")
    column = Number(cells.name, form=unit) if unit else Number.for_cells(cells, None)
    numbers = column.parse(cells)
    if unparseable := column.check(cells, numbers)[:1]:
        raise RowError(demand, cells.first_row_of(unparseable), f"has {unparseable[0]!r}.{hint}")
    if np.isinf(numbers.values).any():
        raise RowError(demand, int(np.isinf(numbers.values).argmax()), f"has infinity.{hint}")
    return numbers.values


def find_target(
    cells: Cells, task: str | None, not_missing: Collection[str] = ()
) -> tuple[Target, str]:
    """The target, and the reason for its task. The spellings `not_missing` are labels."""
    if task not in (None, CLASSIFICATION, REGRESSION):
        raise ValueError(f"The task must be {CLASSIFICATION} or {REGRESSION}, not {task!r}.")
    cells = cells.keeping(not_missing)
    if not len(cells.distinct[0]):
        raise ValueError(f"The target {cells.name!r} is empty in every row.")
    finding = find_kind(cells)
    cells = cells if finding.parsed else with_codes(cells)
    task, reason = (task, "as asked") if task else _choose_task(cells, finding)
    if task == REGRESSION:
        return Target(cells.name, unit=Number.for_cells(cells, None).form), reason
    if (count := len(cells.distinct[0])) > MOST_CLASSES:
        raise ValueError(
            f"The target {cells.name!r} has {count:,} classes; the limit is {MOST_CLASSES:,}."
        )
    texts = np.array(cells.distinct[0].to_pylist(), object)
    values, is_label = texts, np.ones(count, bool)
    if not (cells.is_time or finding.column.kind == "date" or {*texts} & {*not_missing}):
        firsts = np.unique(cells.distinct[1], return_index=True)[1][:count]
        series = typed(cells, finding).iloc[firsts]
        is_label = series.notna().to_numpy()
        values = np.asarray(series.dropna().astype(object).infer_objects())
        is_whole = values.dtype.kind == "f" and cells.is_text and not (values % 1).any()
        values = values.astype(np.int64) if is_whole else values
    # Among numbers, 1.0 is the same class as 1, and the commoner spelling stands for it.
    order = np.argsort(-cells.counts[:-1][is_label], kind="stable")
    classes, commonest = np.unique(values[order], return_index=True)
    return Target(cells.name, classes, tuple(texts[is_label][order][commonest])), reason


def _choose_task(cells: Cells, finding: Finding) -> tuple[str, str]:
    distinct = len(cells.distinct[0])
    if finding.column.kind != "number" or finding.parsed is None:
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
    numbers = "whole numbers" if is_whole else "numbers"
    return REGRESSION, f"it holds {len(values):,} different {numbers}"


def in_natural_order(labels: Sequence[Any]) -> NDArray[np.intp]:
    """The labels' positions, by value if all are numbers, since as text 10 comes before 2."""
    values = parsing.numbers_in(parsing.as_texts([str(label) for label in labels]))
    return np.arange(len(labels)) if np.isnan(values).any() else values.argsort(kind="stable")


def lookalike_labels(labels: Sequence[str]) -> list[str]:
    """Labels that differ only in letter case or spaces, and so may be meant for one class."""
    keys = keys_of(labels)
    twice = [key for key, count in Counter(keys).items() if count > 1 and isinstance(key, str)]
    return [label for label, key in zip(labels, keys, strict=True) if key in twice[:1]]


def find_event(labels: Sequence[str], shares: NDArray[Any], positive: object) -> int:
    """The event among two labels: the `positive` one, yes, true or 1, or else the rarer."""
    if positive is not None:
        if (event := int(find_levels([str(positive)], labels)[0])) == UNKNOWN:
            raise ValueError(f"--positive is {positive!r}, but the classes are {list(labels)}.")
        return event
    first, second = keys_of(labels)
    if (first, second) in _EVENTS or (second, first) in _EVENTS:
        return int((first, second) in _EVENTS)
    return int(np.argmin(shares) if shares[0] != shares[1] else in_natural_order(labels)[1])
