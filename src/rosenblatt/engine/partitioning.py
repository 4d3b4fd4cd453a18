"""How a batch is shared between tasks.

* In *chunks*: each task takes some rows through the network and sums a gradient of its own, and
  the update adds those up. Only gradients and weights cross between cores. The number of chunks
  depends on the network and batch size alone, so no sum depends on the number of threads.
* *Pooled*: the tasks leave their activations and deltas side by side; then each computes a piece of
  the one gradient from all the rows, and updates those weights while it is in cache. No sum is cut
  at all. This suits networks whose weights outweigh a batch's activations.
* Pooled, with *bands*: a large first layer is cut by its inputs. A task reads just a band's columns
  of every row, multiplies them, and later updates that band. So those weights never leave its core.
  The number of bands, like that of chunks, does not depend on the threads.
"""

import functools
from itertools import pairwise
from typing import NamedTuple

from rosenblatt.engine.data import Form
from rosenblatt.engine.network import Network, parameter_layout

# Multiply-adds that a task needs for a second thread to gain more than meeting it costs.
_TASK_WORK = 400_000
_FEWEST_CHUNKED_ROWS = 48
BLOCK_ROWS = 144  # enough to repay reading the weights, and few enough to stay in cache
_LARGEST_POOLED_BATCH = 512
_MOST_CHUNKS = 16
_BAND_INPUTS = 384
GRAIN = 16  # weights are cut at multiples of so many inputs, which fill vectors and cache lines
_MEDIUM_NETWORK, _LARGE_NETWORK = 30_000, 500_000  # parameters
# Tasks' slots lie this far apart, or one core's prefetching would steal the other's cache lines.
_SLOT_GAP = 256


class BatchPartition(NamedTuple):
    """How tasks share a batch. A *slot* holds a row's number in the data, and its running loss."""

    tasks: int
    block: int  # the most rows that go through the network at once
    slots: int
    is_pooled: bool
    piece_slots: int  # how far apart the pieces keep their running penalties
    bands: int = 0


@functools.lru_cache(maxsize=128)
def work_per_row(network: Network, entries_per_row: float | None = None) -> float:
    """Roughly the multiply-adds of one row's forward pass; `entries_per_row` if it is sparse."""
    # A sparse entry fetches its weights from anywhere in memory, at the cost of several products.
    first = network.widths[0] if entries_per_row is None else 8 * entries_per_row
    widths = (first, *network.widths[1:])
    return sum((inputs + 8) * max(units, 4) for inputs, units in pairwise(widths))


def work_per_update(network: Network) -> float:
    """An optimiser's step, in the time of so many multiply-adds."""
    return 24 * parameter_layout(network).size + 10_000


def partition_rows(rows: int, tasks: int) -> BatchPartition:
    """Give each task a share of the rows, and working matrices of its own."""
    block = min(BLOCK_ROWS, -(-rows // tasks))
    if tasks == 1:
        return BatchPartition(1, block, block, is_pooled=False, piece_slots=1)
    return BatchPartition(
        tasks, block, tasks * (block + _SLOT_GAP), is_pooled=False, piece_slots=16
    )


def cuts(inputs: int, parts: int, grain: int = GRAIN) -> list[tuple[int, int]]:
    """(first, stop) of at most so many runs of about equal length."""
    edges = {min(inputs, grain * round(inputs * part / parts / grain)) for part in range(parts)}
    return list(pairwise(sorted(edges | {inputs})))


def _bands(network: Network, batch_size: int) -> int:
    """The number of bands: 0 unless the first layer outweighs its sums and much of the rest."""
    inputs, units = network.widths[:2]
    is_large = inputs >= max(_BAND_INPUTS / 2, 1.5 * batch_size) and units > 1
    if not is_large or 3 * inputs * units < parameter_layout(network).size:
        return 0
    return min(_MOST_CHUNKS, 1 << max(1, (inputs // _BAND_INPUTS).bit_length() - 1))


def partition_batch(network: Network, batch_size: int, form: Form, threads: int) -> BatchPartition:
    size = parameter_layout(network).size
    work = 3 * batch_size * work_per_row(network) + work_per_update(network)
    worthwhile = int(work // _TASK_WORK)
    if worthwhile < 2 or form.looked_up is not None:  # a table's networks train side by side
        return partition_rows(batch_size, 1)
    # Pooling also lets a large network use more cores than a batch has chunks.
    is_heavy = size > min(3 * batch_size * sum(network.widths[1:]), _LARGE_NETWORK)
    bands = 0 if form.is_sparse else _bands(network, batch_size)
    is_pooled = batch_size <= _LARGEST_POOLED_BATCH and (is_heavy or bands)
    if is_pooled or batch_size < _FEWEST_CHUNKED_ROWS:
        block = min(batch_size, BLOCK_ROWS)
        return BatchPartition(
            min(threads, worthwhile), block, batch_size, is_pooled=True, piece_slots=16, bands=bands
        )
    chunk_rows = 48 if size > _MEDIUM_NETWORK else 64
    # Each chunk holds a whole gradient, so a huge network has few.
    most = min(worthwhile, _MOST_CHUNKS, max(2, min(batch_size // chunk_rows, 2**26 // size)))
    return partition_rows(batch_size, 1 << (min(most, batch_size).bit_length() - 1))
