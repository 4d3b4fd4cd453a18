"""Choose rows to score on, and score on them models that never saw them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from sklearn.base import clone

from rosenblatt.engine.network import Indices
from rosenblatt.tables.cells import Cells, Frame
from rosenblatt.tables.columns import Date, Number
from rosenblatt.tables.encoder import TableEncoder
from rosenblatt.tables.kinds import find_kind
from rosenblatt.tables.scoring import Answers, guess

_FOLDS = 5
_SMALL_TABLE = 5000  # rows, up to which one fold's score is too noisy
FEWEST_ROWS = 10


class Split(NamedTuple):
    held_out: list[NDArray[np.bool_]]  # for each fold
    method: str


def parsed_table(table: Any, encoder: TableEncoder) -> Any:
    """The used columns with their text parsed, so that no fold can read them another way."""
    columns = {column.name: column for column in encoder.columns_}

    def parsed(cells: Cells) -> Any:
        column = columns[cells.name]
        if not isinstance(column, Number):
            return cells.text
        values = pa.array(column.read(cells), from_pandas=True)
        return (
            values.cast(pa.int64(), safe=False).cast(pa.timestamp("s"))
            if isinstance(column, Date)
            else values
        )

    return pa.table(Frame(table).map(parsed, list(columns)), list(columns))


def _codes(column: Any) -> tuple[Indices, int]:
    coded = column.combine_chunks().dictionary_encode(null_encoding="encode")
    return coded.indices.to_numpy().astype(np.int64), len(coded.dictionary)


def duplicate_groups(table: Any) -> tuple[Indices, float]:
    """A number that equal rows share, and how many different rows the columns' values could make."""
    groups: Indices = np.zeros(len(table), np.int64)
    possible = 1.0
    for column in table.columns:
        codes, levels = _codes(column)
        possible *= levels
        groups, count = _codes(pa.chunked_array([groups * levels + codes]))
        if count == len(table):
            break
    return groups, possible


def random_split(
    table: Any, classes: Indices | None, seed: int, group: Cells | None = None
) -> Split:
    """Whole groups, or else sets of duplicate rows, are dealt to the folds in turn, class by class."""
    groups, possible = duplicate_groups(table)
    distinct, note = int(groups.max()) + 1, ""
    if group is not None:
        if len(group.distinct[0]) < 2:
            raise ValueError(f"Column {group.name!r} has only one group, so none can be held out.")
        groups, note = (
            np.unique(group.distinct[1], return_inverse=True)[1],
            f", with each {group.name!r} on one side",
        )
    elif distinct < len(table) and _repeats_by_nature(table, distinct, possible):
        # New rows will be repeats too, so holding every repeat out would be unfairly hard.
        groups, note = (
            np.arange(len(table)),
            f", where rows repeat because the columns allow only {possible:,.0f}",
        )
    elif distinct < len(table):
        note = f", with {len(table) - distinct:,} duplicate(s) kept beside their twins"
    sizes, group_classes = np.bincount(groups), np.zeros(groups.max() + 1, np.int64)
    if classes is not None:
        group_classes[groups] = classes
    order = np.random.default_rng(seed).permutation(len(sizes))
    order = order[np.lexsort((sizes[order], group_classes[order]))]
    count = min(_FOLDS, len(sizes))
    folds = np.empty(len(sizes), np.int8)
    folds[order] = np.arange(len(sizes)) % count
    if len(table) <= _SMALL_TABLE or len(sizes) < 100:
        method = f"by {count}-fold cross-validation on {len(table):,} rows (± is the spread between folds)"
        return Split([folds[groups] == fold for fold in range(count)], method + note)
    held_out = folds[groups] == 0
    return Split([held_out], f"on {held_out.sum():,} held-out rows{note}")


def _repeats_by_nature(table: Any, distinct: int, possible: float) -> bool:
    """Whether the rows fill a small grid. One that is mostly a single key's values does not count."""
    if distinct < FEWEST_ROWS or possible <= 50:
        return True
    return (
        possible <= 2 * distinct
        and 4 * max(_codes(column)[1] for column in table.columns) <= distinct
    )


def time_split(cells: Cells, date_format: str | None) -> Split:
    """The latest fifth. Rows of one time stay together, and rows with none are trained on."""
    parsed = find_kind(cells, date_format).parsed
    if parsed is None:
        raise ValueError(
            f"Column {cells.name!r} holds neither dates nor numbers, so it cannot order the rows."
        )
    times = parsed.values[~np.isnan(parsed.values)]
    later = times[times > times.min()] if len(times) else times
    if not len(later):
        raise ValueError(f"Column {cells.name!r} has only one time, so there are no later rows.")
    held_out = parsed.values >= max(
        np.quantile(times, 1 - 1 / _FOLDS, method="higher"), later.min()
    )
    return Split([held_out], f"on the latest {held_out.sum():,} rows by {cells.name!r}")


def held_out_answers(
    model: Any,
    table: Any,
    truth: NDArray[Any],
    labels: Sequence[str],
    split: Split,
    on_fold: Callable[[int], None],
) -> list[Answers]:
    """`truth` holds positions in `labels`, or numbers if there are none."""
    answers = []
    for number, held_out in enumerate(split.held_out, start=1):
        on_fold(number)
        known, rows = truth[~held_out], table.filter(held_out)
        predicted = guessed = guess(known, len(labels), len(rows))
        if not labels:
            predicted = clone(model).fit(table.filter(~held_out), known).predict(rows)
        elif len(present := np.unique(known)) > 1:
            fitted = clone(model).fit(table.filter(~held_out), np.array(labels, object)[known])
            predicted = np.zeros(guessed.shape)
            predicted[:, present] = fitted.predict_proba(rows)
        answers.append(Answers(truth[held_out], predicted, guessed))
    return answers
