"""Find where a table starts in a grid of text, and whether it starts with names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import islice, pairwise
from typing import Any, NamedTuple, TypeAlias

import pyarrow as pa

from rosenblatt.files.reading import NoRowsError
from rosenblatt.tables.cells import GAPS, MOST_COLUMNS

Grid: TypeAlias = Sequence[Sequence[str]]

_NUMERIC = re.compile(r"[-+−($€£¥₩ ]*[.,]?\d[\d.,:/ '-]*([eE][-+]?\d+)?[ %)$€£]*")
_ROWS_TO_JUDGE = 200
_MOST_TITLE_ROWS = 30


class Start(NamedTuple):
    skipped: int  # rows above the header, or above the data if there is none
    has_header: bool
    names: list[str]


def usual_width(rows: Grid) -> int:
    widths = Counter(len(row) for row in rows if any(row))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def find_start(rows: Grid, header: bool | None, known_names: Collection[str]) -> Start:
    """`rows` are the first, with trimmed cells. A row that holds the `known_names` is the header."""
    width = usual_width(rows)
    if width > MOST_COLUMNS:
        raise ValueError(f"the table has {width:,} columns; the limit is {MOST_COLUMNS:,}")
    filled = [index for index, row in enumerate(rows) if any(row)]
    if not filled:
        raise NoRowsError("it is empty")
    body = [rows[index] for index in filled[:_ROWS_TO_JUDGE] if len(rows[index]) == width]
    in_use = sum(map(any, zip(*body, strict=True)))

    def is_title(index: int) -> bool:
        row, below = (
            rows[index],
            [rows[later] for later in filled[:_ROWS_TO_JUDGE] if later > index],
        )
        cells, even = sum(map(bool, row)), [each for each in below if len(each) == width]
        if len(row) < width - 1 or (cells == 1 < in_use and bool(row[0])) or cells * 3 <= in_use:
            return True
        is_fuller = bool(even) and even[0] is below[0] and sum(map(bool, even[0])) > cells
        return is_fuller and votes_for_names(even[0], even[1:]) > 2

    def is_header(index: int) -> bool:
        if header is not None:
            return header
        below = [row for row in rows[index + 1 :][:_ROWS_TO_JUDGE] if len(row) == width]
        return len(rows[index]) != width or votes_for_names(rows[index], below) >= 0

    # Positions cannot tell: a first row of data may well hold the number 4.
    wanted = {name for name in known_names if not name.isdecimal()}
    candidates = filled[:_MOST_TITLE_ROWS]
    named = [
        index
        for index in candidates
        if wanted and wanted <= {*rows[index]} and len(rows[index]) >= width - 1
    ]
    top = next(iter(named or (index for index in candidates if not is_title(index))), filled[0])
    if header is not False and (named or is_header(top)):
        return Start(top, True, _names(rows[top], width, body))
    # With no header to mark the start, only rows of another width can be told from data.
    top = next(index for index in filled if len(rows[index]) == width)
    return Start(top, False, [str(position) for position in range(width)])


def votes_for_names(first: Sequence[str], below: Grid) -> int:
    """Each column votes: a word above numbers is a name; a value like those below is data."""
    numbers = [cell for cell in first if _NUMERIC.fullmatch(cell)]
    # Names that are numbers run in order, as years or positions do.
    are_counted = len(numbers) > 2 and all(map(str.isdecimal, numbers))
    are_years = all(len(cell) == 4 and cell[:2] in ("19", "20") for cell in numbers)
    steps = {int(b) - int(a) for a, b in pairwise(numbers)} if are_counted else set()
    are_counted = steps == {1} or (are_years and min(steps, default=0) > 0)
    votes = 0
    for cell, *column in zip(first, *below, strict=True):
        values = [value for value in column if value not in GAPS]
        if cell in GAPS or not values:
            continue
        if 2 * sum(map(bool, map(_NUMERIC.fullmatch, values))) > len(values):
            votes += 4 if not _NUMERIC.fullmatch(cell) else 1 if are_counted else -2
        elif cell in values:
            votes -= 3
        elif 2 * len({*values}) <= len(values):
            votes += 1
    return votes


def _names(header: Sequence[str], width: int, body: Grid) -> list[str]:
    cells = list(header)
    if len(cells) == width - 1:  # the rows end in a delimiter, or start with a row name as R's do
        cells.insert(0 if 2 * sum(bool(row[-1]) for row in body) > len(body) else width, "")
    while len(cells) > width and not cells[-1]:
        cells.pop()
    if len(cells) != width:
        raise ValueError(f"the header has {len(cells)} names, but the rows have {width} cells")
    names = [
        unicodedata.normalize("NFC", cell) or f"Unnamed: {position}"
        for position, cell in enumerate(cells)
    ]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(
            f"two columns are named {twice[0]!r}. Rename one, "
            "or if the first row is data, pass header=False (--no-header)"
        )
    return names


def text_table(names: list[str], rows: Iterable[Sequence[str]]) -> Any:
    """An Arrow table of text, from rows that all have its width."""
    batches, remaining = [], iter(rows)
    while batch := list(islice(remaining, 50_000)):
        columns = [pa.array(column, pa.large_string()) for column in zip(*batch, strict=True)]
        batches.append(pa.record_batch(columns, names))
    return pa.Table.from_batches(batches, pa.schema(dict.fromkeys(names, pa.large_string())))
