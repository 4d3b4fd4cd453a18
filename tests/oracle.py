"""Backpropagation and the perceptron's rule in plain NumPy and Python, to test the engine against."""

import numpy as np
from scipy.special import expit, logsumexp, ndtr, softmax, xlogy

# (value, slope)
ACTIVATIONS = {
    "identity": lambda z: (z, np.ones_like(z)),
    "logistic": lambda z: (expit(z), expit(z) * expit(-z)),
    "tanh": lambda z: (np.tanh(z), 1 - np.tanh(z) ** 2),
    "relu": lambda z: (np.maximum(z, 0), 1.0 * (z > 0)),
    "leaky_relu": lambda z: (np.maximum(z, 0.01 * z), np.where(z > 0, 1, 0.01)),
    "silu": lambda z: (z * expit(z), expit(z) * (1 + z * expit(-z))),
    "gelu": lambda z: (z * ndtr(z), ndtr(z) + z * np.exp(-z * z / 2) / np.sqrt(2 * np.pi)),
}

OUTPUTS = ACTIVATIONS | {"exp": lambda z: (np.exp(z), np.exp(z))}

# (loss, its derivative by the net input z)
LOSSES = {
    "log_loss": lambda z, t: (t * (logsumexp(z, 1, keepdims=True) - z), softmax(z, 1) - t),
    "binary_log_loss": lambda z, t: (np.logaddexp(0, z) - t * z, expit(z) - t),
    "sigmoid_squared_error": lambda z, t: (
        (expit(z) - t) ** 2 / 2,
        (expit(z) - t) * expit(z) * expit(-z),
    ),
    "squared_error": lambda z, t: ((z - t) ** 2 / 2, z - t),
    "absolute_error": lambda z, t: (abs(z - t), np.sign(z - t)),
    "quantile": lambda z, t: (abs(z - t) / 2, np.where(z > t, 0.5, -0.5)),
    "huber": lambda z, t: (
        np.where(abs(z - t) < 1, (z - t) ** 2 / 2, abs(z - t) - 0.5),
        np.clip(z - t, -1, 1),
    ),
    "poisson": lambda z, t: (xlogy(t, t) - t * z - t + np.exp(z), np.exp(z) - t),
}


def forward(layers, X, activation, residual=False, masks=None):
    """The outputs' net inputs, each hidden layer's values, and what the backward pass needs.

    `activation` is one name, or a name for each hidden layer.
    """
    names = [activation] * len(layers) if isinstance(activation, str) else activation
    h, hidden, tape, depth = X, [], [], len(layers) - 1
    for index, (W, b) in enumerate(layers[:-1]):
        is_block = residual and index > 0 and W.shape[0] == W.shape[1]
        rms = np.sqrt((h * h).mean(axis=1, keepdims=True) + 1e-6) if is_block else None
        inputs = h / rms if is_block else h
        value, slope = ACTIVATIONS[names[index]](inputs @ W + b)
        factor = (masks[index] if masks else 1) / (depth if is_block else 1)
        h = h + value * factor if is_block else value * factor
        hidden.append(h)
        tape.append((inputs, slope * factor, rms))
    W, b = layers[-1]
    return h @ W + b, hidden, [*tape, (h, 1, None)]


def objective(
    layers,
    X,
    T,
    activation,
    loss,
    alpha=0,
    weights=None,
    residual=False,
    masks=None,
    output="identity",
):
    """(Σ weight·loss + ½·alpha·‖W‖²) / rows, and its gradient for each layer."""
    weights = np.ones((len(X), 1)) if weights is None else weights[:, None]
    z, _, tape = forward(layers, X, activation, residual, masks)
    answers, slopes = OUTPUTS[output](z)
    losses, error = LOSSES[loss](answers, T)
    total = (weights * losses).sum() + alpha / 2 * sum((W * W).sum() for W, _ in layers)
    error, gradients = error * slopes * weights, []
    for (W, _), (inputs, slope, rms) in zip(layers[::-1], tape[::-1], strict=True):
        delta = error * slope
        gradients.append(((inputs.T @ delta + alpha * W) / len(X), delta.sum(axis=0) / len(X)))
        back = delta @ W.T
        if rms is None:
            error = back
        else:
            error = error + (back - inputs * (back * inputs).mean(axis=1, keepdims=True)) / rms
    return total / len(X), gradients[::-1]


def perceptron(X, targets, eta, epochs, threshold=0.0, no=-1):
    """The textbook's loop, for targets of `no` and 1. Returns each epoch's weights and errors."""
    w, history, errors = [0.0] * (1 + len(X[0])), [], []
    for _ in range(epochs):
        errors.append(0)
        for x, target in zip(X, targets, strict=True):
            net = 0.0
            for value, weight in zip(x, w[1:], strict=True):
                net += value * weight
            update = eta * (target - (1 if net + w[0] > threshold else no))
            w = [weight + update * value for weight, value in zip(w, [1, *x], strict=True)]
            errors[-1] += update != 0
        history.append(w)
    return history, errors
