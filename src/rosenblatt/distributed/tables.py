"""Fit a table estimator on partitions of raw rows."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rosenblatt.distributed.partitions import Partitions, classes_of, columns_of, hollow
from rosenblatt.distributed.pieces import Piece
from rosenblatt.distributed.shards import Shards
from rosenblatt.distributed.shuffle import sample
from rosenblatt.distributed.trainer import OnCluster, for_workers
from rosenblatt.estimators.inputs import check_weights
from rosenblatt.estimators.regressor import as_numbers
from rosenblatt.tables.cells import Frame
from rosenblatt.tables.encoder import TableEncoder
from rosenblatt.tables.ensemble import TableModel
from rosenblatt.tables.estimators import TableClassifier

# Bounds on the sample that the encoder learns from.
_MOST_ROWS, _MOST_CELLS, _FEWEST_ROWS = 100_000, 5_000_000, 2000


def fit_table(model: TableModel, partitions: Partitions, count: int) -> None:
    model._check_settings()
    with model._all_or_nothing(is_fresh=True):
        seed, columns = model._seed(), columns_of(partitions)
        width = columns if isinstance(columns, int) else len(columns)
        partitions = partitions.converted(functools.partial(_check, type(model)))
        most = int(np.clip(_MOST_CELLS // max(width, 1), _FEWEST_ROWS, _MOST_ROWS))
        some = sample(partitions, most, seed)
        if isinstance(model, TableClassifier):
            model._learn_targets(classes_of(partitions), None)
        else:
            lowest = min(partitions.ask(_lowest))
            has_weight = some.weights is not None and some.weights.any()
            model._learn_targets(some.y, some.weights if has_weight else None)
            model._encode(np.array([lowest]))  # which notes whether any target is negative
        encoder = model._new_encoder()
        encoder.learn(Frame(some.X), some.y, partitions.rows)
        remote, classes = for_workers(encoder, model.n_jobs), len(getattr(model, "classes_", ()))
        partitions = partitions.converted(functools.partial(_encode, hollow(model), remote))
        shards = Shards.of(partitions, count, seed, classes > 0, remote)
        if classes:  # again, now that the classes have been weighed
            model._learn_targets(model.classes_, shards.class_totals(classes)[1])
        model._learn(encoder, OnCluster(shards, encoder.width, classes, model.n_jobs))


def _check(kind: type[TableModel], piece: Piece) -> Piece:
    blank = kind()
    y, _ = blank._check(piece.y, None, piece.rows)
    return Piece(piece.X, y, check_weights(piece.weights, piece.rows))


def _lowest(piece: Piece) -> Any:
    return as_numbers(piece.y, "y").min()


def _encode(model: TableModel, encoder: TableEncoder, piece: Piece) -> Piece:
    targets: NDArray[Any] = model._encode(piece.y)
    return Piece(encoder.values_of(piece.X), targets[:, None], piece.weights)
