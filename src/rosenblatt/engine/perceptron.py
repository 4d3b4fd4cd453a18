"""The perceptron's rule. Each unit answers for one class against the rest."""

import math
import operator
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import accumulate
from typing import NamedTuple

from rosenblatt.engine.linear import (
    ALONG,
    GROUP,
    IN_ORDER,
    ROWS_AHEAD,
    Row,
    Units,
    add_row,
    add_to_weight,
    estimate,
    fetch_ahead,
    forms,
    net_input,
    net_inputs,
)
from rosenblatt.engine.network import Floats, Indices
from rosenblatt.engine.perceptron_objective import (
    BIAS,
    COST,
    IS_ACTIVE,
    PerceptronObjective,
    end_epoch,
    measure_norms,
    pull_to_zero,
    settle_norms,
    wipe,
)
from rosenblatt.engine.random_numbers import choose_rows, order_key
from rosenblatt.engine.team import claimed_tasks
from rosenblatt.engine.transposition import copy
from rosenblatt.engine.vector.arrays import Array
from rosenblatt.engine.vector.bits import as_bits, lowest_bit
from rosenblatt.engine.vector.control import both_ways, steps, when
from rosenblatt.engine.vector.entry_points import EntryPoint
from rosenblatt.engine.vector.routines import Fields, routine
from rosenblatt.engine.vector.values import (
    FLOAT64,
    Value,
    Variable,
    assemble,
    convert,
    minimum,
    where,
)

_BLOCK_ROWS = 2048
SPARE_ROWS = ROWS_AHEAD + GROUP  # that are read past a block's end
# When shrinking has made the factor this small, it is multiplied into the weights.
_SMALLEST_FACTOR = 1e-3

# A task's running numbers. Within an epoch the true weights are FACTOR·weights, so that shrinking
# them is one product. Their sum over all the rows visited is then sums + FACTOR_SUM·weights. A bias
# does not shrink, so for it the VISITS stand in for FACTOR_SUM.
FACTOR, FACTOR_SUM, VISITS, ALL_VISITS = range(4)


class PerceptronRule(NamedTuple):
    step: float  # the size of an update
    shrink: float
    threshold: float
    margin: float
    has_margin: bool
    class_weights: Floats  # for each unit: of the other classes' rows, and of its own
    seed: int
    shuffle: bool
    objective: PerceptronObjective | None = None  # None compiles to no code


class Visits(NamedTuple):
    """Positions `start` to `stop` of each of some epochs."""

    epoch: int
    start: int
    stop: int
    errors: Indices  # tasks × epochs, added to
    running: Floats  # a row for each task
    history: Floats  # the weights after as many of the epochs as it has room for
    rows: Indices  # for each task, zeros for a block and SPARE_ROWS more


def _if_active(rule: Fields, unit: Value) -> AbstractContextManager[None]:
    return when(rule.objective.ledger[unit, IS_ACTIVE] > 0) if rule.objective else nullcontext()


def _active(units: Units, rule: Fields) -> Iterator[Value]:
    for unit in steps(units.first, units.stop):
        with _if_active(rule, unit):
            yield unit


@routine
def settle(units: Units, rule: Fields, running: Array) -> None:
    """Bring the weights and their sums up to date."""
    weights, sums = units.weights, units.sums
    factor, factor_sum, visits = running[FACTOR], running[FACTOR_SUM], running[VISITS]
    with when((factor != 1) | (sums.rows > 0)):
        for column in steps(0, weights.columns):
            for unit in _active(units, rule):
                with when(sums.rows > 0):
                    share = where(column > 0, factor_sum, visits)
                    sums[unit, column] += share * weights[unit, column]
                weights[unit, column] = where(column > 0, factor, 1) * weights[unit, column]
    if rule.objective:
        for unit in steps(units.first, units.stop):
            settle_norms(rule, unit, factor, factor_sum)
    running[ALL_VISITS] += visits
    running[FACTOR], running[FACTOR_SUM], running[VISITS] = 1, 0, 0


