"""Choose a workbook's sheet, and read its cells as text.

This runs as a process of its own, so it imports little. A few bytes can make Calamine ask for
any amount of memory, and it aborts the process if there is none.
"""

import io
import pickle
import re
import sys
import zipfile
from collections.abc import Collection
from typing import Any, TypeAlias
from xml.etree import ElementTree

import python_calamine as calamine

Merge: TypeAlias = tuple[tuple[int, int], tuple[int, int]]  # the first and last (row, column)

_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def read_sheet(
    data: bytes, name: str | None, known_names: Collection[str]
) -> dict[str, Any] | None:
    """The fields of a `Sheet`, or None if no sheet is named and none is visible."""
    workbook, ods = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data)), _ods_content(data)
    sheets = {
        each: workbook.get_sheet_by_name(each, load_merged_cells=not ods)
        for each in workbook.sheet_names
    }
    visible = {
        each.name: sheets[each.name]
        for each in workbook.sheets_metadata
        if each.visible == calamine.SheetVisibleEnum.Visible
    }
    if name is None:
        if not visible:
            return None
        name = _table_sheet(visible, known_names)
    if name not in sheets:
        raise ValueError(f"it has no sheet {name!r}. Its sheets are {_listed(sheets)}")
    cells, (above, left) = sheets[name].to_python(), sheets[name].start or (0, 0)
    merges = _merges_in_ods(ods, name) if ods else sheets[name].merged_cell_ranges or []
    others = [other for other, sheet in sheets.items() if other != name and sheet.start]
    return {
        "name": name,
        "above": above,
        "merges": [((a - above, b - left), (c - above, d - left)) for (a, b), (c, d) in merges],
        "last_fractions": {
            column: row
            for row, values in enumerate(cells)
            for column, value in enumerate(values)
            if isinstance(value, float) and not value.is_integer()
        },
        "rows": _as_texts(cells),
        "passed_over": (f"sheet(s) {_listed(others)}",) if others else (),
    }


def _listed(names: Collection[str]) -> str:
    return ", ".join(map(repr, names))


def _table_sheet(sheets: dict[str, Any], known_names: Collection[str]) -> str:
    """The first of the sheets most like the table, unless it may be the cover of a larger one."""

    def merit(top: list[list[str]]) -> tuple[bool, bool, bool]:
        has_names = any({*known_names} <= {*row} for row in top)
        return has_names, sum(sum(map(bool, row)) > 1 for row in top) > 1, len(top) > 1

    merits = {name: merit(_as_texts(sheet.to_python(nrows=30))) for name, sheet in sheets.items()}
    best = max(merits.values())
    tables = [name for name in sheets if merits[name] == best]
    if any(sheets[name].height > sheets[tables[0]].height for name in tables):
        raise ValueError(
            f"the table could be on any of the sheets {_listed(tables)}. Name one (--sheet)"
        )
    return tables[0]


def _as_texts(cells: list[list[Any]]) -> list[list[str]]:
    def as_text(cell: object) -> str:
        if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e18:
            return str(int(cell))
        return str(cell).strip()

    for row in cells:  # in place, to halve the memory
        row[:] = map(as_text, row)
    return cells


def _ods_content(data: bytes) -> bytes:
    """The XML of an ods file's sheets, or nothing for another format."""
    if not data.startswith(b"PK"):
        return b""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return archive.read("content.xml") if "content.xml" in archive.namelist() else b""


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


def _answer(request: bytes) -> object:
    """What `read_sheet` returns, or the reason why it cannot."""
    try:
        return read_sheet(*pickle.loads(request))
    except ValueError as error:
        return str(error)
    except MemoryError:
        raise
    except BaseException as error:  # a panic in Rust is no Exception
        if counts := re.search(r"(\d+) cells requested, max (\d+)", str(error)):
            cells, limit = map(int, counts.groups())
            return f"a sheet spans {cells:,} cells; the limit is {limit:,}. Clear any far from the table"
        return f"it is not a table in a sound workbook: {error}"


if __name__ == "__main__":
    pickle.dump(_answer(sys.stdin.buffer.read()), sys.stdout.buffer)
