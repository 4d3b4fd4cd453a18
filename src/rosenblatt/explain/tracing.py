"""Training one step at a time, as a table."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import zip_longest
from typing import Any, overload

import numpy as np
import pandas as pd

from rosenblatt.estimators.mlp import MLP
from rosenblatt.estimators.perceptron import Perceptron
from rosenblatt.estimators.threshold_units import ThresholdUnits
from rosenblatt.explain.copies import copy_to_fit, fit_with_listener, require
from rosenblatt.explain.display import FEW, Tabulated, number, numbers
from rosenblatt.training.checks import COUNT
from rosenblatt.training.history import DivergenceError
from rosenblatt.training.network_steps import NetworkStep
from rosenblatt.training.perceptron_steps import PerceptronStep
from rosenblatt.training.state import State

Step = PerceptronStep | NetworkStep
Layout = Callable[[Any], Iterator[dict[str, str]]]  # a step's lines, as cells under their headings

_MOST_NUMBERS = 25_000_000
_STEP_OVERHEAD = 100  # Python's own objects, in numbers' worth of memory
_MOST_LINES = 60
_MOST_ROWS_IN_FULL = 8  # of a batch, and of a layer's weights


class Trace(Tabulated, Sequence[Any]):
    """A sequence of steps. A slice is a shorter trace, so `trace[:4]` shows the first four.

    `model` is a fitted copy of the model, or None if the trace ended before the fit did.
    """

    def __init__(
        self, steps: list[Step], model: ThresholdUnits | MLP | None, notes: list[str]
    ) -> None:
        self._steps, self.model, self._notes = steps, model, notes

    def __len__(self) -> int:
        return len(self._steps)

    @overload
    def __getitem__(self, index: int) -> Any: ...
    @overload
    def __getitem__(self, index: slice) -> "Trace": ...
    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return Trace(self._steps[index], self.model, self._notes)
        return self._steps[index]

    def to_frame(self) -> pd.DataFrame:
        """A row for each step, or for each layer of each step, with nothing rounded."""
        return pd.DataFrame([record for step in self for record in _records(step)])

    def _table(self) -> tuple[Sequence[str], Sequence[Sequence[str]], Sequence[str]]:
        if not self._steps:
            return ["no steps"], [], self._notes
        show = self._layout()
        first = list(show(self[0]))
        header, each_end = list(first[0]), max(2, _MOST_LINES // len(first) // 2)
        if len(self) <= 2 * each_end:
            return header, _lines(self, show), self._notes
        rows = [
            *_lines(self[:each_end], show),
            ["…"] * len(header),
            *_lines(self[-each_end:], show),
        ]
        return header, rows, [f"{len(self):,} steps. Slice the trace to see others.", *self._notes]

    def _layout(self) -> Layout:
        if isinstance(self[0], PerceptronStep):
            return _perceptron_line
        inputs, units = np.max([layer.weights.shape for layer in self[0].layers], axis=0)
        if units <= FEW and max(inputs, *(len(step.rows) for step in self)) <= _MOST_ROWS_IN_FULL:
            return partial(_full_lines, units=units)
        return _summary_lines


def _records(step: Step) -> Iterator[dict[str, Any]]:
    if isinstance(step, PerceptronStep):
        yield step._asdict()
        return
    shared = {"epoch": step.epoch, "rows": step.rows, "rate": step.rate, "loss": step.loss}
    for place, layer in enumerate(step.layers, start=1):
        yield shared | {"layer": place} | layer._asdict()


def _perceptron_line(step: PerceptronStep) -> Iterator[dict[str, str]]:
    cells = {name.replace("_", " "): numbers(value) for name, value in step._asdict().items()}
    weights = numbers(step.weights, most=12)
    yield cells | {"epoch": str(step.epoch), "row": str(step.row), "weights": weights}


def _full_lines(step: NetworkStep, units: int) -> Iterator[dict[str, str]]:
    """Every number of a small network, with a column for each unit."""
    order = np.argsort(step.rows)  # batches are shuffled
    rows = [f"row {row}" for row in step.rows[order]]
    headings = {"epoch": str(step.epoch), "loss": number(step.loss)}
    for place, layer in enumerate(step.layers, start=1):
        headings["layer"] = str(place)
        inputs = [f"input {index + 1}" for index in range(len(layer.weights))]
        gradients = [*layer.weight_gradient, layer.bias_gradient]
        for quantity, names, matrix in (
            ("activation", rows, layer.activations[order]),
            ("delta", rows, layer.deltas[order]),
            ("gradient", [*inputs, "bias"], gradients),
        ):
            headings["quantity"] = quantity
            for name, values in zip(names, matrix, strict=True):
                pairs = zip_longest(range(1, units + 1), map(number, values), fillvalue="")
                yield headings | {"for": name} | {f"unit {unit}": cell for unit, cell in pairs}
                headings = dict.fromkeys(headings, "")


def _summary_lines(step: NetworkStep) -> Iterator[dict[str, str]]:
    # Batches are shuffled, so a row's activations and deltas can be found only by this order.
    rows = " ".join(map(str, step.rows)) if len(step.rows) <= FEW else f"{len(step.rows)} rows"
    shared = {"epoch": str(step.epoch), "rows": rows, "loss": numbers(step.loss)}
    for place, layer in enumerate(step.layers, start=1):
        yield (shared if place == 1 else dict.fromkeys(shared, "")) | {
            "layer": str(place),
            "activations": numbers(layer.activations, 3),
            "deltas": numbers(layer.deltas, 3),
            "weight gradient": numbers(layer.weight_gradient, 3),
            "bias gradient": numbers(layer.bias_gradient, 3),
        }


def _lines(steps: Sequence[Any], show: Layout) -> list[list[str]]:
    return [list(line.values()) for step in steps for line in show(step)]


class _Enough(Exception):
    """Ends the fit, once the trace has as many steps as were asked for."""


def trace(
    model: ThresholdUnits | MLP,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    max_steps: int | None = None,
) -> Trace:
    """Every step that `model.fit(X, y)` would take. The model itself stays as it is.

    A perceptron's step is a row: its `net_input`, `answer`, `target`, `update` and new `weights`.
    A network's is a batch, whose `layers` have `activations`, `deltas`, `weight_gradient`,
    `bias_gradient`, and the new `weights` and `bias`. A fit that diverges is traced until it does.
    """
    require(model, "trace")
    if max_steps is not None and not COUNT.test(max_steps):
        raise ValueError(f"max_steps must be a whole number of at least 1, not {max_steps!r}.")
    if isinstance(model, MLP) and model.solver == "lbfgs":
        raise ValueError(
            "trace follows gradient descent, and solver='lbfgs' searches along lines instead. "
            "Use solver='sgd' or 'adam'."
        )
    steps: list[Step] = []
    twin, size = copy_to_fit(model), 0

    def record(step: Step, _: State | None = None) -> None:
        nonlocal size
        if len(steps) == max_steps:
            raise _Enough
        for line in _records(step):
            size += _STEP_OVERHEAD + sum(getattr(value, "size", 1) for value in line.values())
        if size > _MOST_NUMBERS:
            raise ValueError(
                f"A trace holds at most {_MOST_NUMBERS:,} numbers, which here is "
                f"{len(steps):,} steps. Give max_steps, or use fewer rows, units or epochs."
            )
        steps.append(step)

    try:
        with np.errstate(over="ignore", invalid="ignore"):
            fit_with_listener(twin.new_fit(), (X, y, sample_weight), record)
    except _Enough:
        return Trace(steps, None, [])
    except DivergenceError as error:
        return Trace(steps, None, [str(error)])
    return Trace(steps, twin, list(_notes(twin)))


def _notes(fitted: ThresholdUnits | MLP) -> Iterator[str]:
    if isinstance(fitted, Perceptron) and fitted.keep != "last":
        yield f"With keep={fitted.keep!r}, the model predicts with {numbers(fitted.w_)}."
    if isinstance(fitted, MLP) and fitted.scaled_:
        yield "The model scales its data, so activations, deltas and gradients are in scaled units."
    if isinstance(fitted, MLP) and fitted.best_epoch_ is not None:
        yield f"Early stopping kept the weights of epoch {fitted.best_epoch_}."
