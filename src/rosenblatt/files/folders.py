"""A table that is one file, or a folder of them."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from rosenblatt.files.blocks import Block, joined
from rosenblatt.files.packing import is_visible, likeliest_tables, table_rank
from rosenblatt.files.reading import NoRowsError
from rosenblatt.files.table_file import TableFile
from rosenblatt.files.tidying import UNNAMED
from rosenblatt.tables.cells import Cells, quoted
from rosenblatt.tables.source import Reading

_HIVE_MISSING = "__HIVE_DEFAULT_PARTITION__"


class TableFiles:
    """The files of one table, in order."""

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
            for block in _like(file, first).blocks(size):
                if first is None:
                    first = block.copy_of(0)
                yield aligned(block, first)

        return self.each(read)

    def whole(self) -> Block:
        return joined(list(self.blocks(None)))


def _like(file: TableFile, first: Block | None) -> TableFile:
    """The file, to be read in the light of a folder's first."""
    if first is None:
        return file
    asked = replace(file.asked, header=False) if first.reading.header is False else file.asked
    return replace(file, asked=asked, usual=first.reading, usual_names=first.table.column_names)


def aligned(block: Block, first: Block) -> Block:
    """The block with the columns of the table's first, in that order."""
    if block.table.schema == first.table.schema:
        return replace(block, as_written=None)
    table, names = block.table, first.table.column_names
    if block.reading.header is False and table.num_columns == len(names):
        table = table.rename_columns(names)  # as in the later parts of a file that was split
    present = set(table.column_names)
    differences = []
    for verb, some, others in (("lacks", names, present), ("has", table.column_names, set(names))):
        if odd := [name for name in some if not (name in others or UNNAMED.fullmatch(name))]:
            differences.append(f"{verb} {quoted(odd, 5)}")
    if differences:
        raise ValueError(
            f"The columns of {block.origins[0].path} disagree with those of "
            f"{first.origins[0].path}: it {' and '.join(differences)}."
        )
    for name in names:
        if name in present and _is_time_against_number(name, table[name], first.table[name]):
            raise ValueError(
                f"Column {name!r} holds {table[name].type} in {block.origins[0].path}, "
                f"but {first.table[name].type} in {first.origins[0].path}."
            )
    missing = pa.nulls(len(table), pa.large_string())
    columns = [table[name] if name in present else missing for name in names]
    return replace(block, table=pa.table(columns, names), as_written=None)


def _is_time_against_number(name: str, one: Any, other: Any) -> bool:
    """Whether two columns' types clash. Other differences are settled by going through text."""
    if one.type == other.type:
        return False
    kinds = Cells(name, one[:0]), Cells(name, other[:0])
    return {each.is_time for each in kinds if not each.is_text} == {True, False}


def _files_in(root: Path) -> list[Path]:
    visible = (each for each in root.rglob("*") if is_visible(each.relative_to(root)))
    files = list(filter(Path.is_file, visible))
    if not files:
        raise ValueError(f"Cannot read {root}: it is a folder with no files in it.")
    return sorted(files, key=_natural_order)


def _natural_order(file: Path) -> tuple[list[Any], str]:
    parts = re.split(r"([0-9]+)", str(file))
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], str(file)


def _partition(file: Path) -> dict[str, str]:
    """The columns that Spark, pandas and Dask move into folders named like `country=NZ`."""
    pairs = (map(unquote, folder.split("=", 1)) for folder in file.parent.parts if "=" in folder)
    return {name: "" if value == _HIVE_MISSING else value for name, value in pairs}
