"""Datasets: rows to train on, wherever they are kept, and how learners are taken through them."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from rosenblatt.engine.data import CompactFeatures, Examples, Matrix, as_examples
from rosenblatt.engine.network import DType, Floats, Indices
from rosenblatt.training.holdout import stratified_rows, uniform_rows
from rosenblatt.training.mapped import blocks_of
from rosenblatt.training.threads import in_threads

if TYPE_CHECKING:
    from rosenblatt.training.loop import Learner

# Takes each of these learners some way further through its epoch.
Executor: TypeAlias = "Callable[[Sequence[Learner]], object]"

_FETCHED_BYTES, _FEWEST_FETCHED, _MOST_FETCHED = 2**25, 1000, 100_000
_TURN_SECONDS = 0.5  # that learners go on by themselves, between checkpoints


class Rows(NamedTuple):
    """Checked rows, with targets as the engine takes them."""

    X: Matrix
    targets: Floats
    weights: Floats | None = None
    subset: Indices | None = None  # those in use, if not all
    positions: Indices | None = None  # of the rows of X in their dataset, if they are a part of it

    @property
    def size(self) -> int:
        return len(self.targets if self.subset is None else self.subset)

    def of(self, chosen: Indices) -> "Rows":
        weights = None if self.weights is None else self.weights[chosen]
        return Rows(self.X[chosen], self.targets[chosen], weights)

    @property
    def compact(self) -> CompactFeatures:
        """X, where the rows are a table's."""
        assert isinstance(self.X, CompactFeatures)
        return self.X

    def copied(self) -> "Rows":
        """Just the rows that are in use."""
        return self if self.subset is None else self.of(self.subset)

    def weighted(self, class_weights: Floats | None) -> "Rows":
        if class_weights is None:
            return self
        weights = class_weights[self.targets[:, 0].astype(np.intp)]
        return self._replace(weights=weights if self.weights is None else weights * self.weights)

    def totals(self, classes: int) -> Floats:
        """The weight of each class's rows; or with no classes, that of them all."""
        weights = self.weights
        if not classes:
            return np.array([len(self.targets) if weights is None else weights.sum()], float)
        numbers, totals = self.targets[:, 0], np.zeros(classes)
        for block in blocks_of(numbers):
            own = None if weights is None else weights[block]
            totals += np.bincount(numbers[block].astype(np.intp), own, classes)
        return totals

    def examples(self, dtype: DType, mean_weight: float | None = None) -> Examples:
        """The rows for the kernels, with weights relative to `mean_weight`, or else to their own."""
        weights = self.weights
        if weights is not None:
            weights = weights / (mean_weight or weights[self.subset].mean())
        elif mean_weight not in (None, 1):
            weights = np.ones(len(self.targets)) / mean_weight
        return as_examples(self.X, dtype, self.targets, weights, self.subset)


def most_to_fetch(bytes_per_row: float) -> int:
    """How many rows may be brought into memory, for a sample or for validation."""
    return int(np.clip(_FETCHED_BYTES // bytes_per_row, _FEWEST_FETCHED, _MOST_FETCHED))


class Dataset(ABC):
    """Rows that come a portion at a time, unless they are `InMemory`."""

    rows: int
    most_to_fetch: int
    # If given, it cuts a portion, for a batch size and a seed, into those that a learner can take.
    parts_of: Callable[[Rows, int, list[int]], Iterable[Rows]] | None = None
    _totals: Floats  # of each class, or of all the rows

    def totals(self, classes: int) -> Floats:
        """As `Rows.totals`, over all the rows."""
        return self._totals if classes else self._totals.sum(keepdims=True)

    @abstractmethod
    def take(self, positions: Indices) -> Rows:
        """The rows at those positions, which are in order."""

    @abstractmethod
    def executor(self, learners: "Sequence[Learner]", threads: int) -> Executor:
        """What takes these learners through the rows, with so many of them side by side."""

    def sample(self, most: int | None = None) -> Rows:
        """Rows from all over the dataset, in its order."""
        positions = self.sampled_positions(most)
        return self.take(positions)._replace(positions=positions)

    def sampled_positions(self, most: int | None = None) -> Indices:
        count = min(most or self.rows, self.rows, self.most_to_fetch)
        return np.sort(np.random.default_rng(0).choice(self.rows, count, replace=False))

    def hold_out(self, fraction: float, seed: int, has_classes: bool) -> Indices:
        """The positions of about that share of the rows, for validation."""
        return uniform_rows(self.rows, min(fraction, self.most_to_fetch / self.rows), seed)


class InMemory(Dataset):
    def __init__(self, rows: Rows) -> None:
        self._all, self.rows = rows, len(rows.targets)

    def totals(self, classes: int) -> Floats:
        return self._all.totals(classes)

    def take(self, positions: Indices) -> Rows:
        return self._all._replace(subset=positions)

    def sample(self, most: int | None = None) -> Rows:
        return self._all

    def hold_out(self, fraction: float, seed: int, has_classes: bool) -> Indices:
        return stratified_rows(self._all.targets, self._all.weights, has_classes, fraction, seed)

    def executor(self, learners: "Sequence[Learner]", threads: int) -> Executor:
        def take_turn(learner: "Learner") -> None:
            deadline = time.monotonic() + _TURN_SECONDS
            while not learner.is_done and time.monotonic() < deadline:
                learner.take(self._all)

        return lambda active: in_threads(take_turn, active, threads)


class Selection(NamedTuple):
    """The rows of a dataset that one learner trains on, and the weights of their classes."""

    dataset_rows: int
    held_out: Indices | None = None  # in order
    class_weights: Floats | None = None

    @property
    def size(self) -> int:
        return self.dataset_rows - (0 if self.held_out is None else len(self.held_out))

    def of(self, portion: Rows) -> Rows:
        rows = portion.weighted(self.class_weights)
        if self.held_out is None:
            return rows
        if rows.positions is None:
            is_kept = np.ones(self.dataset_rows, bool)
            is_kept[self.held_out] = False
            return rows._replace(subset=np.flatnonzero(is_kept))
        # Held-out rows stay in a portion with no weight, so that its batches are still whole.
        nearest = self.held_out.take(np.searchsorted(self.held_out, rows.positions), mode="clip")
        is_kept = nearest != rows.positions
        weights = is_kept * (self.dataset_rows / self.size)
        return rows._replace(weights=weights if rows.weights is None else weights * rows.weights)
