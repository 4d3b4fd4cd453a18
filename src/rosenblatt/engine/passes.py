"""The forward and backward passes over a block of rows."""

from typing import Any, NamedTuple

from rosenblatt.engine.activations import RELU, activate
from rosenblatt.engine.compiler import inline_kernel, kernel
from rosenblatt.engine.data import Examples
from rosenblatt.engine.gather import centre_bias, gather, multiply_sparse
from rosenblatt.engine.network import Floats, Indices
from rosenblatt.engine.products import (
    ALONE,
    TIMES,
    multiply,
    multiply_by_one_unit,
    multiply_layer,
    transpose,
)
from rosenblatt.engine.random_numbers import drop_out
from rosenblatt.engine.residual import add_to_stream, back_through_block, normalise, scale_by
from rosenblatt.engine.vector.routines import view


class Net(NamedTuple):
    """A network at work."""

    layers: Any  # records of `plan.Layer`, a row for each task
    parameters: Floats
    memory: Floats  # holds the working matrices
    rows: Indices  # which row of the data each slot holds
    input_scaling: Floats
    target_scaling: Floats
    is_centred: bool
    loss: int
    loss_parameters: Floats


class RowBlock(NamedTuple):
    """Rows that go through the network together."""

    task: int
    first: int  # in the working matrices
    slot: int
    size: int
    position: int  # in the batch


@inline_kernel
def by_output(net: Net, block: RowBlock) -> Floats:
    """The block's outputs × rows, in which the losses turn net inputs into deltas."""
    region = net.layers[block.task, -1].by_output
    matrix: Floats = view(net.memory, region, 0, region.rows)
    return matrix[:, : block.size]


@kernel
def forward(net: Net, data: Examples, block: RowBlock, dropout: float, key: int) -> None:
    """Fill in each hidden layer's values and slopes, and the outputs' net inputs."""
    memory, first, size = net.memory, block.first, block.size
    layers, rows = net.layers[block.task], net.rows[block.slot : block.slot + size]
    depth = len(layers) - 1
    for index in range(depth + 1):
        layer = layers[index]
        weights = view(net.parameters, layer.weights, 0, layer.weights.rows)
        bias = view(net.parameters, layer.bias, 0, 1)
        stream = view(memory, layer.stream, first, size)
        inputs = view(memory, layer.inputs, first, size)
        values = view(memory, layer.values, first, size)
        slopes = view(memory, layer.deltas, first, size)

        rectifies = index < depth and layer.activation == RELU and not layer.is_sparse
        if layer.is_residual:
            normalise(stream, inputs, view(memory, layer.factors, first, size))
        if layer.is_sparse:
            if net.is_centred:
                bias = view(memory, layer.centred_bias, 0, 1)
            multiply_sparse(data.inputs, rows, net.input_scaling, weights, bias, values)
        else:
            if index == 0:
                gather(data, rows, net.input_scaling, inputs)
            if layer.is_single:
                multiply_by_one_unit(inputs, weights, bias, values)
            else:
                multiply_layer(inputs, weights, bias, rectifies, values, slopes)

        if index < depth:
            if not rectifies:
                activate(layer.activation, values, values, slopes)
            if dropout > 0:
                drop_out(dropout, key, index, block.position, values, slopes)
            if layer.is_residual:
                add_to_stream(stream, 1 / depth, values, slopes)
        else:
            transpose(values, by_output(net, block))


@kernel
def prepare_forward(net: Net, task: int) -> None:
    """What a task does once, before `forward` on its blocks."""
    layer = net.layers[task, 0]
    if layer.is_sparse and net.is_centred:
        weights = view(net.parameters, layer.weights, 0, layer.weights.rows)
        bias = view(net.parameters, layer.bias, 0, 1)
        centre_bias(net.input_scaling, weights, bias, view(net.memory, layer.centred_bias, 0, 1))


@kernel
def backward(net: Net, block: RowBlock) -> None:
    """From the outputs' deltas, turn each earlier layer's slopes into its deltas."""
    memory, first, size, layers = net.memory, block.first, block.size, net.layers[block.task]
    transpose(by_output(net, block), view(memory, layers[-1].deltas, first, size))
    for index in range(len(layers) - 1, 0, -1):
        layer, below = layers[index], layers[index - 1]
        deltas = view(memory, layer.deltas, first, size)
        slopes = view(memory, below.deltas, first, size)
        if layer.is_single:
            transposed = view(net.parameters, layer.weights, 0, 1)
        else:
            transposed = view(memory, layer.transposed, 0, layer.transposed.rows)

        if layer.is_residual or below.is_residual:
            errors = view(memory, below.errors, first, size)
            multiply(deltas, transposed, errors, ALONE, errors)
            if layer.is_residual:
                normalised = view(memory, layer.inputs, first, size)
                factors = view(memory, layer.factors, first, size)
                back_through_block(
                    errors, normalised, factors, view(memory, layer.errors, first, size)
                )
            scale_by(slopes, errors)
        else:
            multiply(deltas, transposed, slopes, TIMES, slopes)
