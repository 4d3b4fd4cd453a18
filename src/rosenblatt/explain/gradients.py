"""Backpropagation's gradient: its size by layer, and a check against finite differences."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rosenblatt.engine.data import Examples
from rosenblatt.engine.network import Floats, layers_of, pack, unpack
from rosenblatt.estimators.mlp import MLP
from rosenblatt.explain.copies import require, state_and_examples
from rosenblatt.explain.display import Tabulated
from rosenblatt.training.checks import COUNT, POSITIVE
from rosenblatt.training.state import State
from rosenblatt.training.stepper import Stepper, full_batch

_FLOAT64 = np.dtype(np.float64)  # in float32, rounding would drown the differences
_NUDGES = (1e-5, 1e-7)  # the second is for when the first steps over a kink
_ROUNDING = 16 * np.finfo(float).eps  # of the objective, relative to its size or to 1


class Comparison(NamedTuple):
    """The checked weights, or biases, of one layer."""

    layer: int  # from 1
    part: str
    backpropagated: Floats
    numerical: Floats
    error: float  # the largest difference, relative to the largest gradient
    kinks: int  # left out, since the objective has a corner there and so no derivative


@dataclass(frozen=True, repr=False, eq=False)
class GradientCheck(Tabulated):
    """A result, true if it `passed`: the worst `error` of its `comparisons` is within `tolerance`."""

    comparisons: list[Comparison]
    tolerance: float

    @property
    def error(self) -> float:
        return max(comparison.error for comparison in self.comparisons)

    @property
    def passed(self) -> bool:
        return self.error <= self.tolerance

    def __bool__(self) -> bool:
        return self.passed

    def _table(self) -> tuple[Sequence[str], Sequence[Sequence[str]], Sequence[str]]:
        rows = [
            [str(layer), part, str(len(ours)), f"{abs(ours).max(initial=0):.3g}", f"{error:.1e}"]
            for layer, part, ours, _, error, _ in self.comparisons
        ]
        relation = "agrees with" if self.passed else "DIFFERS from"
        notes = [f"Backpropagation {relation} finite differences (tolerance {self.tolerance:g})."]
        if kinks := sum(comparison.kinks for comparison in self.comparisons):
            notes.append(f"Left out: {kinks} at a corner of the loss, where it has no derivative.")
        return ["layer", "part", "checked", "largest gradient", "relative error"], rows, notes


def gradient_sizes(state: State, data: Examples) -> list[float]:
    """The root mean square of each layer's weight gradient, with no penalty."""
    with full_batch(state, data, 0.0, 1, 1) as stepper:
        layers = layers_of(state.network, stepper.measure()[1].astype(float))
    return [float(np.sqrt(np.mean(weights**2))) for weights, _ in layers]


def check_gradients(
    model: MLP,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    tolerance: float = 1e-6,
    max_per_layer: int = 100,
) -> GradientCheck:
    """Compare backpropagation with the slope found by nudging each weight up and down.

    The objective is that of all the rows as one batch, with the penalty and without dropout, in
    float64. It is taken at a fitted model's weights, or where `fit` would start. Of a large layer,
    `max_per_layer` weights and as many biases are checked. The model stays as it is.
    """
    require(model, "check_gradients", MLP)
    if not (POSITIVE.test(tolerance) and COUNT.test(max_per_layer)):
        raise ValueError("tolerance must be above 0, and max_per_layer a whole number from 1.")
    state, data = state_and_examples(model, X, y, sample_weight, _FLOAT64)
    state = _in_float64(state)
    places = layers_of(state.network, np.arange(len(state.parameters)))  # type: ignore[arg-type]
    generator, comparisons = np.random.default_rng(0), []
    with full_batch(state, data, float(model.alpha), 1, 1) as stepper:
        loss, gradient = stepper.measure()
        if not (np.isfinite(loss) and np.isfinite(gradient).all()):
            raise ValueError("The loss or its gradient overflows at these weights.")
        if not gradient.any():
            raise ValueError(
                "Every gradient is zero at these weights, so agreement would prove nothing. "
                "Check at other weights, or on other rows."
            )
        slopes = _Slopes(state, stepper, loss, gradient.copy(), tolerance)
        for layer, parts in enumerate(places):
            learned = parts if state.network.biases[layer] else parts[:1]
            for name, part in zip(("weights", "bias"), learned, strict=False):
                chosen = np.sort(generator.permutation(part.ravel())[:max_per_layer])
                comparisons.append(slopes.compare(layer + 1, name, chosen))
    return GradientCheck(comparisons, tolerance)


@dataclass
class _Slopes:
    state: State
    stepper: Stepper
    loss: float
    gradient: Floats
    tolerance: float

    def compare(self, layer: int, part: str, places: Any) -> Comparison:
        ours = self.gradient[places]
        # A gradient too small for the nudge to resolve is measured against the smallest that it can.
        resolution = _ROUNDING * max(abs(self.loss), 1) / _NUDGES[0]
        scale = max(float(abs(ours).max()), resolution / self.tolerance)
        theirs = np.array([self._slope(place, self.tolerance * scale) for place in places])
        is_smooth = ~np.isnan(theirs)
        error = float(abs(ours - theirs)[is_smooth].max(initial=0) / scale)
        kinks = int((~is_smooth).sum())
        return Comparison(layer, part, ours[is_smooth], theirs[is_smooth], error, kinks)

    def _slope(self, place: int, allowed: float) -> float:
        """The central difference, or NaN at a kink."""
        ours = self.gradient[place]
        for nudge in _NUDGES:
            above, below = (self._one_sided(place, change) for change in (nudge, -nudge))
            if abs((above + below) / 2 - ours) <= allowed:
                return (above + below) / 2
        is_kink = abs(above - below) >= abs((above + below) / 2 - ours)
        return np.nan if is_kink else (above + below) / 2

    def _one_sided(self, place: int, change: float) -> float:
        parameters = self.state.parameters
        weight = parameters[place]
        parameters[place] += change
        slope = (self.stepper.measure()[0] - self.loss) / (parameters[place] - weight)
        parameters[place] = weight
        return float(slope)


def _in_float64(state: State) -> State:
    wide = State.blank(state.network._replace(dtype=_FLOAT64), state.seed)
    unpack(wide.network, pack(state.network, state.parameters), wide.parameters)
    scalings = [each._replace(table=each.table.astype(float)) for each in state.scalings]
    wide.input_scaling, wide.target_scaling = scalings
    wide.mean_weight = state.mean_weight
    return wide
