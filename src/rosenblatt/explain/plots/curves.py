"""Errors and losses by epoch, and gradients by layer."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from rosenblatt.estimators.mlp import MLP
from rosenblatt.estimators.threshold_units import ThresholdUnits
from rosenblatt.explain.copies import require, state_and_examples
from rosenblatt.explain.drawing import BLUE, COLOURS, ORANGE
from rosenblatt.explain.gradients import gradient_sizes
from rosenblatt.explain.plots.style import axes
from rosenblatt.training.history import DivergenceError

_MOST_MARKERS = 40
_LARGEST_LOSS = 1e100  # nearer to the largest float, a logarithmic axis overflows


def _curve(ax: Axes, values: Sequence[float], last: int, **style: Any) -> None:
    """Draw the values at whole numbers that end at `last`."""
    marker = "o" if len(values) <= _MOST_MARKERS else None
    ax.plot(range(last - len(values) + 1, last + 1), values, marker=marker, markersize=4, **style)
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    ax.spines[["top", "right"]].set_visible(False)


def _next_colour(ax: Axes) -> str:
    """So that each model on the axes has its own."""
    used = [line.get_color() for line in ax.lines]
    return min((BLUE, *COLOURS), key=used.count)


def errors(model: ThresholdUnits, *, ax: Axes | None = None) -> Axes:
    """A fitted perceptron's number of updates in each epoch."""
    require(model, "plot.errors (see also plot.losses)", ThresholdUnits)
    model.get_fitted()
    ax = axes(ax)
    _curve(ax, model.errors_, len(model.errors_), color=BLUE, clip_on=False)
    ax.yaxis.set_major_locator(MaxNLocator("auto", integer=True))
    ax.set(xlabel="epoch", ylabel="errors", ylim=(0, max([1, *model.errors_]) * 1.08))
    return ax


def losses(
    model: MLP | DivergenceError, *, label: str | None = None, ax: Axes | None = None
) -> Axes:
    """A fitted network's loss in each epoch, with its validation loss and the epoch that was kept.

    Given the error of a fit that diverged, it draws that fit's loss on a logarithmic scale.
    To compare networks, draw them on one `ax`, each with a `label`.
    """
    if isinstance(model, DivergenceError):
        ax = axes(ax)
        shown = list(takewhile(lambda loss: loss <= _LARGEST_LOSS, model.loss_curve_))
        _curve(ax, shown, len(shown), color=_next_colour(ax), label=label or "diverged")
        ax.set(xlabel="epoch", ylabel="loss", yscale="log")
        if label:
            ax.legend(frameon=False)
        return ax
    require(model, "plot.losses (see also plot.errors)", MLP)
    model.get_fitted()
    ax, last = axes(ax), len(model.loss_curve_)
    colour = _next_colour(ax)
    _curve(ax, model.loss_curve_, last, color=colour, label=label or "training")
    if validation := model.validation_loss_curve_:
        # Among several networks, a colour must stand for one of them.
        colour, name = (colour, f"{label}, validation") if label else (ORANGE, "validation")
        _curve(ax, validation, last, color=colour, linestyle="--", label=name)
        if model.best_epoch_ is not None:
            ax.axvline(model.best_epoch_, color="grey", linestyle=":", label="kept")
    if label or validation:
        ax.legend(frameon=False)
    ax.set(xlabel="iteration" if model.solver == "lbfgs" else "epoch", ylabel="loss")
    ax.update_datalim([(last, 0)])  # so that a flat curve, too, has room above it
    ax.autoscale_view()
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
    _curve(ax, sizes, len(sizes), color=_next_colour(ax), label=label)
    ax.set(xlabel="layer", ylabel="gradient (root mean square)")
    ax.set_yscale("log" if any(sizes) else "linear")
    if label:
        ax.legend(frameon=False)
    return ax
