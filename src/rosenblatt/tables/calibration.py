"""An averaged perceptron whose net inputs are scaled into probabilities."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from rosenblatt.estimators.classifier import MLPClassifier
from rosenblatt.estimators.perceptron import Perceptron
from rosenblatt.tables.trainers import Trainer, Trial


def calibrated_perceptron(trainer: Trainer, seed: int, n_jobs: int | None) -> MLPClassifier:
    """A network with no hidden layer that chooses as the perceptron does."""
    # Up to a million visits to rows, but five epochs while that makes at most five million.
    epochs = int(np.clip(1_000_000 // trainer.rows, np.clip(5_000_000 // trainer.rows, 1, 5), 30))
    # With a margin of 0, a row that lies on the boundary counts as wrong whatever its class.
    rule = Perceptron(n_iter=epochs, keep="average", margin=0, shuffle=True, random_state=seed)
    model, trial = trainer.train_and_try(rule.set_params(n_jobs=n_jobs))
    factor = np.float32(_confidence(trial))
    return MLPClassifier.from_weights(
        [model.coef_.T * factor], [model.intercept_ * factor], random_state=seed
    )


def _confidence(trial: Trial) -> float:
    """The factor that makes net inputs into logits. On its own rows a perceptron is too sure."""
    nets = trial.net_inputs.astype(float)
    nets = np.column_stack([np.zeros(len(nets)), nets]) if nets.ndim == 1 else nets
    unit = float(nets.std()) or 1.0
    # As in Platt's scaling, the targets stop short of certainty.
    doubt, classes = 1 / (len(nets) + 2), nets.shape[1]
    targets = (1 - doubt) * (trial.truth[:, None] == np.arange(classes)) + doubt / classes

    def loss(log_factor: float) -> float:
        logs = log_softmax(nets * np.exp(log_factor) / unit, axis=1)
        return float(-trial.weights @ (targets * logs).sum(axis=1))

    return float(np.exp(minimize_scalar(loss, bounds=(-6, 6), method="bounded").x) / unit)
