"""Choose the rows to score on. A sample settles how, and then any block of rows can be asked."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from rosenblatt.tables.cells import Cells, Frame
from rosenblatt.tables.columns import Number, Numbers
from rosenblatt.tables.encoder import TableEncoder, kind_of
from rosenblatt.tables.indicators import Category, Text
from rosenblatt.tables.levels import keys_of
from rosenblatt.tables.scoring import ENOUGH_EVENTS

Keys = NDArray[np.uint64]

FEWEST_ROWS, MOST_HELD_OUT = 10, 50_000
_FOLDS = 5
# One fold's score is too noisy up to so many rows, or with few groups and up to the second.
_SMALL_TABLE, _MEDIUM_TABLE, _FEW_GROUPS = 5000, 100_000, 100


class ParsedRows(NamedTuple):
    """Some consecutive rows of a table that have a target."""

    frame: Frame
    numbers: Numbers  # as in the encoder's `Values`
    first: int = 0  # how many such rows come before them


def _random_numbers(keys: NDArray[Any], seed: int) -> Numbers:
    """A number from 0 to 1 for each 64-bit key, as good as random, and the same for equal keys."""
    salt = np.random.default_rng([seed, 5]).integers(2**63, dtype=np.uint64)
    return pd.util.hash_array(keys.view(np.uint64) + salt) / 2.0**64  # type: ignore[no-any-return]


def _cell_keys(cells: Cells, is_level: bool = True) -> Keys:
    texts, positions = cells.distinct
    keys = [*texts.to_pylist(), ""]
    if is_level:
        keys = [key if isinstance(key, str) else repr(float(key)) for key in keys_of(keys)]
    return pd.util.hash_array(np.array(keys, object))[positions]  # type: ignore[no-any-return]


def _column_keys(rows: ParsedRows, encoder: TableEncoder) -> Iterator[Keys]:
    for column in rows.numbers.T:
        yield np.where(np.isnan(column), np.nan, column + 0.0).view(np.uint64)
    for each in encoder.columns_:
        if isinstance(each, Category | Text):
            yield _cell_keys(rows.frame[each.name], isinstance(each, Category))


def fingerprints(rows: ParsedRows, encoder: TableEncoder) -> Keys:
    """A key for each row, which is the same where the inputs that the model uses are."""
    keys = np.zeros(rows.frame.rows, np.uint64)
    for column in _column_keys(rows, encoder):
        keys = pd.util.hash_array(keys + column)
    return keys


@dataclass(frozen=True)
class Split:
    """A choice of rows to hold out. A group, a set of duplicates or a time stays on one side."""

    by: str  # "position", "content", "group" or "time"
    encoder: TableEncoder
    seed: int
    column: Number | Category | None = None  # of the groups or times
    note: str = ""
    cutoffs: tuple[float, ...] = ()  # falling: a fold's ranks are from its own up to the one before
    folds: NDArray[np.int8] | None = None  # otherwise, that of each row

    @classmethod
    def plan(
        cls,
        asked: str,
        sample: ParsedRows,
        classes: NDArray[Any] | None,
        rows: int,
        encoder: TableEncoder,
        seed: int,
    ) -> "Split":
        """A split that is "random", "group:COLUMN" or "time:COLUMN", of a table of so many `rows`."""
        how, _, name = asked.partition(":")
        if how == "time":
            column, parsed = kind_of(sample.frame[name], encoder)  # the model need not use it
            if not (isinstance(column, Number) and parsed):
                raise ValueError(
                    f"Column {name!r} holds neither dates nor numbers, so it cannot order the rows."
                )
            times = parsed.values
            if np.isinf(cutoff := _cutoff(times[np.isfinite(times)], 1 / _FOLDS)):
                raise ValueError(f"Column {name!r} has only one time, so there are no later rows.")
            return cls(how, encoder, seed, column, cutoffs=(cutoff,))
        if how == "group":
            split = cls(how, encoder, seed, Category(name), f", with each {name!r} on one side")
        else:
            split = _keeping_duplicates_together(cls("content", encoder, seed), sample)
        groups = pd.factorize(split._keys(sample))[0]
        if not groups.any():
            raise ValueError(f"Column {name!r} has only one group, so none can be held out.")
        is_small = rows <= (_MEDIUM_TABLE if groups.max() < _FEW_GROUPS else _SMALL_TABLE)
        if is_small and rows == len(groups):
            return replace(split, folds=_folds(groups, classes, seed))
        share = min(1 / _FOLDS, MOST_HELD_OUT / rows)
        return replace(split, cutoffs=_cutoffs(split._ranks(sample), share, classes, rows))

    @property
    def count(self) -> int:
        """The number of folds."""
        return len(self.cutoffs) if self.folds is None else int(self.folds.max()) + 1

    def holds_out(self, rows: ParsedRows, fold: int) -> NDArray[np.bool_]:
        if self.folds is None:
            ranks = self._ranks(rows)
            return (ranks >= self.cutoffs[fold]) & ~(ranks >= (np.nan, *self.cutoffs)[fold])
        return self.folds[rows.first : rows.first + rows.frame.rows] == fold  # type: ignore[no-any-return]

    def method(self, rows: int) -> str:
        """Say how a score on so many of its rows was made."""
        if self.column and self.by == "time":
            return f"on {rows:,} of the latest rows by {self.column.name!r}"
        if self.folds is None:
            folds = f" of {self.count} folds" if self.count > 1 else ""
            return f"on {rows:,} held-out rows{folds}{self.note}"
        spread = "(± is the spread between folds)"
        return f"by {self.count}-fold cross-validation on {rows:,} rows {spread}{self.note}"

    def _keys(self, rows: ParsedRows) -> Keys:
        if self.column:
            return _cell_keys(rows.frame[self.column.name])
        if self.by == "content":
            return fingerprints(rows, self.encoder)
        return np.arange(rows.first, rows.first + rows.frame.rows, dtype=np.uint64)

    def _ranks(self, rows: ParsedRows) -> Numbers:
        if isinstance(self.column, Number):  # rows with no time are trained on
            name, parsed = self.column.name, self.encoder.by_name(rows.numbers)
            return parsed[name] if name in parsed else self.column.parse(rows.frame[name]).values
        return _random_numbers(self._keys(rows), self.seed)


def _keeping_duplicates_together(split: Split, sample: ParsedRows) -> Split:
    """The split, unless the rows fill a small grid: new ones would then be repeats too."""
    rows, distinct = sample.frame.rows, len(pd.unique(split._keys(sample)))
    if distinct == rows:
        return split
    levels = [float(len(pd.unique(keys))) for keys in _column_keys(sample, split.encoder)]
    possible = np.exp(min(np.log(levels).sum(), 50)).round()
    # A grid that is mostly a single key's values does not count.
    if distinct < FEWEST_ROWS or possible <= 50 or max(possible / 2, 4 * max(levels)) <= distinct:
        note = f", where rows repeat because the columns allow only {possible:,.0f}"
        return replace(split, by="position", note=note)
    return replace(split, note=", with duplicates on one side")


def _folds(groups: NDArray[np.intp], classes: NDArray[Any] | None, seed: int) -> NDArray[np.int8]:
    count, folds = min(_FOLDS, int(groups.max()) + 1), np.zeros(len(groups), np.int8)
    if classes is None or np.bincount(classes).max() < count:
        classes = np.zeros(len(groups), np.intp)
    has_groups = groups.max() + 1 < len(groups)
    kind = StratifiedGroupKFold if has_groups else StratifiedKFold
    splitter = kind(count, shuffle=True, random_state=seed % 2**32)
    with warnings.catch_warnings(action="ignore"):  # of classes with fewer rows than folds
        for fold, (_, held_out) in enumerate(splitter.split(groups, classes, groups)):
            folds[held_out] = fold
    return np.unique(folds, return_inverse=True)[1].astype(np.int8)  # a fold may be empty


def _cutoffs(
    ranks: Numbers, share: float, classes: NDArray[Any] | None, rows: int
) -> tuple[float, ...]:
    """One fold's cutoff. With two classes, folds are added until they hold enough of the rarer."""
    cutoffs = [_cutoff(ranks, share)]
    if classes is not None and classes.max() == 1:
        events = ranks[classes == np.bincount(classes).argmin()]
        enough = ENOUGH_EVENTS * len(ranks) / rows  # in the sample
        while len(cutoffs) < _FOLDS and (events >= cutoffs[-1]).sum() < enough:
            total = share * (len(cutoffs) + 1)
            cutoffs.append(_cutoff(ranks, total) if total < 1 else -np.inf)
    return tuple(dict.fromkeys(cutoffs))  # a large group may span several


def _cutoff(ranks: Numbers, share: float) -> float:
    """The rank that about that share of these reach. The lowest stay below it, so it may be inf."""
    above = ranks[ranks > ranks.min(initial=np.inf)]
    if not len(above):
        return np.inf
    return float(max(np.quantile(ranks, 1 - share, method="higher"), above.min()))
