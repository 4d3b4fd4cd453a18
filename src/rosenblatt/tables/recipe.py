"""The networks that a table gets, and how long each trains. docs/tables.md gives this in words."""

import math
import statistics
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from rosenblatt.engine.losses import LOSSES
from rosenblatt.engine.network import Floats
from rosenblatt.estimators.mlp import MLP
from rosenblatt.estimators.schema import Regression, Task
from rosenblatt.tables.plain_encoder import PlainTableEncoder
from rosenblatt.training.datasets import Dataset, InMemory
from rosenblatt.training.memory import require_memory

SCOUTS = 4  # which come first: each style, with the lasso and without
SCOUTS_LASSO = 1.3

_HIDDEN = (128, 96)
# Networks take these in turn: smooth and sharp ones err differently.
_STYLES = (("silu", 0.0105), ("relu", 0.007))
_LINEAR_RATE, _ERROR_RATE = 0.07, 0.003
_STEPS, _MOST_EPOCHS, _FEWEST_EPOCHS = 1600, 150, 3
_USUAL_ROWS = 10_000  # beyond these, batches grow and there are more of them
_TINY_TABLE = 500  # rows, below which importances are mostly noise
_SMALL_TABLE = 2000  # rows, below which members are cheap and their errors vary most
_HUGE_TABLE = 3_000_000  # rows, from which one epoch may be enough
_HELD_OUT, _MOST_HELD_OUT = 0.15, 20_000
_FEWEST_ROWS_TO_HOLD_OUT = 40
_LARGEST_FOR_LBFGS = 2**27  # bytes of features, which any route can bring into memory
_PRIOR = 0.1  # the L2 penalty, against the loss summed over all the rows


