"""Parquet, a few pages at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from rosenblatt.files.blocks import Block
from rosenblatt.files.reading import Reading
from rosenblatt.tables.cells import require_distinct
from rosenblatt.training.memory import require_memory
from rosenblatt.training.threads import thread_count

MAGIC = b"PAR1"
_PROBED_ROWS = 256


def _opened(source: Any) -> Any:
    # By default Arrow would hold a whole row group, which may be the whole file.
    return parquet.ParquetFile(source, pre_buffer=False, buffer_size=2**16)


def _row_bytes(file: Any) -> int:
    """In memory. The file's own figure is far too low for text that repeats."""
    metadata = file.metadata
    stored = sum(metadata.row_group(group).total_byte_size for group in range(file.num_row_groups))
    first = next(file.iter_batches(_PROBED_ROWS, use_threads=False), None)
    columns = first.columns if first else ()
    plain = (each.dictionary_decode() if hasattr(each, "dictionary") else each for each in columns)
    probed = sum(each.nbytes // len(each) for each in plain)
    return int(max(probed, stored // max(1, metadata.num_rows), 4 * metadata.num_columns, 1))


def parquet_bytes(path: str) -> int:
    with _opened(path) as file:
        return int(_row_bytes(file) * file.metadata.num_rows)


def read_parquet(
    path: str, source: Any, asked: Reading, size: int | None, offset: int
) -> Iterator[Block]:
    """Blocks of about `size` bytes from row `offset` on, or with no size just one."""
    reading = Reading("Parquet", missing=asked.missing)
    with _opened(source) as file:
        require_distinct(file.schema_arrow.names)
        row_bytes, groups = _row_bytes(file), range(file.num_row_groups)
        starts = np.cumsum([0, *(file.metadata.row_group(group).num_rows for group in groups)])
        first_group = int(np.searchsorted(starts, offset, "right")) - 1
        row = int(starts[first_group])
        if size is None:
            require_memory(2 * row_bytes * int(starts[-1]), "The table", "Use fewer rows.")
            tables = iter([file.read()])
        else:
            # Another core is using the last block, so Arrow's own threads pay only with more.
            is_shared = thread_count(None, 1e18) > 2
            rows, later = max(1, size // row_bytes), groups[first_group:]
            batches = file.iter_batches(rows, later, use_threads=is_shared)
            tables = map(pa.table, batches)
        for table in tables:
            table.validate(full=True)  # Arrow trusts a file's dictionaries and text
            row_labels = [name for name in table.column_names if name.startswith("__index_level_")]
            numbers, row = np.arange(row, row + len(table)) + 1, row + len(table)
            block = Block.of(
                table.drop_columns(row_labels), reading, numbers, path, row - len(table)
            )
            if row > offset:
                yield block.rows(slice(max(0, offset - block.offset), None))
