"""Users' labels as class numbers, and the classes' weights."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rosenblatt.engine.network import DType, Floats, Indices
from rosenblatt.training.checks import NON_NEGATIVE, Allowed, one_of

CLASS_WEIGHT = one_of([None, "balanced"]) | Allowed(
    "a dict of labels and their weights of at least 0",
    lambda value: isinstance(value, Mapping) and all(map(NON_NEGATIVE.test, value.values())),
)
_MISSING = ("None", "nan", "<NA>", "NaT")
_BLOCK = 2**15  # labels at a time, which bounds the memory


def find_classes(y: NDArray[Any], name: str = "y") -> NDArray[Any]:
    """The distinct labels, sorted."""
    if y.dtype.kind in "biu" and int(high := y.max()) - int(low := y.min()) <= 1:
        return np.unique(np.array([low, high]))
    if y.dtype.kind != "O":
        classes = np.unique(y)
    else:
        distinct = set(y.ravel().tolist())
        if not all(isinstance(label, str) for label in distinct):
            if any(str(label) in _MISSING for label in distinct if not isinstance(label, str)):
                raise ValueError(f"Input {name} contains NaN or a missing label. Drop those rows.")
            kinds = sorted({type(label).__name__ for label in distinct})
            raise ValueError(
                f"Unknown label type: {name} holds objects of type {' and '.join(kinds)}. "
                "Labels must be all text, or an array of numbers."
            )
        classes = np.array(sorted(distinct), object)
    if classes.dtype.kind == "f" and len(classes) > 2 and (classes != np.floor(classes)).any():
        raise ValueError(
            f"Unknown label type: {name} is continuous, but a classifier needs classes. "
            "Use MLPRegressor to predict numbers."
        )
    return classes


def class_numbers(y: NDArray[Any], classes: NDArray[Any], dtype: DType, name: str = "y") -> Floats:
    """Each label's position in `classes`, as a column."""
    numbers = np.empty((len(y), 1), dtype)
    are_numbers = y.dtype.kind in "biuf" and classes.dtype.kind in "biuf"
    are_positions = y.dtype.kind in "biu" and classes.tolist() == list(range(len(classes)))
    if are_positions and y[y.argmin()] >= 0 and y[y.argmax()] < len(classes):
        numbers[:, 0] = y
        return numbers
    for start in range(0, len(y), _BLOCK):
        labels = y[start : start + _BLOCK]
        found = _search(labels, classes) if are_numbers else _look_up(labels, classes)
        if found.min() < 0:
            unknown = labels[found < 0][:1].tolist()[0]
            raise ValueError(
                f"{name} has the label {unknown!r}, which is not among the model's classes: "
                f"{np.array2string(classes, threshold=20, separator=', ')}."
            )
        numbers[start : start + _BLOCK, 0] = found
    return numbers


def _search(labels: NDArray[Any], classes: NDArray[Any]) -> Indices:
    if len(classes) == 2:
        found = (labels == classes[1]).astype(np.intp)
    else:
        order = np.argsort(classes)
        found = order.take(np.searchsorted(classes[order], labels), mode="clip")
    return np.where(classes.take(found) == labels, found, -1)


def _look_up(labels: NDArray[Any], classes: NDArray[Any]) -> Indices:
    positions = {label: position for position, label in enumerate(classes.tolist())}
    return np.array([positions.get(label, -1) for label in labels.tolist()])


class Balance(NamedTuple):
    """Each class's share of all the rows seen, so that "balanced" holds across partial fits."""

    shares: Floats
    total: float = 0.0

    def including(self, counts: Floats) -> "Balance":
        added = float(counts.sum())
        if added == 0:
            return self
        change = (counts / added - self.shares) * (added / (self.total + added))
        return Balance(self.shares + change, self.total + added)
