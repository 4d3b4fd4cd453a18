"""Open the table that a user gives, which may be files or a frame."""

import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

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
            raise ValueError("Of the options for reading, only `missing` applies to a frame.")
        self.files: list[TableFile] = []
        self.index = frame.index if isinstance(frame, pd.DataFrame) else None
        table, reading = Frame(frame).to_arrow(), replace(asked, format="frame")
        block = Block.of(table, reading, np.arange(len(table)) + 1, self.path, 0)
        self._block = replace(block, table=rewritten(table, reading), as_written=table)

    def whole(self) -> Block:
        return self._block


Table: TypeAlias = TableFiles | FrameTable


def open_table(source: Any, asked: Reading, names: Collection[str]) -> Table:
    """Open a path or a frame, which should have columns of those `names`."""
    if isinstance(source, str | os.PathLike):
        return TableFiles(source, asked, names)
    return FrameTable(source, asked)


def target_name(target: object, role: str = "target") -> str:
    """The target as a column's name. Its values, as `fit` would take them, are refused."""
    if pd.api.types.is_list_like(target) and not isinstance(target, tuple):
        kind = type(target).__name__
        raise ValueError(f"The {role} must be the name of one column, not a {kind}.")
    return str(target)


def place_columns(table: Table, block: Block) -> dict[str, Any]:
    """Columns that locate each row: its line (or row) number, and in a folder its file."""
    files = {"file": [origin.path for origin in block.origins]} if table.is_folder else {}
    return files | {"line": block.numbers.astype(np.int64)}


def check_outputs(paths: Sequence[Any], table: Table, inputs: list[str]) -> None:
    """Refuse to write where that would fail, or would spoil the table or the other `inputs`."""
    check_destinations(paths, [file.path for file in table.files] + inputs)
    for path in filter(None, paths):
        if isinstance(table, TableFiles) and table.would_take(os.fspath(path)):
            raise ValueError(
                f"Cannot write {path}: it would become part of the table {table.path}."
            )
