"""The networks that a table gets, and how long each trains. docs/tables.md gives this in words."""

import math
import os
import statistics
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from rosenblatt.engine.losses import LOSSES
from rosenblatt.engine.network import Floats
from rosenblatt.estimators.schema import Task
from rosenblatt.tables.encoder import TableEncoder
from rosenblatt.training.datasets import Dataset, InMemory
from rosenblatt.training.memory import require_memory


def K(name, default):
    return type(default)(os.environ.get(name, default))


_HIDDEN = (K("H1", 128), K("H2", 128))
# Members take these in turn: smooth and sharp networks err differently.
_STYLES = (("silu", 0.015 * K("LR", 0.7)), ("relu", 0.01 * K("LR", 0.7)))
_LINEAR_RATE = 0.07
_STEPS, _MOST_EPOCHS, _FEWEST_EPOCHS = K("STEPS", 1600), K("ME", 150), 3
_USUAL_ROWS = 10_000  # beyond these, batches grow and there are more of them
_SMALL_TABLE = 2000  # rows, below which members are cheap and their errors vary most
_HUGE_TABLE = 3_000_000  # rows, from which one epoch may be enough
_HELD_OUT, _MOST_HELD_OUT = K("HO", 0.15), 20_000
_FEWEST_ROWS_TO_HOLD_OUT = 40
_LARGEST_FOR_LBFGS = 2**27  # bytes of features, which any route can bring into memory
_PRIOR = K("PRIOR", 0.1)  # the L2 penalty, against the loss summed over all the rows
_RARE = K("RARE", 10)


