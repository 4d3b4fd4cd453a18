"""Check and encode partitions of numbers, and fit a perceptron or a network on them."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from rosenblatt.distributed.executors import average
from rosenblatt.distributed.partitions import Partitions, classes_of, columns_of, require_agreement
from rosenblatt.distributed.shards import Shards
from rosenblatt.engine.network import DType
from rosenblatt.estimators.base import seed_of
from rosenblatt.estimators.fitting import Fit, Given
from rosenblatt.estimators.inputs import (
    as_engine_rows,
    check_finite,
    check_targets,
    check_weights,
    read_rows,
)
from rosenblatt.estimators.mlp import MLP
from rosenblatt.estimators.perceptron import Perceptron
from rosenblatt.estimators.schema import Schema
from rosenblatt.streaming.pieces import Assembler, Piece


def fit_on_numbers(
    model: MLP | Perceptron,
    partitions: Partitions,
    count: int,
    given: Given,
    validation: Given | None,
) -> None:
    fit: Fit[Any] = model.new_fit()
    columns = columns_of(partitions)
    partitions = partitions.converted(partial(_check, type(model).__name__))
    outputs, dtypes = zip(*partitions.ask(_outputs_and_dtype), strict=True)
    require_agreement(partitions, outputs, "the shape of a row of y")
    # One row like those on the cluster settles the schema, or is checked against it.
    row = np.zeros((1, len(columns)), np.result_type(*set(dtypes)))
    classes, y = None, np.zeros((1, *outputs[0]))
    if is_classifier(model) and not outputs[0]:
        y = (classes := classes_of(partitions) if fit.is_fresh else model.classes_)[:1]
    fit.check(pd.DataFrame(row, columns=columns), y, None, classes)
    # As in one process, a perceptron that does not shuffle gives one result with no seed.
    seed = seed_of(model, 0 if isinstance(model, Perceptron) and not model.shuffle else None)
    partitions = partitions.converted(partial(_encode, fit.schema))
    classes = fit.schema.task.class_count
    shards = Shards(partitions, count, seed, classes, Assembler(), average, model.n_jobs)
    fit.advise(fit.run(shards, validation, given), shards)


def _check(owner: str, piece: Piece) -> Piece:
    X = as_engine_rows(read_rows(piece.X, None, owner)[0], None)
    y = check_targets(owner, piece.y, piece.rows)
    return Piece(X, y, check_weights(piece.weights, piece.rows))


def _outputs_and_dtype(piece: Piece) -> tuple[tuple[int, ...], DType]:
    return piece.y.shape[1:], piece.X.dtype


def _encode(schema: Schema, piece: Piece) -> Piece:
    check_finite(piece.X, "X", schema.dtype)
    targets = schema.task.encode(piece.y, schema.dtype)
    return Piece(piece.X.astype(schema.dtype, copy=False), targets, piece.weights)
