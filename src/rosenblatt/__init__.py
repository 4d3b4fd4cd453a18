"""Perceptrons and multilayer perceptrons: fast on a CPU, right by default, easy to see inside."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rosenblatt.estimators.classifier import MLPClassifier as MLPClassifier
    from rosenblatt.estimators.perceptron import Perceptron as Perceptron
    from rosenblatt.estimators.regressor import MLPRegressor as MLPRegressor
    from rosenblatt.training.history import DivergenceError as DivergenceError

__version__ = "0.1.0"

# Each is imported on first use, so that `rosenblatt --help` does not wait for scikit-learn.
_HOMES = {
    "DivergenceError": "training.history",
    "MLPClassifier": "estimators.classifier",
    "MLPRegressor": "estimators.regressor",
    "Perceptron": "estimators.perceptron",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
