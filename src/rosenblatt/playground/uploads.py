"""The user's own file, read as `rosenblatt train` reads it."""

import shlex
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from rosenblatt.files.blocks import Block
from rosenblatt.files.folders import TableFiles
from rosenblatt.playground.reading import QuestionError, command_options, options_in, reading_of
from rosenblatt.tables.columns import Numbers
from rosenblatt.tables.source import Reading
from rosenblatt.workflow.missing_values import Measured, find_numbers

MOST_BYTES = 5_000_000
_MOST_UNPACKED, _MOST_COLUMNS = 50_000_000, 1000


class Upload:
    def __init__(self, name: str, contents: bytes, form: Mapping[str, Any]) -> None:
        """`form` holds the page's reading options."""
        if len(contents) > MOST_BYTES:
            raise ValueError(f"{name} is too large: the limit is {MOST_BYTES // 10**6} MB.")
        self.name, self.contents, self.form = name, contents, form
        self._asked = reading_of(form)
        self.block = _read(name, contents, self._asked)
        self.columns: list[str] = self.block.table.column_names
        if len(self.columns) > _MOST_COLUMNS:
            raise ValueError(f"{name} has too many columns: the limit is {_MOST_COLUMNS:,}.")
        self.numeric: dict[str, Measured] = {}
        self.faults: list[str] = []  # of columns that would be numbers but for some cell
        for column in self.columns:
            with suppress(ValueError):  # such as ambiguous dates, which no axis could show
                self._look_at(column)
        if len(self.numeric) < 2 or len(self.columns) < 3:
            lack = (
                f"{name} needs two columns of numbers and a target, but has {len(self.columns)} "
                f"column(s), {len(self.numeric)} of numbers ({self.block.reading})."
            )
            raise QuestionError(" ".join([lack, *self.faults[:1]]))

    def _look_at(self, name: str) -> None:
        if found := find_numbers(cells := self.block[name]):
            try:
                with self.block.naming_faults():
                    found.column.check(cells, found.parsed)
            except ValueError as error:
                self.faults.append(str(error))
            else:
                self.numeric[name] = found

    def numbers(self, name: str) -> Numbers:
        return self.numeric[name].parsed.values

    def summary(self) -> dict[str, Any]:
        command = "rosenblatt predict playground.model", shlex.quote(self.name)
        return {
            "name": self.name,
            "columns": self.columns,
            "numeric": list(self.numeric),
            "form": self.form,
            "reading": str(self.block.reading),
            "command": " ".join([*command, *command_options(self._asked)]),
        }


def _read(name: str, contents: bytes, asked: Reading) -> Block:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "upload")).write_bytes(contents)
        try:
            if not (files := TableFiles(path, asked)).is_within(_MOST_UNPACKED):
                limit = _MOST_UNPACKED // 10**6
                raise ValueError(f"{name} is too large once unpacked: the limit is {limit} MB.")
            block = files.whole()
        except ValueError as error:
            message = str(error).replace(str(path), name)
            may_help = options_in(message) or asked != Reading()
            raise (QuestionError if may_help else ValueError)(message) from None
    return Block.of(block.table, block.reading, block.numbers, name, 0)
