"""Gradient descent: a run of batches in one compiled call."""

import math
from typing import Any, NamedTuple

from rosenblatt.engine.compiler import EntryPoint, kernel
from rosenblatt.engine.data import Examples
from rosenblatt.engine.gather import centre_gradient, sparse_gradient
from rosenblatt.engine.losses import assess
from rosenblatt.engine.network import Floats
from rosenblatt.engine.optimisers import MEASURE, Step, UpdateRule, corrected_rate, update
from rosenblatt.engine.partitioning import BatchPartition
from rosenblatt.engine.passes import Net, RowBlock, backward, by_output, forward, prepare_forward
from rosenblatt.engine.products import ALONE, PLUS, multiply, transpose
from rosenblatt.engine.random_numbers import choose_rows, dropout_key, order_key
from rosenblatt.engine.team import Team, claim, finish
from rosenblatt.engine.vector.processor import flush_subnormals, set_float_mode
from rosenblatt.engine.vector.routines import view

# The phases of a step. The last runs only when the gradient's norm is limited.
BACKPROPAGATE, UPDATE, UPDATE_CLIPPED = range(3)


class Workspace(NamedTuple):
    partition: BatchPartition
    products: Any  # records of `plan.GradientPiece`
    pieces: Any
    gradients: Floats  # a row for each chunk
    moments: Floats
    squares: Floats  # for each piece and phase: Σ weight², Σ gradient², and padding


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
    start: int  # in the epoch's order
    size: int
    step: int
    rate: float
    order_key: int
    dropout_key: int
    losses: Floats


def phases_per_step(rule: UpdateRule) -> int:
    return 3 if rule.max_grad_norm else 2


@kernel
def differentiate(
    net: Net, data: Examples, piece: Any, block: RowBlock, gradients: Floats, join: int
) -> None:
    """A piece's gradient over the block's rows, ALONE or PLUS what is there."""
    first, size = block.first, block.size
    right = view(net.memory, piece.right, first, size)
    result = view(gradients, piece.gradient, 0, piece.gradient.rows)
    if piece.first_feature < 0:
        multiply(view(net.memory, piece.left, first, size).T, right, result, join, result)
    else:
        rows, scaling = net.rows[block.slot : block.slot + size], net.input_scaling
        sparse_gradient(data.inputs, rows, scaling, right, piece.first_feature, result, join)
        if net.is_centred:
            totals = view(net.memory, net.layers[block.task, 0].delta_totals, 0, 1)
            centre_gradient(scaling, right, piece.first_feature, totals, result)


@kernel
def backpropagate(
    net: Net, data: Examples, workspace: Workspace, dropout: float, batch: Batch, task: int
) -> None:
    """Take the task's share of the batch forward and backward."""
    partition = workspace.partition
    position, end = batch.size * task // partition.tasks, batch.size * (task + 1) // partition.tasks
    prepare_forward(net, task)
    join = ALONE
    # A chunk with no rows still goes round once, to clear its gradient.
    while position < end or join == ALONE:
        first = position if partition.is_pooled else 0
        slot = position if partition.is_pooled else task * (partition.slots // partition.tasks)
        block = RowBlock(task, first, slot, min(partition.block, end - position), position)
        rows = net.rows[slot : slot + block.size]
        choose_rows(data, batch.order_key, batch.start + position, rows)
        forward(net, data, block, dropout, batch.dropout_key)
        assess(
            net.loss,
            net.loss_parameters,
            data,
            rows,
            net.target_scaling,
            by_output(net, block),
            batch.losses[slot:],
        )
        backward(net, block)
        if not partition.is_pooled:
            for piece in workspace.products[task]:
                differentiate(net, data, piece, block, workspace.gradients[task], join)
        position, join = position + block.size, PLUS


@kernel
def improve(
    net: Net,
    data: Examples,
    workspace: Workspace,
    rule: UpdateRule,
    batch: Batch,
    task: int,
    stage: int,
) -> None:
    """Update the task's pieces of the parameters."""
    partition, pieces, gradients = workspace.partition, workspace.pieces, workspace.gradients
    rate, decay = corrected_rate(rule, batch.rate, batch.step + 1), rule.weight_decay * batch.rate
    if stage == UPDATE:
        optimiser = MEASURE if rule.max_grad_norm > 0 else rule.optimiser
        step = Step(optimiser, rule.alpha, 1 / batch.size, rate, decay)
    else:
        squared_norm = 0.0
        for index in range(len(pieces)):
            squared_norm += workspace.squares[index, UPDATE, 1]
        factor = min(1.0, rule.max_grad_norm / math.sqrt(squared_norm))
        step, gradients = Step(rule.optimiser, 0.0, factor, rate, decay), gradients[:1]

    for index in range(task, len(pieces), partition.tasks):
        piece, squares = pieces[index], workspace.squares[index, stage]
        if partition.is_pooled and stage == UPDATE:
            block = RowBlock(task, 0, 0, batch.size, 0)
            differentiate(net, data, piece, block, gradients[0], ALONE)
        update(rule, step, piece, gradients, net.parameters, workspace.moments, squares)
        if step.alpha * piece.penalised > 0:
            batch.losses[partition.slots + index * partition.piece_slots] += (
                0.5 * step.alpha * squares[0]
            )
        if piece.transposed.rows > 0 and step.optimiser != MEASURE:
            weights = view(net.parameters, piece.weights, 0, piece.weights.rows)
            transpose(weights, view(net.memory, piece.transposed, 0, piece.transposed.rows))


@EntryPoint
def descend(
    net: Net,
    data: Examples,
    workspace: Workspace,
    rule: UpdateRule,
    run: Steps,
    team: Team,
    own_task: int,
) -> None:
    """Take the run's steps. Every thread of the team calls this."""
    float_mode = flush_subnormals()
    stages, batches = team.phases // len(run.rates), (data.size - 1) // run.batch_size + 1
    phase, task = claim(team, own_task)
    while phase < team.phases:
        step, stage = phase // stages, phase % stages
        epoch = (run.batch + step) // batches
        start = (run.batch + step) % batches * run.batch_size
        batch = Batch(
            start=start,
            size=min(run.batch_size, data.size - start),
            step=run.step + step,
            rate=run.rates[step],
            order_key=order_key(run.seed, run.epoch + epoch, run.shuffle),
            dropout_key=dropout_key(run.seed, run.step + step),
            losses=run.losses[epoch],
        )
        if stage == BACKPROPAGATE:
            backpropagate(net, data, workspace, rule.dropout, batch, task)
        else:
            improve(net, data, workspace, rule, batch, task, stage)
        finish(team)
        phase, task = claim(team, own_task)
    set_float_mode(float_mode)
