"""A table that is one file, or a folder of them."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from rosenblatt.files.blocks import Block, joined
from rosenblatt.files.packing import is_visible, likeliest_tables, table_rank
from rosenblatt.files.reading import NoRowsError, Reading
from rosenblatt.files.table_file import TableFile
from rosenblatt.files.tidying import UNNAMED
from rosenblatt.tables.cells import Cells

_HIVE_MISSING = "__HIVE_DEFAULT_PARTITION__"


class TableFiles:
    def __init__(
        self, path: str | os.PathLike[str], asked: Reading, known_names: Collection[str] = ()
    ) -> None:
        self.path, root = os.fspath(path), Path(path)
        root.stat()  # for the system's own error, if it is not there
        self.is_folder = root.is_dir()
        visible = _files_in(root) if self.is_folder else []
        tables = likeliest_tables(visible)
        self._others = sorted({file.name for file in {*visible} - {*tables}})
        self.files = [
            TableFile(str(file), asked, known_names, constants=_partition(file.relative_to(root)))
            for file in tables
        ] or [TableFile(self.path, asked, known_names)]

    @property
    def paths(self) -> list[str]:
        return [file.path for file in self.files]

    def would_take(self, path: str) -> bool:
        """Whether a new file there would become part of the table."""
        file, root = Path(path).resolve(), Path(self.path).resolve()
        is_inside = self.is_folder and file.is_relative_to(root)
        is_likely = table_rank(file.name) <= table_rank(self.files[0].path)
        return is_inside and is_visible(file.relative_to(root)) and is_likely

    def is_within(self, size: float) -> bool:
        """Whether the cells take at most about so many bytes in memory."""
        return all((size := size - file.size(size)) >= 0 for file in self.files)

    def each(self, read: Callable[[TableFile], Iterator[Block]]) -> Iterator[Block]:
        """What `read` gives for each file in turn. In a folder, a file with no rows is passed over."""
        empty = 0
        for file in self.files:
            try:
                yield from map(self._with_others, read(file))
            except NoRowsError as error:
                empty += 1
                if not self.is_folder:
                    raise ValueError(str(error)) from None
        if empty == len(self.files):
            raise ValueError(f"Cannot read {self.path}: none of its files has any rows of data.")

    def _with_others(self, block: Block) -> Block:
        if not self._others:
            return block
        what = f"{len(self._others)} other file(s) such as {self._others[0]!r}"
        return replace(block, reading=block.reading.passing_over(what))

    def blocks(self, size: int | None) -> Iterator[Block]:
        """Blocks that all have the first one's columns, in its order."""
        first: Block | None = None

        def read(file: TableFile) -> Iterator[Block]:
            nonlocal first
            for block in like(file, first).blocks(size):
                if first is None:
                    first = block.copy_of(0)
                yield aligned(block, first)

        return self.each(read)

    def whole(self) -> Block:
        return joined(list(self.blocks(None)))


def like(file: TableFile, first: Block | None) -> TableFile:
    """The file, to be read in the light of a folder's first."""
    if first is None:
        return file
    asked = replace(file.asked, header=False) if first.reading.header is False else file.asked
    return replace(file, asked=asked, usual=first.reading, usual_names=first.table.column_names)


def aligned(block: Block, first: Block) -> Block:
    if block.table.schema == first.table.schema:
        return replace(block, as_written=None)
    table, names = block.table, first.table.column_names
    if block.reading.header is False and table.num_columns == len(names):
        table = table.rename_columns(names)  # as in the later parts of a file that was split
    ours, theirs = (
        [name for name in some if name not in others and not UNNAMED.fullmatch(name)]
        for some, others in ((table.column_names, set(names)), (names, set(table.column_names)))
    )
    if ours or theirs:
        differences = [
            f"{verb} {', '.join(map(repr, some[:5]))}{', …' * (len(some) > 5)}"
            for verb, some in (("lacks", theirs), ("has", ours))
            if some
        ]
        raise ValueError(
            f"The columns of {block.origins[0].path} disagree with those of "
            f"{first.origins[0].path}: it {' and '.join(differences)}."
        )
    if clash := next(filter(partial(_is_time_against_number, table, first.table), names), None):
        raise ValueError(
            f"Column {clash!r} holds {table[clash].type} in {block.origins[0].path}, "
            f"but {first.table[clash].type} in {first.origins[0].path}."
        )
    present, gaps = set(table.column_names), pa.nulls(len(table), pa.large_string())
    columns = [table[name] if name in present else gaps for name in names]
    return replace(block, table=pa.table(columns, names), as_written=None)


def _is_time_against_number(one: Any, other: Any, name: str) -> bool:
    """Other differences of type are settled by going through text."""
    if one.schema.get_field_index(name) < 0 or one[name].type == other[name].type:
        return False
    kinds = [Cells(name, table[name][:0]) for table in (one, other)]
    return any(each.is_time for each in kinds) and not all(
        each.is_time or each.is_text for each in kinds
    )


def _files_in(root: Path) -> list[Path]:
    files = [
        each for each in root.rglob("*") if each.is_file() and is_visible(each.relative_to(root))
    ]
    if not files:
        raise ValueError(f"Cannot read {root}: it is a folder with no files in it.")
    return sorted(files, key=_natural_order)


def _natural_order(file: Path) -> tuple[list[Any], str]:
    parts = re.split(r"([0-9]+)", str(file))
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], str(file)


def _partition(file: Path) -> dict[str, str]:
    """Spark, pandas and Dask move a column into folders named like `country=NZ`."""
    pairs = (map(unquote, folder.split("=", 1)) for folder in file.parent.parts if "=" in folder)
    return {name: "" if value == _HIVE_MISSING else value for name, value in pairs}
