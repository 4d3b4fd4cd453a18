"""A contender's side of a race: its process holds trials, and times one when its turn comes."""

import time
from collections.abc import Callable
from typing import NamedTuple

TURN_SECONDS = 0.1


class Trial(NamedTuple):
    """`run` does the work `calls` times, and `accuracy` scores what it last returned."""

    run: Callable
    accuracy: Callable = lambda _: None
    calls: int = 1
    needs_warm_up: bool = True


_trials, _outcomes = {}, {}


def prepare(key, make_trial, *arguments):
    trial = _trials[key] = make_trial(*arguments)
    if trial.needs_warm_up:
        trial.run()


def take_turn(key):
    """The least time of a call, from as many runs as begin within the turn."""
    trial, times = _trials[key], []
    while sum(times) < TURN_SECONDS:
        start = time.perf_counter()
        outcome = trial.run()
        times.append(time.perf_counter() - start)
        _outcomes[key] = outcome
    return min(times) / trial.calls


def accuracy(key):
    return _trials[key].accuracy(_outcomes[key])


def forget():
    _trials.clear()
    _outcomes.clear()