class Recipe(NamedTuple):
    """It depends on the table's size and the settings alone, and so is the same on every route."""

    rows: int
    task: Task
    quantile: float
    widths: tuple[int, ...]
    bytes_per_row: int  # of features
    can_hold_out: bool  # whether there are rows to spare for early stopping
    batch_size: int
    epochs: int
    members: int
    scouts: int  # which come first, in pairs, and show how the members should train

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        encoder: TableEncoder,
        task: Task,
        hidden: Any,
        effort: float,
        quantile: float,
    ) -> "Recipe":
        """Effort goes half into more members, and half into longer training."""
        rows, more = dataset.rows, math.sqrt(effort)
        growth = max(1, rows / _USUAL_ROWS)
        batch = min(rows, int(np.clip(rows // 8, 16, min(K("BS", 128) * growth**0.3, 512))))
        steps, fewest = _STEPS * growth**0.4 * more, _FEWEST_EPOCHS if rows < _HUGE_TABLE else 1
        epochs = max(fewest, round(min(steps * batch / rows, _MOST_EPOCHS * more)))
        hidden = np.atleast_1d(_HIDDEN if hidden is None else hidden).astype(int).tolist()
        widths = (encoder.width, *hidden, task.outputs)
        members, scouts = (
            (K("MS", 8), K("SS", 4)) if rows < _SMALL_TABLE else (K("ML", 4), K("SL", 4))
        )
        members = 2 * max(1, round(members * more / 2))
        require_memory(
            (60 * members + 12) * sum(map(math.prod, pairwise(widths))),
            f"Training {members} networks of {widths} units",
            "Make the hidden layers smaller.",
        )
        weights = dataset.sample().weights if isinstance(dataset, InMemory) else None
        spare = (rows if weights is None else np.count_nonzero(weights)) - task.class_count
        can_hold_out, size = bool(spare >= _FEWEST_ROWS_TO_HOLD_OUT), encoder.bytes_per_row
        return cls(rows, task, quantile, widths, size, can_hold_out, batch, epochs, members, scouts)

    @property
    def is_small(self) -> bool:
        return self.rows < _SMALL_TABLE

    @property
    def work(self) -> float:
        """A member's multiply-adds."""
        return 3.0 * self.epochs * self.rows * sum(map(math.prod, pairwise(self.widths)))

    def settings(self, member: int, seed: int) -> dict[str, Any]:
        activation, rate = _STYLES[member % len(_STYLES)]
        settings = self._descent(seed) | {
            "alpha": _PRIOR * self.batch_size / self.rows,
            "activation": activation,
            "learning_rate_init": rate * (1 if self.rows < _SMALL_TABLE else 1),
            "n_iter_no_change": max(2, int(K("PAT", 0.4) * self.epochs)),
            "warmup_fraction": 0.05,
            "weight_decay": K("WD", 0.05),
            "dropout": K("DC", 0.1) if self.task.class_count else K("DR", 0.0),
        }
        return settings

    @staticmethod
    def held_out_share(rows: int) -> float:
        return min(_HELD_OUT, _MOST_HELD_OUT / rows)

    @property
    def loss_settings(self) -> dict[str, Any]:
        loss = getattr(self.task, "loss", "log_loss")
        return {"loss": loss} | (
            {"loss_params": {"quantile": self.quantile}} if loss == "quantile" else {}
        )

    @property
    def suits_lbfgs(self) -> bool:
        is_smooth = not LOSSES[self.loss_settings["loss"]].is_robust
        return is_smooth and self.rows * self.bytes_per_row <= _LARGEST_FOR_LBFGS

    def error_settings(self, rows: int, scout: Any, seed: int) -> dict[str, Any]:
        """For a network that learns the size of a scout's errors, from that scout's hidden layers."""
        batch = int(np.clip(rows // 16, 4, 128))
        own = self._replace(
            rows=rows,
            batch_size=batch,
            epochs=int(np.clip(K("RS", 300) * 2 * batch // rows, 3, 20)),
        )
        weights, biases = ([*each[:-1], 0 * each[-1]] for each in (scout.coefs_, scout.intercepts_))
        return own._descent(seed, (weights, biases)) | {
            "loss_params": None,
            "activation": scout.activation,
            "early_stopping": True,
            "loss": "poisson",
            "learning_rate_init": K("RLR", 0.003),
            "n_iter_no_change": own.epochs,
        }

    def lbfgs_settings(self, seed: int) -> dict[str, Any]:
        """Ridge or logistic regression."""
        exact = {"solver": "lbfgs", "alpha": 1.0, "max_iter": 500} | self.loss_settings
        return exact | {"hidden_layer_sizes": (), "scale": False, "random_state": seed}

    def linear_settings(self, seed: int) -> dict[str, Any]:
        """The same by minibatches."""
        return self._descent(seed) | {
            "alpha": self.batch_size / self.rows,
            "learning_rate_init": _LINEAR_RATE,
            "n_iter_no_change": math.inf,
        }

    def perceptron_settings(self, seed: int) -> dict[str, Any]:
        # Up to a million visits to rows, but five epochs while that makes at most five million.
        epochs = int(np.clip(1_000_000 // self.rows, np.clip(5_000_000 // self.rows, 1, 5), 30))
        # With a margin of 0, a row that lies on the boundary counts as wrong whatever its class.
        rule = {"n_iter": epochs, "keep": "average", "margin": 0}
        return rule | {"shuffle": True, "random_state": seed}

    def after_scouting(self, best_epochs: Sequence[int | None]) -> "Recipe":
        """A noisy table overfits early. Its networks do better if the rate has fallen by then."""
        enough = K("EN", 2.2) * statistics.median(epoch or self.epochs for epoch in best_epochs)
        return self._replace(
            epochs=int(min(self.epochs * K("LONG", 2.0), max(enough, _FEWEST_EPOCHS, K("FS", 0) * self.batch_size / self.rows)))
        )

    def _descent(self, seed: int, weights: Any = None) -> dict[str, Any]:
        return self.loss_settings | {
            "hidden_layer_sizes": self.widths[1:-1],
            "initial_weights": weights or _first_weights(self.widths, seed),
            "solver": "adam",
            "batch_size": self.batch_size,
            "max_iter": self.epochs,
            "tol": 0.0,
            "learning_rate": "cosine",
            "beta_2": K("B2", 0.95),
            "scale": False,
            "random_state": seed,
        }


def _first_weights(widths: tuple[int, ...], seed: int) -> tuple[list[Floats], list[Floats]]:
    """The last layer starts at zero, so that training sets out from the plain guess."""
    generator, shapes = np.random.default_rng(seed), list(pairwise(widths))
    bounds = [*(math.sqrt(6 / sum(shape)) for shape in shapes[:-1]), 0]
    layers = [
        (generator.uniform(-bound, bound, shape), generator.uniform(-bound, bound, shape[1]))
        for bound, shape in zip(bounds, shapes, strict=True)
    ]
    return [weights for weights, _ in layers], [bias for _, bias in layers]
