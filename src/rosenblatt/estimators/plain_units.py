"""What the two perceptrons share as plain models: threshold units that predict."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from rosenblatt.engine.network import Floats
from rosenblatt.estimators.fitted import FittedPerceptron
from rosenblatt.estimators.inputs import check_numbers
from rosenblatt.estimators.plain import PlainClassifier
from rosenblatt.records.conformity import Record
from rosenblatt.training.perceptron import answers, net_input_blocks, public_shape


def checked_weights(weights: Any, like: Floats, name: str) -> Floats:
    """A user's weights, with a row for each unit. A lone unit's may be a vector."""
    shape = like.shape if np.ndim(weights) == 2 else public_shape(like)
    try:
        numbers = check_numbers(weights, shape, name, like.dtype)
    except ValueError as error:
        raise ValueError(
            f"{error} (Each unit has a bias, and then a weight for each column.)"
        ) from None
    return numbers.astype(like.dtype).reshape(like.shape)


class PlainUnits(PlainClassifier):
    """One threshold unit, or one for each class against the rest."""

    shuffle: bool
    errors_: list[int]

    _REPORTS: ClassVar = {"errors_": list[int], "n_iter_": int}

    def checked_threshold(self) -> float:
        return 0.0

    def _as_table(self, X: Any) -> tuple[Any, bool]:
        """X with two dimensions, and whether it was a single row."""
        return X, False

    def predict(self, X: Any) -> Any:
        """The label of each row."""
        table, is_one_row = self._as_table(X)
        (rows, blocks), classes = self._blocks(table), self.classes_
        labels: NDArray[Any] = np.empty(rows, classes.dtype)
        for block, net_inputs in blocks:
            labels[block] = classes.take(answers(net_inputs, self.checked_threshold()))
        return labels[0] if is_one_row else labels

    def _restore_fit(self, record: Record) -> None:
        self._fitted = FittedPerceptron.from_record(record)

    def _unchecked(self) -> FittedPerceptron:
        """The fit, whose state may not have the latest edits to its weights."""
        self._require_fit()
        assert isinstance(self._fitted, FittedPerceptron)
        return self._fitted

    def _blocks(self, X: Any) -> tuple[int, Iterator[tuple[slice, Floats]]]:
        """The number of rows, and their net inputs a block at a time."""
        fitted, name = self._unchecked(), self.public_name().removeprefix("linear_model.")
        rows, weights = fitted.schema.check_rows(X, name), fitted.weights

        def blocks() -> Iterator[tuple[slice, Floats]]:
            threshold = self.checked_threshold()
            for block, net_inputs in net_input_blocks(weights, rows, threshold, self.n_jobs):
                if not np.isfinite(net_inputs).all():
                    checked_weights(weights, weights, "w_")
                yield block, net_inputs

        return rows.shape[0], blocks()
