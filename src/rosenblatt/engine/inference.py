"""Run rows through a network without changing it."""

from collections.abc import Iterator
from typing import NamedTuple

from rosenblatt.engine.losses import Objective, activate_outputs, assess
from rosenblatt.engine.network import Floats
from rosenblatt.engine.passes import RowBlock, forward, prepare_forward
from rosenblatt.engine.random_numbers import IN_ORDER, choose_rows
from rosenblatt.engine.team import claimed_tasks
from rosenblatt.engine.transposition import copy, transpose
from rosenblatt.engine.vector.bits import as_bits
from rosenblatt.engine.vector.control import steps, when
from rosenblatt.engine.vector.entry_points import EntryPoint
from rosenblatt.engine.vector.processor import flushing_subnormals
from rosenblatt.engine.vector.routines import Fields
from rosenblatt.engine.vector.values import Value, Variable, as_value, minimum


class Outputs(NamedTuple):
    """What to find for the rows from position `start` on."""

    start: int
    activation: str  # of the outputs
    outputs: Floats
    has_nan: Floats  # one number, which is set to 1 if any row gives NaN
    hidden: Floats | None = None  # every hidden layer's values, side by side
    loss: Objective | None = None
    losses: Floats | None = None  # added to
    is_prepared: bool = False  # by an earlier call with this working memory


@EntryPoint
def infer(
    net: Fields, data: Fields, answers: Fields, partition: Fields, team: Fields, own_task: Value
) -> None:
    with flushing_subnormals():
        for _, task in claimed_tasks(team, own_task):
            with when(~answers.is_prepared):
                prepare_forward(net, data, task)
            for block in share_of_rows(answers.outputs.rows, partition, team, task):
                first = answers.start + block.position
                choose_rows(data, as_value(IN_ORDER), first, block.rows(net))
                forward(net, data, block, None)
                _answer(net, data, block, answers)


def share_of_rows(rows: Value, partition: Fields, team: Fields, task: Value) -> Iterator[RowBlock]:
    """Loop over the blocks that are the task's share of so many rows."""
    slot = task * (partition.slots / partition.tasks)
    start, end = (rows * each / team.tasks for each in (task, task + 1))
    for position in steps(start, end, partition.block):
        yield RowBlock(task, 0, slot, minimum(end - position, partition.block), position)


def _answer(net: Fields, data: Fields, block: RowBlock, answers: Fields) -> None:
    layers, outputs = net.layers.row(block.task), block.by_output(net)
    depth, own = layers.rows - 1, (block.position, block.size)
    for lanes in outputs.exact_vectors():
        with when(as_bits(outputs[0, lanes] != outputs[0, lanes]) != 0, likely=False):
            answers.has_nan[0] = 1
    if answers.loss:
        assess(answers.loss, data, block.rows(net), outputs, answers.losses.band(*own))
        transpose(block.part(net, layers.record(depth).values), outputs)
    activate_outputs(answers.activation, outputs)
    transpose(outputs, answers.outputs.band(*own))
    if answers.hidden:
        column = Variable(0)
        for index in steps(0, depth):
            values = block.part(net, layers.record(index).values)
            copy(values, answers.hidden.band(*own).strip(column, values.columns))
            column += values.columns
