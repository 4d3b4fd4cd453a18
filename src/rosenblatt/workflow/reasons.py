"""Each row's largest reasons, in words."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.engine.network import Floats
from rosenblatt.tables.cells import Cells

_LONGEST_VALUE = 40


def reasons_in_words(names: list[str], parts: Floats, written: Any, count: int) -> dict[str, Any]:
    """Columns of such as "plan is monthly (+0.21)", from what each named column contributes.

    `written` is the rows, as an Arrow table. A column that contributes nothing is no reason.
    """
    order = np.argsort(-abs(parts), axis=1, kind="stable")[:, :count]
    sizes = np.take_along_axis(parts, order, axis=1)
    words = np.full(order.shape, None, object)
    for place in np.unique(order[sizes != 0]):
        name, (rows, ranks) = names[place], np.nonzero((order == place) & (sizes != 0))
        cells = Cells(name, written[name].take(rows))
        texts = pc.if_else(cells.text.is_null(), None, cells.as_written).to_pylist()
        words[rows, ranks] = [
            f"{name} is {_value(text)} ({_signed(size)})"
            for text, size in zip(texts, sizes[rows, ranks].tolist(), strict=True)
        ]
    return {f"reason_{rank}": pa.array(each, pa.string()) for rank, each in enumerate(words.T, 1)}


def _value(text: str | None) -> str:
    text = "missing" if text is None else " ".join(text.split())
    return text if len(text) <= _LONGEST_VALUE else f"{text[: _LONGEST_VALUE - 3]}..."


def _signed(size: float) -> str:
    return f"{size:+.0f}" if 100 <= abs(size) < 1e15 else f"{size:+.3g}"
