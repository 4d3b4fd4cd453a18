"""Where a network's working matrices lie."""

import enum
import math
from itertools import pairwise
from typing import NamedTuple

from rosenblatt.engine.data import Form
from rosenblatt.engine.network import Allocator, Network, Region, parameter_layout, round_up
from rosenblatt.engine.partitioning import BatchPartition, cuts
from rosenblatt.engine.vector.target import SKIPPING_VECTORS, lanes


class Purpose(enum.Enum):
    PREDICTION = enum.auto()
    TRAINING = enum.auto()
    INPUT_GRADIENTS = enum.auto()  # which go backward once for each output


class Layer(NamedTuple):
    """A record that the routines read. Regions have a row for each row of a batch, unless noted."""

    weights: Region  # in the parameters
    bias: Region  # likewise
    stream: Region  # the values of the layer below
    inputs: Region  # what the weights multiply: the stream, normalised in a residual block
    values: Region
    deltas: Region
    slopes: Region  # which in training the deltas replace
    errors: Region  # the loss's derivative by the values, kept in a residual network
    factors: Region  # of a residual block's normalisation
    activation: int  # its place among the network's distinct activations
    is_sparse: int
    is_single: int
    is_residual: int
    transposed: Region = Region()  # the weights, units × inputs, for the backward pass
    centred_bias: Region = Region()  # one row, for sparse inputs
    delta_totals: Region = Region()  # likewise
    running_sums: Region = Region()  # of the weights, for a table's numbers
    sums_gradient: Region = Region()  # and one more row
    flipped: Region = Region()  # room for some of the first layer's gradient, units × inputs
    by_output: Region = Region()  # the last layer's values, transposed


class Band(NamedTuple):
    """A record for a run of the first layer's inputs."""

    first: int
    inputs: Region
    weights: Region
    sums: Region  # its part of the net inputs


def _place_working(
    network: Network, rows: int, is_sparse: bool, memory: Allocator, purpose: Purpose
) -> list[Layer]:
    def working(columns: int, is_needed: bool = True) -> Region:
        return memory.place(rows, columns) if is_needed else Region()

    parameters, goes_back = parameter_layout(network), purpose is not Purpose.PREDICTION
    activations = [*map(network.distinct_activations.index, network.activations), 0]
    layers, stream = [], working(network.widths[0], not is_sparse)
    for index, (inputs, units) in enumerate(pairwise(network.widths)):
        weights, is_residual = parameters.weights[index], network.is_residual(index)
        is_single, reads_sparse = network.is_single(index), is_sparse and index == 0
        layer = Layer(
            weights=Region(weights.start, inputs, 1, 1) if is_single and reads_sparse else weights,
            bias=parameters.biases[index],
            stream=stream,
            inputs=working(inputs) if is_residual else stream,
            values=working(units),
            deltas=(deltas := working(units, goes_back)),
            slopes=working(units) if purpose is Purpose.INPUT_GRADIENTS else deltas,
            errors=working(units, goes_back and network.residual),
            factors=working(1, is_residual),
            activation=activations[index],
            is_sparse=reads_sparse,
            is_single=is_single,
            is_residual=is_residual,
        )
        layers.append(layer)
        stream = layer.values
    return layers


def place_layers(
    network: Network, partition: BatchPartition, form: Form, memory: Allocator, purpose: Purpose
) -> list[list[Layer]]:
    """The layers as each task sees them."""
    last_reached = {Purpose.TRAINING: 1, Purpose.INPUT_GRADIENTS: 0}.get(purpose, math.inf)
    transposed = [
        memory.place(units, inputs)
        if index >= last_reached and not network.is_single(index)
        else Region()
        for index, (inputs, units) in enumerate(pairwise(network.widths))
    ]
    pool = (
        _place_working(network, partition.slots, form.is_sparse, memory, purpose)
        if partition.is_pooled
        else None
    )
    tasks = []
    for _ in range(partition.tasks):
        memory.size += task_gap(partition)
        own = pool or _place_working(network, partition.block, form.is_sparse, memory, purpose)
        layers = [
            layer._replace(transposed=copy) for layer, copy in zip(own, transposed, strict=True)
        ]
        if form.looked_up is not None:
            sums, gradient = (
                memory.place(form.looked_up + each, network.widths[1]) for each in (0, 1)
            )
            layers[0] = layers[0]._replace(running_sums=sums, sums_gradient=gradient)
        if form.is_sparse:
            bias, totals = (memory.place(1, network.widths[1]) for _ in range(2))
            layers[0] = layers[0]._replace(centred_bias=bias, delta_totals=totals)
        elif purpose is Purpose.TRAINING and _may_flip(network):
            units, vector = network.widths[1], lanes(network.dtype)
            room = memory.place(round_up(units, vector), SKIPPING_VECTORS * vector)
            layers[0] = layers[0]._replace(flipped=room)
        layers[-1] = layers[-1]._replace(
            by_output=memory.place(network.widths[-1], partition.block)
        )
        tasks.append(layers)
    return tasks


def place_bands(layer: Layer, partition: BatchPartition, memory: Allocator) -> list[Band]:
    bands = []
    for first, stop in cuts(layer.weights.rows, partition.bands):
        memory.size += task_gap(partition)
        inputs, sums = (
            memory.place(partition.slots, each) for each in (stop - first, layer.values.columns)
        )
        bands.append(Band(first, inputs, layer.weights.band(first, stop), sums))
    return bands


def _may_flip(network: Network) -> bool:
    """Whether the first layer's deltas have zeros, and its inputs would fill a tile."""
    return network.activations[:1] == ("relu",) and network.widths[0] > 3 * lanes(network.dtype)


def task_gap(partition: BatchPartition) -> int:
    """Numbers left unused between tasks' memory, beyond the reach of a core's prefetching."""
    return 1024 if partition.tasks > 1 else 0
