"""Hold rows out, and judge a network on them."""

import math
from typing import NamedTuple

import numpy as np

from rosenblatt.engine.data import Examples
from rosenblatt.engine.network import Floats, Indices
from rosenblatt.training.prediction import assess_blocks
from rosenblatt.training.state import State


class Verdict(NamedTuple):
    loss: float  # the weighted mean, with no penalty
    score: float  # accuracy for classes, R² for numbers


def gives_classes(state: State) -> bool:
    return state.output in ("softmax", "logistic")


def is_right(outputs: Floats, targets: Floats) -> "np.ndarray[tuple[int], np.dtype[np.bool_]]":
    if outputs.shape[1] > targets.shape[1]:
        return outputs.argmax(axis=1) == targets[:, 0]  # type: ignore[no-any-return]
    return ((outputs > 0.5) == (targets > 0.5)).all(axis=1)  # type: ignore[return-value]


def judge(state: State, data: Examples, n_jobs: int | None) -> Verdict:
    loss = weight = right = 0.0
    pivot, sums = None, np.zeros((3, state.network.widths[-1]))
    for outputs, targets, weights, losses in assess_blocks(state, data, n_jobs):
        loss += losses.sum()
        weight += weights.sum(dtype=float)
        if gives_classes(state):
            right += weights[is_right(outputs, targets)].sum(dtype=float)
        else:
            pivot = targets[0].astype(float) if pivot is None else pivot
            deviations, errors = targets - pivot, targets - outputs.astype(float)
            sums += np.einsum("r,sro->so", weights, [deviations, deviations**2, errors**2])
    if gives_classes(state):
        return Verdict(float(loss / weight), float(right / weight))
    variation, residual = sums[1] - sums[0] ** 2 / weight, sums[2]
    # As in scikit-learn, a constant target scores 1 if it is met exactly, and 0 if not.
    unexplained = np.divide(residual, variation, out=np.sign(residual), where=variation > 0)
    return Verdict(float(loss / weight), float(1 - unexplained.mean()))


def split_rows(
    targets: Floats, weights: Floats | None, is_classes: bool, fraction: float, seed: int
) -> tuple[Indices, Indices]:
    """(training rows, validation rows). Classes are stratified, and each keeps a training row."""
    order = np.random.default_rng([seed, 1]).permutation(len(targets))
    if weights is not None:
        order = order[weights[order] > 0]
    wanted = math.ceil(fraction * len(order))
    if not is_classes:
        groups = [order[1:]]
    elif targets.shape[1] == 1:
        labels = targets[order, 0].astype(np.int32)
        by_class = order[np.argsort(labels, kind="stable")]
        groups = [rows[1:] for rows in np.split(by_class, np.cumsum(np.bincount(labels))[:-1])]
    else:
        groups = [np.delete(order, (targets[order] > 0).argmax(axis=0))]
    # The classes share out the validation rows by largest remainder.
    sizes = np.array([len(group) for group in groups])
    shares = np.minimum(
        (sizes + (sizes > 0)) * wanted / len(order) if len(groups) > 1 else wanted, sizes
    )
    counts = shares.astype(int)
    counts[np.argsort(counts - shares, kind="stable")[: wanted - counts.sum()]] += 1
    is_held_out = np.zeros(len(targets), bool)
    for group, count in zip(groups, counts, strict=True):
        is_held_out[group[:count]] = True
    if is_held_out.sum() < 2:
        raise ValueError(
            f"The validation set is too small: {fraction:g} of {len(order)} samples leaves fewer than "
            "2. Raise validation_fraction, pass X_val and y_val, or turn early_stopping off."
        )
    return np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out)
