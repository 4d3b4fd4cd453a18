"""Run rows through a network without changing it."""

from typing import NamedTuple

from rosenblatt.engine.chance import IN_ORDER, choose_rows
from rosenblatt.engine.compiler import EntryPoint
from rosenblatt.engine.cutting import Cut
from rosenblatt.engine.data import Examples
from rosenblatt.engine.losses import activate_outputs, assess
from rosenblatt.engine.network import Floats
from rosenblatt.engine.passes import Block, Net, by_output, forward, prepare_forward
from rosenblatt.engine.products import copy, transpose
from rosenblatt.engine.team import Team, claim, finish
from rosenblatt.engine.vector.processor import flush_subnormals, set_float_mode
from rosenblatt.engine.vector.routines import view


class Answers(NamedTuple):
    """What to find for the rows from position `start` on. Unwanted arrays have no rows."""

    start: int
    activation: int  # of the outputs
    outputs: Floats
    hidden: Floats  # every hidden layer's values, side by side
    losses: Floats  # added to


@EntryPoint
def infer(net: Net, data: Examples, answers: Answers, cut: Cut, team: Team, own_task: int) -> None:
    float_mode = flush_subnormals()
    count = len(answers.outputs)
    phase, task = claim(team, own_task)
    while phase < team.phases:
        prepare_forward(net, task)
        layers, slot = net.layers[task], task * (cut.slots // cut.tasks)
        end = count * (task + 1) // team.tasks
        for position in range(count * task // team.tasks, end, cut.block):
            size = min(cut.block, end - position)
            rows = net.rows[slot : slot + size]
            choose_rows(data, IN_ORDER, answers.start + position, rows)
            block = Block(task, 0, slot, size, position)
            forward(net, data, block, 0.0, 0)
            outputs = by_output(net, block)
            if len(answers.losses) > 0:
                assess(net.loss, data, rows, net.target_scaling, outputs, answers.losses[position:])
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
