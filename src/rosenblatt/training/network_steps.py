"""Watch a network's real fit, one batch at a time."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rosenblatt.engine.data import Examples
from rosenblatt.engine.network import Floats, Indices, Region, layers_of
from rosenblatt.engine.optimisers import MEASURE, UpdateRule
from rosenblatt.engine.plan import whole_batch_plan
from rosenblatt.training.prediction import predict_blocks
from rosenblatt.training.state import State
from rosenblatt.training.stepper import Stepper


class LayerStep(NamedTuple):
    """One layer's part in a step. Rows are in the order of the step's `rows`.

    If the model scales its data, all but `weights` and `bias` are in the scaled units.
    """

    activations: Floats  # rows × units
    deltas: Floats  # rows × units: each row's loss, differentiated by the unit's net input
    weight_gradient: Floats  # of the batch's objective, before any limit on its norm
    bias_gradient: Floats
    weights: Floats  # afterwards, as in `coefs_`
    bias: Floats


class NetworkStep(NamedTuple):
    """One batch, forward and backward, and the update that followed."""

    epoch: int  # from 1
    rows: Indices  # of X, from 0
    rate: float
    loss: float  # the batch's objective, before the update
    layers: tuple[LayerStep, ...]


# Is told of each step, and of the state that it began from.
Listener = Callable[[NetworkStep, State], None]


class _Probe(Stepper):
    """Takes a batch forward and backward just as the fit is about to, and changes nothing."""

    plan_for = staticmethod(whole_batch_plan)  # type: ignore[assignment]

    def look(self, batch: int) -> tuple[Indices, float, list[tuple[Floats, ...]]]:
        """The batch's rows, its objective, and each layer's activations, deltas and gradients."""
        self._state.transpose_weights(self._plan, self._net)
        losses = np.zeros((1, self._slots))
        self._take_steps(batch, np.zeros(1), losses)
        size = min(self._batch_size, self._data.size - batch * self._batch_size)
        values, deltas = (
            [Region(*region.item()).of(self._net.memory)[:size].copy() for region in regions]
            for regions in (self._plan.layers[0]["values"], self._plan.layers[0]["deltas"])
        )
        values[-1] = self._outputs(values[-1])
        gradients = layers_of(self._state.network, self._workspace.gradients[0])
        layers: list[tuple[Floats, ...]] = [
            (value, delta, weights.copy(), bias.copy())
            for value, delta, (weights, bias) in zip(values, deltas, gradients, strict=True)
        ]
        return self._net.rows[:size].copy(), float(losses.sum()) / size, layers

    def _outputs(self, net_inputs: Floats) -> Floats:
        """Losses work from net inputs, so a layer that only passes them on gives the outputs."""
        blocks = predict_blocks(self._passing_on, net_inputs, self._state.output, 1)
        return np.concatenate([outputs for _, outputs in blocks])

    @functools.cached_property
    def _passing_on(self) -> State:
        network = self._state.network
        linear = network._replace(widths=network.widths[-1:] * 2, activations=(), biases=(False,))
        state = State.blank(linear, 0)
        np.fill_diagonal(state.layers[0][0], 1)
        return state


class ReportingStepper(Stepper):
    """A stepper that reports each step, or each epoch's last."""

    def __init__(
        self,
        listener: Listener,
        only_last_batch: bool,
        state: State,
        data: Examples,
        rule: UpdateRule,
        batch_size: int,
        shuffle: bool,
        *_: Any,
    ) -> None:
        super().__init__(state, data, rule, batch_size, shuffle, 1, 1)
        self._steps_per_call, self._listener = 1, listener
        self._first_reported = self.batches - 1 if only_last_batch else 0
        measuring = rule._replace(optimiser=MEASURE, max_grad_norm=None)
        self._probe = _Probe(state, data, measuring, batch_size, shuffle, 1, 1)

    def _take_steps(self, batch: int, rates: Floats, losses: Floats) -> None:
        if batch < self._first_reported:
            super()._take_steps(batch, rates, losses)
            return
        state, before = self._state, self._state.copy()
        rows, loss, seen = self._probe.look(batch)
        super()._take_steps(batch, rates, losses)
        layers = tuple(
            LayerStep._make((*layer, *state.users_layer(index))) for index, layer in enumerate(seen)
        )
        self._listener(NetworkStep(state.epoch + 1, rows, float(rates[0]), loss, layers), before)
