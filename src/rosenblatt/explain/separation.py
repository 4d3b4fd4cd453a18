"""Whether a straight boundary separates two classes, with a proof either way."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse
from sklearn.utils.validation import check_array

from rosenblatt.engine.network import Floats, Indices
from rosenblatt.estimators.inputs import check_finite, check_targets
from rosenblatt.estimators.labels import find_classes
from rosenblatt.estimators.sparse_inputs import sound_csr
from rosenblatt.explain.display import first_numbers, number
from rosenblatt.training.memory import require_memory

_TOLERANCE = 1e-9  # of each column's range
_MOST_WIDENED = 200_000  # numbers in X


@dataclass(frozen=True, repr=False, eq=False)
class Separability:
    """A result with its proof, which is true if `separable`. The other proof's fields are None.

    Attributes
    ----------
    weights : ndarray
        Of length 1, bias first as in `Perceptron.w_`, and positive for the second of `classes`.
    margin : float
        The least that any row's net input is on its own side of zero.
    radius : float
        The length of the longest row, with a 1 for the bias.
    mistake_bound : float
        (radius / margin)². From zero weights, a perceptron makes no more updates than this.
    point : ndarray
        Lies inside the convex hulls of both classes, so no boundary can have each on one side.
    rows, shares : pair of ndarray
        For each class, `shares[k] @ X[rows[k]]` is the point. Shares are positive and sum to 1.
    """

    separable: bool
    classes: NDArray[Any]
    weights: Floats | None = None
    margin: float | None = None
    radius: float | None = None
    mistake_bound: float | None = None
    point: Floats | None = None
    rows: tuple[Indices, ...] | None = None
    shares: tuple[Floats, ...] | None = None

    def __bool__(self) -> bool:
        return self.separable

    def __repr__(self) -> str:
        if self.rows is None or self.shares is None:
            return (
                f"Separable, by the weights {first_numbers(self.weights)} (bias first), with a margin of "
                f"{self.margin:.4g}.\n"
                f"From zero weights, a perceptron makes at most {self.mistake_bound:,.0f} mistakes."
            )
        lines = [f"Not separable: the point {first_numbers(self.point)} lies inside both classes."]
        for label, rows, shares in zip(self.classes.tolist(), self.rows, self.shares, strict=True):
            terms = [f"{number(shares[index])} × row {row}" for index, row in enumerate(rows[:4])]
            more = f" + {len(rows) - 4} more" if len(rows) > 4 else ""
            lines.append(f"  class {label!r}: {' + '.join(terms)}{more}")
        return "\n".join(lines)


def separability(X: Any, y: Any) -> Separability:
    """Decide by linear programme whether a perceptron can learn two classes without error.

    Classes that come within about 10⁻⁹ of each column's range count as touching.
    """
    rows, classes, signs = _checked(X, y)
    # Each is a row with its 1, turned round if its target is −1: all must have a positive net input.
    signed = signs[:, None] * np.column_stack([np.ones(len(rows)), rows])
    if len(classes) == 1:
        return _separated(classes, signed, signs[0] * np.eye(1, signed.shape[1])[0])
    low, high = rows.min(axis=0) / 2, rows.max(axis=0) / 2
    centre, reach = low + high, np.where(high > low, high - low, 1)
    distance, found, prices = _farthest_apart((rows - centre) / reach, signs)
    weights = np.append(found[0] - found[1:] @ (centre / reach), found[1:] / reach)
    if _margin(signed, weights) > 0:
        return _separated(classes, signed, weights)
    if distance > _TOLERANCE:
        raise ValueError(
            "The classes are apart, but by less than float64 can show this far from the origin. "
            "Subtract each column's mean."
        )
    # The programme's dual is the least distance between the hulls, and its prices mix the rows.
    members = tuple(np.flatnonzero((signs == sign) & (prices > 0)) for sign in (-1, 1))
    shares = tuple(prices[member] / prices[member].sum() for member in members)
    point = shares[0] @ rows[members[0]]
    return Separability(False, classes, point=point, rows=members, shares=shares)


def _checked(X: Any, y: Any) -> tuple[Floats, NDArray[Any], Floats]:
    X = sound_csr(X, "X") if sparse.issparse(X) else X
    rows = check_array(X, accept_sparse="csr", dtype=float, ensure_all_finite=False, input_name="X")
    require_memory(100 * rows.shape[0] * rows.shape[1], "The linear programme", "Use fewer rows.")
    rows = rows.toarray() if sparse.issparse(rows) else rows
    check_finite(rows, "X")
    if y is None or (labels := check_targets("separability", y, len(rows))).ndim > 1:
        raise ValueError("y must have one label for each row.")
    classes = find_classes(labels)
    if len(classes) > 2:
        raise ValueError(
            f"separability takes two classes, but y has {len(classes)}. "
            f"Try each against the rest, as in separability(X, y == {classes.tolist()[0]!r})."
        )
    is_all_no = len(classes) == 1 and classes.tolist()[0] in (0, -1)
    return rows, classes, np.where((labels == classes[-1]) & (not is_all_no), 1.0, -1.0)


def _farthest_apart(rows: Floats, signs: Floats) -> tuple[float, Floats, Floats]:
    """The largest t with sign·(bias + row·w) ≥ t and each |w| ≤ 1; that bias and w; the prices."""
    count, columns = rows.shape
    result = optimize.linprog(
        -np.eye(1, columns + 2)[0],
        A_ub=np.column_stack([np.ones(count), -signs, -signs[:, None] * rows]),
        b_ub=np.zeros(count),
        bounds=[(None, None)] * 2 + [(-1, 1)] * columns,
        method="highs-ds",
        options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
    )
    if not result.success:
        raise ValueError(f"The linear programme could not be solved: {result.message}")
    return result.x[0], result.x[1:], -result.ineqlin.marginals


def _margin(signed: Floats, weights: Floats) -> float:
    """The margin, or zero unless every net input is positive by more than rounding could explain."""
    nets = signed @ weights
    rounding = len(weights) * np.finfo(float).eps * (abs(signed) @ abs(weights))
    return float(nets.min() / np.linalg.norm(weights)) if (nets > rounding).all() else 0.0


def _separated(classes: NDArray[Any], signed: Floats, weights: Floats) -> Separability:
    if signed.size <= _MOST_WIDENED:
        # The widest margin, and so the tightest bound, points at the signed rows' nearest mixture.
        with suppress(RuntimeError):  # it ran out of iterations
            system = np.vstack([signed.T, np.ones(len(signed))])
            mixture = optimize.nnls(system, np.eye(len(system))[-1])[0]
            weights = max(weights, mixture @ signed, key=lambda each: _margin(signed, each))
    margin, radius = _margin(signed, weights), float(np.linalg.norm(signed, axis=1).max())
    unit, ratio = weights / np.linalg.norm(weights), radius / margin
    return Separability(True, classes, unit, margin, radius, ratio * ratio)
