"""Find where a table ends: notes and a row of totals below it are not data."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from rosenblatt.files.blocks import Block
from rosenblatt.files.decimals import with_points
from rosenblatt.files.header import SAMPLE_ROWS, holds_numbers, is_word
from rosenblatt.tables.cells import Cells
from rosenblatt.tables.parsing import read_numbers
from rosenblatt.tables.source import MOST_FOOTER_ROWS

FOOTER_OPTION = "Say how many last rows are not data (--footer-rows), or 0 if all are"
_WORDS_IN_PROSE = 5
_MARK = re.compile(
    r"((data )?sources?|(foot)?notes?|quelle|fuente|fonte|nota|источник|출처|자료|주|出典|(资料)?来源|注)"
    r" ?\d? ?[:\uff1a]|([*†‡©※]++|# |\(?\d\) |\[\d\] ).*\w \w",
    re.IGNORECASE,
)
_TOTAL = re.compile(
    r"((grand )?totals?|totale|totaal|sum|summe|gesamt|итого|всего|합계|총계|合計|合计|总计):?",
    re.IGNORECASE,
)
_PERHAPS_TOTAL = re.compile(r"|.*\b(totals?|all|overall)\b.*", re.IGNORECASE)


def without_notes(block: Block, is_predicting: bool) -> Block:
    """The last block of a file, without the footer that was asked for, or else without its notes.

    A row that may be either is an error, except that every such row gets a prediction.
    """
    rows = _last_rows(block, MOST_FOOTER_ROWS + SAMPLE_ROWS)
    above = len(block) - len(rows)
    filled = [index for index, row in enumerate(rows) if any(row)]
    if (asked := block.reading.footer_rows) is not None:
        notes = filled[max(0, len(filled) - asked) :]
    else:
        notes = _notes(block.rows(slice(above, None)), rows, filled, is_predicting)
    if not notes:
        return block
    what = f"{len(notes)} row(s) of notes from {block.spot(above + notes[0])}"
    end = above + max((index + 1 for index in filled if index < notes[0]), default=0)
    return replace(block.rows(slice(end)), reading=block.reading.passing_over(what))


def _last_rows(block: Block, count: int) -> list[list[str]]:
    table = block.table[max(0, len(block) - count) :]
    columns = (pc.utf8_trim_whitespace(column).to_pylist() for column in table.columns)
    return list(map(list, zip(*columns, strict=True)))


def _notes(
    block: Block, rows: list[list[str]], filled: list[int], is_predicting: bool
) -> list[int]:
    def may_be_note(row: list[str]) -> bool:
        cells = list(filter(None, row))
        return len(cells) == 1 < in_use or bool(_MARK.match(cells[0]))

    in_use, end = sum(map(any, zip(*rows, strict=True))), len(filled)
    while end and may_be_note(rows[filled[end - 1]]):
        end -= 1
    if not end:
        return []
    for rank in range(end, len(filled)):
        index, before = filled[rank], filled[rank - 1]
        position, text = next(each for each in enumerate(rows[index]) if each[1])
        column = list(filter(None, (rows[above][position] for above in filled[:end])))
        words = max((len(cell.split()) for cell in column), default=0)
        is_marked = _MARK.match(text) and not any(map(_MARK.match, column))
        is_long = " " in text and len(text) > 2 * max(map(len, column), default=0)
        is_wordy = is_long or len(text.split()) > max(2, words) or holds_numbers(column)
        is_apart = block.numbers[index] - block.numbers[before] > 1
        follows_totals = any(map(_TOTAL.fullmatch, rows[before]))
        if not is_word(text) or not (is_marked or (is_wordy and not is_predicting)):
            continue
        is_prose, is_full = words >= _WORDS_IN_PROSE, sum(map(bool, rows[index])) == in_use
        if not is_full and (is_apart or follows_totals or (is_marked and not is_prose)):
            return filled[rank:]
        if not is_predicting and (is_marked or not is_prose):
            raise ValueError(f"{block.spot(index)} may be a note: {text[:40]!r}. {FOOTER_OPTION}")
    return []


def without_totals(
    block: Block, earlier: Callable[[], Iterable[Block]], inputs: Collection[str]
) -> Block:
    """The last block of a file, without a last row that calls itself a total and holds a sum.

    `earlier` gives the file's blocks from the start. In the columns that are `inputs` to a
    prediction, any word may be a level.
    """
    rows = _last_rows(block, SAMPLE_ROWS)
    if block.reading.footer_rows is not None or len(rows) < 3:
        return block
    columns = dict(zip(block.table.column_names, zip(*rows, strict=True), strict=True))
    labels = [
        (back, cells[-back])
        for back in (1, 2, 3)
        for position, (name, cells) in enumerate(columns.items())
        if (_PERHAPS_TOTAL.fullmatch(cells[-back]) and (back, position) == (1, 0))
        or _TOTAL.fullmatch(cells[-back])
        if cells.count(cells[-back]) == 1 and (name not in inputs or holds_numbers(cells[:-back]))
    ]
    if not labels:
        return block
    (back, label), names = max(labels), list(columns)
    row = len(block) - back

    def numbers(part: Block) -> Any:
        table = with_points(part.table.select(names), block.reading)
        return np.array([read_numbers(Cells("", column)).values for column in table.columns])

    parts = earlier() if block.offset else [block]
    above = (each.rows(each.numbers < block.numbers[row]) for each in parts)
    sums = sum(np.nansum(numbers(each), 1) for each in above)
    totals = numbers(block.rows(slice(row, row + 1)))[:, 0]
    is_called = _TOTAL.fullmatch(next(filter(None, rows[-back]), ""))
    # Beside a vaguer label, one sum could be a coincidence.
    sums_needed = 1 if _TOTAL.fullmatch(label) else 2
    adds_up = np.sum(np.isclose(sums, totals, rtol=1e-3) & (totals != 0)) >= sums_needed
    if adds_up and back == 1:
        return replace(block.rows(slice(row)), reading=replace(block.reading, has_totals=True))
    if not inputs and (adds_up or (is_called and back == 1 and not np.isnan(totals).all())):
        raise ValueError(f"{block.spot(row)} may be a row of totals. {FOOTER_OPTION}")
    return block
