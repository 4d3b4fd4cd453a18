"""Time contenders in turn, so that they all meet the same state of the machine."""

import functools
from contextlib import ExitStack, closing
from typing import NamedTuple

from benchmarks import timing
from benchmarks.crossing import crossing_nanoseconds
from benchmarks.processes import CORES, ONE_CORE, Worker
from benchmarks.results import Row, Timing, Turn

OURS = "Rosenblatt"
HOPELESS = 3  # a peer that takes this many times as long as the fastest gets no second round


class Entry(NamedTuple):
    """`job` is a function that makes a `Trial`, and its arguments.

    Entries that differ only in their job share a process. Of a peer's entries, the fastest counts.
    """

    name: str
    job: tuple
    cores: tuple = CORES
    variant: object = None


def at_its_best(name, job):
    """A peer's entries: on one core, and on all."""
    return [Entry(name, job, cores) for cores in dict.fromkeys((ONE_CORE, CORES))]


def race(heats, rounds):
    """A row for each heat. `heats` maps the name of some work to its entries, ours first."""
    with ExitStack() as stack:

        @functools.cache
        def worker(contender):
            return stack.enter_context(closing(Worker(contender.cores)))

        return [
            _heat(work, entries, [worker(entry._replace(job=None)) for entry in entries], rounds)
            for work, entries in heats.items()
        ]


def _heat(work, entries, workers, rounds):
    for key, entry in enumerate(entries):
        workers[key].call(timing.prepare, key, *entry.job)

    def turn(key):
        return _turn(workers[key], key, entries[key].cores)

    turns = [[turn(key)] for key in range(len(entries))]
    peers = range(1, len(entries))
    cutoff = HOPELESS * min(turns[key][0].seconds for key in peers)
    running = [0, *(key for key in peers if turns[key][0].seconds <= cutoff)]
    for key in running * (rounds - 1):
        turns[key].append(turn(key))

    timings = [Timing.of(each) for each in turns]
    ranked = sorted(peers, key=lambda key: timings[key].seconds)
    for key in (0, ranked[0]):
        timings[key] = timings[key]._replace(accuracy=workers[key].call(timing.accuracy, key))
    for worker in workers:
        worker.call(timing.forget)
    others = dict.fromkeys(entry.name for entry in entries[1:])
    others |= {entries[key].name: timings[key] for key in reversed(ranked)}
    return Row(work, timings[0], others)


def _turn(worker, key, cores):
    if len(cores) == 1:
        return Turn(worker.call(timing.take_turn, key), None)
    before = crossing_nanoseconds()
    seconds = worker.call(timing.take_turn, key)
    return Turn(seconds, (before, crossing_nanoseconds()))
