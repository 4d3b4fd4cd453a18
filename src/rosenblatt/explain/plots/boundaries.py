"""The rows in a plane: behind them the model's answers, or moved as a hidden layer sees them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.animation import FuncAnimation
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, Normalize
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.callback import FitCallback
from sklearn.decomposition import PCA
from sklearn.utils.validation import check_is_fitted

from rosenblatt.engine.network import Floats
from rosenblatt.estimators.inputs import check_finite, check_targets
from rosenblatt.estimators.mlp import MLP
from rosenblatt.estimators.perceptron import Perceptron
from rosenblatt.estimators.sparse_inputs import sound_csr
from rosenblatt.explain.copies import copy_to_fit, require
from rosenblatt.explain.drawing import BLUE, COLOURS, ORANGE, leads
from rosenblatt.explain.plots.style import as_written, axes, input_names

_SIDE = 200
_MARKERS = "so^Dv*PX<>h"  # more of these than of colours, so that a pair is seldom repeated
_SHADES = LinearSegmentedColormap.from_list("rosenblatt", [ORANGE, "#f7f7f7", BLUE])


def boundary(model: Any, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """A fitted model of two inputs: its answer at every point, behind the rows."""
    check_is_fitted(model)
    ax, paint = _stage(model, X, y, ax)
    paint(model)
    return ax


class Animation(FuncAnimation):
    """Plays in a notebook or after `pyplot.show()`, and `save` writes it to a file."""

    axes: Axes

    def _repr_html_(self) -> str:
        return self.to_jshtml()


def animate(
    model: Perceptron | MLP, X: Any, y: Any, *, max_frames: int = 60, ax: Axes | None = None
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
    fitted = copy_to_fit(model).set_callbacks(camera)
    fitted.new_fit().on_arrays((X, y, None))
    shots = [shot for shot in camera.shots if shot[0] < fitted.n_iter_] + [(fitted.n_iter_, fitted)]
    stage, paint = _stage(fitted, X, y, ax)

    def show(shot: tuple[int, Any]) -> list[Any]:
        stage.set_title(f"epoch {shot[0]}")
        return paint(shot[1])

    figure: Any = stage.get_figure()
    animation = Animation(figure, show, shots, interval=max(80, min(600, 4000 // len(shots))))
    animation.axes = stage
    return animation


def hidden(model: MLP, X: Any, y: Any, *, layer: int = -1, ax: Axes | None = None) -> Axes:
    """The rows as a hidden layer sees them: `layer` counts from 1, or from −1 for the last.

    More than two units are shown by their first two principal components.
    """
    require(model, "plot.hidden", perceptron=False)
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


class _Camera(FitCallback):  # type: ignore[misc]
    """A scikit-learn callback that keeps evenly spaced epochs, however many there turn out to be."""

    def __init__(self, most: int) -> None:
        self.shots: list[tuple[int, Any]] = []
        self._most, self._epoch, self._stride = most, 0, 1

    def setup(self, estimator: Any, context: Any) -> None: ...
    def teardown(self, estimator: Any, context: Any) -> None: ...
    def on_fit_task_begin(self, estimator: Any, context: Any) -> None: ...

    def on_fit_task_end(
        self, estimator: Any, context: Any, *, fitted_estimator: Any = None
    ) -> None:
        if context.task_name != "iteration" or fitted_estimator is None:
            return
        if self._epoch % self._stride == 0:
            self.shots.append((self._epoch + 1, fitted_estimator))
        if len(self.shots) >= self._most:
            self.shots, self._stride = self.shots[::2], 2 * self._stride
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


def _scatter(ax: Axes, model: Any, points: Floats, y: Any) -> Normalize | None:
    """For regression, returns the scale of the colours."""
    targets = check_targets(model, y, len(points))
    if targets.ndim > 1:
        raise ValueError(f"The plot shows one target, but y has shape {targets.shape}.")
    look: Any = {"s": 90 if len(points) <= 10 else 20, "linewidths": 0.5, "zorder": 3}
    if not is_classifier(model):
        dots = ax.scatter(
            points[:, 0], points[:, 1], c=targets, cmap=_SHADES, edgecolors="grey", **look
        )
        ax.figure.colorbar(dots, ax=ax)
        return dots.norm  # type: ignore[return-value]
    labels = list(dict.fromkeys([*model.classes_.tolist(), *targets.tolist()]))
    marks = [
        ax.scatter(
            *points[targets == label].T, color=COLOURS[index % len(COLOURS)],
            marker=_MARKERS[index % len(_MARKERS)], edgecolors="white", **look,
        )
        for index, label in enumerate(labels)
    ]  # fmt: skip
    legend = ax.legend(
        marks, ["class"] * len(marks), loc="upper left", bbox_to_anchor=(1, 1), frameon=False
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=str(label), **as_written())
    return None


def _stage(model: Any, X: Any, y: Any, ax: Axes | None) -> tuple[Axes, Callable[[Any], list[Any]]]:
    """Draws the rows. The function paints a model's answers behind them, in place of the last."""
    points, names = _two_columns(X), input_names(model)
    margins = np.ptp(points, axis=0) * (0.3 if len(points) <= 10 else 0.08)
    margins[margins == 0] = 1
    across, up = np.linspace(points.min(axis=0) - margins, points.max(axis=0) + margins, _SIDE).T
    grid: Any = np.column_stack([part.ravel() for part in np.meshgrid(across, up)])
    if hasattr(model, "feature_names_in_"):
        grid = pd.DataFrame(grid, columns=names)
    stage = axes(ax)
    scale = _scatter(stage, model, points, y)
    stage.set(xlim=across[[0, -1]], ylim=up[[0, -1]])
    stage.set_xlabel(names[0], **as_written())
    stage.set_ylabel(names[1], **as_written())
    painted: list[Any] = []

    def paint(fitted: Any) -> list[Any]:
        while painted:
            painted.pop().remove()
        if scale:
            heights = fitted.predict(grid).reshape(_SIDE, _SIDE)
            painted.append(stage.contourf(across, up, heights, 24, cmap=_SHADES, norm=scale))
            return painted
        for index, lead in enumerate(_surfaces(fitted, grid)):
            if lead.max() > 0:
                colour = [COLOURS[index % len(COLOURS)]]
                painted.append(
                    stage.contourf(across, up, lead, [0, lead.max()], colors=colour, alpha=0.22)
                )
            if lead.max() > 0 > lead.min():
                painted.append(stage.contour(across, up, lead, [0], colors="0.2", linewidths=1))
        return painted

    return stage, paint


def _surfaces(model: Any, grid: Any) -> Floats:
    """For each class, a surface that is above zero where it is the answer."""
    scores = getattr(model, "decision_function", None) or model.predict_proba
    values = np.asarray(scores(grid), float).reshape(len(grid), -1)
    if values.shape[1] == 1:  # a lone unit answers "no" at zero
        values = np.hstack([np.full_like(values, np.finfo(float).tiny), values])
    return leads(values).T.reshape(-1, _SIDE, _SIDE)
