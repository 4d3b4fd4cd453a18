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

_BLOCKS_IN_A_SPAN = 16


@dataclass
class _FileSpan:
    """Consecutive rows of one file, which a worker can read for itself."""

    file: TableFile
    offset: int
    first_row: Block  # of the table, whose columns all blocks are given
    block_size: int
    chosen: list[NDArray[np.bool_]] = field(default_factory=list)  # of each block, to train on


def _read(span: _FileSpan, parsing: Parsing) -> Piece | None:
    if not Path(span.file.path).is_file():
        raise ValueError(
            f"A worker cannot find {span.file.path}. Put it on a disk that all the machines "
            "share, under the same path."
        )
    pieces, left = [], np.concatenate(span.chosen)
    for read in span.file.blocks(span.block_size, span.offset):
        block = aligned(read, span.first_row).rows(slice(len(left)))
        if (is_chosen := left[: len(block)]).any():
            rows = block.rows(is_chosen)
            values = parsing.encoder.values_of(rows.table, unparseable={})
            truth = parsing.target.read(rows[parsing.target.name])
            pieces.append(parsing.piece(values, truth, parsing.target.weights(rows.table)))
        if not len(left := left[len(block) :]):
            return join(pieces) if pieces else None
    raise ValueError(f"A worker's {span.file.path} has fewer rows than this machine's.")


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
            spans = _spans(run, chunks)
            remote = cluster.put(parsing._replace(encoder=for_workers(parsing.encoder)))
            futures = [cluster.submit(partial(_read, span), remote) for span in spans]
            sizes = [int(sum(map(np.count_nonzero, span.chosen))) for span in spans]
        partitions = Partitions.of(cluster, futures, sizes)
        yield table_shards(partitions, SHARDS, run.seed, parsing.encoder, parsing.task)


def _spans(run: TableRun, chunks: Iterator[Chunk]) -> list[_FileSpan]:
    """Mark out the spans. This process goes through the rows first, so that it can name any fault."""
    by_path, spans, path = {file.path: file for file in run.table.files}, list[_FileSpan](), None
    for block, is_chosen, _ in chunks:
        if block.origins[0].path != path or len(spans[-1].chosen) == _BLOCKS_IN_A_SPAN:
            path = block.origins[0].path
            file = replace(by_path[path], path=str(Path(path).absolute()))
            first_row = spans[0].first_row if spans else block.copy_of(0)
            spans.append(_FileSpan(file, block.offset, first_row, run.budget.block))
        spans[-1].chosen.append(is_chosen)
        spans[-1].file = replace(spans[-1].file, asked=block.reading)
    return spans
