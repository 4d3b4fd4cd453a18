"""The messages and warnings of a piece of work."""

from collections.abc import Callable

from rosenblatt.estimators.warning import warn
from rosenblatt.files.blocks import Block
from rosenblatt.streaming.skipped import SkippedRows
from rosenblatt.workflow.frames import Table


class Log:
    """A log that passes each message to a listener. With none, it only issues the warnings."""

    def __init__(self, listener: Callable[[str], object] | None) -> None:
        self._listener = listener
        self.warnings: list[str] = []

    def say(self, message: str) -> None:
        if self._listener:
            self._listener(message)

    def warn(self, message: str, category: type[Warning] = UserWarning) -> None:
        self.warnings.append(message)
        if self._listener:
            self._listener(f"Warning: {message}")
        else:
            warn(message, category)

    def reading(self, table: Table, rows: int, block: Block) -> None:
        where = f"{len(table.files):,} file(s) in {table.path}" if table.is_folder else table.path
        columns = block.table.num_columns
        self.say(f"Read {rows:,} rows and {columns:,} columns from {where} ({block.reading}).")

    def missing_targets(self, rows: SkippedRows, target: str, hint: str = "") -> None:
        """Report the rows with no target. The `hint` is added if the first has text, such as NA."""
        if first := rows.first:
            spelling = first[target].as_written[0].as_py()
            which = f", which has {spelling!r}.{hint}" if spelling else "."
            self.say(
                f"Left out {rows.count:,} row(s) with no {target!r}, the first at {first.place(0)}{which}"
            )
