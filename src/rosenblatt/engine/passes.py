"""The forward and backward passes over a block of rows."""

from typing import Any, NamedTuple

from rosenblatt.engine.activations import activate
from rosenblatt.engine.chance import derive, drop_out
from rosenblatt.engine.compiler import inline_kernel, kernel
from rosenblatt.engine.data import Examples
from rosenblatt.engine.gather import centre_bias, gather, multiply_sparse
from rosenblatt.engine.network import Floats, Indices
from rosenblatt.engine.products import ALONE, PLUS, TIMES, multiply, multiply_by_one_unit, transpose
from rosenblatt.engine.residual import add_to_stream, back_through_block, normalise, scale_by
from rosenblatt.engine.vector.routines import view


class Net(NamedTuple):
    """A network at work."""

    layers: Any  # records of `plan.Layer`
    parameters: Floats
    memory: Floats  # holds the working matrices
    rows: Indices  # which row of the data each of their rows holds
    input_scaling: Floats
    target_scaling: Floats
    is_centred: bool
    loss: int


class Block(NamedTuple):
    """Rows that go through the network together."""

    task: int
    first: int  # in the working matrices
    size: int
    position: int  # in the batch


@inline_kernel
def by_output(net: Net, block: Block) -> Floats:
    """The block's outputs × rows, in which the losses turn net inputs into deltas."""
    last = net.layers[len(net.layers) - 1]
    outputs = last.values.columns
    matrix: Floats = view(net.memory, last.by_output, block.task * outputs, outputs)
    return matrix[:, : block.size]


@kernel
def forward(net: Net, data: Examples, block: Block, dropout: float, key: int) -> None:
    """Fill in each hidden layer's values and slopes, and the outputs' net inputs."""
    memory, first, size = net.memory, block.first, block.size
    rows, depth = net.rows[first : first + size], len(net.layers) - 1
    for index in range(depth + 1):
        layer = net.layers[index]
        weights = view(net.parameters, layer.weights, 0, layer.weights.rows)
        bias = view(net.parameters, layer.bias, 0, size)
        stream = view(memory, layer.stream, first, size)
        inputs = view(memory, layer.inputs, first, size)
        values = view(memory, layer.values, first, size)
        slopes = view(memory, layer.deltas, first, size)

        if layer.is_residual:
            normalise(stream, inputs, view(memory, layer.factors, first, size))
        if layer.is_sparse:
            if net.is_centred:
                bias = view(memory, layer.centred_bias, block.task, 1)
            multiply_sparse(data.inputs, rows, net.input_scaling, weights, bias, values)
        else:
            if index == 0:
                gather(data, rows, net.input_scaling, inputs)
            if layer.is_single:
                multiply_by_one_unit(inputs, weights, bias, values)
            else:
                multiply(inputs, weights, values, PLUS, bias)

        if index < depth:
            activate(layer.activation, values, values, slopes)
            if dropout > 0:
                drop_out(dropout, derive(key, index), block.position, values, slopes)
            if layer.is_residual:
                add_to_stream(stream, 1 / depth, values, slopes)
        else:
            transpose(values, by_output(net, block))


@kernel
def prepare_forward(net: Net, task: int) -> None:
    """What a task does once, before `forward` on its blocks."""
    layer = net.layers[0]
    if layer.is_sparse and net.is_centred:
        weights = view(net.parameters, layer.weights, 0, layer.weights.rows)
        bias = view(net.parameters, layer.bias, 0, 1)
        centre_bias(net.input_scaling, weights, bias, view(net.memory, layer.centred_bias, task, 1))


@kernel
def backward(net: Net, block: Block) -> None:
    """From the outputs' deltas, turn each earlier layer's slopes into its deltas."""
    memory, first, size, depth = net.memory, block.first, block.size, len(net.layers) - 1
    transpose(by_output(net, block), view(memory, net.layers[depth].deltas, first, size))
    for index in range(depth, 0, -1):
        layer, below = net.layers[index], net.layers[index - 1]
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
