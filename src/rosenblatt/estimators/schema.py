"""What a model takes and predicts: its columns, its type of number, and its task."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rosenblatt.engine.data import Matrix
from rosenblatt.engine.losses import LOSSES
from rosenblatt.engine.network import DType, Floats
from rosenblatt.estimators.inputs import Columns, check_finite, read_rows
from rosenblatt.estimators.labels import Balance, class_numbers, find_classes
from rosenblatt.training.mapped import as_floats, blocks_of


@dataclass(frozen=True, eq=False)
class Classification:
    """The task of choosing one of the `classes`, or any number of them."""

    classes: NDArray[Any]
    balance: Balance
    is_multilabel: bool = False

    @classmethod
    def of(cls, classes: NDArray[Any], is_multilabel: bool = False) -> Self:
        return cls(classes, Balance(np.zeros(len(classes))), is_multilabel)

    @property
    def is_binary(self) -> bool:
        return len(self.classes) == 2 and not self.is_multilabel

    @property
    def outputs(self) -> int:
        return 1 if self.is_binary else len(self.classes)

    @property
    def class_count(self) -> int:
        """The number of classes that a row's target can name."""
        return 0 if self.is_multilabel else len(self.classes)

    def encode(self, y: NDArray[Any], dtype: DType, name: str = "y") -> Floats:
        """A column of class numbers, or a column of 0 and 1 for each label."""
        if y.shape[1:] != ((self.outputs,) if self.is_multilabel else ()):
            expected = f"{self.outputs} labels" if self.is_multilabel else "one class"
            raise ValueError(
                f"{name} has shape {y.shape}, but the model predicts {expected} for each row."
            )
        if not self.is_multilabel:
            return class_numbers(y, self.classes, dtype, name)
        if y.dtype.kind not in "biuf" or not all(
            ((y[block] == 0) | (y[block] == 1)).all() for block in blocks_of(y)
        ):
            raise ValueError(
                f"Multioutput target data is not supported: a {name} with several columns must "
                "hold only 0 and 1, with a column for each label."
            )
        return as_floats(y, dtype)

    def renamed(self, classes: Any) -> Self:
        """The same task, with the user's labels for its classes, in their order."""
        named = np.array(classes)
        if named.shape != self.classes.shape or len(find_classes(named, "classes")) != len(named):
            raise ValueError(
                f"These weights need {len(self.classes)} distinct classes, but classes is {classes!r}."
            )
        return replace(self, classes=named)

    def counting(self, totals: Floats) -> Self:
        """The task, once it has met rows of that much weight in each class."""
        return replace(self, balance=self.balance.including(totals))

    def class_weights(self, setting: Mapping[Any, float] | str | None) -> Floats | None:
        """Each class's weight under a `class_weight` setting. None stands for all 1."""
        if setting is None:
            return None
        if self.is_multilabel:
            raise ValueError(
                "class_weight needs one class for each row. With many labels, use sample_weight."
            )
        if isinstance(setting, str):
            shares = self.balance.shares
            return np.divide(1 / len(shares), shares, out=np.ones(len(shares)), where=shares > 0)
        labels = self.classes.tolist()
        # A fold of a cross-validation may lack a class, but then every class it has is named.
        unknown = [label for label in setting if label not in set(labels)]
        if unknown and not all(label in setting for label in labels):
            raise ValueError(
                f"class_weight names {unknown[0]!r}, which is not among the classes {labels}."
            )
        return np.array([setting.get(label, 1) for label in labels], float)


@dataclass(frozen=True)
class Regression:
    """The task of predicting so many numbers, under a loss."""

    outputs: int = 1
    loss: str = "squared_error"
    class_count = 0

    def encode(self, y: NDArray[Any], dtype: DType, name: str = "y") -> Floats:
        """A column for each output."""
        numbers = as_numbers(y, name, dtype).reshape(len(y), -1)
        if numbers.shape[1] != self.outputs:
            raise ValueError(
                f"{name} has {numbers.shape[1]} columns, but the model has {self.outputs} outputs."
            )
        if LOSSES[self.loss].output == "exp" and numbers.min() < 0:
            raise ValueError(
                f"loss={self.loss!r} needs targets of at least 0, but {name} has {numbers.min():g}."
            )
        return as_floats(numbers, dtype)


Task = Classification | Regression


def as_numbers(y: NDArray[Any], name: str, dtype: DType | None = None) -> NDArray[Any]:
    if y.dtype.kind in "mM":  # as numbers their unit would vary, and NaT would pass for one
        raise ValueError(
            f"{name} holds durations or dates. Convert it to numbers, as with .dt.total_seconds()."
        )
    try:
        numbers = y if y.dtype.kind in "biuf" else y.astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{name} must hold numbers ({error}). A classifier predicts labels."
        ) from None
    check_finite(numbers, name, dtype)
    return numbers


@dataclass(frozen=True, eq=False)
class Schema:
    """What a model's first rows settle, and all later ones are checked against."""

    columns: Columns
    dtype: DType
    task: Task

    @property
    def classification(self) -> Classification:
        assert isinstance(self.task, Classification)
        return self.task

    def with_task(self, task: Task) -> "Schema":
        return Schema(self.columns, self.dtype, task)

    def check_rows(self, X: Any, owner: str, name: str = "X") -> Matrix:
        """X with these columns, and finite in this type. Messages call the model `owner`."""
        rows = read_rows(X, self.columns, owner)[0]
        check_finite(rows, name, self.dtype)
        return rows
