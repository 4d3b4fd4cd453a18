"""Run rows through a network without changing it."""

from typing import NamedTuple

from rosenblatt.engine.compiler import EntryPoint
from rosenblatt.engine.data import Examples
from rosenblatt.engine.losses import activate_outputs, assess
from rosenblatt.engine.network import Floats
from rosenblatt.engine.partitioning import BatchPartition
from rosenblatt.engine.passes import Net, RowBlock, by_output, forward, prepare_forward
from rosenblatt.engine.products import copy, transpose
from rosenblatt.engine.random_numbers import IN_ORDER, choose_rows
from rosenblatt.engine.team import Team, claim, finish
from rosenblatt.engine.vector.processor import flush_subnormals, set_float_mode
from rosenblatt.engine.vector.routines import view


class Outputs(NamedTuple):
    """What to find for the rows from position `start` on. Unwanted arrays have no rows."""

    start: int
    activation: int  # of the outputs
    outputs: Floats
    hidden: Floats  # every hidden layer's values, side by side
    losses: Floats  # added to


@EntryPoint
def infer(
    net: Net, data: Examples, answers: Outputs, partition: BatchPartition, team: Team, own_task: int
) -> None:
    float_mode = flush_subnormals()
    count = len(answers.outputs)
    phase, task = claim(team, own_task)
    while phase < team.phases:
        prepare_forward(net, task)
        layers, slot = net.layers[task], task * (partition.slots // partition.tasks)
        end = count * (task + 1) // team.tasks
        for position in range(count * task // team.tasks, end, partition.block):
            size = min(partition.block, end - position)
            rows = net.rows[slot : slot + size]
            choose_rows(data, IN_ORDER, answers.start + position, rows)
            block = RowBlock(task, 0, slot, size, position)
            forward(net, data, block, 0.0, 0)
            outputs = by_output(net, block)
            if len(answers.losses) > 0:
                assess(
                    net.loss,
                    net.loss_parameters,
                    data,
                    rows,
                    net.target_scaling,
                    outputs,
                    answers.losses[position:],
                )
                transpose(view(net.memory, layers[-1].values, 0, size), outputs)
            activate_outputs(answers.activation, outputs)
            transpose(outputs, answers.outputs[position:])
            column = 0
            for index in range(len(layers) - 1 if len(answers.hidden) > 0 else 0):
                values = view(net.memory, layers[index].values, 0, size)
                copy(values, answers.hidden[position:, column:])
                column += values.shape[1]
        finish(team)
        phase, task = claim(team, own_task)
    set_float_mode(float_mode)
