"""Fit a table estimator on files that the workers read for themselves, as `train --scheduler` does."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from rosenblatt.distributed.pieces import Piece, join
from rosenblatt.distributed.trainer import cluster_trainer, for_workers
from rosenblatt.files.blocks import Block
from rosenblatt.files.folders import TableFiles, aligned
from rosenblatt.files.table_file import TableFile
from rosenblatt.streaming.budget import Budget
from rosenblatt.streaming.checkpoint import Checkpoint
from rosenblatt.streaming.parsing import Findings, Parser, new_findings, read_through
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
        pieces, done = [], 0
        for read in self.file.blocks(self.block_size, self.offset):
            block = aligned(read, self.model_block).rows(slice(self.rows - done))
            parsed = self.parser.parse(block, self.position + done)
            if (is_chosen := parsed.is_for_training).any():
                pieces.append(Piece(*self.parser.encoded(parsed, is_chosen)))
            if (done := done + len(block)) == self.rows:
                return join(pieces)[:2] if pieces else None
        raise ValueError(f"A worker's {self.file.path} has fewer rows than this machine's.")


def fit_on_cluster(
    client: Any,
    files: TableFiles,
    parser: Parser,
    rows: int,
    budget: Budget,
    checkpoint: Checkpoint,
) -> Findings:
    """This process first goes through the rows, to name any fault and to mark out the parts."""
    model, seed, parts = parser.model, parser.model._seed(), list[_Part]()
    findings, by_path = new_findings(parser, seed), {file.path: file for file in files.files}
    remote, path = replace(parser, encoder=for_workers(parser.encoder, model.n_jobs)), None
    for block, position, _ in read_through(files, parser, rows, budget, findings):
        if block.origins[0].path != path or parts[-1].blocks == _BLOCKS_IN_A_PART:
            path = block.origins[0].path
            file = replace(by_path[path], path=str(Path(path).absolute()))
            first = parts[0].model_block if parts else block.copy_of(0)
            parts.append(_Part(file, block.offset, position, remote, first, budget.block))
        part = parts[-1]
        part.rows, part.blocks = part.rows + len(block), part.blocks + 1
        part.file = replace(part.file, asked=block.reading)
    with cluster_trainer(
        client, parts, parser.encoder, seed, len(parser.labels), model.n_jobs, checkpoint
    ) as trainer:
        model._learn(parser.encoder, trainer)
    return findings
