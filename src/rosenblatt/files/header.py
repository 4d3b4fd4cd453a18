"""Find where a table starts in a grid of text, and whether it starts with names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from itertools import filterfalse, pairwise
from typing import NamedTuple, TypeAlias

from rosenblatt.files.reading import NoRowsError
from rosenblatt.tables.cells import MISSING, MOST_COLUMNS
from rosenblatt.tables.source import Reading

Grid: TypeAlias = Sequence[Sequence[str]]

# £000 is a unit.
NUMERIC = re.compile(r"(?![$€£]000$)[-+−($€£¥₩ ]*[.,]?\d[\d.,:/ '-]*+([eE][-+]?\d+)?[ %)$€£]*")
_MISSING = frozenset(MISSING)
_PERIOD = re.compile(r"\d[-/]\d")  # as in a date or a range of ages
_YEAR = re.compile(r"(19|20)\d\d")
_NO_VALUE = re.compile(r"[-–—.]*|none|missing|nil|n\.?a\.?|[-+]?inf(inity)?", re.IGNORECASE)
_HEADER_OPTION = "Say how many rows hold the names (--header-rows), or that none does (--no-header)"
# A cell's vote for being a name: a word above numbers, a value unlike those below it, a number
# above numbers, and a value that is seen again.
_WORD, _NEW, _NUMBER, _SEEN = 4, 1, -2, -3
SAMPLE_ROWS = 200  # from which a column's usual cells are learned
_MOST_TITLE_ROWS = 30


class Start(NamedTuple):
    skipped: int  # rows above the header, or above the data if there is none
    body: int  # the first row of data
    names: list[str]

    def noted_in(self, reading: Reading) -> Reading:
        return replace(reading, header=self.body > self.skipped, skipped=self.skipped)


def usual_width(rows: Grid) -> int:
    widths = Counter(len(row) for row in rows if any(row))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def find_start(
    rows: Grid,
    asked: Reading,
    known_names: Collection[str],
    place: Callable[[int], str],
    merged_up: Collection[int] = (),
) -> Start:
    """Where the table starts in its first `rows`, whose cells are trimmed.

    A row that holds the `known_names` is the header. `place` names a row for a message, and
    `merged_up` are the rows that share a cell with the one above.
    """
    width = usual_width(rows)
    if width > MOST_COLUMNS:
        raise ValueError(f"the table has {width:,} columns; the limit is {MOST_COLUMNS:,}")
    filled = [index for index, row in enumerate(rows) if any(row)]
    if not filled:
        raise NoRowsError("it is empty")
    full = [index for index in filled if len(rows[index]) == width]
    body = [rows[index] for index in filled[:SAMPLE_ROWS] if len(rows[index]) == width]
    in_use = sum(map(any, zip(*body, strict=True)))
    depth = asked.header_rows or 1

    def below(index: int) -> Grid:
        return [rows[lower] for lower in full if lower > index][:SAMPLE_ROWS]

    def is_title(index: int) -> bool:
        row, cells = rows[index], sum(map(bool, rows[index]))
        if len(row) < width - 1 or (cells == 1 < in_use and bool(row[0])):
            return True
        if depth > 1:  # the upper row of a header has names only for groups of columns
            return False
        under, *rest = below(index) or [row]
        is_within = all(lower for upper, lower in zip(row, under, strict=False) if upper)
        is_fuller = is_within and sum(map(bool, under)) > cells
        return cells * 3 <= in_use or (is_fuller and votes_for_names(under, rest) > 2)

    def is_header(index: int) -> bool:
        if asked.header or asked.header_rows or len(rows[index]) != width:
            return True
        votes = _votes(rows[index], below(index))
        if sum(votes) < 0 and _may_be_names(rows[index], below(index), votes):
            raise ValueError(f"{place(index)} could be the header, or data. {_HEADER_OPTION}")
        return sum(votes) >= 0

    # Positions cannot tell: a first row of data may well hold the number 4.
    wanted = {name for name in known_names if not name.isdecimal()}
    candidates = filled[:_MOST_TITLE_ROWS]
    wide = [index for index in candidates if len(rows[index]) >= width - 1]
    named = [index for index in wide if wanted and wanted <= {*rows[index]}]
    top = next(iter(named or (index for index in candidates if not is_title(index))), filled[0])
    if asked.header is False or not (named or is_header(top)):
        # With no header to mark the start, only rows of another width can be told from data.
        top = full[0]
        if asked.header is None and top and sum(map(bool, rows[top - 1])) > 1:
            raise ValueError(
                f"{place(top - 1)} has {len(rows[top - 1])} cells, but the table has {width} "
                "columns. Mend it, or if it is a title, say that there is no header (--no-header)"
            )
        return Start(top, top, [str(position) for position in range(width)])
    header = [_fitted(row, width, body) for row in rows[top : top + depth]]
    if any(len(row) != width for row in header):
        raise ValueError(
            f"{place(full[0])} has {width} cell(s), but the header at {place(top)} has "
            f"{len(header[0])} names. Mend it, or give the delimiter (--delimiter)"
        )
    second = next((index for index in full if index > top), 0)
    merged = [index for index in (top, top + 1) if index in merged_up and index in filled]
    is_in_doubt = second and not asked.header_rows
    if is_in_doubt and (merged or _is_more_header(rows[second], below(second), asked.missing)):
        raise ValueError(
            f"{place([*merged, second][0])} looks like a second row of the header, or a row "
            "of units. Say how many rows hold the names: --header-rows 2 joins two, and 1 "
            "takes only one"
        )
    names = _names(header)
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(
            f"two columns are named {twice[0]!r}, at {place(top)}. Rename one, or say how many "
            "rows hold the names (--header-rows), or that none does: header=False (--no-header)"
        )
    return Start(top, top + depth, names)


def is_word(cell: str) -> bool:
    """Whether a cell is neither a number nor a way to say that one is missing."""
    return not (cell in MISSING or NUMERIC.fullmatch(cell) or _NO_VALUE.fullmatch(cell))


def holds_numbers(cells: Iterable[str]) -> bool:
    """Whether most of a column's values are numbers or dates."""
    counts = Counter(filterfalse(_MISSING.__contains__, cells))
    return 2 * sum(map(counts.__getitem__, filter(NUMERIC.fullmatch, counts))) > counts.total()


