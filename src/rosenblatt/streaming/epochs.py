"""Take learners through the rows on disk together, so that each row is read and encoded once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, repeat

import numpy as np

from rosenblatt.files.conformity import require
from rosenblatt.files.states import Record
from rosenblatt.streaming.budget import Budget
from rosenblatt.streaming.checkpoint import Checkpoint
from rosenblatt.streaming.learners import Learner, Portion
from rosenblatt.streaming.loads import Loads
from rosenblatt.streaming.overlap import ahead
from rosenblatt.streaming.spill import Spill
from rosenblatt.tables.encoder import TableEncoder
from rosenblatt.training.threads import in_threads

_BLOCKS_IN_A_LOAD = 4
_BLOCKS_IN_A_PORTION = 3


@dataclass(frozen=True)
class Epochs:
    """A load of rows comes from disk, and with an encoder it is expanded a portion at a time."""

    spill: Spill
    encoder: TableEncoder | None
    budget: Budget
    checkpoint: Checkpoint

    def sample(self, seed: int) -> Portion:
        """Rows from all over the table: all of them, if they are few."""
        return next(self._portions(self._loads(1, seed), 1, seed, 0, 0))

    def train(
        self, learners: Sequence[Learner], threads: int, advance: Callable[[float], object]
    ) -> None:
        """The learners have one batch size and order. `advance` counts them, or parts of one."""
        first, rows, key = learners[0], self.spill.rows, self.checkpoint.new_key()
        epoch, done = self._resume(learners, key)
        advance(len(learners) * (epoch + done / rows) / first.epochs)
        loads = self._loads(first.batch_size, first.seed if first.model.shuffle else None)
        of_epoch = partial(self._portions, loads, first.batch_size, first.seed)
        later = map(of_epoch, range(epoch, first.epochs), chain([done], repeat(0)))
        for portion in ahead(chain.from_iterable(later)):
            if not (active := [learner for learner in learners if not learner.is_done]):
                break
            in_threads(lambda learner: learner.take(portion, done), active, threads)  # noqa: B023
            done += len(portion.targets)
            if done == rows:
                epoch, done = epoch + 1, 0
                for learner in active:
                    learner.end_epoch()
            self.checkpoint.put(key, partial(_describe, learners, epoch, done))
            advance(len(learners) * len(portion.targets) / rows / first.epochs)
        for learner in learners:
            learner.finish()

    def _resume(self, learners: Sequence[Learner], key: str) -> tuple[int, int]:
        if not (record := self.checkpoint.get(key)):
            return 0, 0
        with self.checkpoint.restoring():
            for learner, own in zip(learners, record["learners"], strict=True):
                learner.restore(own)
            epoch, done = int(record["epoch"]), int(record["done"])
            require(epoch >= 0 and 0 <= done < self.spill.rows, "counts")
        return epoch, done

    def _loads(self, batch_size: int, seed: int | None) -> Loads:
        load_rows = max(1, _BLOCKS_IN_A_LOAD * self.budget.block // self.spill.bytes_per_row)
        return Loads(self.spill.rows, load_rows, batch_size, seed)

    def _portions(
        self, loads: Loads, batch_size: int, seed: int, epoch: int, done: int
    ) -> Iterator[Portion]:
        """The rest of an epoch, after `done` rows."""
        for load in range(done // loads.size, loads.count):
            values, targets = self.spill.read(*loads.runs(epoch, load))
            if self.encoder is None:
                yield Portion(values.numbers, targets)
                continue
            room = _BLOCKS_IN_A_PORTION * self.budget.block // self.encoder.bytes_per_row
            size = max(1, room // batch_size) * batch_size
            order = np.random.default_rng([seed, 4, epoch, load]).permutation(len(targets))
            for start in range(max(0, done - load * loads.size), len(order), size):
                chosen = order[start : start + size]
                yield Portion(self.encoder.features_of(values.of(chosen)), targets[chosen])


def _describe(learners: Sequence[Learner], epoch: int, done: int) -> Record:
    return {"epoch": epoch, "done": done, "learners": [each.describe() for each in learners]}
