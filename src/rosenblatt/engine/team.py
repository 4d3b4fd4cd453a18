"""How threads share a compiled call.

Work is a sequence of phases, each of the same number of tasks. A phase ends when its tasks are
done, not when every thread arrives: a thread takes its own task first, then any that is still
unclaimed. So a thread that starts late, loses its core or never starts delays nobody, and any one
thread can finish the call alone.
"""

from typing import NamedTuple

import numpy as np

from rosenblatt.engine.compiler import kernel
from rosenblatt.engine.network import Indices
from rosenblatt.engine.vector.processor import (
    atomic_advance,
    atomic_increment,
    atomic_read,
    give_way,
    pause,
)

_APART = 16  # counters lie two cache lines apart, since lines are fetched in pairs
_SPINS = 200  # before a waiting thread offers its core to the one that it may be waiting for


class Team(NamedTuple):
    # First the number of tasks done; then, for each task, the next phase in which it is free.
    counters: Indices
    tasks: int
    phases: int

    @classmethod
    def of(cls, tasks: int, phases: int) -> "Team":
        return cls(np.zeros((tasks + 2) * _APART, np.int64), tasks, phases)

    @property
    def phases_done(self) -> int:
        return int(self.counters[_APART]) // self.tasks


@kernel
def claim(team: Team, own_task: int) -> tuple[int, int]:
    """Wait for a task, and return its phase and number. The phase is `team.phases` at the end."""
    if team.tasks == 1:  # nobody else is called in, so nothing need be atomic
        return team.counters[_APART], 0
    while True:
        phase = atomic_read(team.counters, _APART) // team.tasks
        if phase == team.phases:
            return phase, 0
        for offset in range(team.tasks):
            task = (own_task + offset) % team.tasks
            counter = (task + 2) * _APART
            is_free = atomic_read(team.counters, counter) == phase
            if is_free and atomic_advance(team.counters, counter, phase):
                return phase, task
        spins = 0
        while atomic_read(team.counters, _APART) < (phase + 1) * team.tasks:
            spins += 1
            if spins < _SPINS:
                pause()
            else:
                give_way()


@kernel
def finish(team: Team) -> None:
    if team.tasks == 1:
        team.counters[_APART] += 1
    else:
        atomic_increment(team.counters, _APART)