def votes_for_names(first: Sequence[str], below: Grid) -> int:
    return sum(_votes(first, below))


def _votes(first: Sequence[str], below: Grid) -> list[int]:
    """Each column's vote: a word above numbers is a name; a value like those below is data."""
    series = _series(first)
    is_series = series and 10 * sum(_series(row) == series for row in below) <= len(below)
    votes = []
    for cell, *column in zip(first, *below, strict=True):
        values = [value for value in column if value not in _MISSING]
        if cell in MISSING or not values:
            votes.append(0)
        elif holds_numbers(values):
            is_period = _PERIOD.search(cell) and not any(map(_PERIOD.search, values))
            is_name = is_period or not NUMERIC.fullmatch(cell)
            votes.append(_WORD if is_name else _NEW if is_series else _NUMBER)
        elif cell in values:
            votes.append(_SEEN)
        else:
            votes.append(_NEW if 2 * len({*values}) <= len(values) else 0)
    return votes


def _series(row: Sequence[str]) -> str | None:
    """How a row's numbers run, if as names do: as "years", or in even "steps" like positions."""
    cells = list(filter(NUMERIC.fullmatch, row))
    if not all(cell.isdecimal() and len(cell) < 10 for cell in cells):
        return None
    numbers = list(map(int, cells))
    steps = {after - before for before, after in pairwise(numbers)}
    if steps and all(map(_YEAR.fullmatch, cells)):
        return "years" if all(0 < abs(step) <= 25 for step in steps) else None
    return "steps" if len(numbers) > 2 and len(steps) == 1 and min(steps) > 0 else None


def _may_be_names(first: Sequence[str], below: Grid, votes: list[int]) -> bool:
    """Whether a row that is mostly numbers has an odd word, or only odd numbers."""

    def form(cell: str) -> tuple[bool, bool]:
        return cell.isdecimal(), bool(_YEAR.fullmatch(cell))

    columns = list(zip(votes, first, *below, strict=True))
    has_odd_word = any(
        (vote == _WORD and not _NO_VALUE.fullmatch(cell) and cell not in column)
        or (vote == _NEW and _all_recur(column))
        for vote, cell, *column in columns
    )
    has_odd_numbers = (
        len(below) >= 20
        and len({*first}) == len(first)
        and all(
            cell.isdecimal() and form(cell) not in map(form, column)
            for vote, cell, *column in columns
            if vote == _NUMBER
        )
    )
    return _SEEN not in votes and (has_odd_word or has_odd_numbers)


def _is_more_header(row: Sequence[str], below: Grid, missing: Collection[str]) -> bool:
    """Whether no cell is like those below it, and the row is more than one odd word."""
    cells = ["" if cell in missing or _NO_VALUE.fullmatch(cell) else cell for cell in row]
    votes = _votes(cells, below)
    columns = list(zip(votes, cells, *below, strict=True))
    has_blank = any(not cell and all(column) for _, cell, *column in columns)
    has_words = any(vote == _WORD and cell not in column for vote, cell, *column in columns)
    is_unlike = len(below) > 1 and (min(votes) >= 0 or (has_blank and _SEEN not in votes))
    has_names = has_words or _series(cells) == "years"
    # With no numbers to go by, a name stands out only above levels that all recur.
    odd_levels = sum(vote == _NEW and _all_recur(column) for vote, _, *column in columns)
    if len(below) >= 20 and min(votes) >= 0 and odd_levels > 1:
        return True
    return is_unlike and has_names and sum(votes) > (0 if has_blank else _WORD)


def _all_recur(column: Sequence[str]) -> bool:
    return min(Counter(column).values()) > 2


def _fitted(header: Sequence[str], width: int, body: Grid) -> list[str]:
    cells = list(header)
    if len(cells) == width - 1:  # the rows end in a delimiter, or start with a row name as R's do
        cells.insert(0 if 2 * sum(bool(row[-1]) for row in body) > len(body) else width, "")
    while len(cells) > width and not cells[-1]:
        cells.pop()
    return cells


def _names(header: Grid) -> list[str]:
    """Each column's cells, joined. A group's name stands only above the first of its columns."""
    names: list[str] = []
    left: Sequence[str] = ()
    for position, cells in enumerate(zip(*header, strict=True)):
        first = next((depth for depth, cell in enumerate(cells) if cell), 0)
        left = (*left[:first], *cells[first:])
        name = " ".join(dict.fromkeys(filter(None, left)))
        names.append(unicodedata.normalize("NFC", name) or f"Unnamed: {position}")
    return names
