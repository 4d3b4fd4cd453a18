"""Rows that were read from files, and where each came from."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rosenblatt.engine.network import Indices
from rosenblatt.tables.cells import Cells, RowError, no_such_column
from rosenblatt.tables.source import Reading
from rosenblatt.training.memory import require_memory

_CELLS_AT_ONCE = 2**22


@dataclass(frozen=True)
class Origin:
    path: str
    unit: str  # "line" or "row"


@dataclass(frozen=True)
class Block:
    table: Any  # Arrow's. What was text in the file is still text.
    reading: Reading  # of its file, as far as these rows
    numbers: Indices  # each row's line or row in its file, from 1
    origins: NDArray[np.object_]  # each row's Origin
    offset: int = 0  # from which its file can be read again, to begin with these rows
    as_written: Any = None  # the table before missing-value codes and decimal commas were rewritten

    @classmethod
    def of(cls, table: Any, reading: Reading, numbers: Indices, path: str, offset: int) -> "Block":
        origin = Origin(path, "line" if reading.format in ("text", "ARFF") else "row")
        return cls(table, reading, numbers, np.broadcast_to(np.array(origin), len(table)), offset)

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, name: str) -> Cells:
        if (position := self.table.schema.get_field_index(name)) < 0:
            raise ValueError(no_such_column(name, self.table.column_names))
        return Cells(name, self.table.column(position))

    def place(self, row: int) -> str:
        return f"{self.origins[row].unit} {self.numbers[row]} of {self.origins[row].path}"

    def spot(self, row: int) -> str:
        """The row's place, for a message that already names the file."""
        sheet = "" if self.reading.sheet is None else f" of sheet {self.reading.sheet!r}"
        return f"{self.origins[row].unit} {self.numbers[row]}{sheet}"

    @contextmanager
    def naming_faults(self) -> Iterator[None]:
        """Add the file and line to an error about one of these rows."""
        try:
            yield
        except RowError as error:
            raise ValueError(error.at(self.place(error.row))) from None

    def rows(self, chosen: slice | NDArray[np.bool_]) -> "Block":
        """The chosen rows. A slice shares their memory, and a mask copies unless it keeps all."""
        if not isinstance(chosen, slice) and chosen.all():
            return self

        def part_of(table: Any) -> Any:
            return table[chosen] if isinstance(chosen, slice) else table.filter(chosen)

        table = part_of(self.table)
        as_written = None if self.as_written is None else part_of(self.as_written)
        numbers, origins = self.numbers[chosen], self.origins[chosen]
        return replace(self, table=table, as_written=as_written, numbers=numbers, origins=origins)

    def copy_of(self, row: int) -> "Block":
        """One row, which does not keep the others in memory."""
        return Block(self.table.take([row]), self.reading, self.numbers[[row]], self.origins[[row]])


def require_room(size: int) -> None:
    """Refuse a table of so many bytes, unless it fits in memory beside one copy."""
    require_memory(2 * size, "The table", "Use fewer rows.")


def text_table(names: list[str], rows: Iterable[Sequence[str]]) -> Any:
    """An Arrow table of text, from rows that all have its width."""
    batches, remaining, size = [], iter(rows), 0
    while batch := list(islice(remaining, min(50_000, _CELLS_AT_ONCE // max(1, len(names))))):
        columns = []
        for texts in zip(*batch, strict=True):
            # Rows may share one long text, which Arrow would copy for each.
            require_room(size := size + 8 * len(texts) + sum(map(len, filter(None, texts))))
            columns.append(pa.array(texts, pa.large_string()))
        batches.append(pa.record_batch(columns, names))
    return pa.Table.from_batches(batches, pa.schema(dict.fromkeys(names, pa.large_string())))


def joined(blocks: Sequence[Block]) -> Block:
    """One block from several with the same names. A column whose types differ may become text.

    Its reading is that of the first block's file.
    """
    if len(blocks) == 1:
        return replace(blocks[0], as_written=None)
    tables, names = [block.table for block in blocks], blocks[0].table.column_names
    if all(table.schema == tables[0].schema for table in tables):
        columns = pa.concat_tables(tables).columns
    else:
        columns = [_joined_column([table.select([name]) for table in tables]) for name in names]
    return Block(
        pa.table(columns, names),
        [block for block in blocks if block.origins[0] == blocks[0].origins[0]][-1].reading,
        np.concatenate([block.numbers for block in blocks]),
        np.concatenate([block.origins for block in blocks]),
    )


def _joined_column(tables: list[Any]) -> Any:
    kinds = {table.field(0).type for table in tables} - {pa.null()}
    # Widening float32 would turn 0.1 into 0.10000000149, which is another label.
    if len(kinds) == 1 or pa.float32() not in kinds:
        with suppress(pa.ArrowException):
            return pa.concat_tables(tables, promote_options="permissive").column(0)
    return pa.chunked_array([Cells(each.field(0).name, each[0]).as_written for each in tables])
