"""The forward and backward passes over a block of rows."""

from typing import Any, NamedTuple

from rosenblatt.engine.activations import activate
from rosenblatt.engine.data import SparseRows, TableRows
from rosenblatt.engine.gather import centre_bias, gather, multiply_sparse
from rosenblatt.engine.lookup import look_up, sum_weights
from rosenblatt.engine.network import Floats, Indices
from rosenblatt.engine.products import (
    ALONE,
    PLUS,
    RECTIFIED,
    TIMES,
    WHERE_POSITIVE,
    Join,
    add,
    multiply,
    multiply_by_one_unit,
)
from rosenblatt.engine.random_numbers import drop_out
from rosenblatt.engine.residual import add_to_stream, back_through_block, multiply_each, normalise
from rosenblatt.engine.skipping import multiply_skipping
from rosenblatt.engine.transposition import transpose
from rosenblatt.engine.vector.arrays import Array
from rosenblatt.engine.vector.control import both_ways, cases, steps, when
from rosenblatt.engine.vector.routines import Fields, choose, routine
from rosenblatt.engine.vector.values import Operand, Value, where

PRODUCTS = {"dense": multiply, "skipping": multiply_skipping}


class Net(NamedTuple):
    """A network at work."""

    layers: Any  # records of `placement.Layer`, a row for each task
    parameters: Floats
    memory: Floats  # holds the working matrices
    rows: Indices  # which row of the data each slot holds
    input_scaling: Floats
    is_centred: bool
    activations: tuple[str, ...]  # the distinct ones
    product: str  # one of PRODUCTS
    residual_share: float | None  # of a residual block's values that joins the stream


class RowBlock(NamedTuple):
    """Rows that go through the network together."""

    task: Value
    first: Operand  # in the working matrices
    slot: Operand
    size: Value
    position: Operand  # in the batch

    def rows(self, net: Fields) -> Array:
        """The rows' numbers in the data."""
        rows: Array = net.rows.band(self.slot, self.size)
        return rows

    def part(self, net: Fields, region: Fields) -> Array:
        """The rows' part of a working matrix."""
        matrix: Array = net.memory.matrix(region).band(self.first, self.size)
        return matrix

    def by_output(self, net: Fields) -> Array:
        """The block's outputs × rows, in which the losses turn net inputs into deltas."""
        region = net.layers.record((self.task, net.layers.columns - 1)).by_output
        matrix: Array = net.memory.matrix(region).strip(0, self.size)
        return matrix


class Learning(NamedTuple):
    """What the passes need to know in training."""

    dropout: Value | None
    dropout_key: Value
    bands: Array | None  # records of `placement.Band`, whose sums are ready


def _is_plain_relu(net: Fields) -> bool:
    """Whether the products apply ReLU themselves. Its slopes are then read from the values."""
    return bool(net.activations == ("relu",) and net.residual_share is None)


@routine
def forward(net: Fields, data: Fields, block: RowBlock, learning: Learning | None) -> None:
    """Fill in each hidden layer's values, and the outputs' net inputs. In training, the slopes too."""
    layers, depth = net.layers.row(block.task), net.layers.columns - 1
    first_product = _read_rows(net, data, block, learning.bands if learning else None)
    for index in steps(0, depth + 1):
        layer = layers.record(index)
        stream, inputs, values = (
            block.part(net, region) for region in (layer.stream, layer.inputs, layer.values)
        )
        slopes = block.part(net, layer.slopes) if learning and not _is_plain_relu(net) else None
        rectifies = (index >= first_product) & (index < depth) & _is_plain_relu(net)

        if net.residual_share is not None:
            with when(layer.is_residual != 0):
                normalise(stream, inputs, block.part(net, layer.factors))
        with when(index >= first_product):
            weights, bias = net.parameters.matrix(layer.weights), net.parameters.matrix(layer.bias)
            for is_single in both_ways(layer.is_single != 0):
                if is_single:
                    multiply_by_one_unit(inputs, weights, bias, values)
                else:
                    join = Join(where(rectifies, index.like(RECTIFIED), PLUS), bias.repeated())
                    PRODUCTS[net.product](inputs, weights, values, join)
        with when((index < depth) & ~rectifies):
            for activation in cases(layer.activation, net.activations):
                activate(activation, values, slopes)
        if learning and learning.dropout is not None:
            with when(index < depth):
                drop_out(
                    learning.dropout, learning.dropout_key, index, block.position, values, slopes
                )
        if net.residual_share is not None:
            with when(layer.is_residual != 0):
                add_to_stream(stream, net.residual_share, values, slopes)
    transpose(block.part(net, layers.record(depth).values), block.by_output(net))