class _Clock:
    """A task's running numbers, in registers."""

    def __init__(self, numbers: Iterable[Value]) -> None:
        self.numbers = self.factor, self.factor_sum, self.visits = tuple(map(Variable, numbers))

    def tick(self, shrink: Value) -> None:
        self.factor.set(self.factor * shrink)
        self.factor_sum += self.factor
        self.visits += 1

    def advance(self, rows: Value, shrink: Value) -> None:
        for shrinks in both_ways(shrink != 1):
            if shrinks:
                for _ in steps(0, rows):
                    self.tick(shrink)
            else:
                self.factor_sum += rows
                self.visits += rows


class _Visitor(NamedTuple):
    """The rule at work on one task's units."""

    data: Fields
    units: Units
    rule: Fields
    errors: Array  # one number, added to

    def aim(self, label: Value, unit: Value) -> tuple[Value, Value]:
        """The target, as ±1, and the edge that the net input must be beyond."""
        # A lone unit answers for the second of two classes.
        is_own = label == label.like(where(self.units.weights.rows > 1, unit, 1))
        target = where(is_own, convert(1, FLOAT64, label.lanes), -1)
        return target, target * self.rule.margin + self.rule.threshold

    def may_err(self, row: Row, unit: Value, net: Value) -> Value:
        target, edge = self.aim(net.like(self.data.targets[row.number, 0]), unit)
        return target * edge.like(net) <= target * edge

    def learn_from(self, row: Row, unit: Value, net: Value, clock: _Clock) -> None:
        """Apply the rule to one row and one unit."""
        data, units, rule, errors = self
        weights, objective = units.weights, rule.objective
        target, edge = self.aim(data.targets[row.number, 0], unit)
        net = edge.like(net)
        is_tied_wrongly = (net == edge) & ((target > 0) | rule.has_margin)
        with when((target * net < target * edge) | is_tied_wrongly, likely=False):
            weight = Variable(rule.class_weights[unit, where(target > 0, unit.like(1), 0)])
            with when(data.weights.columns > 0):
                weight.set(weight * data.weights[row.number])
            rounded = convert(weight, weights.element) if objective else weight
            update = target * rule.step * rounded
            add_row(row, update / (clock.factor * rule.shrink), units, unit, clock.factor_sum)
            if objective:
                objective.ledger[unit, COST] -= target * net
                bias = objective.ledger[unit, BIAS] + update * objective.bias_rate
                weights[unit, 0] = objective.ledger[unit, BIAS] = bias
                with when(update != 0):
                    measure_norms(row, weights, unit, rule, clock)
            else:
                add_to_weight(convert(update, weights.element), units, (unit, 0), clock.visits)
            errors[0] += where(update != 0, unit.like(1), 0)

    def one_by_one(self, form: str, rows: Array, clock: _Clock) -> None:
        data, units, rule, _ = self
        lasso = rule.objective and rule.objective.lasso
        for index in steps(0, rows.columns):
            fetch_ahead(IN_ORDER if form == ALONG else form, data, rows, index, units.weights)
            row = Row(form, data.inputs, rows[index])
            wanted = None if lasso else partial(self.may_err, row)
            for unit, net in net_inputs(row, units, clock.factor, rule.threshold, wanted):
                with _if_active(rule, unit):
                    if lasso:
                        wipe(units.weights, unit, rule, clock)
                    self.learn_from(row, unit, net, clock)
            clock.tick(rule.shrink)
            if lasso:
                pull_to_zero(row, units, rule.objective, clock.factor)

    def in_groups(self, rows: Array, clock: _Clock) -> None:
        """Most rows change nothing, and that is far quicker to show for several at once."""
        data, units, rule, _ = self
        powers = accumulate([rule.shrink] * (GROUP - 1), operator.mul, initial=rule.shrink.like(1))
        shrinking, weights = assemble(list(powers)), units.weights
        for top in steps(0, rows.columns, GROUP):
            stop = minimum(top + GROUP, rows.columns)
            group = [rows[top + offset] for offset in range(GROUP)]
            soon = [fetch_ahead(ALONG, data, rows, top + each, weights) for each in range(GROUP)]
            labels = assemble([data.targets[row, 0] for row in group])
            for unit in _active(units, rule):
                factors = shrinking * clock.factor
                nets, doubt = estimate(data.inputs, group, weights, unit, factors, soon)
                target, edge = self.aim(labels, unit)
                unclear = as_bits(~(target * (edge.like(nets) - edge) > doubt))
                with when(unclear != 0):
                    own_clock, clear = _Clock(clock.numbers), lowest_bit(unclear)
                    own_clock.advance(clear, rule.shrink)
                    for index in steps(top + clear, stop):
                        row = Row(ALONG, data.inputs, rows[index])
                        _, edge = self.aim(data.targets[row.number, 0], unit)
                        net = net_input(row, units, unit, own_clock.factor, edge)
                        self.learn_from(row, unit, net, own_clock)
                        own_clock.tick(rule.shrink)
            clock.advance(stop - top, rule.shrink)


