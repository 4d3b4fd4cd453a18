"""Backpropagation that goes on through the first layer, to the inputs."""

from typing import NamedTuple

from rosenblatt.engine.activations import activate
from rosenblatt.engine.data import FACTOR
from rosenblatt.engine.inference import share_of_rows
from rosenblatt.engine.network import Floats
from rosenblatt.engine.passes import (
    PRODUCTS,
    Learning,
    RowBlock,
    backward,
    forward,
    transposed_weights,
)
from rosenblatt.engine.products import ALONE, Join
from rosenblatt.engine.random_numbers import IN_ORDER, choose_rows
from rosenblatt.engine.team import claimed_tasks
from rosenblatt.engine.vector.arrays import Array
from rosenblatt.engine.vector.control import steps
from rosenblatt.engine.vector.entry_points import EntryPoint
from rosenblatt.engine.vector.processor import flushing_subnormals
from rosenblatt.engine.vector.routines import Fields
from rosenblatt.engine.vector.values import Value, as_value


class Derivatives(NamedTuple):
    """What to find for each row: the derivatives of some weighted sums of its outputs."""

    activation: str  # of the outputs
    mixtures: Floats  # a row holds each sum's weights for the outputs, side by side
    gradients: Floats  # and this, each sum's derivatives by the unscaled inputs


@EntryPoint
def differentiate_inputs(
    net: Fields, data: Fields, wanted: Fields, partition: Fields, team: Fields, own_task: Value
) -> None:
    learning = Learning(None, as_value(0), None)
    with flushing_subnormals():
        for _, task in claimed_tasks(team, own_task):
            last = net.layers.record((task, net.layers.columns - 1))
            for block in share_of_rows(data.size, partition, team, task):
                choose_rows(data, as_value(IN_ORDER), as_value(block.position), block.rows(net))
                forward(net, data, block, learning)
                slopes, own = block.part(net, last.slopes), (block.position, block.size)
                activate(wanted.activation, block.part(net, last.values), slopes)
                outputs, inputs = slopes.columns, data.inputs.columns
                for each in steps(0, wanted.mixtures.columns / outputs):
                    mixture = wanted.mixtures.band(*own).strip(each * outputs, outputs)
                    _set_deltas(mixture, slopes, block.by_output(net))
                    backward(net, block, learning)
                    _reach_inputs(
                        net, block, wanted.gradients.band(*own).strip(each * inputs, inputs)
                    )


def _set_deltas(mixture: Array, slopes: Array, by_output: Array) -> None:
    for row in steps(0, slopes.rows):
        for output in steps(0, slopes.columns):
            by_output[output, row] = mixture[row, output] * slopes[row, output]


def _reach_inputs(net: Fields, block: RowBlock, gradients: Array) -> None:
    """Take the first layer's deltas to the inputs, in the memory that held the rows."""
    layer = net.layers.record((block.task, 0))
    deltas, errors = block.part(net, layer.deltas), block.part(net, layer.inputs)
    PRODUCTS[net.product](deltas, transposed_weights(net, layer), errors, Join(ALONE, errors))
    for row in steps(0, errors.rows):
        for columns in gradients.exact_vectors():
            gradients[row, columns] = errors[row, columns] * net.input_scaling[FACTOR, columns]
