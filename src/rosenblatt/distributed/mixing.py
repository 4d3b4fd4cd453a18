"""A network's epoch as rounds: each shard trains a copy of the state, and the copies are averaged."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from rosenblatt.distributed.pieces import Piece
from rosenblatt.distributed.shards import Reader, Shards, Window
from rosenblatt.engine.network import Floats, pack, unpack
from rosenblatt.engine.optimisers import Rule
from rosenblatt.training.settings import Settings
from rosenblatt.training.state import State
from rosenblatt.training.stepper import Stepper

_FEWEST_STEPS, _MOST_STEPS = 8, 500  # in a round
_WANDER = 0.05  # how far a weight may stray in one
_SMALLEST_BATCH = 8  # with fewer rows, SGD diverged at rates that suit one process
_HIGHEST_RAISED_RATE = {"adam": 0.025, "sgd": 0.01}
_SHARD_SEEDS = 5  # a stream of the seed


class Pace(NamedTuple):
    """How a shard must step for the average to move as one process would."""

    batch: int
    boost: float  # of the learning rate
    rule: Rule

    @classmethod
    def of(cls, settings: Settings, rule: Rule, batch: int, shards: int) -> "Pace":
        # With its share of a batch, a shard takes as many steps in an epoch as one process.
        own = max(round(batch / shards), min(batch, _SMALLEST_BATCH))
        fewer_steps = own * shards / batch  # near 1, unless that share was too small
        # Adam divides by the gradient's noise, which has grown by this. SGD needs no amends.
        noise = math.sqrt(batch / own) if settings.solver == "adam" else 1.0
        limit = max(1.0, _HIGHEST_RAISED_RATE[settings.solver] / settings.learning_rate_init)
        boost = min(noise * fewer_steps, limit)
        # The penalty is for each batch, and the decay is multiplied by the rate.
        decay = rule.weight_decay * fewer_steps / boost
        penalties = {"alpha": rule.alpha * own / batch, "weight_decay": decay}
        return cls(own, boost, rule._replace(**penalties))  # type: ignore[arg-type]


@dataclass
class Place:
    """How far an epoch has got."""

    step: int = 0
    loss: float = 0.0  # summed over the rows


class ClusterStepper:
    """Stands in for the `Stepper` in the training loop."""

    def __init__(
        self,
        shards: Shards,
        settings: Settings,
        state: State,
        rule: Rule,
        batch: int,
        place: Place,
        before_round: Callable[[], None],
    ) -> None:
        self._shards, self._settings, self._state = shards, settings, state
        self._place, self._before_round = place, before_round
        self._pace = Pace.of(settings, rule, batch, len(shards.windows))
        self._steps = -(-max(window.size for window in shards.windows) // self._pace.batch)
        self.batches = -(-shards.rows // batch)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """It has no threads to dismiss."""

    def advance(self, most_epochs: int, rates: Callable[[int, int], Floats]) -> list[float]:
        state, place, rows = self._state, self._place, self._shards.rows
        while place.step < self._steps:
            self._before_round()
            steps = np.arange(place.step, min(place.step + _MOST_STEPS, self._steps))
            # Rounding the batch may give a shard more or fewer steps than the schedule has.
            scheduled = steps * self.batches // self._steps
            ahead = rates(int(scheduled[0]), int(scheduled[-1]) + 1)[scheduled - scheduled[0]]
            ahead *= self._pace.boost
            count = self._round_length(ahead, self._steps - place.step)
            place.loss += self._round(place.step, ahead[:count])
            place.step += count
        loss, place.step, place.loss = place.loss / rows, 0, 0.0
        state.epoch += 1
        state.rows_seen += rows
        return [loss]

    def _round_length(self, rates: Floats, left: int) -> int:
        """Copies that have wandered far apart no longer average well, so a high rate mixes often."""
        most = len(rates)
        if self._settings.solver == "adam" and len(self._shards.windows) > 1:
            # Adam moves each weight by about the rate, so the copies part as in a random walk.
            most = max(_FEWEST_STEPS, int(np.searchsorted(np.cumsum(rates**2), _WANDER**2)))
        return math.ceil(left / math.ceil(left / most))  # rounds of even length

    def _round(self, first: int, rates: Floats) -> float:
        state, settings, windows = self._state, self._settings, self._shards.windows
        generator = np.random.default_rng([state.seed, _SHARD_SEEDS, state.epoch])
        seeds = generator.integers(2**63, size=len(windows)).tolist()
        shared = (self._pace, first, rates, bool(settings.shuffle), settings.n_jobs or 1)
        tasks = [
            functools.partial(_train, Leg(window, seed, window.size / self._shards.rows, *shared))
            for window, seed in zip(windows, seeds, strict=True)
        ]
        loss, *vectors = self._shards.total(tasks, state)
        for packed, vector in zip(vectors, state.vectors, strict=True):
            unpack(state.network, packed, vector)
        state.step += len(rates)
        return float(loss)


class Leg(NamedTuple):
    """One shard's part in a round."""

    window: Window
    seed: int
    share: float  # of the average
    pace: Pace
    first: int  # step, within the epoch
    rates: Floats
    shuffle: bool
    n_jobs: int


def _train(leg: Leg, start: State, piece: Piece, reader: Reader) -> tuple[float | Floats, ...]:
    """The summed loss, and the shard's share of the parameters and of each moment."""
    state, (batch, _, rule), loss = start.copy(), leg.pace, 0.0
    state.seed = leg.seed
    # Starting each epoch at another row changes which rows share a round.
    turn = leg.seed % leg.window.size if leg.shuffle else 0
    first, stop = leg.first * batch, (leg.first + len(leg.rates)) * batch

    def rates(first: int, stop: int) -> Floats:
        done = state.step - start.step
        return leg.rates[done : done + stop - first]

    for rows in reader.portions(piece, leg.window.positions(piece, first, stop, turn), batch):
        data = rows.examples(state.network.dtype, state.mean_weight or 1.0)
        with Stepper(state, data, rule, min(batch, data.size), leg.shuffle, 1, leg.n_jobs) as each:
            loss += float(each.sweep(1, rates)[0])
    state.vectors *= leg.share
    return loss, *(pack(state.network, vector) for vector in state.vectors)
