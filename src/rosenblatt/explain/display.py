"""Results that show as a table, in a terminal and in a notebook."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rosenblatt.explain.markup import html, table, tag

FEW = 5  # numbers that fit in a cell


def number(value: float, digits: int = 4) -> str:
    return f"{value + 0.0:.{digits}g}"


def numbers(values: Any, digits: int = 4, most: int = FEW) -> str:
    """A number, or a few in brackets; of more than `most`, only their shape and length."""
    array = np.asarray(values)
    if array.size == 1:
        return number(array.item(), digits)
    if array.size > most:
        return f"{'×'.join(map(str, array.shape))}, norm {number(float(np.linalg.norm(array)), 3)}"
    rows = np.atleast_2d(array.squeeze()).tolist()
    return f"[{'; '.join(' '.join(number(value, digits) for value in row) for row in rows)}]"


def first_numbers(values: Any) -> str:
    """A vector, or how it begins."""
    shown = [number(value) for value in values[:FEW]]
    return f"[{' '.join(shown)}{' …' if len(values) > FEW else ''}]"


class Tabulated:
    def _table(self) -> tuple[Sequence[str], Sequence[Sequence[str]], Sequence[str]]:
        """The header, the rows, and the notes beneath."""
        raise NotImplementedError

    def __repr__(self) -> str:
        header, rows, notes = self._table()
        widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
        lines = ["  ".join(map(str.rjust, row, widths)).rstrip() for row in (header, *rows)]
        return "\n".join([*lines, *notes])

    def _repr_html_(self) -> str:
        header, rows, notes = self._table()
        body = table(header, rows, class_="dataframe", style="white-space: nowrap")
        return html(tag("div", body, *(tag("p", note) for note in notes)))
