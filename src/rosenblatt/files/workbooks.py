"""The table in a workbook, as text."""

import os
import pickle
import subprocess
import sys
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

from rosenblatt.files.blocks import Block, text_table
from rosenblatt.files.header import find_start
from rosenblatt.files.packing import ZIP
from rosenblatt.files.reading import NoRowsError
from rosenblatt.tables.source import Reading
from rosenblatt.training.memory import require_memory

MAGIC = (ZIP, b"\xd0\xcf\x11\xe0")
_REMEDY = "Clear any cells far from the table, or save it as CSV."
_WATCH_INTERVAL = 0.02  # seconds


class Sheet(NamedTuple):
    """A sheet's cells. Rows and columns count from the first that are in use."""

    name: str
    above: int  # empty rows
    rows: list[list[str]]
    merges: list[tuple[tuple[int, int], tuple[int, int]]]  # the first and last (row, column)
    last_fractions: dict[int, int]  # for a column, the last row that stores a number such as 1.5
    passed_over: tuple[str, ...]

    def place(self, row: int) -> str:
        return f"row {self.above + row + 1} of sheet {self.name!r}"


def read_workbook(path: str, data: bytes, asked: Reading, known_names: Collection[str]) -> Block:
    """The table in a workbook. Its rows have the sheet's own numbers."""
    sheet = _read_sheet(data, asked.sheet, known_names)
    merged_up = {first + 1 for (first, _), (last, _) in sheet.merges if last > first}
    start = find_start(sheet.rows[:500], asked, known_names, sheet.place, merged_up)
    _fill_merges(sheet, start.body)
    numeric = sorted(column for column, row in sheet.last_fractions.items() if row >= start.body)
    reading = replace(
        start.noted_in(asked),
        format="workbook",
        sheet=sheet.name,
        point_columns=tuple(start.names[column] for column in numeric),
        passed_over=sheet.passed_over,
    )
    numbers = np.arange(start.body, len(sheet.rows)) + sheet.above + 1
    return Block.of(text_table(start.names, sheet.rows[start.body :]), reading, numbers, path, 0)


def _read_sheet(data: bytes, name: str | None, known_names: Collection[str]) -> Sheet:
    """Run `sheets.py`, and stop it if it takes half of the memory."""
    command = [sys.executable, "-P", "-S", str(Path(__file__).with_name("sheets.py"))]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    pipe = subprocess.PIPE
    with (
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment) as child,
        ThreadPoolExecutor(1) as pool,
    ):
        try:
            reply = pool.submit(child.communicate, pickle.dumps((data, name, list(known_names))))
            while wait([reply], _WATCH_INTERVAL).not_done:
                require_memory(2 * _resident_bytes(child.pid), "This workbook", _REMEDY)
        finally:
            child.kill()
    output, errors = reply.result()
    if child.returncode:
        lines = errors.decode(errors="replace").splitlines()
        cause = next((line for line in reversed(lines) if not line.startswith("note:")), "a crash")
        raise ValueError(f"it is a damaged workbook, or too large for memory ({cause}). {_REMEDY}")
    if (answer := pickle.loads(output)) is None:
        raise NoRowsError("it has no visible sheet. Name a hidden one (--sheet)")
    if isinstance(answer, str):
        raise ValueError(answer)
    return Sheet(**answer)


def _resident_bytes(pid: int) -> int:
    with suppress(psutil.Error):  # it has just ended
        process = psutil.Process(pid)
        # On Windows, a virtual environment's Python only launches the real one.
        family = [process, *process.children()] if os.name == "nt" else [process]
        return sum(each.memory_info().rss for each in family)
    return 0


def _fill_merges(sheet: Sheet, body: int) -> None:
    """Give a merged cell's value to all the rows and columns that it covers."""
    rows = sheet.rows
    unfilled = sum(map(len, rows))
    for (top, left), (bottom, right) in sorted(sheet.merges):
        if not (body <= top < len(rows) and 0 <= left < len(rows[top]) and rows[top][left]):
            continue
        if left == right or sum(map(bool, rows[top])) > 1:
            covered, width = rows[top : bottom + 1], len(rows[top][left : right + 1])
            if not width or (unfilled := unfilled - width * len(covered)) < 0:
                raise ValueError(f"the merged cells at {sheet.place(top)} overlap. Unmerge them")
            for row in covered:
                row[left : right + 1] = [rows[top][left]] * width
        elif any(sum(map(bool, row)) > 1 for row in rows[bottom + 1 : bottom + 4]):
            raise ValueError(
                f"{sheet.place(top)} is a heading merged across the table. "
                "Delete it, or make it a column"
            )
