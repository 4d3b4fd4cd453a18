"""Errors and losses by epoch, and gradients by layer."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from rosenblatt.estimators.mlp import MLP
from rosenblatt.estimators.threshold_units import ThresholdUnits
from rosenblatt.explain.copies import require, state_and_examples
from rosenblatt.explain.drawing import BLUE, ORANGE
from rosenblatt.explain.gradients import gradient_sizes
from rosenblatt.explain.plots.style import axes
from rosenblatt.training.history import DivergenceError

_MOST_MARKERS = 40


def _curve(ax: Axes, values: Sequence[float], last: int, **style: Any) -> None:
    """Draw the values at whole numbers that end at `last`."""
    marker = "o" if len(values) <= _MOST_MARKERS else None
    ax.plot(range(last - len(values) + 1, last + 1), values, marker=marker, markersize=4, **style)
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    ax.spines[["top", "right"]].set_visible(False)


def errors(model: ThresholdUnits, *, ax: Axes | None = None) -> Axes:
    """A fitted perceptron's number of updates in each epoch."""
    require(model, "plot.errors (see also plot.losses)", ThresholdUnits)
    model.get_fitted()
    ax = axes(ax)
    _curve(ax, model.errors_, len(model.errors_), color=BLUE, clip_on=False)
    ax.yaxis.set_major_locator(MaxNLocator("auto", integer=True))
    ax.set(xlabel="epoch", ylabel="errors", ylim=(0, max([1, *model.errors_]) * 1.08))
    return ax


def losses(model: MLP | DivergenceError, *, ax: Axes | None = None) -> Axes:
    """A fitted network's loss in each epoch, with its validation loss and the epoch that was kept.

    Given the error of a fit that diverged, it draws that fit's loss on a logarithmic scale.
    """
    if isinstance(model, DivergenceError):
        ax = axes(ax)
        _curve(ax, model.loss_curve_, len(model.loss_curve_), color=ORANGE, label="diverged")
        ax.set(xlabel="epoch", ylabel="loss", yscale="log")
        return ax
    require(model, "plot.losses (see also plot.errors)", MLP)
    model.get_fitted()
    ax, last = axes(ax), len(model.loss_curve_)
    _curve(ax, model.loss_curve_, last, color=BLUE, label="training")
    if validation := model.validation_loss_curve_:
        _curve(ax, validation, last, color=ORANGE, linestyle="--", label="validation")
        if model.best_epoch_ is not None:
            ax.axvline(model.best_epoch_, color="grey", linestyle=":", label="kept")
        ax.legend(frameon=False)
    ax.set(xlabel="iteration" if model.solver == "lbfgs" else "epoch", ylabel="loss")
    ax.set_ylim(bottom=0, auto=None)
    return ax


def gradients(
    model: MLP, X: Any, y: Any, *, label: str | None = None, ax: Axes | None = None
) -> Axes:
    """The root mean square of each layer's weight gradient, now or where `fit` would start.

    To compare networks, draw them on one `ax`, each with a `label`.
    """
    require(model, "plot.gradients", MLP)
    sizes = gradient_sizes(*state_and_examples(model, X, y))
    ax = axes(ax)
    look = {"color": (BLUE, ORANGE)[len(ax.lines)]} if len(ax.lines) < 2 else {}
    _curve(ax, sizes, len(sizes), label=label, **look)
    ax.set(xlabel="layer", ylabel="gradient (root mean square)")
    ax.set_yscale("log" if any(sizes) else "linear")
    if label:
        ax.legend(frameon=False)
    return ax
