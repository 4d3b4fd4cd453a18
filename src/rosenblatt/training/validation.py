"""Hold rows out, and judge a network on them."""

import math
from typing import NamedTuple

import numpy as np

from rosenblatt.engine.data import Examples
from rosenblatt.engine.network import Floats, Indices
from rosenblatt.training.prediction import assess_blocks
from rosenblatt.training.state import State

_BLOCK = 2**16


class Verdict(NamedTuple):
    loss: float  # the weighted mean, with no penalty
    score: float  # accuracy for classes, R² for numbers


def gives_classes(state: State) -> bool:
    return state.output in ("softmax", "logistic")


def is_right(outputs: Floats, targets: Floats) -> "np.ndarray[tuple[int], np.dtype[np.bool_]]":
    if outputs.shape[1] > targets.shape[1]:
        return outputs.argmax(axis=1) == targets[:, 0]  # type: ignore[no-any-return]
    return ((outputs > 0.5) == (targets > 0.5)).all(axis=1)  # type: ignore[no-any-return]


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
    is_stratified = is_classes and targets.shape[1] == 1
    # Each row's group is its class, or else 0. Group −1 must stay in training.
    groups = targets[:, 0].astype(np.int32) if is_stratified else np.zeros(len(targets), np.int8)
    if weights is not None:
        groups[weights == 0] = -1
    if is_classes and not is_stratified:
        groups[[((label > 0) & (groups == 0)).argmax() for label in targets.T]] = -1
    blocks = [slice(start, start + _BLOCK) for start in range(0, len(groups), _BLOCK)]
    count = int(groups.max()) + 2
    sizes = [np.bincount(groups[block] + 1, minlength=count) for block in blocks]
    wanted = _quotas(np.sum(sizes, axis=0)[1:], fraction)
    if wanted.sum() < 2:
        raise ValueError(
            f"The validation set is too small: {fraction:g} of {len(targets)} samples is fewer "
            "than 2. Raise validation_fraction, pass X_val and y_val, or turn early_stopping off."
        )
    # A block at a time, to need only a few bytes a row.
    generator, is_held_out = np.random.default_rng([seed, 1]), np.zeros(len(groups), bool)
    wanted, left = np.append(0, wanted), np.sum(sizes, axis=0)
    for block, here in zip(blocks, sizes, strict=True):
        taken = generator.hypergeometric(here, left - here, wanted)
        wanted, left = wanted - taken, left - here
        order = np.lexsort((generator.random(here.sum()), groups[block]))
        is_held_out[block][order] = np.arange(len(order)) < np.repeat(
            here.cumsum() - here + taken, here
        )
    del groups
    return np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out)


def _quotas(sizes: Indices, fraction: float) -> Indices:
    """Share out the validation rows by largest remainder, never taking a group's last row."""
    room = np.maximum(sizes - 1, 0)
    shares = np.minimum(sizes * fraction, room)
    quotas = shares.astype(int)
    short = math.ceil(fraction * sizes.sum()) - quotas.sum()
    quotas[np.argsort(quotas - shares, kind="stable")[:short]] += 1
    return np.minimum(quotas, room)  # type: ignore[no-any-return]
