"""Data checks: signs that a table's score will mislead."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from rosenblatt.tables.cells import Cells, Frame
from rosenblatt.tables.columns import Numbers
from rosenblatt.tables.parsing import are_placeholders

_SAMPLE_ROWS = 20_000
_FEWEST_ROWS = 30
_MOST_TERMS = 300
MOST_OUTLIERS, _FAR = 20, 8  # rows, and how many times as far from the median as the next
_MISSING_CODES = {-1, -9, -99, -999, -9999, -99999, 99, 999, 9999, 99999, 999999}


def data_checks(
    table: Any, kinds: Mapping[str, str], target: str, truth: NDArray[Any], labels: Sequence[str]
) -> list[str]:
    """A warning for each leak, and each likely code for a missing value. `table` is of parsed columns."""
    if len(table) < _FEWEST_ROWS:
        return []
    rows = np.random.default_rng(0).permutation(len(table))[:_SAMPLE_ROWS]
    frame, truth, is_classes = Frame(table.take(rows)), truth[rows], bool(labels)
    numbers, leaks, late = {}, [], []
    for name in frame.names:
        cells = frame[name]
        if kinds[name] == "number":
            numbers[name] = cells.values()
        if kinds[name] != "text" and _tells_alone(cells, truth, is_classes):
            leaks.append([name])
        elif found := _follows_the_event(cells, truth, labels):
            late.append(
                f"{name!r} is {found[0]} almost only where {target!r} is {found[1]!r}. If that is "
                "known only after the event, the score is too good: use --drop."
            )
    if not is_classes:
        leaks += _sums({name: numbers[name] for name in numbers if [name] not in leaks}, truth)
    messages = [
        f"{' and '.join(map(repr, names))} {'gives' if len(names) == 1 else 'together give'} "
        "the target away. If that will not be known when you predict, the score is too good: use --drop."
        for names in leaks
    ]
    return [*messages, *late, *_missing_codes(numbers if is_classes else {target: truth} | numbers)]


def _tells_alone(cells: Cells, truth: NDArray[Any], is_classes: bool) -> bool:
    """Whether a row's neighbour in this column's order nearly always has the row's target."""
    if cells.is_text:
        keys = cells.distinct[1].astype(float)
    else:
        keys = np.nan_to_num(cells.values(), nan=np.finfo(float).max)
    values = truth if is_classes else rankdata(truth)
    ordered = values[np.argsort(keys, kind="stable")]
    # The rows are shuffled, so their own order shows how much random neighbours differ.
    near, at_random = (
        np.count_nonzero(np.diff(each)) if is_classes else (np.diff(each) ** 2).sum()
        for each in (ordered, values)
    )
    unavoidable = len(np.unique(truth)) - 1 if is_classes else 0
    tolerance = 0.04 if is_classes else 0.005
    return bool(at_random > 10 + unavoidable and near - unavoidable <= tolerance * at_random)


def _follows_the_event(
    cells: Cells, truth: NDArray[Any], labels: Sequence[str]
) -> tuple[str, str] | None:
    """A state of the column and the outcome that it is nearly confined to, if there are such."""
    if cells.is_text:
        texts, positions = cells.distinct
        is_empty = np.append(are_placeholders(texts), True)[positions]
    else:
        is_empty = np.isnan(values := cells.values())
    states = {"filled": ~is_empty, "empty": is_empty}
    if cells.is_number and len(np.unique(values)) > 10:
        states["other than 0"] = ~is_empty & (values != 0)
    if not labels:  # an amount that is mostly zero is an event too
        truth, labels = (truth != 0).astype(np.intp), ["0", "not 0"]
    sizes = np.bincount(truth, minlength=len(labels))
    for state, is_so in states.items():
        counts = np.bincount(truth[is_so], minlength=len(labels))
        inside, size = counts.max(), sizes[event := int(counts.argmax())]
        others = len(truth) - size
        is_confined = counts.sum() - inside <= min(0.01 * others, 0.1 * inside)
        if is_confined and inside >= max(10, size / 4) and others * inside >= 10 * size:
            return state, labels[event]
    return None


def outliers(values: Numbers) -> NDArray[np.intp]:
    """The few rows, if any, whose targets lie many times further out than all the others."""
    distances = abs(values - np.median(values))
    order = np.argsort(-distances)[: max(3, min(MOST_OUTLIERS, len(values) // 50)) + 1]
    farthest = distances[order]
    is_break = (farthest[:-1] > _FAR * farthest[1:]) & (farthest[1:] > 0)
    is_telling = is_break.any() and len(values) >= _FEWEST_ROWS
    return order[: np.flatnonzero(is_break)[-1] + 1 if is_telling else 0]


def _sums(numbers: Mapping[str, Numbers], truth: Numbers) -> list[list[str]]:
    """The few columns of which the target is a weighted sum, if there are such."""
    if not 1 < len(numbers) <= min(_MOST_TERMS, len(truth) / 5) or not truth.std():
        return []
    matrix = np.column_stack(list(numbers.values()))
    is_known = np.isfinite(matrix)
    means = matrix.sum(axis=0, where=is_known) / np.maximum(is_known.sum(axis=0), 1)
    matrix = np.where(is_known, matrix - means, 0)
    matrix /= np.where(matrix.std(axis=0) > 0, matrix.std(axis=0), 1)
    left, terms = (truth - truth.mean()) / truth.std(), []
    # Forward selection: each round takes the column that explains most of what is left.
    for _ in range(min(5, len(numbers))):
        lengths = np.linalg.norm(matrix, axis=0)
        terms.append(int((abs(left @ matrix) / np.maximum(lengths, 1e-6)).argmax()))
        direction = matrix[:, terms[-1]] / max(lengths[terms[-1]], 1e-6)
        left = left - direction * (direction @ left)
        matrix = matrix - np.outer(direction, direction @ matrix)
        if left.var() < 1e-3:
            return [[name for position, name in enumerate(numbers) if position in terms]]
    return []


def _missing_codes(numbers: Mapping[str, Numbers]) -> Iterator[str]:
    """A warning for each repeated extreme value that stands well apart from the others."""
    found: dict[float, list[str]] = {}
    for name, column in numbers.items():
        values, counts = np.unique(column[np.isfinite(column)], return_counts=True)
        if len(values) < 6:
            continue
        for end, rest in ((0, values[1:]), (-1, values[:-1])):
            code = values[end]
            if not code or code != round(code) or counts[end] < 3:
                continue
            apart, span, is_usual = abs(rest - code).min(), np.ptp(rest), code in _MISSING_CODES
            is_lone_negative = code < 0 <= rest.min() and (is_usual or apart > 0.05 * span)
            is_far = apart > span * (0.5 if is_usual or code < 0 else 3)
            is_next_step = apart <= np.diff(rest).min() and rest.min() == 0 and len(rest) < 10
            if (is_lone_negative or is_far) and not is_next_step:
                found.setdefault(float(code), []).append(name)
    for code, names in found.items():
        more = f" and {len(names) - 4} more" if len(names) > 4 else ""
        where = ", ".join(map(repr, names[:4])) + more
        yield f"{code:.0f} may be a code for a missing value in {where}. If so, give --missing={code:.0f}."
