"""Everything that training has to remember between calls."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rosenblatt.engine.activations import ACTIVATIONS, OUTPUT_ACTIVATIONS
from rosenblatt.engine.losses import Loss, Objective
from rosenblatt.engine.network import (
    Floats,
    Layers,
    Network,
    aligned_zeros,
    layers_of,
    pack,
    parameter_layout,
    unpack,
)
from rosenblatt.engine.optimisers import MOMENTS
from rosenblatt.engine.passes import Net
from rosenblatt.engine.plan import Plan
from rosenblatt.engine.skipping import may_skip
from rosenblatt.training.memory import require_memory
from rosenblatt.training.scaling import Scaling, ScalingMonitor


@dataclass(eq=False)
class State:
    """A network in training. Its parameters are in scaled units, and are the authority."""

    network: Network
    input_scaling: Scaling
    target_scaling: Scaling
    seed: int
    vectors: Floats  # the parameters, then the optimiser's moments
    mean_weight: float | None = None  # of the first data that it trained on
    solver: str = ""  # whose moments those are
    epoch: int = 0
    step: int = 0
    rows_seen: int = 0
    schedule_start: int = 0  # the epoch at which the warm-up and the cosine began
    slowdown: float = 1.0  # what the adaptive schedule has divided the rate by
    best_loss: float = math.inf
    last_loss: float = math.inf
    stale_epochs: int = 0  # since the watched loss last improved by `tol`
    monitor: ScalingMonitor | None = None  # None if the scaling is never to be revised
    idle: dict[Any, Any] = field(default_factory=dict)  # working memory that a prediction may reuse

    @classmethod
    def blank(cls, network: Network, seed: int) -> "State":
        vectors = _allocate(network)
        inputs, outputs = (Scaling.none(network.widths[end], network.dtype) for end in (0, -1))
        return cls(network, inputs, outputs, seed, vectors)

    @property
    def parameters(self) -> Floats:
        return self.vectors[0]  # type: ignore[no-any-return]

    @property
    def layers(self) -> Layers:
        return layers_of(self.network, self.parameters)

    @property
    def output(self) -> str:
        return self.network.loss.output

    @property
    def is_log(self) -> bool:
        """Whether the last layer gives the logarithms of the predictions."""
        return self.output == "exp"

    @property
    def can_scale_targets(self) -> bool:
        """Whether the last layer's weights can carry a factor. Through exp, only a bias can."""
        is_homogeneous = OUTPUT_ACTIVATIONS[self.output].is_homogeneous
        return is_homogeneous or (self.is_log and self.network.biases[-1])

    @property
    def has_classes(self) -> bool:
        return self.network.loss.function.has_classes

    @property
    def scalings(self) -> tuple[Scaling, Scaling]:
        return self.input_scaling, self.target_scaling

    def randomise(self) -> None:
        """Glorot's uniform weights, enlarged between hidden layers to suit the activation."""
        network, generator = self.network, np.random.default_rng(self.seed)
        for index, (weights, bias) in enumerate(self.layers):
            bound = math.sqrt(6 / sum(weights.shape))
            is_inner = 0 < index < len(network.widths) - 2 and not network.is_residual(index)
            gain = ACTIVATIONS[network.activations[index]].gain if is_inner else 1
            weights[...] = generator.uniform(-gain * bound, gain * bound, weights.shape)
            bias[...] = generator.uniform(-bound, bound, bias.shape) * network.biases[index]
        if self.output == "relu":  # an output that starts below zero for every row never learns
            bias[...] = network.biases[-1]

    def is_finite(self) -> bool:
        return bool(np.count_nonzero(np.isfinite(self.vectors)) == self.vectors.size)

    def copy(self) -> "State":
        vectors = _allocate(self.network)
        vectors[...] = self.vectors
        return State(**{**vars(self), "vectors": vectors, "idle": {}})

    def at_work(self, plan: Plan) -> Net:
        """The network with fresh working memory, as the kernels take it."""
        dtype = self.network.dtype
        require_memory(plan.memory_size * dtype.itemsize, "A block of rows", "Use narrower layers.")
        return Net(
            plan.layers,
            self.parameters,
            aligned_zeros(plan.memory_size, dtype),
            np.zeros(plan.partition.slots, np.int64),
            self.input_scaling.table,
            self.input_scaling.is_centred,
            self.network.distinct_activations,
            "skipping" if may_skip(self.network) else "dense",
            1 / max(1, len(self.network.widths) - 2) if self.network.residual else None,
        )

    def transpose_weights(self, plan: Plan, net: Net) -> None:
        """Fill in the copies of the weights that the backward pass reads."""
        regions = parameter_layout(self.network).weights
        for weights, transposed in zip(regions, plan.transposed, strict=True):
            if transposed.rows:
                transposed.of(net.memory)[...] = weights.of(net.parameters).T

    @property
    def objective(self) -> Objective:
        return Objective(*self.network.loss, self.target_scaling.table)

    def users_layer(self, index: int) -> tuple[Floats, Floats]:
        """A copy of a layer's weights and biases that applies to the user's own units."""
        weights, bias = self._users_layer(index)
        return weights.astype(self.network.dtype), bias.astype(self.network.dtype)

    def _users_layer(self, index: int) -> tuple[Floats, Floats]:
        weights, bias = (np.array(part, float, order="C") for part in self.layers[index])
        if index == 0 and self.input_scaling.is_active:
            weights, bias = self.input_scaling.first_layer_for_users(weights, bias)
        if index == len(self.network.widths) - 2 and self.target_scaling.is_active:
            weights, bias = self.target_scaling.last_layer_for_users(weights, bias, self.is_log)
        return weights, bias

    def set_users_layer(self, index: int, weights: Floats, bias: Floats) -> None:
        if index == len(self.network.widths) - 2 and self.target_scaling.is_active:
            weights, bias = self.target_scaling.last_layer_from_users(weights, bias, self.is_log)
        if index == 0 and self.input_scaling.is_active:
            weights, bias = self.input_scaling.first_layer_from_users(weights, bias)
        own_weights, own_bias = self.layers[index]
        own_weights[...], own_bias[...] = weights, bias

    def rescale(self, inputs: Scaling, targets: Scaling) -> None:
        """Take other scalings, and convert the weights so that the network answers as it did."""
        ends = {index: self._users_layer(index) for index in (0, len(self.network.biases) - 1)}
        self.input_scaling, self.target_scaling = inputs, targets
        for index, layer in ends.items():
            self.set_users_layer(index, *layer)

    def __getstate__(self) -> dict[str, Any]:
        # The padding depends on the processor, and a pickle may travel.
        packed = [pack(self.network, vector) for vector in self.vectors]
        return {**vars(self), "vectors": packed, "idle": {}}

    def __setstate__(self, fields: dict[str, Any]) -> None:
        vars(self).update(fields)
        if isinstance(self.network.loss, str):  # in a pickle of release 0.1
            widths, activation, loss, *rest = self.network
            self.network = Network(widths, (activation,) * (len(widths) - 2), Loss.of(loss), *rest)
        self.vectors = _allocate(self.network)
        for packed, vector in zip(fields["vectors"], self.vectors, strict=True):
            unpack(self.network, packed, vector)


def _allocate(network: Network) -> Floats:
    size = parameter_layout(network).size
    # Training also holds a gradient, transposed weights, and a spare copy of the state.
    copies = 2 * (1 + MOMENTS) + 2
    require_memory(
        copies * size * network.dtype.itemsize,
        f"A network with layers of {network.widths} units",
        "Make hidden_layer_sizes smaller, or use fewer columns.",
    )
    return aligned_zeros((1 + MOMENTS) * size, network.dtype).reshape(1 + MOMENTS, size)
