"""Training and prediction on a Dask cluster. docs/clusters.md gives the method."""

try:
    import dask.array
    import dask.dataframe
    import dask.distributed  # noqa: F401
except ImportError as error:
    raise ImportError(
        "Working on a cluster needs the 'distributed' extra. "
        'Install it with: pip install "dask[array,dataframe,distributed]"'
    ) from error

from rosenblatt.distributed.fitting import fit
from rosenblatt.distributed.prediction import predict, predict_proba

__all__ = ["fit", "predict", "predict_proba"]
