"""The networks that a table gets, and how long each trains. docs/tables.md gives this in words."""

import math
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rosenblatt.engine.data import Matrix
from rosenblatt.engine.network import Floats

T = dict(
    width=128,
    members=6,
    rate=0.004,
    decay=0.05,
    dropc=0.1,
    dropr=0.0,
    steps=3000,
    epochs=150,
    batch=128,
    frac=0.15,
    first=1.0,
    beta2=0.95,
    act="silu",
    depth=2,
    div=8,
    patience=1.0,
    warm=0.05,
    alpha=0.0,
)
EFFORTS = {"low": 0.25, "normal": 1.0, "high": 4.0}
_FEWEST_ROWS_TO_HOLD_OUT = 40


class Recipe(NamedTuple):
    members: int
    settings: dict[str, Any]
    work: float  # multiply-adds to train one member


def can_hold_out(
    y: NDArray[Any], weights: Floats | None, fraction: float, is_classes: bool
) -> bool:
    """Whether there are rows to spare for validation, once each class has kept one."""
    counted = y if weights is None else y[weights > 0]
    spare = len(counted) - (len(np.unique(counted)) if is_classes else 0)
    return spare >= _FEWEST_ROWS_TO_HOLD_OUT and spare * fraction >= 2


def recipe(
    X: Matrix,
    y: NDArray[Any],
    weights: Floats | None,
    outputs: int,
    hidden: tuple[int, ...] | None,
    effort: float,
) -> Recipe:
    rows, hidden = X.shape[0], (T["width"],) * T["depth"] if hidden is None else hidden
    batch = int(np.clip(rows // T["div"], 16, T["batch"]))
    steps = T["steps"] * math.sqrt(effort)
    epochs = int(np.clip(round(steps * batch / rows), 2, T["epochs"] * math.sqrt(effort)))
    is_classes = y.dtype.kind == "i"
    stops_early = can_hold_out(y, weights, T["frac"], is_classes)
    settings = {
        "hidden_layer_sizes": hidden,
        "activation": T["act"],
        "alpha": T["alpha"],
        "batch_size": batch,
        "max_iter": epochs,
        "n_iter_no_change": max(1, int(epochs * T["patience"])),
        "tol": 0.0,
        "learning_rate": "cosine",
        "learning_rate_init": T["rate"],
        "warmup_fraction": T["warm"],
        "beta_2": T["beta2"],
        "weight_decay": T["decay"],
        "dropout": T["dropc"] if is_classes else T["dropr"],
        "scale": False,
    } | ({"early_stopping": True, "validation_fraction": T["frac"]} if stops_early else {})
    sizes = [inputs * units for inputs, units in pairwise((X.shape[1], *hidden, outputs))]
    return Recipe(
        max(1, round(T["members"] * math.sqrt(effort))), settings, 3.0 * sum(sizes) * rows * epochs
    )


def first_weights(widths: tuple[int, ...], seed: int) -> tuple[list[Any], list[Any]]:
    """The last layer starts at zero, so that training sets out from the plain guess."""
    generator = np.random.default_rng(seed)
    bounds = [math.sqrt(6 / sum(shape)) for shape in pairwise(widths)]
    bounds[0] *= T["first"]
    bounds[-1] = 0
    coefs = [
        generator.uniform(-bound, bound, shape)
        for bound, shape in zip(bounds, pairwise(widths), strict=True)
    ]
    return coefs, [
        generator.uniform(-bound, bound, units)
        for bound, units in zip(bounds, widths[1:], strict=True)
    ]
