"""What the perceptron's rule needs when it is seen as descent on an objective, as by scikit-learn.

That is each unit's loss and penalty, so that it can stop by itself, and the L1 penalty's pull.
"""

from collections.abc import Iterator
from typing import NamedTuple

from rosenblatt.engine.functions import across
from rosenblatt.engine.linear import ACROSS, Row, Units
from rosenblatt.engine.network import Floats
from rosenblatt.engine.vector.arrays import Array, Lanes
from rosenblatt.engine.vector.control import cover, steps, when
from rosenblatt.engine.vector.routines import Fields
from rosenblatt.engine.vector.values import FLOAT64, Value, Variable, convert, maximum, where

# The numbers in a unit's row of the ledger. Its BIAS is float64, whatever the weights are.
IS_ACTIVE, BIAS, COST, SQUARES, SIZES, PULL = range(6)
LEDGER_COLUMNS = 16  # so that no two threads write to one cache line


class Lasso(NamedTuple):
    """The cumulative L1 penalty of Tsuruoka, Tsujii and Ananiadou (2009), which acts at every row."""

    step: float  # added to each unit's PULL towards zero
    moved: Floats  # how far that has moved each weight
    wipes: bool  # whether the L2 penalty is so strong as to zero the weights at every row


class PerceptronObjective(NamedTuple):
    ledger: Floats  # in the weights' order
    costs: Floats  # for each epoch of a call that it has room for, each unit's sum over the rows
    bias_rate: float  # as a share of the weights'
    square_cost: float  # of a unit's SQUARES, at each row
    size_cost: float  # of its SIZES
    lasso: Lasso | None


def _wide(value: Value) -> Value:
    return convert(value, FLOAT64, value.lanes)


def _charge(
    rule: Fields, unit: Value, squares: Value, sizes: Value, factors: Value, factor: Value
) -> None:
    """Add the penalty of these norms, at every row since the weights were settled.

    The rows' factors are a geometric series, with the sum `factors`, whose next term is `factor`.
    """
    objective, squared = rule.objective, (1 + factor) / (1 + rule.shrink)
    at_a_row = objective.square_cost * squares * squared + objective.size_cost * sizes
    objective.ledger[unit, COST] += at_a_row * factors


def measure_norms(row: Row, weights: Array, unit: Value, rule: Fields, clock: Fields) -> None:
    """Measure a unit after an update. As in scikit-learn, only the weights that it touched count."""
    objective = rule.objective
    with when(objective.square_cost + objective.size_cost > 0):
        sums = {
            lanes: [Variable(convert(0, FLOAT64, lanes)) for _ in range(2)]
            for lanes in (1, weights.lanes)
        }
        for at, _ in row.pieces():
            weight = weights[unit, at]
            squares, sizes = sums[weight.lanes]
            squares += weight * weight
            sizes += abs(weight)
        squares_now, sizes_now = (
            one + across(many) for one, many in zip(*sums.values(), strict=True)
        )
        _replace_norms(rule, unit, squares_now, sizes_now, clock)


def _replace_norms(rule: Fields, unit: Value, squares: Value, sizes: Value, clock: Fields) -> None:
    """Settling charges the last norms for every row, so the difference so far is charged now."""
    ledger = rule.objective.ledger
    less = ledger[unit, SQUARES] - squares, ledger[unit, SIZES] - sizes
    _charge(rule, unit, *less, clock.factor_sum + 1, clock.factor * rule.shrink)
    ledger[unit, SQUARES], ledger[unit, SIZES] = squares, sizes


def settle_norms(rule: Fields, unit: Value, factor: Value, factor_sum: Value) -> None:
    ledger = rule.objective.ledger
    _charge(rule, unit, ledger[unit, SQUARES], ledger[unit, SIZES], factor_sum + 1 - factor, factor)
    ledger[unit, SQUARES] *= factor * factor
    ledger[unit, SIZES] *= factor


def end_epoch(objective: Fields, unit: Value, epoch: Value) -> None:
    with when(epoch < objective.costs.rows):
        objective.costs[epoch, unit] = objective.ledger[unit, COST]
    objective.ledger[unit, COST] = 0


def wipe(weights: Array, unit: Value, rule: Fields, clock: Fields) -> None:
    with when(rule.objective.lasso.wipes, likely=False):
        for column in steps(1, weights.columns):
            weights[unit, column] = 0
        _replace_norms(rule, unit, convert(0, FLOAT64), convert(0, FLOAT64), clock)


def pull_to_zero(row: Row, units: Units, objective: Fields, factor: Value) -> None:
    """Move each of the row's weights by the pull that it has not yet had, but not past zero."""
    weights, moved, ledger = units.weights, objective.lasso.moved, objective.ledger
    inverse = 1 / factor

    def places() -> Iterator[tuple[Array, Array, tuple[Value, Value | Lanes], Value]]:
        if row.form == ACROSS:
            for first, count in cover(units.stop, (4, 2, 1), units.first):
                some = Lanes(first, count)
                ledger.T[PULL, some] = pull = ledger.T[PULL, some] + objective.lasso.step
                is_active = ledger.T[IS_ACTIVE, some] > 0
                for column, _ in row.entries():
                    yield weights.T, moved.T, (column, some), where(is_active, pull, -1)
            return
        for unit in steps(units.first, units.stop):
            with when(ledger[unit, IS_ACTIVE] > 0):
                ledger[unit, PULL] = pull = ledger[unit, PULL] + objective.lasso.step
                for at, _ in row.pieces():
                    yield weights, moved, (unit, at), pull

    for values, moves, index, pull in places():
        before, so_far = _wide(values[index]), _wide(moves[index])
        owed = (where(before > 0, so_far, -so_far) + pull) * inverse
        size = maximum(abs(before) - owed, 0)
        is_pulled = (before != 0) & (before.like(pull) >= 0)
        after = where(is_pulled, where(before > 0, size, -size), before)
        values[index] = stored = convert(after, values.element, after.lanes)
        moves[index] = so_far + (_wide(stored) - before) * factor
