"""Axes with the rows of one or two inputs, behind which a model's answers can be painted."""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, Normalize
from scipy import sparse
from sklearn.base import BaseEstimator, is_classifier

from rosenblatt.engine.network import Floats
from rosenblatt.estimators.inputs import check_finite, check_targets
from rosenblatt.estimators.sparse_inputs import sound_csr
from rosenblatt.explain.drawing import BLUE, COLOURS, ORANGE, leads
from rosenblatt.explain.plots.style import as_written, axes, input_names

_SIDE = 200
_FEW_ROWS = 10
_MARKERS = "so^Dv*PX<>h"  # more of these than of colours, so that a pair is seldom repeated
_SHADES = LinearSegmentedColormap.from_list("rosenblatt", [ORANGE, "#f7f7f7", BLUE])


def drawable_rows(X: Any) -> Floats:
    points = np.asarray(sound_csr(X, "X").toarray() if sparse.issparse(X) else X, float)
    if points.ndim != 2 or points.shape[1] not in (1, 2) or not len(points):
        remedy = "Fit on one or two of them, or see plot.hidden."
        if points.ndim == 1:
            remedy = "For one input, give np.reshape(X, (-1, 1))."
        raise ValueError(
            f"A boundary needs rows of one or two columns, but X has shape {points.shape}. {remedy}"
        )
    check_finite(points, "X")
    return points


