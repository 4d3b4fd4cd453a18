"""Check and encode partitions of numbers, and fit a perceptron or a network on them."""

import copy
import functools
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from rosenblatt.distributed.networks import fit_network
from rosenblatt.distributed.partitions import (
    Partitions,
    classes_of,
    columns_of,
    hollow,
    require_agreement,
)
from rosenblatt.distributed.perceptrons import fit_perceptron
from rosenblatt.distributed.pieces import Piece
from rosenblatt.distributed.shards import Shards
from rosenblatt.engine.network import DType
from rosenblatt.estimators.advice import advice
from rosenblatt.estimators.base import warn
from rosenblatt.estimators.classifier import MLPClassifier
from rosenblatt.estimators.inputs import check_finite, check_rows, check_targets, check_weights
from rosenblatt.estimators.labels import class_numbers
from rosenblatt.estimators.mlp import MLP
from rosenblatt.estimators.perceptron import Perceptron


class _Form(NamedTuple):
    outputs: tuple[int, ...]  # the shape of a row of y
    dtype: DType


def fit_mlp(
    model: MLP, partitions: Partitions, count: int, given: tuple[Any, ...], validation: Any
) -> None:
    model._check_settings()
    is_fresh = not (model.__sklearn_is_fitted__() and model.warm_start)
    earlier = None if is_fresh else model._current_state()
    with model._all_or_nothing(is_fresh):
        partitions, form = _checked(model, partitions, is_fresh)
        is_classes = isinstance(model, MLPClassifier) and not form.outputs
        if is_fresh:
            classes = classes_of(partitions) if is_classes else None
            model._learn_outputs(np.empty((0, *form.outputs)), classes)
        state = model._continue(earlier) if earlier else model._blank_state(form.dtype)
        dtype = state.network.dtype
        partitions = partitions.converted(functools.partial(_encode, hollow(model), dtype))
        shards = Shards.of(partitions, count, state.seed, is_classes)
        if is_classes and isinstance(model, MLPClassifier):
            by_class = model._class_weights(*shards.class_totals(len(model.classes_)))
            shards = shards if by_class is None else shards.weighted(by_class)
        held_out = model._check(validation, dtype, suffix="_val") if validation else None
        sample, history = fit_network(model, state, shards, given, held_out)
    if message := advice(model._state, sample, model, history):
        warn(message, ConvergenceWarning)


def fit_linear(
    model: Perceptron, partitions: Partitions, count: int, given: tuple[Any, ...]
) -> None:
    model._check_settings()
    with model._all_or_nothing(is_fresh=True):
        partitions, form = _checked(model, partitions, is_fresh=True)
        model._check_label_shape(np.broadcast_to(0, (partitions.rows, *form.outputs)))
        model._adopt_classes(model._two_or_more(classes_of(partitions)))
        partitions = partitions.converted(functools.partial(_encode, hollow(model), form.dtype))
        # As in one process, a perceptron that does not shuffle gives one result with no seed.
        shards = Shards.of(partitions, count, model._seed(None if model.shuffle else 0), True)
        fit_perceptron(model, form.dtype, shards, given)
    model._warn_if_unconverged()


def _checked(
    model: MLP | Perceptron, partitions: Partitions, is_fresh: bool
) -> tuple[Partitions, _Form]:
    """A fresh model takes the partitions' columns, and any other must have them already."""
    columns = columns_of(partitions)
    if isinstance(columns, list):
        check_rows(model, pd.DataFrame(0.0, [0], columns), reset=is_fresh)
    else:
        check_rows(model, np.zeros((1, columns)), reset=is_fresh)
    partitions = partitions.converted(functools.partial(_check, type(model)))
    outputs, dtypes = zip(*partitions.ask(_outputs_and_dtype), strict=True)
    require_agreement(partitions, outputs, "the shape of a row of y")
    return partitions, _Form(outputs[0], np.result_type(*set(dtypes)))


def _check(kind: type[MLP | Perceptron], piece: Piece) -> Piece:
    blank = kind()
    X, y = check_rows(blank, piece.X, reset=True), check_targets(blank, piece.y, piece.rows)
    return Piece(X, y, check_weights(piece.weights, piece.rows))


def _outputs_and_dtype(piece: Piece) -> tuple[tuple[int, ...], DType]:
    return piece.y.shape[1:], piece.X.dtype


def _encode(model: MLP | Perceptron, dtype: DType, piece: Piece) -> Piece:
    check_finite(piece.X, "X", dtype)
    if isinstance(model, Perceptron):
        targets = class_numbers(piece.y, model.classes_, dtype)
    else:  # the classes' weights wait until all the rows have been counted
        targets, _ = copy.copy(model)._encode(piece.y, None, dtype, "y")
    return Piece(piece.X.astype(dtype, copy=False), targets, piece.weights)
