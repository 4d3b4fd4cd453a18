"""Fit a perceptron on shards by iterative parameter mixing: average the weights after each epoch."""

import functools
from typing import Any

import numpy as np
from scipy import sparse

from rosenblatt.distributed.pieces import Piece
from rosenblatt.distributed.shards import Reader, Shards, Window
from rosenblatt.engine.data import as_examples
from rosenblatt.engine.network import DType
from rosenblatt.engine.perceptron import Rule
from rosenblatt.estimators.perceptron import Perceptron
from rosenblatt.streaming.checkpoint import Checkpoint
from rosenblatt.streaming.unfinished import describe_perceptron, resumed_perceptron
from rosenblatt.training.perceptron import PerceptronHistory, PerceptronState, train_perceptron


def fit_perceptron(
    model: Perceptron,
    dtype: DType,
    shards: Shards,
    given: tuple[Any, ...],
    checkpoint: Checkpoint | None = None,
) -> None:
    """The model knows its columns and classes."""
    sample = shards.sample() if model.keep == "best" else shards.sample(1)
    state = model._first_state(dtype).prepared(model.keep, sparse.issparse(sample.X))
    earlier, saved = list[int](), checkpoint or Checkpoint()
    if record := saved.get(key := saved.new_key()):
        with saved.restoring():
            state, earlier = resumed_perceptron(record, state)
    rule = model._rule(model._class_weights(*shards.class_totals(len(model.classes_))), state)
    tasks = [
        functools.partial(_train, window, window.size / shards.rows, rule, model.n_jobs or 1)
        for window in shards.windows
    ]

    def epoch(state: PerceptronState, history: PerceptronHistory) -> None:
        if len(history.errors) < len(earlier):  # the state has been through this one already
            history.errors.append(earlier[len(history.errors)])
            return
        keep = "average" if state.keep == "average" else "last"
        start = PerceptronState(state.weights, state.seed, keep, state.epoch)
        errors, change, visits, sums = shards.total(tasks, start)
        with np.errstate(over="ignore"):  # the loop reports it
            state.weights += change
        if state.sums is not None:
            state.sums += sums
        state.epoch, state.visits = state.epoch + 1, state.visits + int(visits)
        history.errors.append(int(errors))
        if history.room > 0:
            history.weights.append(state.weights.copy())
            history.room -= 1
        saved.put(key, lambda: describe_perceptron(state, history.errors))

    data = as_examples(sample.X, dtype, sample.targets, sample.weights)
    model._train(state, sample.X, data, rule, int(model.n_iter), given, epoch)


def _train(
    window: Window,
    share: float,
    rule: Rule,
    n_jobs: int,
    start: PerceptronState,
    piece: Piece,
    reader: Reader,
) -> tuple[Any, ...]:
    """(updates, the shard's share of the change, visits, the sum of the weights over them)

    Changes are averaged rather than weights, so that weights with no errors stay exactly as they are.
    """
    state, history = start.prepared(start.keep, np.isfortran(start.weights)), PerceptronHistory(0)
    for X, targets, weights, subset in reader.portions(
        piece, window.positions(piece, 0, window.size)
    ):
        visited = subset if weights is None else np.flatnonzero(weights)
        data = as_examples(X, state.weights.dtype, targets, weights, visited)
        if data.size:
            state.epoch = start.epoch
            train_perceptron(state, X, data, rule, len(history.errors) + 1, history, n_jobs)
    sums = 0 if state.sums is None else state.sums
    return sum(history.errors), (state.weights - start.weights) * share, state.visits, sums
