"""The network, with its weights."""

from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from rosenblatt.engine.network import Floats
from rosenblatt.estimators.mlp import MLP
from rosenblatt.estimators.threshold_units import ThresholdUnits
from rosenblatt.explain.copies import require
from rosenblatt.explain.display import number
from rosenblatt.explain.drawing import BLUE, ORANGE
from rosenblatt.explain.plots.style import as_written, axes, input_names

_MOST_LABELLED = 12  # weights in a layer
_SIGNS = {"positive": BLUE, "negative": ORANGE}
_CENTRED: Any = {"ha": "center", "va": "center", "fontsize": 8}


def network(model: ThresholdUnits | MLP, *, max_units: int = 16, ax: Axes | None = None) -> Axes:
    """A fitted model's units and weights: blue if positive, and thicker if larger in their layer.

    A small network has its weights on the lines and its biases in the units. Of a wide layer, the
    first `max_units` are drawn.
    """
    require(model, "plot.network")
    if max_units < 1:
        raise ValueError(f"max_units must be at least 1, not {max_units}.")
    if isinstance(model, ThresholdUnits):
        by_input = np.atleast_2d(model.w_).T
        layers = [(by_input[1:], by_input[0])]
    else:
        layers = list(zip(model.coefs_, model.intercepts_, strict=True))
    widths = [len(layers[0][0]), *(len(bias) for _, bias in layers)]
    counts = [min(width, max_units) for width in widths]
    heights = [((count - 1) / 2 - np.arange(count)) / count for count in counts]
    is_small = len(layers) <= 3 and all(weights.size <= _MOST_LABELLED for weights, _ in layers)
    size = 26 if is_small else min(22, 170 / max(*counts, len(layers)))
    ax = axes(ax)
    for column, (weights, bias) in enumerate(layers):
        _connect(ax, column, weights[:max_units, :max_units], heights, is_small)
        for height, value in zip(heights[column + 1], bias, strict=False) if is_small else ():
            ax.text(column + 1, height, number(value, 2), color="black", zorder=4, **_CENTRED)
    for column, ys in enumerate(heights):
        ax.scatter([column] * len(ys), ys, s=size**2, c="white", edgecolors="0.3", zorder=3)
    outputs = list(getattr(model, "classes_", ())) if widths[-1] > 1 else []
    for column, names, side in ((0, input_names(model), -1), (len(layers), outputs, 1)):
        offset, alignment = (side * (size / 2 + 4), 0), "left" if side > 0 else "right"
        look = {"ha": alignment, "va": "center", "fontsize": 9, **as_written()}
        for height, name in zip(heights[column], names, strict=False):
            ax.annotate(str(name), (column, height), offset, textcoords="offset points", **look)
    titles = ["inputs", *(f"layer {index}" for index in range(1, len(layers))), "output"]
    captions = [
        f"{title}\n{count} of {width}" if count < width else title
        for title, count, width in zip(titles, counts, widths, strict=True)
    ]
    ax.set_xticks(range(len(widths)), captions)
    ax.set_xlim(-0.15 * len(layers), 1.15 * len(layers))
    ax.set(ylim=(-0.52, 0.52), yticks=[], frame_on=False)
    ax.tick_params(length=0)
    keys = [Line2D([], [], color=colour, label=sign) for sign, colour in _SIGNS.items()]
    ax.legend(handles=keys, loc="lower center", bbox_to_anchor=(0.5, 0.97), ncols=2, frameon=False)
    return ax


def _connect(ax: Axes, column: int, weights: Floats, heights: list[Floats], is_small: bool) -> None:
    pairs, values = list(product(heights[column], heights[column + 1])), weights.ravel()
    sizes = abs(values) / (abs(values).max() or 1)
    lines = LineCollection(
        [[(column, start), (column + 1, end)] for start, end in pairs],
        colors=[BLUE if value > 0 else ORANGE if value < 0 else "grey" for value in values],
        linewidths=0.2 + sizes * min(4, 25 / len(values) ** 0.5),
    )
    lines.set_alpha((0.25 + 0.7 * sizes).tolist())
    ax.add_collection(lines)
    along = 0.5 if 1 in weights.shape else 0.3  # short of where the lines cross
    for (start, end), value in zip(pairs, values.tolist(), strict=True) if is_small else ():
        box = {"boxstyle": "round,pad=0.15", "facecolor": ax.get_facecolor(), "edgecolor": "none"}
        height = start + (end - start) * along
        ax.text(column + along, height, number(value, 3), bbox=box, **_CENTRED)
