"""How a table's models are trained: here in memory, and elsewhere from disk or on a cluster."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from rosenblatt.engine.data import Matrix
from rosenblatt.engine.network import Floats, Indices
from rosenblatt.estimators.base import Estimator
from rosenblatt.estimators.perceptron import Perceptron
from rosenblatt.training.threads import in_threads, thread_count
from rosenblatt.training.validation import split_rows

Model = TypeVar("Model", bound=Estimator)

FEWEST_ROWS_TO_HOLD_OUT = 40
# A model with more multiply-adds than this trains on the caller's thread, where Ctrl-C reaches it.
_SHORT_FIT = 4e10
HELD_OUT = 0.2


class Trial(NamedTuple):
    """A perceptron's net inputs for rows that it had not seen."""

    net_inputs: Floats
    truth: NDArray[Any]
    weights: Floats


class Trainer(Protocol):
    """A table's features and encoded targets, wherever they are kept."""

    rows: int
    can_hold_out: bool  # whether there are rows to spare for early stopping
    has_all_at_hand: bool  # as L-BFGS needs

    def train(
        self, models: Sequence[Model], work: float, advance: Callable[[float], object]
    ) -> list[Model]:
        """Fit networks of about `work` multiply-adds each. `advance` counts them, or parts of one."""

    def train_and_try(self, perceptron: Perceptron) -> tuple[Perceptron, Trial]: ...


class InMemory:
    has_all_at_hand = True

    def __init__(
        self,
        X: Matrix,
        y: NDArray[Any],
        weights: Floats | None,
        classes: int,
        n_jobs: int | None,
    ) -> None:
        self._X, self._y, self._weights, self._n_jobs = X, y, weights, n_jobs
        self.rows, self._classes = len(y), np.arange(classes) if classes else None
        counted = y if weights is None else y[weights > 0]
        spare = len(counted) - (len(np.unique(counted)) if classes else 0)
        self.can_hold_out = spare >= FEWEST_ROWS_TO_HOLD_OUT

    def train(
        self, models: Sequence[Model], work: float, advance: Callable[[float], object]
    ) -> list[Model]:
        is_shared = work < _SHORT_FIT and len(models) > 1
        threads = thread_count(self._n_jobs, work * len(models)) if is_shared else 1

        def trained(model: Model) -> Model:
            model.set_params(n_jobs=1 if threads > 1 else self._n_jobs)
            fitted = self._trained(model)
            advance(1)
            return fitted

        return in_threads(trained, models, threads)

    def train_and_try(self, perceptron: Perceptron) -> tuple[Perceptron, Trial]:
        X, y, given = self._X, self._y, self._weights
        weights = np.ones(len(y)) if given is None else given / given.mean()
        held: Indices = np.flatnonzero(weights)
        twin_weights = weights.copy()
        if self.can_hold_out:
            _, held = split_rows(y[:, None], weights, True, HELD_OUT, perceptron._seed())
            twin_weights[held] = 0
        twin = clone(perceptron)._fit_quietly(X, y, twin_weights, self._classes)
        trial = Trial(twin.net_input(X[held]), y[held], weights[held])
        return perceptron._fit_quietly(X, y, weights, self._classes), trial

    def _trained(self, model: Model) -> Model:
        return model._fit_quietly(self._X, self._y, self._weights, self._classes)
