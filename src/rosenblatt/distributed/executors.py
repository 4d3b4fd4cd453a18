"""How learners go through shards: in turn, or as copies that are averaged."""

import copy
import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rosenblatt.distributed.shards import Shards
from rosenblatt.engine.network import Floats, pack, unpack
from rosenblatt.engine.optimisers import UpdateRule
from rosenblatt.streaming.pieces import Assembler, Piece
from rosenblatt.training.datasets import Rows, Selection
from rosenblatt.training.loop import Learner
from rosenblatt.training.network import NetworkLearner
from rosenblatt.training.perceptron import PerceptronState
from rosenblatt.training.perceptron_learner import PerceptronLearner
from rosenblatt.training.settings import Settings
from rosenblatt.training.state import State
from rosenblatt.training.stepper import Stepper

_FEWEST_STEPS, _MOST_STEPS = 8, 500  # in a round
_WANDER = 0.05  # how far a weight may move in one
_SMALLEST_BATCH = 8  # with fewer rows, SGD diverged at rates that suit one process
_HIGHEST_RAISED_RATE = {"adam": 0.025, "sgd": 0.01}
_SHARD_SEEDS = 5  # a stream of the seed


class Pace(NamedTuple):
    """How a shard must step for the average to move as one process would."""

    batch: int
    boost: float  # of the learning rate
    rule: UpdateRule

    @classmethod
    def of(cls, settings: Settings, rule: UpdateRule, batch: int, shards: int) -> "Pace":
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


