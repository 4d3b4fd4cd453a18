"""Fit a network on shards, through the ordinary training loop."""

from dataclasses import asdict
from typing import Any

from rosenblatt.distributed.mixing import ClusterStepper, Place
from rosenblatt.distributed.shards import Shards
from rosenblatt.engine.data import Examples
from rosenblatt.engine.optimisers import Rule
from rosenblatt.estimators.mlp import MLP
from rosenblatt.streaming.checkpoint import Checkpoint
from rosenblatt.streaming.unfinished import describe_network, resume_network
from rosenblatt.training.history import History
from rosenblatt.training.loop import STEPPER
from rosenblatt.training.rows import Rows
from rosenblatt.training.state import State

_ROWS_FOR_ADVICE = 256


def fit_network(
    model: MLP,
    state: State,
    shards: Shards,
    given: tuple[Any, ...],
    held_out: Rows | None = None,
    checkpoint: Checkpoint | None = None,
) -> tuple[Examples, History]:
    """The model knows its columns and outputs. Returns a sample of the rows, and what happened."""
    if held_out is None and model.early_stopping:
        shards, held_out = shards.split(model.validation_fraction, state.seed)
    is_fresh = not model.__sklearn_is_fitted__()
    sample = shards.sample() if model.scale else shards.sample(_ROWS_FOR_ADVICE)
    if not sample.mean_weight():
        sample = sample._replace(weights=None)
    dtype = state.network.dtype
    model._start(state, sample._replace(targets=sample.targets.astype(dtype)), is_fresh)
    state.mean_weight = state.mean_weight or shards.mean_weight
    examples = sample.examples(dtype, state.mean_weight)
    validation = held_out.examples(dtype, held_out.mean_weight()) if held_out else None
    history, place, saved = History(), Place(), checkpoint or Checkpoint()
    if record := saved.get(key := saved.new_key()):
        with saved.restoring():
            resume_network(record, state, history)
            place = Place(abs(int(record["step"])), float(record["loss"]))

    def keep() -> None:
        saved.put(key, lambda: describe_network(state, history) | asdict(place))

    # The loop reads only the size of its data. The rows are for the stepper to find.
    stand_in, usual = examples._replace(size=shards.rows), STEPPER.get()

    def stepper(own: State, data: Examples, rule: Rule, batch: int, *rest: Any) -> Any:
        if data is not stand_in:  # a callback is fitting some other model
            return usual(own, data, rule, batch, *rest)
        return ClusterStepper(shards, model, own, rule, batch, place, keep)

    token = STEPPER.set(stepper)
    try:
        model._train(state, stand_in, validation, False, given, history)
    finally:
        STEPPER.reset(token)
    keep()
    return examples, history
