"""Keep a table on the cluster, whose workers read the files for themselves, as `train --scheduler` does."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rosenblatt.distributed.cluster import Cluster
from rosenblatt.distributed.connection import connect
from rosenblatt.distributed.partitions import Partitions
from rosenblatt.distributed.shuffle import SHARDS
from rosenblatt.distributed.tables import for_workers, table_shards
from rosenblatt.files.blocks import Block
from rosenblatt.files.folders import aligned
from rosenblatt.files.table_file import TableFile
from rosenblatt.streaming.pieces import Piece, join
from rosenblatt.streaming.table_run import Chunk, Parsing, Store, TableRun
from rosenblatt.training.datasets import Dataset

_BLOCKS_IN_A_PART = 16


@dataclass
class _Part:
    """Consecutive rows of one file, which a worker can read for itself."""

    file: TableFile
    offset: int
    first_row: Block  # of the table, whose columns all blocks are given
    block_size: int
    chosen: list[NDArray[np.bool_]] = field(default_factory=list)  # of each block, to train on


def _read(part: _Part, parsing: Parsing) -> Piece | None:
    if not Path(part.file.path).is_file():
        raise ValueError(
            f"A worker cannot find {part.file.path}. Put it on a disk that all the machines "
            "share, under the same path."
        )
    pieces, left = [], np.concatenate(part.chosen)
    for read in part.file.blocks(part.block_size, part.offset):
        block = aligned(read, part.first_row).rows(slice(len(left)))
        if (is_chosen := left[: len(block)]).any():
            rows = block.rows(is_chosen)
            values = parsing.encoder.values_of(rows.table, unparseable={})
            truth = parsing.target.read(rows[parsing.target.name])
            pieces.append(parsing.piece(values, truth, parsing.target.weights(rows.table)))
        if not len(left := left[len(block) :]):
            return join(pieces) if pieces else None
    raise ValueError(f"A worker's {part.file.path} has fewer rows than this machine's.")


@contextmanager
def store_at(scheduler: Any) -> Iterator[Store]:
    """A store on the cluster that has this address, or this client."""
    with connect(scheduler) if isinstance(scheduler, str) else nullcontext(scheduler) as client:
        yield partial(_on_cluster, client)


@contextmanager
def _on_cluster(
    client: Any, run: TableRun, parsing: Parsing, chunks: Iterator[Chunk]
) -> Iterator[Dataset]:
    with Cluster(client) as cluster:
        if run.survey.is_whole:  # this process has all the rows already
            piece = join([chunk.piece for chunk in chunks])
            futures, sizes = [cluster.put(piece)], [piece.rows]
        else:
            parts = _parts(run, chunks)
            remote = cluster.put(parsing._replace(encoder=for_workers(parsing.encoder)))
            futures = [cluster.submit(partial(_read, part), remote) for part in parts]
            sizes = [int(sum(map(np.count_nonzero, part.chosen))) for part in parts]
        partitions = Partitions.of(cluster, futures, sizes)
        yield table_shards(partitions, SHARDS, run.seed, parsing.encoder, parsing.task)


def _parts(run: TableRun, chunks: Iterator[Chunk]) -> list[_Part]:
    """This process first goes through the rows, to name any fault and to mark out the parts."""
    by_path, parts, path = {file.path: file for file in run.table.files}, list[_Part](), None
    for block, is_chosen, _ in chunks:
        if block.origins[0].path != path or len(parts[-1].chosen) == _BLOCKS_IN_A_PART:
            path = block.origins[0].path
            file = replace(by_path[path], path=str(Path(path).absolute()))
            first_row = parts[0].first_row if parts else block.copy_of(0)
            parts.append(_Part(file, block.offset, first_row, run.budget.block))
        parts[-1].chosen.append(is_chosen)
        parts[-1].file = replace(parts[-1].file, asked=block.reading)
    return parts
