"""Train a table's models on shards of its compact values."""

import copy
import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from rosenblatt.distributed.cluster import Cluster
from rosenblatt.distributed.networks import fit_network
from rosenblatt.distributed.partitions import Partitions
from rosenblatt.distributed.perceptrons import fit_perceptron
from rosenblatt.distributed.pieces import Piece, join
from rosenblatt.distributed.shards import Shards
from rosenblatt.distributed.shuffle import SHARDS, shard_count
from rosenblatt.estimators.mlp import MLP
from rosenblatt.estimators.perceptron import Perceptron
from rosenblatt.streaming.checkpoint import Checkpoint
from rosenblatt.tables.encoder import TableEncoder, Values
from rosenblatt.tables.trainers import HELD_OUT, InMemory, Model, Trainer, Trial

_DTYPE = np.dtype(np.float32)
_NOTHING_GIVEN = (None, None, None)


@contextmanager
def cluster_trainer(
    client: Any,
    partitions: Sequence[Callable[[], tuple[Values, NDArray[Any]] | None]],
    encoder: TableEncoder,
    seed: int,
    classes: int,
    n_jobs: int | None = None,
    checkpoint: Checkpoint | None = None,
) -> Iterator[Trainer]:
    """A trainer for `TableModel._learn`, whose rows are on the cluster for the length of the block.

    Each partition is called on a worker, perhaps more than once, and gives the same rows each time:
    their values and encoded targets, or None for no rows. `classes` is how many there are, or 0
    for regression. `n_jobs` is the threads of each task, by default one.
    """
    with Cluster(client) as cluster:
        futures = [cluster.submit(functools.partial(_read, each)) for each in partitions]
        sizes = cluster.gather(cluster.map(_size, futures)) if futures else []
        found = Partitions.of(cluster, futures, sizes)
        if count := shard_count(found.rows, SHARDS):
            dealt = Shards.of(found, count, seed, classes > 0, for_workers(encoder, n_jobs))
            yield OnCluster(dealt, encoder.width, classes, n_jobs, checkpoint)
        else:
            values, targets, _ = join(cluster.gather(found.futures))
            yield InMemory(encoder.features_of(values), targets[:, 0], None, classes, n_jobs)


def for_workers(encoder: TableEncoder, n_jobs: int | None) -> TableEncoder:
    twin = copy.copy(encoder)
    twin.n_jobs = n_jobs or 1
    return twin


def _read(partition: Callable[[], tuple[Values, NDArray[Any]] | None]) -> Piece | None:
    rows = partition()
    return None if rows is None else Piece(rows[0], np.reshape(rows[1], (-1, 1)))


def _size(piece: Piece | None) -> int:
    return 0 if piece is None else piece.rows


class OnCluster:
    can_hold_out = True  # shards are made only from thousands of rows
    has_all_at_hand = False

    def __init__(
        self,
        shards: Shards,
        features: int,
        classes: int,
        n_jobs: int | None,
        checkpoint: Checkpoint | None = None,
    ) -> None:
        self._shards, self._features, self._classes = shards, features, np.arange(classes)
        self._n_jobs, self._checkpoint = n_jobs, checkpoint
        self.rows = shards.rows

    def train(
        self, models: Sequence[Model], work: float, advance: Callable[[float], object]
    ) -> list[Model]:
        for model in models:
            assert isinstance(model, MLP)
            model.n_jobs, model.n_features_in_ = self._n_jobs, self._features
            model._learn_outputs(np.empty(0), self._classes)
            state = model._blank_state(_DTYPE)
            fit_network(model, state, self._shards, _NOTHING_GIVEN, checkpoint=self._checkpoint)
            advance(1)
        return list(models)

    def train_and_try(self, perceptron: Perceptron) -> tuple[Perceptron, Trial]:
        kept, held = self._shards.split(HELD_OUT, perceptron._seed())
        twin = self._trained(clone(perceptron), kept)
        weights = np.ones(len(held.targets)) if held.weights is None else held.weights
        trial = Trial(twin.net_input(held.X), held.targets[:, 0], weights / weights.mean())
        return self._trained(perceptron, self._shards), trial

    def _trained(self, model: Perceptron, shards: Shards) -> Perceptron:
        model.n_features_in_ = self._features
        model._adopt_classes(self._classes)
        fit_perceptron(model, _DTYPE, shards, _NOTHING_GIVEN, self._checkpoint)
        return model