def scatter(ax: Axes, model: BaseEstimator, points: Floats, y: Any) -> Normalize | None:
    """Draw the rows. For regression, returns the scale of the colours."""
    targets, look = _one_target(model, y, len(points)), _dots(len(points))
    if not is_classifier(model):
        across, up = points.T
        dots = ax.scatter(across, up, c=targets, cmap=_SHADES, edgecolors="grey", **look)
        ax.figure.colorbar(dots, ax=ax)
        return dots.norm  # type: ignore[return-value]
    labels = list(dict.fromkeys([*model.classes_.tolist(), *targets.tolist()]))
    marks = []
    for label, colour, marker in zip(labels, cycle(COLOURS), cycle(_MARKERS)):
        own = points[targets == label]
        marks.append(ax.scatter(*own.T, color=colour, marker=marker, edgecolors="white", **look))
    names = list(map(str, labels))
    legend = ax.legend(marks, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    for text in legend.get_texts():
        text.set(**as_written())
    return None


def stage_for(model: BaseEstimator, X: Any, y: Any, ax: Axes | None) -> "Stage":
    points = drawable_rows(X)
    if points.shape[1] != model.n_features_in_:
        raise ValueError(
            f"The model takes {model.n_features_in_} input(s), but X has shape {points.shape}."
        )
    kind = _Plane if points.shape[1] == 2 else _ClassLine if is_classifier(model) else _NumberLine
    return kind(model, points, y, ax)


class Stage:
    """A grid of inputs that covers the rows, and the axes on which both are drawn."""

    def __init__(self, model: BaseEstimator, points: Floats, y: Any, ax: Axes | None) -> None:
        names = input_names(model)
        low, high = _limits(points)
        self._ticks = np.linspace(low, high, _SIDE).T
        self._grid: Any = np.column_stack([part.ravel() for part in np.meshgrid(*self._ticks)])
        if hasattr(model, "feature_names_in_"):
            self._grid = pd.DataFrame(self._grid, columns=names)
        self.ax = axes(ax)
        upward_name, (bottom, top) = self._draw_rows(model, points, y)
        self.ax.set(xlim=self._ticks[0][[0, -1]], ylim=(bottom, top))
        self.ax.set_xlabel(names[0], **as_written())
        self.ax.set_ylabel(upward_name, **as_written())
        self._painted: list[Any] = []

    def paint(self, model: BaseEstimator) -> list[Any]:
        """Paint the model's answers, in place of the last."""
        for artist in self._painted:
            artist.remove()
        self._painted = self._draw_answers(model)
        return self._painted

    def _draw_rows(self, model: BaseEstimator, points: Floats, y: Any) -> tuple[str, Floats]:
        """Returns the name and the limits of the upward axis."""
        raise NotImplementedError

    def _draw_answers(self, model: BaseEstimator) -> list[Any]:
        raise NotImplementedError

    def _shade_classes(self, up: Any, surfaces: Floats) -> list[Any]:
        ax, across, painted = self.ax, self._ticks[0], []
        for lead, colour in zip(surfaces, cycle(COLOURS)):
            if lead.max() > 0:
                levels = [0, lead.max()]
                painted.append(ax.contourf(across, up, lead, levels, colors=[colour], alpha=0.22))
            if lead.max() > 0 > lead.min():
                painted.append(ax.contour(across, up, lead, [0], colors="0.2", linewidths=1))
        return painted


class _Plane(Stage):
    """Two inputs: the answer is a colour."""

    def _draw_rows(self, model: BaseEstimator, points: Floats, y: Any) -> tuple[str, Floats]:
        self._scale = scatter(self.ax, model, points, y)
        return input_names(model)[1], self._ticks[1][[0, -1]]

    def _draw_answers(self, model: BaseEstimator) -> list[Any]:
        across, up = self._ticks
        if self._scale:
            heights = model.predict(self._grid).reshape(_SIDE, _SIDE)
            return [self.ax.contourf(across, up, heights, 24, cmap=_SHADES, norm=self._scale)]
        return self._shade_classes(up, _surfaces(model, self._grid).reshape(-1, _SIDE, _SIDE))


class _NumberLine(Stage):
    """One input of a regressor: the prediction is a curve through the rows."""

    def _draw_rows(self, model: BaseEstimator, points: Floats, y: Any) -> tuple[str, Floats]:
        targets = _one_target(model, y, len(points)).astype(float)
        self.ax.scatter(points[:, 0], targets, color=BLUE, edgecolors="white", **_dots(len(points)))
        heights = np.append(targets, model.predict(self._grid))
        return str(getattr(y, "name", None) or "y"), _limits(heights)

    def _draw_answers(self, model: BaseEstimator) -> list[Any]:
        heights = model.predict(self._grid)
        return self.ax.plot(self._ticks[0], heights, color=ORANGE, linewidth=2, zorder=4)


class _ClassLine(Stage):
    """One input of a classifier: bands of colour, under curves of probability or net input."""

    def _draw_rows(self, model: BaseEstimator, points: Floats, y: Any) -> tuple[str, Floats]:
        curves, heights = self._curves(model), np.zeros(len(points))
        name = "net input − threshold" if getattr(model, "thresholds", 0) else "net input"
        extent = np.append(curves, 0)
        if hasattr(model, "predict_proba"):
            # A row lies where its curve would be, if the model were sure and right.
            name, extent, heights = "probability", np.linspace(0, 1, _SIDE), heights + 1
            if len(curves) == 1:
                name = f"probability of {model.classes_[-1]}"
                heights *= _one_target(model, y, len(points)) == model.classes_[-1]
        scatter(self.ax, model, np.column_stack([points, heights]), y)
        return name, _limits(extent)

    def _draw_answers(self, model: BaseEstimator) -> list[Any]:
        bands = _surfaces(model, self._grid)[:, None].repeat(2, axis=1)
        painted, curves = self._shade_classes(self.ax.get_ylim(), bands), self._curves(model)
        for curve, colour in zip(curves, cycle(COLOURS if len(curves) > 1 else ["0.2"])):
            painted += self.ax.plot(self._ticks[0], curve, color=colour, linewidth=2)
        return painted

    def _curves(self, model: BaseEstimator) -> Floats:
        """One for each class, or of two classes, for the second."""
        curves = _scores(model, self._grid, "predict_proba", "decision_function").T
        return curves[1:] if len(curves) == 2 else curves


def _limits(values: Floats) -> Floats:
    """The low and the high end of each column, with a margin."""
    margins = np.ptp(values, axis=0) * (0.3 if len(values) <= _FEW_ROWS else 0.08)
    margins = np.where(margins == 0, 1, margins)
    return np.array([values.min(axis=0) - margins, values.max(axis=0) + margins])


def _dots(count: int) -> dict[str, Any]:
    return {"s": 90 if count <= _FEW_ROWS else 20, "linewidths": 0.5, "zorder": 3}


def _one_target(model: BaseEstimator, y: Any, count: int) -> Any:
    targets = check_targets(model, y, count)
    if targets.ndim > 1:
        raise ValueError(f"The plot shows one target, but y has shape {targets.shape}.")
    return targets


def _scores(model: BaseEstimator, grid: Any, preferred: str, otherwise: str) -> Floats:
    method = getattr(model, preferred, None) or getattr(model, otherwise)
    return np.asarray(method(grid), float).reshape(len(grid), -1)


def _surfaces(model: BaseEstimator, grid: Any) -> Floats:
    """A row for each class, which is above zero where that class is the answer."""
    values = _scores(model, grid, "decision_function", "predict_proba")
    if values.shape[1] == 1:  # a lone unit answers "no" at zero
        values = np.hstack([np.full_like(values, np.finfo(float).tiny), values])
    return leads(values).T
