"""Fit a table estimator on partitions of raw rows."""

import copy
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from rosenblatt.distributed.executors import rotate
from rosenblatt.distributed.partitions import Partitions, classes_of, columns_of
from rosenblatt.distributed.shards import Shards
from rosenblatt.distributed.shuffle import sample
from rosenblatt.estimators.base import seed_of, warn_of_settings
from rosenblatt.estimators.fitting import Given
from rosenblatt.estimators.inputs import check_some_weight, check_weights
from rosenblatt.estimators.schema import Task, as_numbers
from rosenblatt.streaming.pieces import Assembler, Piece
from rosenblatt.tables.cells import Frame
from rosenblatt.tables.encoder import TableEncoder
from rosenblatt.tables.ensemble import TableModel, check_column
from rosenblatt.tables.fitted import FEATURE_TYPE
from rosenblatt.tables.regression import having_met

# Bounds on the sample that the encoder learns from.
_MOST_ROWS, _MOST_CELLS, _FEWEST_ROWS = 100_000, 5_000_000, 2000
_SHARD_ROWS = 100_000  # at least, since a visit to a shard has a fixed cost


def for_workers(encoder: TableEncoder) -> TableEncoder:
    return copy.copy(encoder).set_params(n_jobs=encoder.n_jobs or 1)  # type: ignore[no-any-return]


def table_shards(
    partitions: Partitions, most: int, seed: int, encoder: TableEncoder, task: Task
) -> Shards:
    """At `most` so many shards, from partitions of `Values` and encoded targets."""
    count = min(most, max(1, partitions.rows // _SHARD_ROWS))
    assembler = Assembler(encoder.expansion_)
    return Shards(partitions, count, seed, task.class_count, assembler, rotate, encoder.n_jobs)


def fit_table(model: TableModel, partitions: Partitions, most: int, given: Given) -> None:
    warn_of_settings(model)
    seed, columns, encoder = seed_of(model), columns_of(partitions), model.new_encoder()
    partitions = partitions.converted(partial(_check, type(model).__name__))
    size = np.clip(_MOST_CELLS // max(len(columns), 1), _FEWEST_ROWS, _MOST_ROWS)
    some = sample(partitions, int(size), seed)
    if is_classifier(model):
        task = model.task_for(some.y, None, classes_of(partitions))
    else:
        task = model.task_for(some.y, some.weights if np.any(some.weights) else None)
        task = having_met(task, np.array(partitions.ask(_lowest)))
    encoder.learn(Frame(some.X), some.y, partitions.rows)
    mean_weight = 1.0
    if some.weights is not None:  # only their ratios matter
        total, count = np.sum(partitions.ask(_weight), axis=0)
        check_some_weight(total)
        mean_weight = total / count
    partitions = partitions.converted(partial(_encode, for_workers(encoder), task, mean_weight))
    model.train_on(table_shards(partitions, most, seed, encoder, task), encoder, task, given)


def _check(owner: str, piece: Piece) -> Piece:
    y = check_column(owner, piece.y, piece.rows)
    return Piece(piece.X, y, check_weights(piece.weights, piece.rows))


def _lowest(piece: Piece) -> Any:
    return as_numbers(piece.y, "y").min()


def _weight(piece: Piece) -> tuple[float, int]:
    assert piece.weights is not None
    return float(piece.weights.sum()), int(np.count_nonzero(piece.weights))


def _encode(encoder: TableEncoder, task: Task, mean_weight: float, piece: Piece) -> Piece:
    weights = None if piece.weights is None else piece.weights / mean_weight
    return Piece(
        encoder.located(encoder.values_of(piece.X)), task.encode(piece.y, FEATURE_TYPE), weights
    )