def _read_rows(net: Fields, data: Fields, block: RowBlock, bands: Array | None) -> int:
    """Take the rows into the first layer. Gives the first layer whose net inputs are still to find."""
    layer, rows, scaling = net.layers.record((block.task, 0)), block.rows(net), net.input_scaling
    values = block.part(net, layer.values)
    if isinstance(data.inputs, SparseRows):
        weights, bias = net.parameters.matrix(layer.weights), net.memory.matrix(layer.centred_bias)
        multiply_sparse(data.inputs, rows, scaling, weights, bias, values)
        return 1
    if isinstance(data.inputs, TableRows):
        sums, bias = net.memory.matrix(layer.running_sums), net.memory.matrix(layer.centred_bias)
        look_up(data, rows, scaling, net.parameters.matrix(layer.weights), sums, bias, values)
        return 1
    if bands:
        total = net.parameters.matrix(layer.bias).repeated()
        for band in steps(0, bands.rows):
            sums = block.part(net, bands.record(band).sums)
            add(sums, choose(band == 0, total, values), values)
        return 1
    gather(data.inputs, data.targets, rows, scaling, block.part(net, layer.inputs))
    return 0


def multiply_band(net: Fields, data: Fields, band: Fields, block: RowBlock, rows: Array) -> None:
    """The part of the first layer's net inputs that comes from a band of the columns."""
    inputs, sums = block.part(net, band.inputs), block.part(net, band.sums)
    own = band.first, inputs.columns
    gather(data.inputs.strip(*own), data.targets, rows, net.input_scaling.strip(*own), inputs)
    PRODUCTS[net.product](inputs, net.parameters.matrix(band.weights), sums, Join(ALONE, sums))


def prepare_forward(net: Fields, data: Fields, task: Value) -> None:
    """What a task does once, before `forward` on its blocks."""
    layer = net.layers.record((task, 0))
    weights, bias = net.parameters.matrix(layer.weights), net.parameters.matrix(layer.bias)
    centred, sums = net.memory.matrix(layer.centred_bias), net.memory.matrix(layer.running_sums)
    if isinstance(data.inputs, SparseRows):
        centre_bias(net.input_scaling, net.is_centred, weights, bias, centred)
    elif isinstance(data.inputs, TableRows):
        sum_weights(data.inputs.expansion, net.input_scaling, weights, bias, sums, centred)


@routine
def backward(net: Fields, block: RowBlock, learning: Learning) -> None:
    """From the outputs' deltas, find each earlier layer's."""
    layers, depth = net.layers.row(block.task), net.layers.columns - 1
    transpose(block.by_output(net), block.part(net, layers.record(depth).deltas))
    for done in steps(0, depth):
        layer, below = layers.record(depth - done), layers.record(depth - done - 1)
        deltas, slopes, result = (
            block.part(net, region) for region in (layer.deltas, below.slopes, below.deltas)
        )
        product, transposed = PRODUCTS[net.product], transposed_weights(net, layer)
        if _is_plain_relu(net):
            gain = 1.0 if learning.dropout is None else 1 / (1 - learning.dropout)
            join = Join(WHERE_POSITIVE, block.part(net, below.values), gain)
            product(deltas, transposed, result, join)
        elif net.residual_share is None:
            product(deltas, transposed, result, Join(TIMES, slopes))
        else:
            errors = block.part(net, below.errors)
            product(deltas, transposed, errors, Join(ALONE, errors))
            with when(layer.is_residual != 0):
                normalised, factors, skipped = (
                    block.part(net, each) for each in (layer.inputs, layer.factors, layer.errors)
                )
                back_through_block(errors, normalised, factors, skipped)
            multiply_each(slopes, errors, result)


def transposed_weights(net: Fields, layer: Fields) -> Array:
    """Units × inputs."""
    stored, copied = net.parameters.matrix(layer.weights), net.memory.matrix(layer.transposed)
    return choose(layer.is_single != 0, stored, copied)
