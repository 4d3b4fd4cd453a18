"""The rows in a plane: behind them the model's answers, or moved as a hidden layer sees them."""

from collections.abc import Callable
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.animation import FuncAnimation
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, Normalize
from scipy import sparse
from sklearn.base import BaseEstimator, is_classifier
from sklearn.decomposition import PCA
from sklearn.utils.validation import check_is_fitted

from rosenblatt.engine.network import Floats
from rosenblatt.estimators.inputs import check_finite, check_targets
from rosenblatt.estimators.mlp import MLP
from rosenblatt.estimators.sparse_inputs import sound_csr
from rosenblatt.estimators.threshold_units import ThresholdUnits
from rosenblatt.explain.copies import copy_to_fit, require
from rosenblatt.explain.drawing import BLUE, COLOURS, ORANGE, leads
from rosenblatt.explain.plots.style import as_written, axes, input_names

_SIDE = 200
_MARKERS = "so^Dv*PX<>h"  # more of these than of colours, so that a pair is seldom repeated
_SHADES = LinearSegmentedColormap.from_list("rosenblatt", [ORANGE, "#f7f7f7", BLUE])


def boundary(model: BaseEstimator, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """A fitted model of two inputs: its answer at every point, behind the rows."""
    check_is_fitted(model)
    stage = _Stage(model, X, y, ax)
    stage.paint(model)
    return stage.ax


class Animation(FuncAnimation):
    """An animation that plays in a notebook or after `pyplot.show()`, or can `save` to a file."""

    axes: Axes

    def _repr_html_(self) -> str:
        return self.to_jshtml()


def animate(
    model: ThresholdUnits | MLP, X: Any, y: Any, *, max_frames: int = 60, ax: Axes | None = None
) -> Animation:
    """The boundary, epoch by epoch, as a copy of the model is fitted.

    The result plays in a notebook or after `pyplot.show()`, has the `axes`, and can
    `save("name.gif")`. A long fit is shown in at most `max_frames` evenly spaced epochs.
    """
    require(model, "plot.animate")
    if max_frames < 2:
        raise ValueError(f"max_frames must be at least 2, not {max_frames}.")
    _two_columns(X)
    camera = _Camera(max_frames)
    fitted = copy_to_fit(model)
    fit = fitted.new_fit()
    fit.after_epoch = camera.shoot
    fit.on_arrays((X, y, None))
    shots = camera.shots | {fitted.n_iter_: fitted}
    stage = _Stage(fitted, X, y, ax)

    def show(epoch: int) -> list[Any]:
        stage.ax.set_title(f"epoch {epoch}")
        return stage.paint(shots[epoch])

    figure: Any = stage.ax.get_figure()
    interval = max(80, min(600, 4000 // len(shots)))
    animation = Animation(figure, show, list(shots), interval=interval)
    animation.axes = stage.ax
    return animation


def hidden(model: MLP, X: Any, y: Any, *, layer: int = -1, ax: Axes | None = None) -> Axes:
    """The rows as a hidden layer sees them: `layer` counts from 1, or from −1 for the last.

    More than two units are shown by their first two principal components.
    """
    require(model, "plot.hidden", MLP)
    layers = model.hidden_activations(X)
    if not 1 <= abs(layer) <= len(layers):
        raise ValueError(f"The network has {len(layers)} hidden layer(s), so no layer {layer}.")
    number = layer if layer > 0 else len(layers) + 1 + layer
    values = layers[number - 1]
    if values.shape[1] > 2 and len(values) > 1 and np.ptp(values, axis=0).any():
        points, names = PCA(2, random_state=0).fit_transform(values), ["component 1", "component 2"]
    elif values.shape[1] > 1:
        points, names = values[:, :2], ["unit 1", "unit 2"]
    else:
        points, names = np.column_stack([values, np.arange(len(values))]), ["unit 1", "row"]
    ax = axes(ax)
    _scatter(ax, model, points, y)
    ax.set(xlabel=names[0], ylabel=names[1], title=f"hidden layer {number}")
    return ax


class _Camera:
    """It keeps evenly spaced epochs, however many there turn out to be."""

    def __init__(self, most: int) -> None:
        self.shots: dict[int, BaseEstimator] = {}  # by epoch, from 1
        self._most, self._epoch, self._stride = most, 0, 1

    def shoot(self, snapshot: Callable[[], BaseEstimator]) -> None:
        if self._epoch % self._stride == 0:
            self.shots[self._epoch + 1] = snapshot()
        if len(self.shots) >= self._most:
            self.shots, self._stride = dict(list(self.shots.items())[::2]), 2 * self._stride
        self._epoch += 1


def _two_columns(X: Any) -> Floats:
    points = np.asarray(sound_csr(X, "X").toarray() if sparse.issparse(X) else X, float)
    if points.ndim != 2 or points.shape[1] != 2 or not len(points):
        raise ValueError(
            f"A boundary needs rows of two columns, but X has shape {points.shape}. "
            "Fit on two of them, or see plot.hidden."
        )
    check_finite(points, "X")
    return points


def _scatter(ax: Axes, model: BaseEstimator, points: Floats, y: Any) -> Normalize | None:
    """Draw the rows. For regression, returns the scale of the colours."""
    targets = check_targets(model, y, len(points))
    if targets.ndim > 1:
        raise ValueError(f"The plot shows one target, but y has shape {targets.shape}.")
    look: Any = {"s": 90 if len(points) <= 10 else 20, "linewidths": 0.5, "zorder": 3}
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


class _Stage:
    """Axes with the rows, behind which a model's answers can be painted."""

    def __init__(self, model: BaseEstimator, X: Any, y: Any, ax: Axes | None) -> None:
        points, names = _two_columns(X), input_names(model)
        margins = np.ptp(points, axis=0) * (0.3 if len(points) <= 10 else 0.08)
        margins[margins == 0] = 1
        low, high = points.min(axis=0) - margins, points.max(axis=0) + margins
        self._ticks = np.linspace(low, high, _SIDE).T
        self._grid: Any = np.column_stack([part.ravel() for part in np.meshgrid(*self._ticks)])
        if hasattr(model, "feature_names_in_"):
            self._grid = pd.DataFrame(self._grid, columns=names)
        self.ax = axes(ax)
        self._scale = _scatter(self.ax, model, points, y)
        self.ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
        self.ax.set_xlabel(names[0], **as_written())
        self.ax.set_ylabel(names[1], **as_written())
        self._painted: list[Any] = []

    def paint(self, model: BaseEstimator) -> list[Any]:
        """Paint the model's answers, in place of the last."""
        ax, painted, (across, up) = self.ax, self._painted, self._ticks
        while painted:
            painted.pop().remove()
        if self._scale:
            heights = model.predict(self._grid).reshape(_SIDE, _SIDE)
            painted.append(ax.contourf(across, up, heights, 24, cmap=_SHADES, norm=self._scale))
            return painted
        for lead, colour in zip(_surfaces(model, self._grid), cycle(COLOURS)):
            if lead.max() > 0:
                levels = [0, lead.max()]
                painted.append(ax.contourf(across, up, lead, levels, colors=[colour], alpha=0.22))
            if lead.max() > 0 > lead.min():
                painted.append(ax.contour(across, up, lead, [0], colors="0.2", linewidths=1))
        return painted


def _surfaces(model: BaseEstimator, grid: Any) -> Floats:
    """A surface for each class, which is above zero where that class is the answer."""
    scores = getattr(model, "decision_function", None) or model.predict_proba
    values = np.asarray(scores(grid), float).reshape(len(grid), -1)
    if values.shape[1] == 1:  # a lone unit answers "no" at zero
        values = np.hstack([np.full_like(values, np.finfo(float).tiny), values])
    return leads(values).T.reshape(-1, _SIDE, _SIDE)
