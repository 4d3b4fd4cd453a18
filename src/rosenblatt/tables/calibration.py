"""An averaged perceptron whose net inputs are scaled into probabilities."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from rosenblatt.engine.data import Matrix
from rosenblatt.engine.network import Floats, Indices
from rosenblatt.estimators.classifier import MLPClassifier
from rosenblatt.estimators.perceptron import Perceptron
from rosenblatt.tables.recipe import can_hold_out
from rosenblatt.training.validation import split_rows

_HELD_OUT = 0.2


def calibrated_perceptron(
    X: Matrix, y: NDArray[Any], weights: Floats | None, seed: int, n_jobs: int | None
) -> MLPClassifier:
    """A network with no hidden layer that chooses as the perceptron does."""
    weights = np.ones(len(y)) if weights is None else weights / weights.mean()
    epochs = int(np.clip(1_000_000 // len(y), 5, 30))

    def trained(row_weights: Floats) -> Perceptron:
        model = Perceptron(
            n_iter=epochs, keep="average", shuffle=True, random_state=seed, n_jobs=n_jobs
        )
        return model._fit_quietly(X, y, row_weights)

    # Confidence is judged on rows that a twin never saw: on its own rows, it is too sure.
    held: Indices = np.flatnonzero(weights)
    twin_weights = weights.copy()
    if can_hold_out(y, weights, is_classes=True):
        _, held = split_rows(y[:, None], weights, True, _HELD_OUT, seed)
        twin_weights[held] = 0
    nets = trained(twin_weights).net_input(X[held]).astype(float)
    nets = np.column_stack([np.zeros(len(held)), nets]) if nets.ndim == 1 else nets
    unit = float(nets.std()) or 1.0
    # As in Platt's scaling, the targets stop short of certainty.
    doubt = 1 / (len(held) + 2)
    targets = (1 - doubt) * (y[held, None] == np.arange(nets.shape[1])) + doubt / nets.shape[1]

    def loss(log_factor: float) -> float:
        return float(
            -weights[held]
            @ (targets * log_softmax(nets * np.exp(log_factor) / unit, axis=1)).sum(axis=1)
        )

    factor = np.float32(np.exp(minimize_scalar(loss, bounds=(-6, 6), method="bounded").x) / unit)
    model = trained(weights)
    return MLPClassifier.from_weights(
        [model.coef_.T * factor], [model.intercept_ * factor], random_state=seed
    )