def rotate(shards: Shards, learners: Sequence[Learner], active: Sequence[Learner]) -> None:
    """Take each learner through one more shard, side by side, and each just as one process would."""
    count, cluster = len(shards.futures), shards.cluster
    homes, futures, sizes = cluster.homes(count), [], []
    for learner in active:
        # They begin evenly apart, and so are seldom on one worker.
        order = np.roll(np.arange(count), -(learners.index(learner) * count // len(learners)))
        ends = np.take(shards.sizes, order).cumsum()
        shard = int(order[np.searchsorted(ends, learner.done, "right")])
        task = partial(_visit, learner.for_stepping(shards.n_jobs), shards.starts[shard])
        home = homes[shard] if count >= len(learners) else None
        futures.append(cluster.submit(task, shards.futures[shard], shards.shared, home=home))
        sizes.append(shards.sizes[shard])
    for learner, size, (state, total) in zip(active, sizes, cluster.gather(futures), strict=True):
        learner.state.__dict__.update(vars(state))
        learner.count([total], size)


def _visit(
    sent: Learner, start: int, piece: Piece, assembler: Assembler
) -> tuple[State | PerceptronState, float]:
    learner = sent.for_stepping(sent.n_jobs)
    learner.state = copy.deepcopy(sent.state)  # Dask may repeat a task
    rows = assembler.rows(piece, start + np.arange(piece.rows))
    return learner.state, learner.step(rows, sent.done)[0]


def average(shards: Shards, learners: Sequence[Learner], active: Sequence[Learner]) -> None:
    """Take one learner through an epoch in rounds: each shard trains a copy, and those are averaged.

    The model comes from the client each time. If it stayed on the cluster, the scheduler would
    remember every round, and repeat them all after losing a worker.
    """
    (learner,) = active
    if isinstance(learner, NetworkLearner):
        learner.count([_network_epoch(shards, learner)], shards.rows)
    elif isinstance(learner, PerceptronLearner):
        learner.count([_perceptron_epoch(shards, learner)], shards.rows)


def _perceptron_epoch(shards: Shards, learner: PerceptronLearner) -> float:
    state, sent = learner.state, learner.for_stepping(shards.n_jobs)
    keep = "average" if state.keep == "average" else "last"
    sent.state, sent.weights = PerceptronState(state.weights, state.seed, keep, state.epoch), []
    tasks = [partial(_apply_rule, size / shards.rows) for size in shards.sizes]
    errors, change, visits, sums = shards.cluster.total(tasks, sent, shards.futures)
    with np.errstate(over="ignore"):  # the learner reports it
        state.weights += change
    if state.sums is not None:
        state.sums += sums
    state.visits += int(visits)
    return float(errors)


def _apply_rule(share: float, sent: PerceptronLearner, piece: Piece) -> tuple[Any, ...]:
    """The errors, the shard's share of the change, its visits, and the weights' sum over them.

    Changes are averaged rather than weights, so that weights with no errors stay exactly as they are.
    """
    learner, start = sent.for_stepping(sent.n_jobs), sent.state
    learner.state = state = start.prepared(start.keep, start.weights.flags.fnc)
    errors = learner.step(Rows(*piece, positions=np.arange(0)), 0)[0]
    sums = 0 if state.sums is None else state.sums
    return errors, (state.weights - start.weights) * share, state.visits, sums


def _network_epoch(shards: Shards, learner: NetworkLearner) -> float:
    state, settings, count = learner.state, learner.settings, len(shards.sizes)
    pace = Pace.of(settings, learner.rule, learner.batch_size, count)
    generator = np.random.default_rng([state.seed, _SHARD_SEEDS, state.epoch])
    seeds = generator.integers(2**63, size=count).tolist()
    tasks = [
        partial(_descend, start, seed, size / shards.rows)
        for start, seed, size in zip(shards.starts, seeds, shards.sizes, strict=True)
    ]
    steps, first, total = -(-max(shards.sizes) // pace.batch), 0, 0.0
    while first < steps:
        # Rounding the batch may give a shard more or fewer steps than the schedule has.
        due = np.arange(first, min(first + _MOST_STEPS, steps)) * learner.batches // steps
        rates = learner.rates(int(due[0]), int(due[-1]) + 1)[due - due[0]] * pace.boost
        most = len(rates)
        if settings.solver == "adam" and count > 1:
            # Adam moves each weight by about the rate, so the copies part as in a random walk.
            # Far apart they no longer average well, so a high rate mixes often.
            most = max(_FEWEST_STEPS, int(np.searchsorted(np.cumsum(rates**2), _WANDER**2)))
        rounds = math.ceil((steps - first) / most)  # which are made equal
        rates = rates[: math.ceil((steps - first) / rounds)]
        shuffle = bool(settings.shuffle)
        shared = _Round(state, learner.selection, pace, first, rates, shuffle, shards.n_jobs)
        loss, *vectors = shards.cluster.total(tasks, shared, shards.futures)
        for packed, vector in zip(vectors, state.vectors, strict=True):
            unpack(state.network, packed, vector)
        state.step, first, total = state.step + len(rates), first + len(rates), total + float(loss)
    return total


class _Round(NamedTuple):
    state: State
    selection: Selection
    pace: Pace
    first: int  # step, within the epoch
    rates: Floats
    shuffle: bool
    n_jobs: int


def _descend(start: int, seed: int, share: float, shared: _Round, piece: Piece) -> tuple[Any, ...]:
    """The summed loss, and the shard's share of the parameters and of each moment."""
    state, (batch, _, rule), loss = shared.state.copy(), shared.pace, 0.0
    state.seed, first = seed, shared.first * batch
    own = np.arange(first, min(first + len(shared.rates) * batch, piece.rows))
    if len(own):
        # Starting each epoch at another row changes which rows share a round.
        own = (own + (seed % piece.rows if shared.shuffle else 0)) % piece.rows
        rows = Rows(*piece, own)
        if any(each is not None for each in (piece.weights, *shared.selection[1:])):
            rows = shared.selection.of(Rows(*piece.of(own), positions=start + own))
        data, batch = rows.examples(state.network.dtype, state.mean_weight), min(batch, len(own))
        with Stepper(state, data, rule, batch, shared.shuffle, 1, shared.n_jobs) as stepper:
            loss = stepper.sweep(1, lambda begin, end: shared.rates[begin:end])[0]
    state.vectors *= share
    return loss, *(pack(state.network, vector) for vector in state.vectors)
