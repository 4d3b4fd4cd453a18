"""Training and prediction on a Dask cluster. docs/clusters.md gives the method."""

try:
    import dask.array
    import dask.dataframe
    import dask.distributed  # noqa: F401
except ImportError as error:
    raise ImportError(
        'Working on a cluster needs Dask: pip install "dask[array,dataframe,distributed]"'
    ) from error

from rosenblatt.distributed.connection import connect
from rosenblatt.distributed.fitting import fit
from rosenblatt.distributed.prediction import predict, predict_proba
from rosenblatt.distributed.trainer import cluster_trainer

__all__ = ["cluster_trainer", "connect", "fit", "predict", "predict_proba"]
