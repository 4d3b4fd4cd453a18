"""Fit any of the estimators on Dask arrays and frames."""

from typing import Any

import dask

from rosenblatt.distributed.arrays import fit_on_numbers
from rosenblatt.distributed.cluster import Cluster
from rosenblatt.distributed.partitions import columns_of, load, require_dask
from rosenblatt.distributed.shuffle import SHARDS
from rosenblatt.distributed.tables import fit_table
from rosenblatt.estimators.base import Estimator, Model
from rosenblatt.estimators.mlp import MLP, check_trains_in_portions, validation_of
from rosenblatt.streaming.pieces import join
from rosenblatt.tables.ensemble import TableModel
from rosenblatt.training.checks import COUNT

# With fewer, a shard's own noise outweighs what it learns, and a round costs more than its work.
_SHARD_ROWS = 1000


def fit(
    model: Model,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    client: Any = None,
    shards: int = SHARDS,
    X_val: Any = None,
    y_val: Any = None,
    sample_weight_val: Any = None,
) -> Model:
    """Fit the model on a cluster, and return it. If the fit fails, the model stays as it was.

    Parameters
    ----------
    model : Perceptron, MLPClassifier, MLPRegressor, TableClassifier or TableRegressor
        Its `n_jobs` is the threads of each task, by default one.
    X : Dask array or frame
    y, sample_weight : Dask or ordinary arrays or series
        Paired with the rows of X by position. They need not be cut up as X is.
    client : dask.distributed.Client, default=None
        None takes the current client. No cluster is ever started.
    shards : int, default=8
        The most pieces that the rows are dealt into. The result depends on this, and not on the
        workers. Fewer than 2,000 rows go to `model.fit`.
    X_val, y_val, sample_weight_val : default=None
        For an MLP, as in its `fit`. They are brought into this process.
    """
    validation = {"X_val": X_val, "y_val": y_val, "sample_weight_val": sample_weight_val}
    validation = {name: value for name, value in validation.items() if value is not None}
    _check_request(model, X, y, shards, validation)
    with Cluster(client) as cluster:
        validation = {
            name: cluster.client.compute(value, sync=True)
            if dask.is_dask_collection(value)
            else value
            for name, value in validation.items()
        }
        partitions, given = load(cluster, X, y, sample_weight), (X, y, sample_weight)
        if partitions.rows < 2 * _SHARD_ROWS:  # they are better trained in one process
            columns_of(partitions)
            rows = join(cluster.gather(partitions.futures))
            model.fit(rows.X, rows.y, sample_weight=rows.weights, **validation)
        elif isinstance(model, TableModel):
            fit_table(model, partitions, shards, given)
        else:
            count = min(shards, partitions.rows // _SHARD_ROWS)
            fit_on_numbers(model, partitions, count, given, validation_of(**validation))
    return model


def _check_request(
    model: Estimator, X: Any, y: Any, shards: int, validation: dict[str, Any]
) -> None:
    """Refuse all that can be refused before any data is read."""
    check_trains_in_portions(model)
    if not COUNT.test(shards):
        raise ValueError(f"shards must be {COUNT.description}, but is {shards!r}.")
    require_dask(X, "For rows that are in memory, use model.fit(X, y).")
    if y is None:
        raise ValueError(f"{type(model).__name__} requires y to be passed, but it is None.")
    if validation and not isinstance(model, MLP):
        raise ValueError(f"{type(model).__name__} takes no X_val or y_val.")
    validation_of(**validation)
