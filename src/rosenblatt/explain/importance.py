"""Which columns a table model leans on."""

from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.inspection import permutation_importance

from rosenblatt.tables.ensemble import TableModel
from rosenblatt.tables.plain_encoder import Values
from rosenblatt.tables.scoring import Tally

_MOST_ROWS, _SHUFFLES = 2000, 3
_CELLS = 2e7  # over all the shuffles, which bounds the time that a wide table takes


class Importance(NamedTuple):
    column: str
    rise: float  # of the log loss or the RMSE, when the column is shuffled
    spread: float  # between shuffles


def importances(model: TableModel, table: Any, truth: NDArray[Any], seed: int) -> list[Importance]:
    """The columns, most important first, on an Arrow table of rows that the model has not seen."""
    encoder = model.encoder_
    columns = encoder.columns_in_feature_order()
    labels = list(map(str, getattr(model, "classes_", ())))
    count = int(np.clip(_CELLS / _SHUFFLES / len(columns) ** 2, 50, _MOST_ROWS))
    chosen = np.random.default_rng(seed).permutation(len(table))[:count]
    values = encoder.values_of(table.take(chosen))
    dense = values.numbers.shape[1]
    widths = [column.width for column in columns[dense:]]
    edges = list(pairwise(accumulate(widths, initial=0)))

    def score(_: TableModel, rows: NDArray[np.intp], truth: NDArray[Any]) -> float:
        """Score with each column taken from the rows given for it, so that text is parsed once."""
        numbers = np.take_along_axis(values.numbers, rows[:, :dense], axis=0)
        parts = [
            values.indicators[own, a:b] for own, (a, b) in zip(rows.T[dense:], edges, strict=True)
        ]
        shuffled = Values(numbers, sparse.hstack(parts, "csr") if parts else values.indicators)
        return -Tally(labels).add(truth, model.answers_to(shuffled)).error()

    rows = np.tile(np.arange(len(chosen))[:, None], len(columns))
    found = permutation_importance(
        model, rows, truth[chosen], scoring=score, n_repeats=_SHUFFLES, random_state=seed % 2**32
    )
    results = [
        Importance(column.name, float(rises.mean()), float(rises.std(ddof=1)))
        for column, rises in zip(columns, found.importances, strict=True)
    ]
    return sorted(results, key=lambda result: -result.rise)
