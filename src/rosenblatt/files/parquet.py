"""Parquet, a few pages at a time."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from rosenblatt.files.blocks import Block, require_room
from rosenblatt.tables.cells import require_distinct
from rosenblatt.tables.source import Reading
from rosenblatt.training.threads import thread_count

MAGIC = b"PAR1"
_ROW_LABELS = re.compile(r"__index_level_\d+__")
# The size of text is unknown until it is read: a file stores a text that repeats only once.
_ROWS_WITH_TEXT = 2048
_WHOLE_FILE_BLOCK = 2**24


def _opened(source: Any) -> Any:
    # By default Arrow would hold a whole row group, which may be the whole file.
    # Spark's times would be read as nanoseconds, which wrap round after the year 2262.
    return parquet.ParquetFile(
        source, pre_buffer=False, buffer_size=2**16, coerce_int96_timestamp_unit="us"
    )


def as_saved(table: Any, first_row: int = 0) -> Any:
    """Rows of a frame that was saved through Arrow: its named index is a column, and text is plain."""
    try:
        for index in (table.schema.pandas_metadata or {}).get("index_columns", ()):
            # Of an index that counts, pandas stores only the start and the step.
            if isinstance(index, dict) and index["name"] not in (None, *table.column_names):
                values = index["start"] + index["step"] * (first_row + np.arange(len(table)))
                table = table.append_column(str(index["name"]), pa.array(values))
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError):
        raise ValueError("its description of a pandas index is damaged") from None
    views = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
    for position, field in enumerate(table.schema):
        if field.type in views:
            table = table.set_column(position, field.name, table[position].cast(views[field.type]))
    row_labels = list(filter(_ROW_LABELS.match, table.column_names))
    return table.drop_columns(row_labels).replace_schema_metadata()


def _layout(file: Any) -> tuple[int, list[str]]:
    """The bytes of a row apart from its text, and the columns that have no fixed size."""
    fields = list(file.schema_arrow)
    varied = [each.name for each in fields if not pa.types.is_primitive(each.type)]
    narrow = (pa.null(), pa.bool_())  # which, like small integers, grow when they are parsed
    fixed = (each.type for each in fields if pa.types.is_primitive(each.type))
    return 1 + sum(4 if kind in narrow else max(4, kind.byte_width) for kind in fixed), varied


def unpacked_bytes(batch: Any) -> int:
    """The bytes of a batch once each row has its own copy of its level, and a place for a null."""

    def of(column: Any) -> int:
        if not pa.types.is_dictionary(column.type) or pa.types.is_primitive(column.type.value_type):
            return max(int(column.nbytes), 4 * len(column))
        lengths = pc.binary_length(column.dictionary.cast(pa.large_binary())).take(column.indices)
        return int(column.nbytes + (pc.sum(lengths).as_py() or 0))

    return sum(map(of, batch.columns))


def parquet_bytes(path: str, most: float) -> int:
    """The table's bytes in memory, counted no further than `most`."""
    with _opened(path) as file:
        row_bytes, varied = _layout(file)
        size = row_bytes * file.metadata.num_rows
        if not varied:
            return int(size)
        for batch in file.iter_batches(_ROWS_WITH_TEXT, columns=varied):
            if (size := size + unpacked_bytes(batch)) > most:
                break
        return int(size)


def _tables(file: Any, size: int, groups: range) -> Iterator[tuple[Any, int]]:
    """Tables of about that size, each with its bytes."""
    row_bytes, varied = _layout(file)
    rows = max(1, size // (row_bytes + 64 * len(varied)))
    rows = min(rows, _ROWS_WITH_TEXT) if varied else rows
    # Another core is using the last block, so Arrow's own threads pay only with more.
    is_shared = thread_count(None, 1e18) > 2
    batches, held = [], 0
    for batch in file.iter_batches(rows, groups, use_threads=is_shared):
        batches.append(batch)
        if (held := held + max(unpacked_bytes(batch), row_bytes * len(batch))) >= 0.8 * size:
            yield pa.Table.from_batches(batches), held
            batches, held = [], 0
    if batches:
        yield pa.Table.from_batches(batches), held


def _whole(file: Any) -> Iterator[Any]:
    tables, held = [], 0
    require_room(_layout(file)[0] * file.metadata.num_rows)
    for table, size in _tables(file, _WHOLE_FILE_BLOCK, range(file.num_row_groups)):
        tables.append(table)
        require_room(held := held + size)
    if tables:
        yield pa.concat_tables(tables)


def read_parquet(
    path: str, source: Any, asked: Reading, size: int | None, offset: int
) -> Iterator[Block]:
    """Blocks of about `size` bytes from row `offset` on, or with no size just one."""
    reading = Reading("Parquet", missing=asked.missing)
    with _opened(source) as file:
        require_distinct(file.schema_arrow.names)
        groups = range(file.num_row_groups)
        starts = np.cumsum([0, *(file.metadata.row_group(group).num_rows for group in groups)])
        first_group = int(np.searchsorted(starts, offset, "right")) - 1
        row = int(starts[first_group])
        some = (table for table, _ in _tables(file, size or 0, groups[first_group:]))
        for table in some if size else _whole(file):
            table.validate(full=True)  # Arrow trusts a file's dictionaries and text
            first, row = row, row + len(table)
            numbers = np.arange(first, row) + 1
            block = Block.of(as_saved(table, first), reading, numbers, path, first)
            if row > offset:
                yield block.rows(slice(max(0, offset - first), None))
