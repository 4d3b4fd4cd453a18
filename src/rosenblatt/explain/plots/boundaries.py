"""The rows: behind them the model's answers, or moved as a hidden layer sees them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.animation import FuncAnimation
from matplotlib.axes import Axes
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA
from sklearn.utils.validation import check_is_fitted

from rosenblatt.estimators.mlp import MLP
from rosenblatt.estimators.threshold_units import ThresholdUnits
from rosenblatt.explain.copies import copy_to_fit, require
from rosenblatt.explain.plots.stages import drawable_rows, scatter, stage_for
from rosenblatt.explain.plots.style import axes


def boundary(model: BaseEstimator, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """A fitted model of one or two inputs: its answer at every point, behind the rows.

    One input gets a curve: a regressor's prediction, a probability, or a perceptron's net input.
    """
    check_is_fitted(model)
    stage = stage_for(model, X, y, ax)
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
    drawable_rows(X)
    camera = _Camera(max_frames)
    fitted = copy_to_fit(model)
    fit = fitted.new_fit()
    fit.after_epoch = camera.shoot
    fit.on_arrays((X, y, None))
    shots = camera.shots | {fitted.n_iter_: fitted}
    stage = stage_for(fitted, X, y, ax)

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
    scatter(ax, model, points, y)
    ax.set(xlabel=names[0], ylabel=names[1], title=f"hidden layer {number}")
    return ax


class _Camera:
    """Keeps a model's snapshots at evenly spaced epochs, however many there turn out to be."""

    def __init__(self, most: int) -> None:
        self.shots: dict[int, BaseEstimator] = {}  # by epoch, from 1
        self._most, self._epoch, self._stride = most, 0, 1

    def shoot(self, snapshot: Callable[[], BaseEstimator]) -> None:
        if self._epoch % self._stride == 0:
            self.shots[self._epoch + 1] = snapshot()
        if len(self.shots) >= self._most:
            self.shots, self._stride = dict(list(self.shots.items())[::2]), 2 * self._stride
        self._epoch += 1
