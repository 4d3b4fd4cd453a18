"""Gradient descent: a run of batches in one compiled call."""

from types import SimpleNamespace
from typing import Any, NamedTuple

from rosenblatt.engine.data import SparseRows, TableRows
from rosenblatt.engine.gather import centre_gradient, sparse_gradient
from rosenblatt.engine.lookup import marked_levels, scatter, unsum_gradient
from rosenblatt.engine.losses import assess
from rosenblatt.engine.network import Floats, Indices, Region
from rosenblatt.engine.optimisers import MEASURE, Step, corrected_rate, shrink_row, update
from rosenblatt.engine.partitioning import BLOCK_ROWS, BatchPartition
from rosenblatt.engine.passes import (
    Learning,
    RowBlock,
    backward,
    forward,
    multiply_band,
    prepare_forward,
)
from rosenblatt.engine.products import ALONE, PLUS, Join, multiply
from rosenblatt.engine.random_numbers import choose_rows, dropout_key, order_key
from rosenblatt.engine.skipping import multiply_either_way
from rosenblatt.engine.team import claimed_tasks
from rosenblatt.engine.transposition import transpose
from rosenblatt.engine.vector.arrays import Array, local_integers
from rosenblatt.engine.vector.control import cases, steps, when
from rosenblatt.engine.vector.entry_points import EntryPoint
from rosenblatt.engine.vector.processor import flushing_subnormals
from rosenblatt.engine.vector.routines import Fields, routine
from rosenblatt.engine.vector.values import (
    FLOAT64,
    Operand,
    Value,
    Variable,
    as_value,
    convert,
    maximum,
    minimum,
    sqrt,
    where,
)

# The phases of a step. The first is for bands, and the last for a limit on the gradient's norm.
MULTIPLY_BANDS, BACKPROPAGATE = "bands", "backpropagate"
UPDATE, UPDATE_CLIPPED = "update", "clipped"


class Workspace(NamedTuple):
    partition: BatchPartition
    bands: Any  # records of `placement.Band`, or None
    products: Any  # records of `pieces.GradientPiece`
    pieces: Any
    gradients: Floats  # a row for each chunk
    moments: Floats
    marks: Indices  # a bit for each of a table's features that has a gradient
    squares: Floats  # a row for each piece, which begins with its Σ gradient²


class Steps(NamedTuple):
    """Consecutive steps, which may cross from one epoch into the next."""

    seed: int
    shuffle: bool
    batch_size: int
    epoch: int
    batch: int  # where in that epoch the run starts
    step: int  # how many the optimiser has taken before
    rates: Floats  # for each step
    # A row for each epoch, which sums to its Σ weight·loss + Σ ½·alpha·‖W‖². It has a column for
    # each slot and each piece, so that threads never add to the same number.
    losses: Floats


class Batch(NamedTuple):
    start: Value  # in the epoch's order
    size: Value
    step: Value
    rate: Value
    order_key: Value
    losses: Array


def stages_of(workspace: Fields, rule: Fields) -> list[str]:
    before = [] if workspace.bands is None else [MULTIPLY_BANDS]
    after = [] if rule.max_grad_norm is None else [UPDATE_CLIPPED]
    return [*before, BACKPROPAGATE, UPDATE, *after]


@routine
def multiply_bands(net: Fields, data: Fields, workspace: Fields, batch: Batch, task: Value) -> None:
    """Multiply the task's bands. If there are more tasks than bands, they share out the rows too."""
    bands, partition, room = workspace.bands, workspace.partition, local_integers(BLOCK_ROWS)
    shares = (partition.tasks - 1) / bands.rows + 1
    for item in steps(task, bands.rows * shares, partition.tasks):
        start, end = (batch.size * (item / bands.rows + each) / shares for each in (0, 1))
        for position in steps(start, end, BLOCK_ROWS):
            block = RowBlock(task, position, 0, minimum(end - position, BLOCK_ROWS), position)
            rows = room.band(0, block.size)
            choose_rows(data, batch.order_key, batch.start + position, rows)
            multiply_band(net, data, bands.record(item % bands.rows), block, rows)


def differentiate(
    net: Fields,
    data: Fields,
    piece: Fields,
    block: RowBlock,
    workspace: Fields,
    chunk: Operand,
    join: Value,
) -> None:
    """Find a piece's gradient over the block's rows, ALONE or PLUS what is there."""
    gradients = workspace.gradients.row(chunk)
    right, result = block.part(net, piece.right), gradients.matrix(piece.gradient)
    with when(piece.first_feature < 0):
        operands = block.part(net, piece.left).T, right, result, Join(join, result, only_adds=True)
        if net.product == "dense":
            multiply(*operands)
        else:
            spare = net.memory.matrix(net.layers.record((block.task, 0)).flipped)
            multiply_either_way(*operands, spare.band(0, spare.rows * piece.may_flip))
    if isinstance(data.inputs, SparseRows):
        with when(piece.first_feature >= 0):
            rows, scaling, first = block.rows(net), net.input_scaling, piece.first_feature
            sparse_gradient(data.inputs, rows, scaling, right, first, result, join)
            with when(net.is_centred):
                totals = net.memory.matrix(net.layers.record((block.task, 0)).delta_totals)
                centre_gradient(scaling, right, first, totals, result)
    if isinstance(data.inputs, TableRows):
        with when(piece.first_feature >= 0):
            layer, scaling = net.layers.record((block.task, 0)), net.input_scaling
            of_sums, whole = net.memory.matrix(layer.sums_gradient), gradients.matrix(layer.weights)
            scatter(data.inputs, block.rows(net), scaling, right, of_sums, whole, workspace.marks)
            unsum_gradient(data.inputs.expansion, scaling, of_sums, result, join)


