"""Why a row gets its prediction: each column's Shapley value, against typical rows.

A *walk* turns a typical row into the row, a column at a time, and credits each column with the change
in the answer. The Shapley values are the mean over all walks. They are linear in the model, so each
of the averaged networks takes walks of its own, and a walk costs one network's time and not all of theirs.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from rosenblatt.engine.network import Floats, Indices
from rosenblatt.tables.background import latin_hypercube, typical_rows
from rosenblatt.tables.fitted import FittedTable
from rosenblatt.tables.plain_encoder import Values
from rosenblatt.tables.targets import find_event
from rosenblatt.training.threads import in_threads, thread_count

if TYPE_CHECKING:
    from rosenblatt.tables.plain import PlainTableModel

_STEPS = 336  # for a row, over all its walks. The error falls with the square root
_LEVEL_STEP = 0.6  # a level is often the typical row's already, and then its step is skipped
_BASELINE_ROWS = 2048
_BLOCK_ROWS = 4096  # rows × walks, at a time


@dataclass(frozen=True, eq=False)
class Explanation:
    """Why each row got its prediction. A row's contributions and the baseline add up to it.

    Attributes
    ----------
    contributions : DataFrame
        A column for each input column, in the target's units or as a probability.
    baseline : float or ndarray
        The mean answer for typical rows. With more than two classes, each row has that of its
        predicted class.
    event : label or None
        Of two classes, the one whose probability is explained.
    """

    contributions: pd.DataFrame
    baseline: float | Floats
    event: Any = None


def event_of(model: "PlainTableModel") -> int | None:
    """Of two classes, the number of the one that is looked for."""
    schema = model.get_fitted().schema
    if schema.task.class_count != 2:
        return None
    task, source = schema.classification, getattr(model, "source_", None)
    if source and source.event is not None:
        return int(source.labels.index(source.event))
    return find_event(list(map(str, task.classes)), task.balance.shares, None)


def explain(model: "PlainTableModel", X: Any) -> Explanation:
    fitted, event = model.get_fitted(), event_of(model)
    found, baselines = contributions(fitted, model.values_of(X), event, model.n_jobs)
    index = X.index if isinstance(X, pd.DataFrame) else None
    frame = pd.DataFrame(found, index, fitted.encoder.names_)
    label = None if event is None else fitted.schema.classification.classes.tolist()[event]
    varies = fitted.schema.task.class_count > 2
    return Explanation(frame, baselines if varies else float(baselines[0]), label)


def contributions(
    fitted: FittedTable, values: Values, event: int | None, n_jobs: int | None
) -> tuple[Floats, Floats]:
    """Rows × the encoder's `names_`, and each row's baseline.

    They add up to the prediction, or to the probability of class number `event`, or with None to that
    of the row's predicted class.
    """
    encoder, generator = fitted.encoder, np.random.default_rng(0)
    answers = _answers(fitted, values, n_jobs)
    rows = len(answers)
    outputs = answers.argmax(axis=1) if event is None else np.full(rows, event)
    shares = latin_hypercube(1, _BASELINE_ROWS, len(encoder.columns_), generator)
    typical = typical_rows(encoder, shares[0])
    baselines = _answers(fitted, typical, n_jobs).mean(axis=0)[outputs]
    totals = answers[np.arange(rows), outputs] - baselines
    all_walks = _plan(fitted, generator)
    used = encoder.input_positions()
    found = np.zeros((rows, len(encoder.names_)))
    size = max(1, _BLOCK_ROWS // len(all_walks[0].turns))

    def fill(start: int) -> None:
        block = slice(start, start + size)
        some = values.of(block)
        changes = np.concatenate([walks.changes(some, outputs[block]) for walks in all_walks])
        found[block, used] = _adding_up(changes, totals[block])

    in_threads(fill, range(0, rows, size), thread_count(n_jobs, 2e4 * _STEPS * rows))
    return found, baselines


def _answers(fitted: FittedTable, values: Values, n_jobs: int | None) -> Floats:
    return fitted.answers(values, n_jobs).reshape(len(values.numbers), -1)


def _adding_up(changes: Floats, totals: Floats) -> Floats:
    """The means over the walks, corrected so that each row's add up to its total.

    What is left over is mostly the error of sampling, so it goes to the columns whose changes vary.
    """
    means = changes.mean(axis=0)
    deviations = abs(changes - means).mean(axis=0) + 1e-6 * abs(means) + 1e-300
    shares = deviations / deviations.sum(axis=1, keepdims=True)
    return means + shares * (totals - means.sum(axis=1))[:, None]  # type: ignore[no-any-return]


class _Walks(NamedTuple):
    """One network's walks, which are the same for every row."""

    fitted: FittedTable  # with that network alone
    starts: Values  # a typical row for each walk
    first_answers: Floats  # to those
    turns: Indices  # walks × columns: the step at which each column takes the row's value

    def changes(self, values: Values, outputs: Indices) -> Floats:
        """Walks × rows × columns: what each column does to the row's output."""
        (walks, columns), rows = self.turns.shape, len(outputs)
        path, outputs = np.empty((columns + 1, walks * rows)), np.tile(outputs, walks)
        walk, row = np.divmod(np.arange(walks * rows), rows)
        path[0] = self.first_answers[walk, outputs]
        path[-1] = _answers(self.fitted, values, 1)[row, outputs]
        for step, (moved, mixed) in enumerate(self._between(values, walk, row), start=1):
            path[step] = path[step - 1]
            if len(moved):
                answers = _answers(self.fitted, mixed, 1)
                path[step, moved] = answers[np.arange(len(moved)), outputs[moved]]
        by_step = np.diff(path, axis=0).reshape(columns, walks, rows)
        return by_step[self.turns, np.arange(walks)[:, None]].transpose(0, 2, 1)

    def _between(
        self, values: Values, walk: Indices, row: Indices
    ) -> Iterator[tuple[Indices, Values]]:
        """For each step but the last, which of those walks to those rows it changes, and to what."""
        columns, numbers = self.turns.shape[1], values.numbers.shape[1]
        starts, ends, turns = self.starts.of(walk), values.of(row), self.turns[walk]
        widths = [each.width for each in self.fitted.encoder.columns_in_feature_order()[numbers:]]
        owners = np.repeat(np.arange(numbers, columns), widths)
        moves = np.zeros((columns, len(row)), bool)
        for at, column in (
            (starts.numbers != ends.numbers).nonzero(),
            ((other := (starts.indicators != ends.indicators).tocoo()).row, owners[other.col]),
        ):
            moves[turns[at, column], at] = True
        # Each row holds the levels and words of both its ends, and those not in use are dropped.
        both = sparse.hstack([starts.indicators, ends.indicators], "csr")
        is_end, features = np.divmod(both.indices, max(len(owners), 1))
        at = np.arange(len(row)).repeat(np.diff(both.indptr))
        entry_turns, is_end = turns[at, owners[features]], is_end > 0
        for step, is_moved in enumerate(moves[:-1], start=1):
            moved = np.flatnonzero(is_moved)
            data = both.data * (((entry_turns < step) == is_end) & is_moved[at])
            edges = np.insert(both.indptr[moved + 1], 0, 0).astype(features.dtype)
            indicators = sparse.csr_array((data, features.copy(), edges), (len(moved), len(owners)))
            indicators.eliminate_zeros()
            mixed = np.where(turns[:, :numbers] < step, ends.numbers, starts.numbers)
            yield moved, Values(mixed.take(moved, axis=0), indicators)


def _plan(fitted: FittedTable, generator: np.random.Generator) -> list[_Walks]:
    """Each network's walks, in pairs of opposite order, which share out an interaction exactly."""
    columns, networks = len(fitted.encoder.columns_), len(fitted.members)
    steps = sum(_LEVEL_STEP if each.kind == "category" else 1 for each in fitted.encoder.columns_)
    pairs = max(1, round(_STEPS / (2 * steps * networks)))
    shares = latin_hypercube(networks, pairs, columns, generator)
    all_walks = []
    for member, own in zip(fitted.members, shares, strict=True):
        alone = replace(fitted, members=[member])
        starts = typical_rows(fitted.encoder, np.tile(own, (2, 1)))
        turns = generator.random((pairs, columns)).argsort(axis=1).astype(np.int32)
        turns = np.vstack([turns, columns - 1 - turns])
        all_walks.append(_Walks(alone, starts, _answers(alone, starts, 1), turns))
    return all_walks
