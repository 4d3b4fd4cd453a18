"""Deal rows out to shards. Where a row goes depends only on the seed and its number in the whole."""

import functools

import numpy as np

from rosenblatt.distributed.cluster import Future
from rosenblatt.distributed.partitions import Partitions
from rosenblatt.engine.network import Indices
from rosenblatt.streaming.pieces import Piece, join

SHARDS = 8

# Each use of the seed has a stream of its own.
_DEAL, _ORDER = 2, 3


def shuffled(partitions: Partitions, count: int, seed: int) -> list[Future]:
    """So many shards, equal to within a row, each in a random order. The partitions are released."""
    cluster, shards = partitions.cluster, []
    for shard, home in enumerate(cluster.homes(count)):
        hands = _hands(partitions, shard, count, seed)
        shards.append(cluster.submit(functools.partial(_shard, seed, shard), *hands, home=home))
        cluster.release(hands)
    cluster.release(partitions.futures)
    return shards


def sample(partitions: Partitions, most: int, seed: int) -> Piece:
    """At most so many rows, in their order. Every row is as likely as any other to be there."""
    hands = _hands(partitions, 0, -(-partitions.rows // most), seed)
    return join(partitions.cluster.gather(hands))


def _hands(partitions: Partitions, shard: int, count: int, seed: int) -> list[Future]:
    task = functools.partial(_hand, seed, shard, count)
    return partitions.cluster.map(task, partitions.futures, partitions.starts)


def _hand(seed: int, shard: int, count: int, piece: Piece, start: int) -> Piece | None:
    rows = _members(seed, shard, count, start, start + piece.rows) - start
    return piece.of(rows) if len(rows) else None


def _members(seed: int, shard: int, count: int, start: int, stop: int) -> Indices:
    """The shard's rows from `start` to `stop`.

    Each run of `count` rows gives one to each shard, beginning at a random shard.
    So sorted rows are shared out in proportion, and no period in the rows can favour a shard.
    """
    runs = np.arange(start // count, (stop - 1) // count + 1)
    bits = np.random.PCG64([seed, _DEAL]).advance(start // count).random_raw(len(runs))
    rows = runs * count + ((bits % np.uint64(count)).astype(np.int64) + shard) % count
    return rows[(start <= rows) & (rows < stop)]


def _shard(seed: int, shard: int, *hands: Piece | None) -> Piece:
    piece = join(hands)
    return piece.of(np.random.default_rng([seed, _ORDER, shard]).permutation(piece.rows))
