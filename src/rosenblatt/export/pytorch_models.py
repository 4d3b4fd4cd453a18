"""Each estimator as named PyTorch modules, in the order that a row goes through them."""

from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from typing import Any

from rosenblatt import linear_model
from rosenblatt.engine.activations import LEAK
from rosenblatt.engine.network import Floats
from rosenblatt.engine.residual import NORM_EPSILON
from rosenblatt.estimators.autoencoder import Autoencoder
from rosenblatt.estimators.classifier import MLPClassifier
from rosenblatt.estimators.fitted import FittedNetwork
from rosenblatt.estimators.perceptron import Perceptron
from rosenblatt.estimators.regressor import MLPRegressor
from rosenblatt.estimators.schema import Classification
from rosenblatt.export.layers import ExportedLayer, exported_layers
from rosenblatt.export.pytorch_modules import Exp, Residual, Scale, Unscale, nn, torch
from rosenblatt.training.scaling import Scaling

Modules = dict[str, Any]  # by name

# Hidden and output activations.
ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    "identity": nn.Identity,
    "logistic": nn.Sigmoid,
    "tanh": nn.Tanh,
    "relu": nn.ReLU,
    "leaky_relu": partial(nn.LeakyReLU, LEAK),
    "silu": nn.SiLU,
    "gelu": nn.GELU,
    "softmax": partial(nn.Softmax, dim=-1),
    "exp": Exp,
}


def sequential(modules: Modules) -> nn.Sequential:
    return nn.Sequential(OrderedDict(modules))


def _linear(weights: Floats, bias: Floats, learns_bias: bool = True) -> nn.Linear:
    # On the meta device, it draws nothing from the user's random numbers.
    linear = nn.Linear(*weights.shape, bias=False, device="meta")
    linear.weight = nn.Parameter(torch.from_numpy(weights.T.copy()))
    if learns_bias or bias.any():
        linear.bias = nn.Parameter(torch.tensor(bias), requires_grad=learns_bias)
    return linear


def _hidden(layer: ExportedLayer, number: int, dropout: float) -> Modules:
    modules = {
        "linear": _linear(layer.weights, layer.bias, layer.learns_bias),
        "activation": ACTIVATIONS[layer.activation](),
    } | ({"dropout": nn.Dropout(dropout)} if dropout else {})
    if layer.residual_share:
        norm = nn.RMSNorm(len(layer.weights), NORM_EPSILON, elementwise_affine=False)
        modules = {"block": Residual(sequential({"norm": norm} | modules), layer.residual_share)}
    return {f"{name}{number}": module for name, module in modules.items()}


def _probabilities(task: Classification, activation: str) -> list[nn.Module]:
    if task.is_binary:  # the softmax of (0, z) is (1 − σ(z), σ(z))
        return [nn.ZeroPad1d((1, 0)), nn.Softmax(dim=-1)]
    if activation == "logistic" and not task.is_multilabel:  # each sigmoid's share of their sum
        return [nn.LogSigmoid(), nn.Softmax(dim=-1)]
    return [ACTIVATIONS[activation]()]


def _numbers(is_flat: bool, activation: str, scaling: Scaling | None = None) -> list[nn.Module]:
    """From the last layer to a number for each row, or a row of numbers."""
    modules = [] if activation == "identity" else [ACTIVATIONS[activation]()]
    modules += [Unscale(scaling)] if scaling and scaling.is_active else []
    return modules + ([nn.Flatten(0)] if is_flat else [])


def _ending(head: nn.Linear, output: list[nn.Module]) -> Modules:
    """All that follows the last layer is one module, so that `[:-1]` leaves it out."""
    first, *others = output or [nn.Identity()]
    return {"head": head, "output": nn.Sequential(*output) if others else first}


def _network(model: MLPClassifier | MLPRegressor) -> Modules:
    return _layers(model.get_fitted(), model.dropout, is_flat=True)


def _autoencoder(model: Autoencoder) -> Modules:
    return _layers(model.halves()[0], model.dropout, is_flat=False)


def _layers(fitted: FittedNetwork, dropout: float, is_flat: bool) -> Modules:
    """A network's modules. With `is_flat`, a lone output gives a vector, and not a column."""
    state, task = fitted.state, fitted.schema.task
    *hidden, last = exported_layers(state)
    modules: Modules = (
        {"scale": Scale(state.input_scaling)} if state.input_scaling.is_active else {}
    )
    for number, layer in enumerate(hidden, 1):
        modules |= _hidden(layer, number, dropout)
    if isinstance(task, Classification):
        output = _probabilities(task, last.activation)
    else:
        output = _numbers(is_flat and task.outputs == 1, last.activation, state.target_scaling)
    return modules | _ending(_linear(last.weights, last.bias, last.learns_bias), output)


def _perceptron(model: Perceptron) -> Modules:
    weights = model.get_fitted().state.kept()
    head = _linear(weights[:, 1:].T, weights[:, 0] - model.checked_threshold())
    return _ending(head, _numbers(len(weights) == 1, "identity"))


BUILDERS: dict[type, Callable[[Any], Modules]] = {
    Perceptron: _perceptron,
    linear_model.Perceptron: _perceptron,
    MLPClassifier: _network,
    MLPRegressor: _network,
    Autoencoder: _autoencoder,
}
