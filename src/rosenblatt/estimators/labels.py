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


def weighed(numbers: Floats, weights: Floats | None, by_class: Floats | None) -> Floats | None:
    """Each row's own weight times its class's. None stands for all 1."""
    if by_class is None:
        return weights
    return by_class[numbers[:, 0].astype(np.intp)] * (1 if weights is None else weights)


class Balance(NamedTuple):
    """Each class's share of all the rows seen, so that "balanced" holds across partial fits."""

    shares: Floats
    total: float = 0.0

    def including(self, numbers: Floats, weights: Floats | None) -> "Balance":
        counts = np.bincount(numbers[:, 0].astype(np.intp), weights, len(self.shares))
        added = float(counts.sum())
        if added == 0:
            return self
        change = (counts / added - self.shares) * (added / (self.total + added))
        return Balance(self.shares + change, self.total + added)


class HasClasses:
    """The part of a classifier that knows its classes and their weights."""

    class_weight: Mapping[Any, float] | str | None
    classes_: NDArray[Any]
    _balance: Balance

    def _adopt_classes(self, classes: NDArray[Any]) -> None:
        self.classes_, self._balance = classes, Balance(np.zeros(len(classes)))

    def _name_outputs(self, classes: Any, default: NDArray[Any]) -> None:
        """Take the classes of a model made from weights, in the user's order."""
        named = default if classes is None else np.array(classes)
        if named.shape != default.shape or len(find_classes(named, "classes")) != len(default):
            raise ValueError(
                f"These weights need {len(default)} distinct classes, but classes is {classes!r}."
            )
        self._adopt_classes(named)

    def _check_partial_classes(self, classes: Any, is_fitted: bool) -> None:
        if classes is None and not is_fitted:
            raise ValueError("classes must be passed on the first call to partial_fit.")
        if (
            classes is not None
            and is_fitted
            and set(np.ravel(classes).tolist()) != set(np.ravel(self.classes_).tolist())
        ):
            raise ValueError(
                f"classes={classes!r} is not the same as the model's, {self.classes_!r}."
            )

    def _row_weights(
        self, numbers: Floats, weights: Floats | None, counts: bool = True
    ) -> Floats | None:
        # Of two classes the rarer may be the event, so the first rows are always counted.
        is_first = counts and not self._balance.total and len(self.classes_) == 2
        for start in range(0, len(numbers) if is_first else 0, _BLOCK):
            block = slice(start, start + _BLOCK)
            self._balance = self._balance.including(
                numbers[block], None if weights is None else weights[block]
            )
        by_class = self._class_weights(numbers, weights, counts and not is_first)
        return weighed(numbers, weights, by_class)

    def _class_weights(
        self, numbers: Floats, weights: Floats | None, counts: bool = True
    ) -> Floats | None:
        """`counts` is False for rows that are not trained on."""
        if self.class_weight is None:
            return None
        if isinstance(self.class_weight, str):
            if counts:
                self._balance = self._balance.including(numbers, weights)
            shares = self._balance.shares
            return np.divide(1 / len(shares), shares, out=np.ones(len(shares)), where=shares > 0)
        labels = self.classes_.tolist()
        # A fold of a cross-validation may lack a class, but then every class it has is named.
        strangers = [label for label in self.class_weight if label not in set(labels)]
        if strangers and not all(label in self.class_weight for label in labels):
            raise ValueError(
                f"class_weight names {strangers[0]!r}, which is not among the classes {labels}."
            )
        return np.array([self.class_weight.get(label, 1) for label in labels], float)
