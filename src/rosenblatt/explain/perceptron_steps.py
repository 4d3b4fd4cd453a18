"""The engine's perceptron rule, one row at a time."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from rosenblatt.engine.network import Floats
from rosenblatt.engine.perceptron import FACTOR, Run, learn
from rosenblatt.engine.team import Team
from rosenblatt.estimators.perceptron import Perceptron
from rosenblatt.estimators.perceptron_model import ANSWERS
from rosenblatt.training.perceptron import net_input_blocks
from rosenblatt.training.threads import Crew


class PerceptronStep(NamedTuple):
    """One visit to a row. With more than two classes, the last four have an entry for each unit."""

    epoch: int  # from 1
    row: int  # of X, from 0
    inputs: Floats
    net_input: Any
    answer: Any
    target: Any
    update: Any  # what was added to the bias; each weight gets that times its input
    weights: Floats  # afterwards, shaped like `w_`


def perceptron_steps(
    model: Perceptron, given: tuple[Any, ...], epochs: int
) -> Iterator[PerceptronStep]:
    """The steps from a fitted model's weights, which stay as they are, or else from the start."""
    model._check_settings()
    earlier = model._current_state() if model.__sklearn_is_fitted__() else None
    state, X, data, rule = model._prepare(given, earlier)
    (no, yes), units = ANSWERS[model.activation], len(state.weights)
    own_classes = np.arange(units) if units > 1 else np.ones(1)
    errors, running = np.zeros((1, 1), np.int64), np.zeros((1, 32))
    running[:, FACTOR] = 1
    visited, weights = np.empty((1, 1), np.int64), state.weights.copy()
    no_history, no_sums = np.empty((0, *weights.shape), weights.dtype), np.empty((0, 0))
    with Crew(1) as crew:
        for epoch in range(state.epoch, state.epoch + epochs):
            for position in range(data.size):
                run = Run(epoch, position, position + 1, errors, running, no_history, visited)
                crew.run(
                    learn, weights.dtype, Team.of(1, 1), data, state.weights, no_sums, rule, run
                )
                row, before, weights = int(visited[0, 0]), weights, state.weights.copy()
                weights[:, 1:] *= running[0, FACTOR]  # the engine shrinks them lazily
                inputs = X[row : row + 1]
                ((_, (net_input,)),) = net_input_blocks(before, inputs, rule.threshold, 1)
                by_unit = (
                    net_input,
                    np.where(net_input > np.float64(rule.threshold), yes, no),
                    np.where(own_classes == data.targets[row, 0], yes, no),
                    weights[:, 0] - before[:, 0],
                )
                net, answer, target, update = (v if units > 1 else v.item() for v in by_unit)
                dense = inputs.copy() if isinstance(inputs, np.ndarray) else inputs.toarray()
                yield PerceptronStep(
                    epoch + 1, row, dense[0], net, answer, target, update, model._shaped(weights)
                )
