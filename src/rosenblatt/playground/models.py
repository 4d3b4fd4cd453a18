"""The library's estimator that the page's settings describe."""

from typing import Any

import numpy as np

from rosenblatt.engine.network import Floats
from rosenblatt.estimators.classifier import MLPClassifier
from rosenblatt.estimators.mlp import MLP
from rosenblatt.estimators.perceptron import Perceptron
from rosenblatt.estimators.regressor import MLPRegressor
from rosenblatt.explain.copies import state_and_examples
from rosenblatt.playground.settings import PageSettings
from rosenblatt.training.state import State

_SOLVERS: dict[str, dict[str, Any]] = {
    "sgd": {"solver": "sgd", "momentum": 0},
    "momentum": {"solver": "sgd", "momentum": 0.9, "nesterovs_momentum": False},
    "adam": {"solver": "adam"},
}


def model_parameters(settings: PageSettings) -> dict[str, Any]:
    if settings.model == "perceptron":
        return {"eta": settings.rate}
    is_deep = settings.model == "mlp"
    return {
        "hidden_layer_sizes": settings.hidden if is_deep else (),
        **({"activation": settings.activation, "dropout": settings.dropout} if is_deep else {}),
        **_SOLVERS[settings.solver],
        "learning_rate_init": settings.rate,
        "batch_size": settings.batch,
        "alpha": settings.alpha,
        "shuffle": False,  # the rows come shuffled, and keep their order so that one can step through
        "scale": False,
        "random_state": settings.seed,
    }


def model_with(weights: list[Floats], settings: PageSettings, classes: Any) -> Perceptron | MLP:
    """The model with weights shaped as `Run.weights` gives them. With no classes it is a regressor."""
    parameters = model_parameters(settings)
    if settings.model == "perceptron":
        return Perceptron.from_weights(weights[0].T.squeeze(), classes=classes, **parameters)
    coefs, intercepts = [layer[1:] for layer in weights], [layer[0] for layer in weights]
    if classes is None:
        return MLPRegressor.from_weights(coefs, intercepts, **parameters)
    return MLPClassifier.from_weights(coefs, intercepts, classes=classes, **parameters)


def first_weights(settings: PageSettings, classes: Any) -> list[Floats]:
    if settings.model == "perceptron":
        return [np.zeros((3, len(output_classes(classes))))]
    kind, y = (MLPRegressor, [0.0]) if classes is None else (MLPClassifier, classes)
    state, _ = state_and_examples(kind(**model_parameters(settings)), np.zeros((len(y), 2)), y)
    return bias_first(state)


def bias_first(state: State) -> list[Floats]:
    return [np.vstack([bias, weights]) for weights, bias in state.layers]


def output_classes(classes: Any) -> Any:
    """The class that each output unit stands for. Two classes need only one unit."""
    return classes if len(classes) > 2 else classes[1:]


def signs_of(y: Any, classes: Any) -> Floats:
    """Each output unit's target: 1 in the rows of its class, and −1 in the others."""
    signs = np.where(y[:, None] == output_classes(classes), 1.0, -1.0)
    return signs if len(classes) > 2 else signs[:, 0]
