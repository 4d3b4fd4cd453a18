"""Which rows on disk make up each load, so that a sorted file trains as a shuffled one does."""

import numpy as np

from rosenblatt.engine.network import Indices

_STRATA = 2048


class BlockShuffle:
    """The rows are cut into some thousands of equal strata, and a load takes a slice of each.

    So every load is spread over the whole table, but is read in runs of many rows. Which slice
    it takes is drawn for each stratum and epoch. With no seed, the loads go in order.
    """

    def __init__(self, rows: int, load_rows: int, batch_size: int, seed: int | None) -> None:
        self._rows, self._seed = rows, seed
        self._strata = -(-min(_STRATA, load_rows) // batch_size) * batch_size
        self._slice = max(1, load_rows // self._strata)
        self.size = self._strata * self._slice  # whole batches, in all but the last load
        self.count = -(-rows // self.size)

    def runs(self, epoch: int, load: int) -> tuple[Indices, Indices]:
        """The starts and stops of a load's runs of rows."""
        if self._seed is None or self.count == 1:
            start = np.array([load * self.size])
            return start, np.minimum(start + self.size, self._rows)
        edges, full = np.arange(self._strata + 1) * self._rows // self._strata, self.count - 1
        if load == full:  # what the others leave of each stratum
            return edges[:-1] + full * self._slice, edges[1:]
        turns = np.random.default_rng([self._seed, 3, epoch]).integers(full, size=self._strata)
        starts = edges[:-1] + (load + turns) % full * self._slice
        return starts, starts + self._slice
