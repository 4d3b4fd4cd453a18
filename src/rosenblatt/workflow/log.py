"""The messages and warnings of a piece of work."""

from collections.abc import Callable

from rosenblatt.estimators.warning import warn
from rosenblatt.files.blocks import Block
from rosenblatt.workflow.frames import Table


class Log:
    """Gives each message to a function, if there is one. Otherwise only warnings are heard."""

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

    def missing_targets(self, count: int, first: Block | None, target: str, hint: str = "") -> None:
        """Report rows with no target. `first` is one of them, and `hint` is for one spelled out."""
        if first:
            spelling = first[target].as_written[0].as_py()
            which = f", which has {spelling!r}.{hint}" if spelling else "."
            self.say(
                f"Left out {count:,} row(s) with no {target!r}, the first at {first.place(0)}{which}"
            )