def backpropagate(
    net: Fields,
    loss: Fields,
    data: Fields,
    workspace: Fields,
    learning: Learning,
    batch: Batch,
    task: Value,
) -> None:
    """Take the task's share of the batch forward and backward."""
    partition = workspace.partition
    start, end = (batch.size * each / partition.tasks for each in (task, task + 1))
    prepare_forward(net, data, task)
    # A chunk with no rows still goes round once, to clear its gradient.
    for position in steps(start, maximum(end, start + 1), partition.block):
        first = where(partition.is_pooled, position, 0)
        slot = where(partition.is_pooled, position, task * (partition.slots / partition.tasks))
        block = RowBlock(task, first, slot, minimum(end - position, partition.block), position)
        choose_rows(data, batch.order_key, batch.start + position, block.rows(net))
        forward(net, data, block, learning)
        assess(
            loss, data, block.rows(net), block.by_output(net), batch.losses.band(slot, block.size)
        )
        backward(net, block, learning)
        with when(~partition.is_pooled):
            join = where(position > start, position.like(PLUS), ALONE)
            for index in steps(0, workspace.products.columns):
                piece = workspace.products.record((task, index))
                differentiate(net, data, piece, block, workspace, task, join)


@routine
def update_pieces(
    net: Fields,
    data: Fields,
    workspace: Fields,
    rule: Fields,
    batch: Batch,
    task: Value,
    stage: str,
) -> None:
    """Update the task's pieces of the parameters."""
    partition, pieces, gradients = workspace.partition, workspace.pieces, workspace.gradients
    rate, decay = corrected_rate(rule, batch.rate, batch.step + 1), rule.weight_decay * batch.rate
    if stage == UPDATE:
        optimiser = rule.optimiser if rule.max_grad_norm is None else MEASURE
        step = Step(optimiser, rule.alpha, 1 / convert(batch.size, FLOAT64), rate, decay)
    else:
        squared_norm = Variable(0.0)
        for index in steps(0, pieces.rows):
            squared_norm += workspace.squares[index, 0]
        factor = minimum(rule.max_grad_norm / sqrt(squared_norm), 1)
        step = Step(rule.optimiser, rate.like(0), factor, rate, decay)
        gradients = gradients.band(0, 1)

    for index in steps(task, pieces.rows, partition.tasks):
        piece = pieces.record(index)
        if stage == UPDATE:
            with when(partition.is_pooled):
                block = RowBlock(task, 0, 0, batch.size, 0)
                differentiate(net, data, piece, block, workspace, 0, as_value(ALONE))
        squares = update(rule, step, piece, gradients, net.parameters, workspace.moments)
        with when(step.alpha * piece.penalised > 0):
            slot = partition.slots + index * partition.piece_slots
            batch.losses[slot] += step.alpha * 0.5 * squares[0]
        if step.optimiser == MEASURE:
            workspace.squares[index, 0] = squares[1]
        else:
            with when(piece.transposed.rows > 0):
                transpose(net.parameters.matrix(piece.weights), net.memory.matrix(piece.transposed))
    if isinstance(data.inputs, TableRows):
        _update_table(net, as_value(data.inputs.expansion.width), workspace, rule, step, batch.rate)


def _update_table(
    net: Fields, of_numbers: Value, workspace: Fields, rule: Fields, step: Step, rate: Value
) -> None:
    """Update just the levels that were in the batch, and shrink those and the numbers' weights."""
    region, gradients = net.layers.record((0, 0)).weights, workspace.gradients
    weights, gradient = net.parameters.matrix(region), gradients.row(0).matrix(region)

    def shrink(feature: Value) -> None:
        # It fades faster than the rate, so that the features which stay end up unbiased.
        if rule.group_lasso:
            shrink_row(weights, feature, rate * rate * rule.group_lasso[feature])

    for feature in steps(0, of_numbers):
        shrink(feature)
    for feature in marked_levels(workspace.marks):
        row = Region(region.start + feature * region.pitch, 1, region.columns, region.pitch)
        piece = SimpleNamespace(numbers=row, gradient=row, penalised=1)
        update(rule, step, piece, gradients, net.parameters, workspace.moments)
        shrink(feature)
        for units in gradient.vectors():
            gradient[feature, units] = 0


@EntryPoint
def descend(
    net: Fields,
    loss: Fields,
    data: Fields,
    workspace: Fields,
    rule: Fields,
    run: Fields,
    team: Fields,
    own_task: Value,
) -> None:
    """Take the run's steps. Every thread of the team calls this."""
    stages, batches = stages_of(workspace, rule), (data.size - 1) / run.batch_size + 1
    with flushing_subnormals():
        for phase, task in claimed_tasks(team, own_task):
            step = phase / len(stages)
            epoch = (run.batch + step) / batches
            start = (run.batch + step) % batches * run.batch_size
            batch = Batch(
                start=start,
                size=minimum(data.size - start, run.batch_size),
                step=run.step + step,
                rate=run.rates[step],
                order_key=order_key(run.seed, run.epoch + epoch, run.shuffle),
                losses=run.losses.row(epoch),
            )
            for stage in cases(phase % len(stages), stages):
                if stage == MULTIPLY_BANDS:
                    multiply_bands(net, data, workspace, batch, task)
                elif stage == BACKPROPAGATE:
                    key = dropout_key(run.seed, batch.step)
                    learning = Learning(rule.dropout, key, workspace.bands)
                    backpropagate(net, loss, data, workspace, learning, batch, task)
                else:
                    update_pieces(net, data, workspace, rule, batch, task, stage)
