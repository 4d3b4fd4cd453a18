"""Perceptrons and multilayer perceptrons: fast on a CPU, right by default, easy to see inside."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from rosenblatt.import_hook import import_after

if TYPE_CHECKING:
    from rosenblatt.estimators.autoencoder import Autoencoder as Autoencoder
    from rosenblatt.estimators.classifier import MLPClassifier as MLPClassifier
    from rosenblatt.estimators.perceptron import Perceptron as Perceptron
    from rosenblatt.estimators.regressor import MLPRegressor as MLPRegressor
    from rosenblatt.explain.gradients import check_gradients as check_gradients
    from rosenblatt.explain.separation import separability as separability
    from rosenblatt.explain.tracing import trace as trace
    from rosenblatt.export.onnx import to_onnx as to_onnx
    from rosenblatt.export.pytorch import to_torch as to_torch
    from rosenblatt.files.tables import read_table as read_table
    from rosenblatt.storage.models import load as load
    from rosenblatt.storage.models import save as save
    from rosenblatt.tables.drift import DriftWarning as DriftWarning
    from rosenblatt.tables.encoder import TableEncoder as TableEncoder
    from rosenblatt.tables.estimators import TableClassifier as TableClassifier
    from rosenblatt.tables.estimators import TableRegressor as TableRegressor
    from rosenblatt.training.history import DivergenceError as DivergenceError
    from rosenblatt.workflow.evaluation import evaluate as evaluate
    from rosenblatt.workflow.training import train_table as train_table

__version__ = "0.2.0"

# Each is imported on first use, so that `rosenblatt --help` does not wait for scikit-learn.
_HOMES = {
    "Autoencoder": "estimators.autoencoder",
    "DivergenceError": "training.history",
    "DriftWarning": "tables.drift",
    "MLPClassifier": "estimators.classifier",
    "MLPRegressor": "estimators.regressor",
    "Perceptron": "estimators.perceptron",
    "TableClassifier": "tables.estimators",
    "TableEncoder": "tables.encoder",
    "TableRegressor": "tables.estimators",
    "check_gradients": "explain.gradients",
    "evaluate": "workflow.evaluation",
    "load": "storage.models",
    "read_table": "files.tables",
    "save": "storage.models",
    "separability": "explain.separation",
    "to_onnx": "export.onnx",
    "to_torch": "export.pytorch",
    "trace": "explain.tracing",
    "train_table": "workflow.training",
}
__all__ = list(_HOMES)
_MODULES = ("distributed", "linear_model", "plot", "streaming")  # not in __all__: two need extras

# A limit may be set before the first estimator is imported. The command, which has neither, need not wait.
if "numpy" in sys.modules or "threadpoolctl" in sys.modules:
    import_module(f"{__name__}.training.thread_limit")


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


# skl2onnx converts only the classes that are registered with it, and is too slow to import here.
import_after("skl2onnx", f"{__name__}.export.skl2onnx_converters")
