"""Fit a table estimator on files that the workers read for themselves, as `train --scheduler` does."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rosenblatt.distributed.connection import connect
from rosenblatt.distributed.pieces import Piece, join
from rosenblatt.distributed.trainer import cluster_trainer, for_workers
from rosenblatt.files.blocks import Block
from rosenblatt.files.folders import aligned
from rosenblatt.files.table_file import TableFile
from rosenblatt.streaming.checkpoint import Checkpoint
from rosenblatt.streaming.parsing import Parser
from rosenblatt.streaming.tables import Pass, Route, TableRun
from rosenblatt.tables.encoder import Values

_BLOCKS_IN_A_PART = 16


@dataclass
class _Part:
    """Consecutive rows of one file, which a worker reads by calling this."""

    file: TableFile
    offset: int
    position: int  # of its first row, in the whole table
    parser: Parser
    model_block: Block  # whose columns all blocks are given
    block_size: int
    rows: int = 0
    blocks: int = 0

    def __call__(self) -> tuple[Values, NDArray[Any]] | None:
        if not Path(self.file.path).is_file():
            raise ValueError(
                f"A worker cannot find {self.file.path}. Put it on a disk that all the machines "
                "share, under the same path."
            )
        pieces, done, first = [], 0, self.position
        for read in self.file.blocks(self.block_size, self.offset):
            block = aligned(read, self.model_block).rows(slice(self.rows - done))
            if not np.isnan(truth := self.parser.truth(block)).all():
                parsed = self.parser.parse(block, truth, first)
                first += len(parsed.truth)
                if not parsed.is_held_out.all():
                    pieces.append(Piece(*self.parser.encoded(parsed, ~parsed.is_held_out)))
            if (done := done + len(block)) == self.rows:
                return join(pieces)[:2] if pieces else None
        raise ValueError(f"A worker's {self.file.path} has fewer rows than this machine's.")


@contextmanager
def route_to(scheduler: Any, files: Any) -> Iterator[Route]:
    if not (files.paths and all(Path(path).is_file() for path in files.paths)):
        raise ValueError(f"A cluster's workers cannot read {files.path}, which is not a file.")
    with connect(scheduler) as client:
        yield partial(_fit_on_cluster, client)


def _fit_on_cluster(
    client: Any, run: TableRun, parser: Parser, blocks: Pass, checkpoint: Checkpoint
) -> None:
    """This process first goes through the rows, to name any fault and to mark out the parts."""
    model, parts = parser.model, list[_Part]()
    by_path = {file.path: file for file in run.table.files}
    remote, path = replace(parser, encoder=for_workers(parser.encoder, model.n_jobs)), None
    for block, position, _ in blocks:
        if block.origins[0].path != path or parts[-1].blocks == _BLOCKS_IN_A_PART:
            path = block.origins[0].path
            file = replace(by_path[path], path=str(Path(path).absolute()))
            first = parts[0].model_block if parts else block.copy_of(0)
            parts.append(_Part(file, block.offset, position, remote, first, run.budget.block))
        part = parts[-1]
        part.rows, part.blocks = part.rows + len(block), part.blocks + 1
        part.file = replace(part.file, asked=block.reading)
    with cluster_trainer(
        client, parts, parser.encoder, run.seed, len(parser.target.labels), model.n_jobs, checkpoint
    ) as trainer:
        model._learn(parser.encoder, trainer)
