"""Lazy predictions, a partition at a time."""

import copy
import uuid
from dataclasses import dataclass
from typing import Any

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import is_classifier

from rosenblatt.distributed.partitions import naming_partition, require_dask, with_whole_rows
from rosenblatt.estimators.base import Estimator
from rosenblatt.estimators.mlp import MLP
from rosenblatt.tables.ensemble import TableModel


def predict(model: Estimator, X: Any) -> Any:
    """`model.predict` of a Dask array or frame, as the model is now. Nothing is computed yet.

    An array gives an array. A frame gives a series with its index, or a frame for several outputs.
    """
    has_classes, task = is_classifier(model), model.get_fitted().schema.task
    is_wide = task.outputs > 1 and not task.class_count
    dtype = model.classes_.dtype if has_classes else _float_type(model)
    return _lazily(model, "predict", X, dtype, np.arange(task.outputs) if is_wide else None)


def predict_proba(model: Estimator, X: Any) -> Any:
    """`model.predict_proba`, likewise. A frame gives a frame, with a column for each class."""
    if not hasattr(model, "predict_proba"):
        raise TypeError(f"{type(model).__name__} gives no probabilities. Use predict.")
    return _lazily(model, "predict_proba", X, _float_type(model), model.classes_)


def _float_type(model: Estimator) -> np.dtype[Any]:
    return model.get_fitted().schema.dtype if isinstance(model, MLP) else np.dtype(float)


@dataclass(eq=False)
class _SharedModel:
    model: Estimator
    method: str
    empty: NDArray[Any]

    def answers(self, X: Any, partition: int) -> Any:
        with naming_partition(partition):
            return getattr(self.model, self.method)(X) if X.shape[0] else self.empty


def _lazily(
    model: Estimator, method: str, X: Any, dtype: np.dtype[Any], columns: NDArray[Any] | None
) -> Any:
    require_dask(X, f"For rows that are in memory, use model.{method}(X).")
    snapshot, width = copy.deepcopy(model), () if columns is None else (len(columns),)
    snapshot.n_jobs = snapshot.n_jobs or 1
    if isinstance(snapshot, TableModel):
        snapshot.encoder_.n_jobs = snapshot.n_jobs
    empty = np.empty((0, *width), dtype)
    # One task holds the model, so that it travels to each worker once.
    name = f"rosenblatt-model-{uuid.uuid4().hex}"
    shared = dask.delayed(_SharedModel(snapshot, method, empty), name=name, traverse=False)
    if isinstance(X, da.Array):
        X = with_whole_rows(X)
        shape = {"chunks": (X.chunks[0], width)} if width else {"drop_axis": 1}
        return X.map_blocks(_of_block, shared, meta=empty, **shape)
    if width:
        meta = pd.DataFrame(empty, X._meta.index, columns)
    else:  # pandas has its own type for text
        kind = pd.Series(model.classes_).dtype if hasattr(model, "classes_") else dtype
        meta = pd.Series(empty, X._meta.index, kind, "prediction")
    return dd.map_partitions(_of_partition, X, shared, meta=meta, like=meta, enforce_metadata=False)


def _of_block(X: Any, shared: _SharedModel, block_id: tuple[int, ...] = (0,)) -> Any:
    return shared.answers(X, block_id[0])


def _of_partition(X: Any, shared: _SharedModel, like: Any, partition_info: Any = None) -> Any:
    answers = shared.answers(X, partition_info["number"])
    if isinstance(like, pd.DataFrame):
        return pd.DataFrame(answers, X.index, like.columns)
    return pd.Series(answers, X.index, like.dtype, like.name)