class Recipe(NamedTuple):
    """A plan of training, from the table's size and the settings alone, wherever its rows are."""

    rows: int
    task: Task
    quantile: float
    widths: tuple[int, ...]
    bytes_per_row: int  # of features, if they are expanded
    can_hold_out: bool  # whether there are rows to spare for the scouts
    batch_size: int
    epochs: int
    members: int

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        encoder: PlainTableEncoder,
        task: Task,
        quantile: float,
        hidden: Any = (),
        effort: float = 1.0,
    ) -> "Recipe":
        """The recipe for a dataset. Effort goes half into more members, half into epochs."""
        rows, more = dataset.rows, math.sqrt(effort)
        growth = max(1, rows / _USUAL_ROWS)
        batch = min(rows, int(np.clip(rows // 8, 16, min(128 * growth**0.3, 512))))
        steps, fewest = _STEPS * growth**0.4 * more, _FEWEST_EPOCHS if rows < _HUGE_TABLE else 1
        epochs = max(fewest, round(min(steps * batch / rows, _MOST_EPOCHS * more)))
        hidden = np.atleast_1d(_HIDDEN if hidden is None else hidden).astype(int).tolist()
        widths = (encoder.width, *hidden, task.outputs)
        members = 2 * max(1, round((3 if rows < _SMALL_TABLE else 2) * more))
        require_memory(
            (60 * (members + SCOUTS) + 12) * sum(map(math.prod, pairwise(widths))),
            f"Training {members + SCOUTS} networks of {widths} units",
            "Make the hidden layers smaller.",
        )
        weights = dataset.sample().weights if isinstance(dataset, InMemory) else None
        spare = (rows if weights is None else np.count_nonzero(weights)) - task.class_count
        can_hold_out, size = bool(spare >= _FEWEST_ROWS_TO_HOLD_OUT), encoder.bytes_per_row
        return cls(rows, task, quantile, widths, size, can_hold_out, batch, epochs, members)

    @property
    def is_tiny(self) -> bool:
        return self.rows < _TINY_TABLE

    @property
    def is_small(self) -> bool:
        return self.rows < _SMALL_TABLE

    @property
    def held_out_share(self) -> float:
        return min(_HELD_OUT, _MOST_HELD_OUT / self.rows)

    @property
    def suits_lbfgs(self) -> bool:
        is_smooth = not LOSSES[self._loss()["loss"]].is_robust
        return is_smooth and self.rows * self.bytes_per_row <= _LARGEST_FOR_LBFGS

    @property
    def work(self) -> float:
        """The most multiply-adds that a member takes to train."""
        return 3.0 * self.epochs * self.rows * sum(map(math.prod, pairwise(self.widths)))

    def settings(self, member: int, seed: int) -> dict[str, Any]:
        activation, rate = _STYLES[member % len(_STYLES)]
        return self._descent(seed) | {
            "alpha": _PRIOR * self.batch_size / self.rows,
            "activation": activation,
            "learning_rate_init": rate,
            "n_iter_no_change": max(2, self.epochs // 4),
            "warmup_fraction": 0.05,
            "weight_decay": 0.05,
            "dropout": 0.1 if self.task.class_count else 0.0,
        }

    def error_settings(self, rows: int, scout: MLP, seed: int) -> dict[str, Any]:
        """Settings to learn the size of the scouts' errors, starting from one's hidden layers."""
        batch = int(np.clip(rows // 16, 4, 128))
        epochs = int(np.clip(1200 * batch // rows, _FEWEST_EPOCHS, 30))
        start = tuple([*each[:-1], 0 * each[-1]] for each in (scout.coefs_, scout.intercepts_))
        own = self._replace(task=Regression(loss="poisson"), batch_size=batch, epochs=epochs)
        return own._descent(seed) | {
            "initial_weights": start,
            "activation": scout.activation,
            "learning_rate_init": _ERROR_RATE,
            "early_stopping": True,
            "n_iter_no_change": epochs,
        }

    def lbfgs_settings(self, seed: int) -> dict[str, Any]:
        """Settings for ridge, Poisson or logistic regression."""
        exact = {"solver": "lbfgs", "alpha": 1.0, "max_iter": 500} | self._loss()
        return exact | {"hidden_layer_sizes": (), "scale": False, "random_state": seed}

    def linear_settings(self, seed: int) -> dict[str, Any]:
        """Settings for a linear model by minibatches, for many features or a loss with a kink."""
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

    def after_scouting(self, best_epochs: Sequence[int | None], is_denoised: bool) -> "Recipe":
        """The recipe for the later members, whose epochs follow the scouts' best ones.

        A noisy table overfits early, and its networks do better if the rate has fallen by then.
        One that was still improving gets longer. So does one whose irrelevant columns are now silent.
        """
        enough = 2.2 * statistics.median(epoch or self.epochs for epoch in best_epochs)
        fewest = max(_FEWEST_EPOCHS, self.epochs // 2 if is_denoised else 0)
        longest = self.epochs * (2 if self.rows < _HUGE_TABLE else 1)
        return self._replace(epochs=int(min(longest, max(enough, fewest))))

    def _loss(self) -> dict[str, Any]:
        loss = self.task.loss if isinstance(self.task, Regression) else "log_loss"
        return {"loss": loss, "quantile": self.quantile} if loss == "quantile" else {"loss": loss}

    def _descent(self, seed: int) -> dict[str, Any]:
        return self._loss() | {
            "hidden_layer_sizes": self.widths[1:-1],
            "initial_weights": _first_weights(self.widths, seed),
            "solver": "adam",
            "batch_size": self.batch_size,
            "max_iter": self.epochs,
            "tol": 0.0,
            "learning_rate": "cosine",
            "beta_2": 0.95,
            "scale": False,
            "random_state": seed,
        }


def lasso_after(lead: float) -> float:
    """The members' lasso, if the scouts that had one led by so many standard errors."""
    return float(np.interp(lead, [-3, -0.5, 2], [0, 0.4, SCOUTS_LASSO]))


def _first_weights(widths: tuple[int, ...], seed: int) -> tuple[list[Floats], list[Floats]]:
    """Glorot's initialisation, with a last layer of zeros, which gives the baseline's answer."""
    generator, shapes = np.random.default_rng(seed), list(pairwise(widths))
    bounds = [*(math.sqrt(6 / sum(shape)) for shape in shapes[:-1]), 0]
    layers = [
        (generator.uniform(-bound, bound, shape), generator.uniform(-bound, bound, shape[1]))
        for bound, shape in zip(bounds, shapes, strict=True)
    ]
    return [weights for weights, _ in layers], [bias for _, bias in layers]