@routine
def visit(
    data: Fields, rows: Array, units: Units, rule: Fields, running: Array, errors: Array
) -> None:
    """Apply the rule to each row in turn."""
    names = FACTOR, FACTOR_SUM, VISITS
    clock = _Clock(running[name] for name in names)
    if rule.objective:
        units = units._replace(wide_biases=rule.objective.ledger.T.row(BIAS))
    visitor = _Visitor(data, units, rule, errors)
    for form in forms(data.inputs, units.weights):
        if form == ALONG and not (rule.objective and rule.objective.lasso):
            visitor.in_groups(rows, clock)
        else:
            visitor.one_by_one(form, rows, clock)
    for name, number in zip(names, clock.numbers, strict=True):
        running[name] = number


def block_rows(shrink: float) -> int:
    """How many rows to visit between checks on the factor. Runs start at multiples of it."""
    if shrink**_BLOCK_ROWS > _SMALLEST_FACTOR:
        return _BLOCK_ROWS
    return max(1, int(math.log(_SMALLEST_FACTOR) / math.log(shrink)))


@EntryPoint
def learn(
    data: Fields,
    weights: Array,
    sums: Array,
    rule: Fields,
    run: Fields,
    team: Fields,
    own_task: Value,
) -> None:
    """Train the units. They are independent, so each task takes some through all the rows."""
    for _, task in claimed_tasks(team, own_task):
        first, stop = (weights.rows * each / team.tasks for each in (task, task + 1))
        units, running = Units(weights, first, stop, sums), run.running.row(task)
        room = run.rows.row(task).band(0, run.rows.columns - SPARE_ROWS)
        for epoch in steps(0, run.errors.columns):
            key = order_key(rule.seed, run.epoch + epoch, rule.shuffle)
            for position in steps(run.start, run.stop, room.rows):
                rows = room.band(0, minimum(run.stop - position, room.rows))
                choose_rows(data, key, position, rows)
                visit(data, rows, units, rule, running, run.errors.row(task).band(epoch, 1))
                with when(running[FACTOR] < _SMALLEST_FACTOR):
                    settle(units, rule, running)
            with when(run.stop == data.size):
                settle(units, rule, running)
                if rule.objective:
                    for unit in steps(first, stop):
                        end_epoch(rule.objective, unit, epoch)
                with when(epoch < run.history.rows):
                    own = (first, stop - first)
                    copy(weights.band(*own), run.history.row(epoch).band(*own))


@EntryPoint
def respond(
    data: Fields, weights: Array, threshold: Value, results: Array, team: Fields, own_task: Value
) -> None:
    """Find every unit's net input for every row."""
    inputs, units = data.inputs, Units(weights, 0, weights.rows)
    for _, task in claimed_tasks(team, own_task):
        for form in forms(inputs, weights):
            for row in steps(*(data.size * each / team.tasks for each in (task, task + 1))):
                for unit, net in net_inputs(Row(form, inputs, row), units, 1, threshold):
                    results[row, unit] = net
