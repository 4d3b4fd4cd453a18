"""The networks that a table gets, and how long each trains. docs/tables.md gives this in words."""

import math
import statistics
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from rosenblatt.engine.network import Floats
from rosenblatt.tables.trainers import Trainer
from rosenblatt.training.memory import require_memory

EFFORTS = {"low": 0.25, "normal": 1.0, "high": 4.0}

_HIDDEN = (128, 128)
# Members take these in turn: smooth and sharp networks err differently.
_STYLES = (("silu", 0.015), ("relu", 0.01))
_LINEAR_RATE = 0.07
_STEPS, _MOST_EPOCHS, _FEWEST_EPOCHS = 1600, 150, 3
_USUAL_ROWS = 10_000  # beyond these, batches grow and there are more of them
_SMALL_TABLE = 2000  # rows, below which members are cheap and their errors vary most
_HUGE_TABLE = 3_000_000  # rows, from which one epoch may be enough
_HELD_OUT, _MOST_HELD_OUT = 0.12, 20_000
_PRIOR = 0.1  # the L2 penalty, against the loss summed over all the rows


class Recipe(NamedTuple):
    members: int
    scouts: int  # the first members, which show how long the rest should train
    epochs: int
    widths: tuple[int, ...]
    epoch_work: float  # multiply-adds
    shared: dict[str, Any]

    def settings(self, member: int, seed: int) -> dict[str, Any]:
        activation, rate = _STYLES[member % len(_STYLES)]
        return self.shared | {
            "activation": activation,
            "learning_rate_init": rate,
            "max_iter": self.epochs,
            "n_iter_no_change": max(2, int(0.4 * self.epochs)),
            "initial_weights": _first_weights(self.widths, seed),
            "random_state": seed,
        }

    def linear_settings(self, seed: int, rows: int) -> dict[str, Any]:
        """Ridge or logistic regression by minibatches, for rows that are not all at hand."""
        return {
            name: self.shared[name] for name in ("batch_size", "tol", "learning_rate", "beta_2")
        } | {
            "alpha": self.shared["batch_size"] / rows,
            "learning_rate_init": _LINEAR_RATE,
            "max_iter": self.epochs,
            "n_iter_no_change": math.inf,
            "initial_weights": _first_weights(self.widths, seed),
        }

    def after_scouting(self, best_epochs: Sequence[int | None]) -> "Recipe":
        """A noisy table overfits early. Its networks do better if the rate has fallen by then."""
        enough = 2 * statistics.median(epoch or self.epochs for epoch in best_epochs)
        return self._replace(epochs=int(min(self.epochs, max(enough, _FEWEST_EPOCHS))))


def recipe(
    trainer: Trainer,
    features: int,
    hidden: tuple[int, ...] | None,
    outputs: int,
    is_classes: bool,
    effort: float,
) -> Recipe:
    """Effort goes half into more members, and half into longer training."""
    rows, more = trainer.rows, math.sqrt(effort)
    growth = max(1, rows / _USUAL_ROWS)
    batch = min(rows, int(np.clip(rows // 8, 16, min(128 * growth**0.3, 512))))
    steps = _STEPS * growth**0.4 * more
    fewest = _FEWEST_EPOCHS if rows < _HUGE_TABLE else 1
    epochs = max(fewest, round(min(steps * batch / rows, _MOST_EPOCHS * more)))
    widths = (features, *(_HIDDEN if hidden is None else hidden), outputs)
    shared = {
        "hidden_layer_sizes": widths[1:-1],
        "alpha": _PRIOR * batch / rows,
        "batch_size": batch,
        "tol": 0.0,
        "learning_rate": "cosine",
        "warmup_fraction": 0.05,
        "beta_2": 0.95,
        "weight_decay": 0.05,
        "dropout": 0.1 if is_classes else 0.0,
        "scale": False,
    }
    if trainer.can_hold_out:
        shared |= {
            "early_stopping": True,
            "validation_fraction": min(_HELD_OUT, _MOST_HELD_OUT / rows),
        }
    members, scouts = (12, 4) if rows < _SMALL_TABLE else (4, 2)
    members, size = 2 * max(1, round(members * more / 2)), sum(map(math.prod, pairwise(widths)))
    require_memory(
        (12 * members + 60) * size,
        f"Training {members} networks of {widths} units",
        "Make the hidden layers smaller.",
    )
    return Recipe(members, scouts, epochs, widths, 3.0 * rows * size, shared)


def _first_weights(widths: tuple[int, ...], seed: int) -> tuple[list[Floats], list[Floats]]:
    """The last layer starts at zero, so that training sets out from the plain guess."""
    generator, shapes = np.random.default_rng(seed), list(pairwise(widths))
    bounds = [*(math.sqrt(6 / sum(shape)) for shape in shapes[:-1]), 0]
    layers = [
        (generator.uniform(-bound, bound, shape), generator.uniform(-bound, bound, shape[1]))
        for bound, shape in zip(bounds, shapes, strict=True)
    ]
    return [weights for weights, _ in layers], [bias for _, bias in layers]
