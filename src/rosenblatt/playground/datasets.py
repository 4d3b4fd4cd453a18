"""Rows with two inputs: made up, or placed by hand."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rosenblatt.engine.network import Floats, Indices
from rosenblatt.playground.settings import GATES, PageSettings
from rosenblatt.training.scaling import Scaling

_CORNERS = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]])
_TEST_ROWS = 200
_UNSCALED = Scaling.none(2, np.dtype(np.float64)), Scaling.none(1, np.dtype(np.float64))


@dataclass(frozen=True, eq=False)
class PageData:
    """Rows in the user's units. The first `training` are learned, in order, and the rest test."""

    X: Floats
    y: NDArray[Any]
    training: int
    classes: NDArray[Any] | None  # None for regression
    view: tuple[tuple[float, float], ...] = ((-3, 3), (-3, 3))
    names: tuple[str, ...] = ("x₁", "x₂", "y")
    input_scaling: Scaling = _UNSCALED[0]
    target_scaling: Scaling = _UNSCALED[1]
    note: str = ""
    warnings: tuple[str, ...] = ()

    def scaled(self) -> tuple[Floats, NDArray[Any]]:
        """All the rows, as the model sees them."""
        y = apply(self.target_scaling, self.y) if self.classes is None else self.y
        return apply(self.input_scaling, self.X), y


def apply(scaling: Scaling, values: Floats) -> Floats:
    return (values - scaling.shift) * scaling.factor


def _polar(radius: Any, turns: Any) -> Floats:
    angle = 2 * np.pi * turns
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])


def _moons(label: Indices, along: Floats, _: int) -> Floats:
    return (_polar(1.6, along / 2) - [0.8, 0.4]) * (1 - 2 * label[:, None])


# Where a row lies before noise, from its class, a number from 0 to 1, and the number of classes.
_CLASSES: dict[str, Callable[[Indices, Floats, int], Floats]] = {
    "blobs": lambda label, _, count: _polar(1.6, label / count + 1 / 8),
    "circles": lambda label, along, count: _polar(2.6 * (label + 0.6) / count, along),
    "moons": _moons,
    "spirals": lambda label, along, count: _polar(
        0.25 + 2.4 * along, 3 * along / count + label / count
    ),
}
_SURFACES: dict[str, Callable[[Floats], Floats]] = {
    "wave": lambda X: np.sin(1.5 * X[:, 0] + 0.7 * X[:, 1]),
    "hill": lambda X: 2 * np.exp(-(X**2).sum(axis=1) / 3) - 1,
}


def make_data(settings: PageSettings) -> PageData:
    if settings.data == "hand":
        points = np.array(settings.points, float).reshape(-1, 3)
        labels = points[:, 2].astype(int)
        classes = np.arange(max(settings.classes, labels.max(initial=0) + 1))
        return PageData(points[:, :2], labels, len(points), classes)
    generator, count = np.random.default_rng(settings.seed), settings.rows + _TEST_ROWS
    # Dealt in turn and shuffled apart, so that each class has its share of the training rows.
    order = np.append(generator.permutation(settings.rows), np.arange(_TEST_ROWS))
    jitter = generator.standard_normal((count, 2))
    if settings.data in GATES:
        order = order % 4 if settings.noise else np.arange(4)
        X = _CORNERS[order] + 0.3 * settings.noise * jitter[: len(order)]
        y, view = np.array(GATES[settings.data])[order], ((-0.5, 1.5), (-0.5, 1.5))
        return PageData(X.round(3), y, min(settings.rows, len(order)), np.arange(2), view)
    if settings.data in _SURFACES:
        X = generator.uniform(-2.9, 2.9, (count, 2)).round(3)
        heights = _SURFACES[settings.data](X) + 0.5 * settings.noise * jitter[:, 0]
        return PageData(X, heights.round(3), settings.rows, None)
    classes = np.arange(2 if settings.data == "moons" else settings.classes)
    labels, spread = order % len(classes), 0.7 * settings.noise + 0.3 * (settings.data == "blobs")
    X = _CLASSES[settings.data](labels, generator.random(count), len(classes)) + spread * jitter
    return PageData(X.round(3), labels, settings.rows, classes)
