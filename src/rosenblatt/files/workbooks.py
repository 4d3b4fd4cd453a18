"""One sheet of a workbook, as text."""

import functools
import io
import re
import zipfile
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any, TypeAlias
from xml.etree import ElementTree

import numpy as np

from rosenblatt.files.blocks import Block
from rosenblatt.files.header import Grid, find_start, text_table
from rosenblatt.files.packing import ZIP
from rosenblatt.files.reading import NoRowsError, Reading
from rosenblatt.training.memory import require_memory

Merge: TypeAlias = tuple[tuple[int, int], tuple[int, int]]  # the first and last (row, column)

MAGIC = (ZIP, b"\xd0\xcf\x11\xe0")
_FILLED_CELL = re.compile(rb'c [^<>]{0,99}?\br="([A-Za-z]{1,9})(\d{1,12})"[^<>/]{0,999}>')
_BYTES_PER_CELL = 60
_ODS_PART = "content.xml"
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"

# ruff: noqa: PLC0415 (a file pays to import only its own format's library)


def read_workbook(path: str, data: bytes, asked: Reading, known_names: Collection[str]) -> Block:
    """The table in a workbook. Its rows have the sheet's own numbers."""
    import python_calamine as calamine

    try:
        archive = zipfile.ZipFile(io.BytesIO(data)) if data.startswith(ZIP) else None
        if archive:
            _check_extents(archive)
        workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        ods = archive and _ODS_PART in archive.namelist() and archive.read(_ODS_PART)
        sheets = {
            name: workbook.get_sheet_by_name(name, load_merged_cells=not ods)
            for name in workbook.sheet_names
        }
        visible = {
            each.name: sheets[each.name]
            for each in workbook.sheets_metadata
            if each.visible == calamine.SheetVisibleEnum.Visible
        }
        name = _table_sheet(visible, known_names) if asked.sheet is None else asked.sheet
        if name not in sheets:
            raise ValueError(f"it has no sheet {name!r}. Its sheets are {_listed(sheets)}")
        merges = _merges_in_ods(ods, name) if ods else sheets[name].merged_cell_ranges
    except (calamine.CalamineError, zipfile.BadZipFile, RuntimeError, SyntaxError) as error:
        raise ValueError(f"it is not a table in a sound workbook: {error}") from None
    cells, (above, left) = sheets[name].to_python(), sheets[name].start or (0, 0)
    rows = _grid(cells)
    merges = [((a - above, b - left), (c - above, d - left)) for (a, b), (c, d) in merges]

    def place(row: int) -> str:
        return f"row {above + row + 1} of sheet {name!r}"

    merged_up = {first + 1 for (first, _), (last, _) in merges if last > first}
    start = find_start(rows[:500], asked, known_names, place, merged_up)
    _fill_merges(rows, merges, start.body, place)
    columns = zip(start.names, *cells[start.body :], strict=True)
    numeric = [title for title, *column in columns if any(map(_is_fraction, column))]
    others = [other for other, sheet in sheets.items() if other != name and sheet.start]
    reading = replace(
        start.noted_in(asked),
        format="workbook",
        sheet=name,
        point_columns=tuple(numeric),
        passed_over=(f"sheet(s) {_listed(others)}",) if others else (),
    )
    numbers = np.arange(start.body, len(rows)) + above + 1
    return Block.of(text_table(start.names, rows[start.body :]), reading, numbers, path, 0)


def _listed(names: Collection[str]) -> str:
    return ", ".join(map(repr, names))


def _grid(cells: list[list[Any]]) -> list[list[str]]:
    return [list(map(_as_text, row)) for row in cells]


def _table_sheet(sheets: dict[str, Any], known_names: Collection[str]) -> str:
    """The first of the sheets most like the table, unless it may be the cover of a larger one."""

    def merit(top: Grid) -> tuple[bool, bool, bool]:
        has_names = any({*known_names} <= {*row} for row in top)
        return has_names, sum(sum(map(bool, row)) > 1 for row in top) > 1, len(top) > 1

    merits = {name: merit(_grid(sheet.to_python(nrows=30))) for name, sheet in sheets.items()}
    if not merits:
        raise NoRowsError("it has no visible sheet. Name a hidden one (--sheet)")
    tables = [name for name in sheets if merits[name] == max(merits.values())]
    if any(sheets[name].height > sheets[tables[0]].height for name in tables):
        raise ValueError(
            f"the table could be on any of the sheets {_listed(tables)}. Name one (--sheet)"
        )
    return tables[0]


def _fill_merges(
    rows: list[list[str]], merges: list[Merge], body: int, place: Callable[[int], str]
) -> None:
    """Give a merged cell's value to all the rows and columns that it covers."""
    for (top, left), (bottom, right) in sorted(merges):
        if not (body <= top < len(rows) and 0 <= left < len(rows[top]) and rows[top][left]):
            continue
        if left == right or sum(map(bool, rows[top])) > 1:
            for row in rows[top : bottom + 1]:
                row[left : right + 1] = [rows[top][left]] * len(row[left : right + 1])
        elif any(sum(map(bool, row)) > 1 for row in rows[bottom + 1 : bottom + 4]):
            raise ValueError(
                f"{place(top)} is a heading merged across the table. Delete it, or make it a column"
            )


def _merges_in_ods(content: bytes, name: str) -> list[Merge]:
    """The merged cells of an ods sheet. Calamine finds those of the other formats only."""

    def count(element: Any, what: str) -> int:
        return int(element.get(f"{_ODS}number-{what}", 1))

    if b"-spanned" not in content:
        return []
    sheets = ElementTree.fromstring(content).iter(f"{_ODS}table")
    sheet, merges, row = {each.get(f"{_ODS}name"): each for each in sheets}[name], [], 0
    for cells in sheet.iter(f"{_ODS}table-row"):
        column = 0
        for cell in cells:
            height, width = count(cell, "rows-spanned"), count(cell, "columns-spanned")
            if (height, width) != (1, 1):
                merges.append(((row, column), (row + height - 1, column + width - 1)))
            column += count(cell, "columns-repeated")
        row += count(cells, "rows-repeated")
    return merges


def _check_extents(archive: zipfile.ZipFile) -> None:
    """Refuse a sheet whose whole rectangle would not fit, since Calamine would abort the process."""
    size = sum(part.file_size for part in archive.infolist())
    require_memory(4 * size, "This workbook", "Save the table as CSV.")
    for name in archive.namelist():
        if places := _FILLED_CELL.findall(archive.read(name)):
            letters, rows = map(set, zip(*places, strict=True))
            last, height = max(letters, key=lambda each: (len(each), each)), max(map(int, rows))
            width = functools.reduce(lambda count, code: 26 * count + code - 64, last.upper(), 0)
            require_memory(
                _BYTES_PER_CELL * width * height,
                f"A sheet that reaches {last.decode()}{height}",
                "Clear any cells far from the table, or save it as CSV.",
            )


def _is_fraction(cell: object) -> bool:
    return isinstance(cell, float) and not cell.is_integer()


def _as_text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e18:
        return str(int(cell))
    return str(cell).strip()
