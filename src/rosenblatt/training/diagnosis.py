"""Look for the usual reasons why a network did not learn."""

from typing import NamedTuple

import numpy as np

from rosenblatt.engine.data import Examples, frozen
from rosenblatt.engine.network import layers_of
from rosenblatt.training.prediction import assess_blocks
from rosenblatt.training.state import State
from rosenblatt.training.stepper import full_batch
from rosenblatt.training.validation import choices

_SAMPLE_ROWS = 256
_POOR_SKILL = 0.5
_VANISHED = 0.05  # of the largest layer's gradient


class Diagnosis(NamedTuple):
    rows: int  # that were examined
    wrong: int  # of those, for classes
    skill: float  # the share of a constant guess's error that the network removes
    vanished_layers: list[int]  # counted from 1


def diagnose(state: State, data: Examples) -> Diagnosis:
    """Examine the network on a sample of its training rows."""
    if data.size > _SAMPLE_ROWS:
        positions = np.arange(_SAMPLE_ROWS) * data.size // _SAMPLE_ROWS
        rows = data.subset[positions] if len(data.subset) else positions
        data = data._replace(subset=frozen(rows, np.int64), size=_SAMPLE_ROWS)
    blocks = zip(*assess_blocks(state, data, 1), strict=True)
    outputs, targets, weights, _ = (np.concatenate(parts, dtype=float) for parts in blocks)
    is_wrong = (choices(outputs, targets) != targets).any(axis=1) & (weights > 0)
    wrong = int(is_wrong.sum()) if state.has_classes else 0
    if outputs.shape[1] > targets.shape[1]:
        targets = (targets == np.arange(outputs.shape[1])).astype(float)
    # Absolute errors, since the robust losses rightly ignore what dominates the squares.
    power = 1 if state.network.loss.function.is_robust else 2
    guess = np.median(targets, axis=0) if power == 1 else weights @ targets / (weights.sum() or 1)
    error, guess_error = (
        (weights @ abs(answer - targets) ** power).sum() for answer in (outputs, guess)
    )
    skill = float(1 - error / guess_error) if np.ptp(targets, axis=0).any() and guess_error else 1.0
    is_suspect = skill < _POOR_SKILL and len(state.network.widths) > 4
    return Diagnosis(data.size, wrong, skill, _vanished_layers(state, data) if is_suspect else [])


def _vanished_layers(state: State, data: Examples) -> list[int]:
    with full_batch(state, data, 0.0, 1, 1) as stepper:
        gradients = layers_of(state.network, stepper.measure()[1].astype(float))
    sizes = [np.sqrt((weights**2).sum() + (bias**2).sum()) for weights, bias in gradients]
    return [layer for layer, size in enumerate(sizes, start=1) if size < _VANISHED * max(sizes)]
