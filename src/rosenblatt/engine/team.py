"""How threads share a compiled call.

Work is a sequence of phases, each of the same number of tasks. A phase ends when its tasks are
done, not when every thread arrives: a thread takes its own task first, then any that is still
unclaimed. So a thread that starts late, loses its core or never starts delays nobody, and any one
thread can finish the call alone.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rosenblatt.engine.network import Indices
from rosenblatt.engine.vector.control import both_ways, repeat_while, steps, when
from rosenblatt.engine.vector.processor import (
    atomic_advance,
    atomic_increment,
    atomic_read,
    give_way,
    pause,
)
from rosenblatt.engine.vector.routines import Fields
from rosenblatt.engine.vector.values import Value, Variable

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


def claimed_tasks(team: Fields, own_task: Value) -> Iterator[tuple[Value, Value]]:
    """Loop over (phase, task) for each task that this thread takes, until all are done."""
    counters, phase, task = team.counters, Variable(0), Variable(0)
    is_alone = team.tasks == 1  # then nobody else is called in, so nothing need be atomic
    for _ in repeat_while(lambda: phase < team.phases):
        with when(~is_alone):
            task.set(_claim(team, phase, own_task))
        for has_one in both_ways(task >= 0):
            if has_one:
                yield phase, task
            else:
                _wait_until_done(team, (phase + 1) * team.tasks)
        for alone in both_ways(is_alone):
            if alone:
                counters[_APART] = phase + 1
                phase.set(phase + 1)
            else:
                with when(task >= 0):
                    atomic_increment(counters, _APART)
                phase.set(atomic_read(counters, _APART) / team.tasks)


def _claim(team: Fields, phase: Value, own_task: Value) -> Value:
    """A task that was still free in this phase, or −1."""
    claimed = Variable(-1)
    for offset in steps(0, team.tasks):
        task = (own_task + offset) % team.tasks
        counter = (task + 2) * _APART
        with when(claimed < 0), when(atomic_read(team.counters, counter) == phase):  # noqa: SIM117
            with when(atomic_advance(team.counters, counter, phase)):
                claimed.set(task)
    return claimed


def _wait_until_done(team: Fields, tasks: Value) -> None:
    spins = Variable(0)
    for _ in repeat_while(lambda: atomic_read(team.counters, _APART) < tasks):
        spins += 1
        pause()
        with when(spins >= _SPINS):
            give_way()
