"""Choose rows to score on, and score on them models that never saw them."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rosenblatt.engine.network import Indices
from rosenblatt.tables.cells import Cells, Frame
from rosenblatt.tables.columns import COLUMNS, Date, Number, Numbers
from rosenblatt.tables.encoder import TableEncoder
from rosenblatt.tables.kinds import find_kind
from rosenblatt.tables.scoring import Answers, guess

_FOLDS = 5
SHARE = 1 / _FOLDS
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
        require_groups(group)
        groups, note = (
            np.unique(group.distinct[1], return_inverse=True)[1],
            f", with each {group.name!r} on one side",
        )
    elif distinct < len(table) and repeats_by_nature(table):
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


def require_groups(cells: Cells) -> None:
    if len(cells.distinct[0]) < 2:
        raise ValueError(f"Column {cells.name!r} has only one group, so none can be held out.")


def repeats_by_nature(table: Any) -> bool:
    """Whether the rows fill a small grid. One that is mostly a single key's values does not count."""
    groups, possible = duplicate_groups(table)
    if (distinct := int(groups.max()) + 1) < FEWEST_ROWS or possible <= 50:
        return True
    return (
        possible <= 2 * distinct
        and 4 * max(_codes(column)[1] for column in table.columns) <= distinct
    )


def time_column(cells: Cells, encoder: TableEncoder) -> tuple[Number, Numbers]:
    """How to read a column that orders the rows, and its values. The model need not use it."""
    for column in encoder.columns_:
        if column.name == cells.name and isinstance(column, Number):
            return column, column.read(cells)
    finding = find_kind(cells, encoder.date_format)
    if finding.parsed is None:
        raise ValueError(
            f"Column {cells.name!r} holds neither dates nor numbers, so it cannot order the rows."
        )
    return COLUMNS[finding.kind].learn(cells, finding, 1), finding.parsed.values


def bar_for(ranks: Numbers, share: float) -> float:
    """The rank that about that share of these reach. The lowest stay below it, so it may be inf."""
    above = ranks[ranks > ranks.min()]
    return float(max(np.quantile(ranks, 1 - share, method="higher"), above.min(initial=np.inf)))


def latest_times(name: str, times: Numbers) -> float:
    """The time from which rows are held out. Rows with none are trained on."""
    known = times[np.isfinite(times)]
    if not len(known) or np.isinf(bar := bar_for(known, SHARE)):
        raise ValueError(f"Column {name!r} has only one time, so there are no later rows.")
    return bar


def time_split(cells: Cells, encoder: TableEncoder) -> Split:
    times = time_column(cells, encoder)[1]
    held_out = times >= latest_times(cells.name, times)
    return Split([held_out], f"on the latest {held_out.sum():,} rows by {cells.name!r}")


def held_out_answers(
    fit: Callable[[int, Any, NDArray[Any]], Any],
    table: Any,
    truth: NDArray[Any],
    labels: Sequence[str],
    split: Split,
) -> Iterator[tuple[Answers, Any]]:
    """Each fold's answers and model, which `fit(fold, X, y)` makes. One class alone needs none.

    `truth` holds positions in `labels`, or numbers if there are none.
    """
    for fold, held_out in enumerate(split.held_out, start=1):
        known, rows, model = truth[~held_out], table.filter(held_out), None
        predicted = guessed = guess(known, len(labels), len(rows))
        if not labels:
            model = fit(fold, table.filter(~held_out), known)
            predicted = model.predict(rows)
        elif len(present := np.unique(known)) > 1:
            model = fit(fold, table.filter(~held_out), np.array(labels, object)[known])
            predicted = np.zeros(guessed.shape)
            predicted[:, present] = model.predict_proba(rows)
        yield Answers(truth[held_out], predicted, guessed), model
