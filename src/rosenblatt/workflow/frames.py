"""A frame that stands where a table's files would."""

import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rosenblatt.files.blocks import Block
from rosenblatt.files.folders import TableFiles
from rosenblatt.files.table_file import TableFile
from rosenblatt.files.tidying import rewritten
from rosenblatt.files.writing import check_destinations
from rosenblatt.tables.cells import Frame
from rosenblatt.tables.source import Reading


class FrameTable:
    """A pandas, Polars or Arrow frame, as one block."""

    path, is_folder = "the frame", False

    def __init__(self, frame: Any, asked: Reading) -> None:
        if replace(asked, missing=()) != Reading():
            raise ValueError(
                "Of the options for reading a file, only `missing` applies to a frame."
            )
        self.files: list[TableFile] = []
        self.index = frame.index if isinstance(frame, pd.DataFrame) else None
        table, reading = Frame(frame).to_arrow(), replace(asked, format="frame")
        block = Block.of(table, reading, np.arange(len(table)) + 1, self.path, 0)
        self._block = replace(block, table=rewritten(table, reading), as_written=table)

    @property
    def paths(self) -> list[str]:
        return []

    def whole(self) -> Block:
        return self._block

    def blocks(self, size: int | None) -> Iterator[Block]:
        yield self._block


def open_table(source: Any, asked: Reading, names: Collection[str]) -> TableFiles | FrameTable:
    """A path or a frame, which should have columns of those `names`."""
    if isinstance(source, str | os.PathLike):
        return TableFiles(source, asked, names)
    return FrameTable(source, asked)


def check_outputs(paths: Sequence[Any], table: TableFiles | FrameTable, inputs: list[str]) -> None:
    """Refuse to write where that would fail, or would spoil the table or the other `inputs`."""
    check_destinations(paths, table.paths + inputs)
    for path in filter(None, paths):
        if isinstance(table, TableFiles) and table.would_take(os.fspath(path)):
            raise ValueError(
                f"Cannot write {path}: it would become part of the table {table.path}."
            )
