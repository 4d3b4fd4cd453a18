"""The perceptron's rule. Weights have a row for each unit, bias first."""

from typing import NamedTuple

from rosenblatt.engine.chance import choose_rows, order_key
from rosenblatt.engine.compiler import EntryPoint, kernel
from rosenblatt.engine.data import Examples
from rosenblatt.engine.linear import (
    ALL_VISITS,
    FACTOR,
    FACTOR_SUM,
    VISITS,
    add_row,
    fetch_ahead,
    net_input,
)
from rosenblatt.engine.network import Floats, Indices
from rosenblatt.engine.products import copy
from rosenblatt.engine.team import Team, claim, finish

# When shrinking has made the factor this small, it is multiplied into the weights.
_SMALLEST_FACTOR = 1e-6
BLOCK_ROWS = 512


class Units(NamedTuple):
    """Each unit answers for one class against the rest.

    Within an epoch the true weights are FACTOR·weights, so that shrinking them is one product.
    Their sum over all the rows visited is then sums + FACTOR_SUM·weights; for a bias, VISITS
    stands in for FACTOR_SUM.
    """

    weights: Floats
    sums: Floats  # float64; no rows unless the weights are averaged
    running: Floats  # FACTOR, FACTOR_SUM, VISITS since settling, and ALL_VISITS
    first: int  # the units that this task trains
    stop: int


class Rule(NamedTuple):
    step: float  # the size of an update
    shrink: float
    threshold: float
    margin: float
    has_margin: bool
    class_weights: Floats  # for each unit: of the other classes' rows, and of its own
    seed: int
    shuffle: bool


class Run(NamedTuple):
    """Positions `start` to `stop` of each of some epochs."""

    epoch: int
    start: int
    stop: int
    errors: Indices  # tasks × epochs, added to
    running: Floats  # a row for each task
    history: Floats  # the weights after as many of the epochs as it has room for
    rows: Indices  # for each task, room for a block


@kernel
def settle(units: Units) -> None:
    """Bring the weights and their sums up to date."""
    weights, running, factor = units.weights, units.running, units.running[FACTOR]
    if factor != 1 or len(units.sums) > 0:
        for unit in range(units.first, units.stop):
            for column in range(weights.shape[1]):
                if len(units.sums) > 0:
                    times = running[FACTOR_SUM if column > 0 else VISITS]
                    units.sums[unit, column] += times * weights[unit, column]
                if column > 0:
                    weights[unit, column] *= factor
    running[ALL_VISITS] += running[VISITS]
    running[FACTOR], running[FACTOR_SUM], running[VISITS] = 1.0, 0.0, 0.0


@kernel
def visit(data: Examples, rows: Indices, units: Units, rule: Rule, errors: Indices) -> None:
    """Apply the rule to each row in turn."""
    running, updates = units.running, 0
    for index in range(len(rows)):
        fetch_ahead(data, rows, index)
        row = rows[index]
        weight = data.weights[row] if len(data.weights) > 0 else 1.0
        if weight == 0:
            continue
        factor = running[FACTOR]
        running[FACTOR] *= rule.shrink
        for unit in range(units.first, units.stop):
            # A lone unit answers for the second of two classes.
            is_own = data.targets[row, 0] == (unit if len(units.weights) > 1 else 1)
            target = 1.0 if is_own else -1.0
            edge = rule.threshold + target * rule.margin
            net = net_input(data.inputs, row, units.weights, unit, factor, edge)
            if target * net <= target * edge if rule.has_margin else (net > edge) != is_own:
                update = target * rule.step * weight * rule.class_weights[unit, 1 if is_own else 0]
                add_row(data.inputs, row, update, units, unit)
                updates += 1 if update != 0 else 0
        running[FACTOR_SUM] += running[FACTOR]
        running[VISITS] += 1
        if running[FACTOR] < _SMALLEST_FACTOR:
            settle(units)
    errors[0] += updates


@EntryPoint
def learn(
    data: Examples, weights: Floats, sums: Floats, rule: Rule, run: Run, team: Team, own_task: int
) -> None:
    """Units are independent, so each task takes some of them through all the rows."""
    phase, task = claim(team, own_task)
    while phase < team.phases:
        first, stop = len(weights) * task // team.tasks, len(weights) * (task + 1) // team.tasks
        units = Units(weights, sums, run.running[task], first, stop)
        for epoch in range(run.errors.shape[1]):
            key = order_key(rule.seed, run.epoch + epoch, rule.shuffle)
            for position in range(run.start, run.stop, BLOCK_ROWS):
                rows = run.rows[task, : min(BLOCK_ROWS, run.stop - position)]
                choose_rows(data, key, position, rows)
                visit(data, rows, units, rule, run.errors[task, epoch:])
            if run.stop == data.size:
                settle(units)
                if epoch < len(run.history):
                    copy(weights[first:stop], run.history[epoch, first:stop])
        finish(team)
        phase, task = claim(team, own_task)


@EntryPoint
def respond(
    data: Examples, weights: Floats, threshold: float, results: Floats, team: Team, own_task: int
) -> None:
    """Every unit's net input for every row."""
    phase, task = claim(team, own_task)
    while phase < team.phases:
        for row in range(data.size * task // team.tasks, data.size * (task + 1) // team.tasks):
            for unit in range(len(weights)):
                results[row, unit] = net_input(data.inputs, row, weights, unit, 1.0, threshold)
        finish(team)
        phase, task = claim(team, own_task)
