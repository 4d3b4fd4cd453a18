"""Choose the rows that a fit holds out for validation."""

import math

import numpy as np

from rosenblatt.engine.network import Floats, Indices

_BLOCK = 2**16


def _require_two(count: int, rows: int, fraction: float) -> None:
    if count < 2:
        raise ValueError(
            f"The validation set is too small: {fraction:g} of {rows} samples is fewer "
            "than 2. Raise validation_fraction, pass X_val and y_val, or turn early_stopping off."
        )


def uniform_rows(rows: int, fraction: float, seed: int) -> Indices:
    """That share of so many rows, whose targets are not at hand."""
    _require_two(count := min(math.ceil(fraction * rows), rows - 1), rows, fraction)
    return np.sort(np.random.default_rng([seed, 1]).choice(rows, count, replace=False))


def stratified_rows(
    targets: Floats, weights: Floats | None, has_classes: bool, fraction: float, seed: int
) -> Indices:
    """That share of each class, of the rows that have weight. Each class keeps a training row."""
    is_stratified = has_classes and targets.shape[1] == 1
    # Each row's group is its class, or else 0. Group −1 must stay in training.
    groups = targets[:, 0].astype(np.int32) if is_stratified else np.zeros(len(targets), np.int8)
    if weights is not None:
        groups[weights == 0] = -1
    if has_classes and not is_stratified:
        groups[[((label > 0) & (groups == 0)).argmax() for label in targets.T]] = -1
    blocks = [slice(start, start + _BLOCK) for start in range(0, len(groups), _BLOCK)]
    count = int(groups.max()) + 2
    sizes = [np.bincount(groups[block] + 1, minlength=count) for block in blocks]
    wanted = _quotas(np.sum(sizes, axis=0)[1:], fraction)
    _require_two(wanted.sum(), len(targets), fraction)
    # A block at a time, to need only a few bytes a row.
    generator, is_held_out = np.random.default_rng([seed, 1]), np.zeros(len(groups), bool)
    wanted, left = np.append(0, wanted), np.sum(sizes, axis=0)
    for block, here in zip(blocks, sizes, strict=True):
        taken = generator.hypergeometric(here, left - here, wanted)
        wanted, left = wanted - taken, left - here
        order = np.lexsort((generator.random(here.sum()), groups[block]))
        limits = np.repeat(here.cumsum() - here + taken, here)
        is_held_out[block][order] = np.arange(len(order)) < limits
    return np.flatnonzero(is_held_out)


def _quotas(sizes: Indices, fraction: float) -> Indices:
    """Share out the validation rows by largest remainder, never taking a group's last row."""
    room = np.maximum(sizes - 1, 0)
    shares = np.minimum(sizes * fraction, room)
    quotas = shares.astype(int)
    short = math.ceil(fraction * sizes.sum()) - quotas.sum()
    quotas[np.argsort(quotas - shares, kind="stable")[:short]] += 1
    return np.minimum(quotas, room)  # type: ignore[no-any-return]
