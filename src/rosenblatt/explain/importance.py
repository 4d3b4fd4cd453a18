"""Which columns a table model leans on."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_MOST_ROWS, _SHUFFLES = 2000, 3
_CELLS = 2e7  # over all the shuffles, which bounds the time that a wide table takes


class Importance(NamedTuple):
    column: str
    rise: float  # of the log loss or the RMSE, when the column is shuffled
    spread: float  # between shuffles


def importances(model: Any, table: Any, truth: NDArray[Any], seed: int) -> list[Importance]:
    """Largest first. The Arrow `table` should be of rows that the model has not seen."""
    generator, names = np.random.default_rng(seed), list(model.kinds_)
    count = int(np.clip(_CELLS / _SHUFFLES / len(names) ** 2, 50, _MOST_ROWS))
    chosen = generator.permutation(len(table))[:count]
    # The rows once for each shuffle, so that a column costs one prediction.
    rows = table.take(np.tile(chosen, _SHUFFLES))
    errors = _errors(model, np.tile(truth[chosen], _SHUFFLES))
    order = np.concatenate([generator.permutation(len(chosen)) for _ in range(_SHUFFLES)])
    usual, results = errors(rows), []
    for name in names:
        shuffled = rows.set_column(rows.column_names.index(name), name, rows[name].take(order))
        rises = errors(shuffled) - usual
        results.append(Importance(name, float(rises.mean()), float(rises.std(ddof=1))))
    return sorted(results, key=lambda result: -result.rise)


def _errors(model: Any, truth: NDArray[Any]) -> Callable[[Any], NDArray[Any]]:
    """A function from the rows to each shuffle's error."""

    def rmse(rows: Any) -> Any:
        return np.sqrt(((model.predict(rows) - truth) ** 2).reshape(_SHUFFLES, -1).mean(axis=1))

    def log_loss(rows: Any) -> Any:
        given = (model.predict_proba(rows) * (truth[:, None] == model.classes_)).sum(axis=1)
        return -np.log(np.maximum(given, 1e-15)).reshape(_SHUFFLES, -1).mean(axis=1)

    return log_loss if hasattr(model, "classes_") else rmse
