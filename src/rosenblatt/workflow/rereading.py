"""Read a file in the light of how a model's training file was read."""

from collections.abc import Iterator
from dataclasses import replace

from rosenblatt.files.blocks import Block
from rosenblatt.files.table_file import TableFile
from rosenblatt.tables.cells import no_such_column
from rosenblatt.tables.source import Source


def read_as_in_training(file: TableFile, source: Source | None, size: int) -> Iterator[Block]:
    """Blocks of about `size` bytes, which have the columns that the file should.

    It may have been saved another way. If the remembered reading fails, one is found afresh.
    """
    errors = []
    for attempt in _attempts(file, source):
        blocks = (_suited(block, file, source) for block in attempt.blocks(size))
        try:
            first = next(blocks)
        except ValueError as error:
            errors.append(error)
        else:
            yield first
            del first
            yield from blocks
            return
    raise errors[0]


def _attempts(file: TableFile, source: Source | None) -> list[TableFile]:
    if not source:
        return [file]
    asked = file.asked
    told = {
        name: getattr(asked, name) or getattr(source.asked, name)
        for name in ("encoding", "delimiter", "sheet", "header_rows")
    }
    header = source.found.header if asked.header is None else asked.header
    readings = dict.fromkeys([replace(asked, header=header, **told), asked])
    return [replace(file, asked=reading, usual=source.found) for reading in readings]


def _suited(block: Block, file: TableFile, source: Source | None) -> Block:
    if source and block.reading.header is False:
        # Its columns are those of the training file, with or without the target.
        count, without = block.table.num_columns, [n for n in source.names if n != source.target]
        if count not in (len(source.names), len(without)):
            raise ValueError(
                f"{file.path} has {count} columns and no header, "
                f"but the model's file had {len(source.names)}, with the target."
            )
        names = without if count == len(without) else list(source.names)
        table, as_written = (each.rename_columns(names) for each in (block.table, block.as_written))
        block = replace(block, table=table, as_written=as_written)
    present = dict.fromkeys(block.table.column_names)
    if absent := [name for name in file.known_names if name not in present]:
        raise ValueError(
            f"{file.path} does not suit the model. {no_such_column(absent[0], list(present))}"
        )
    return block
