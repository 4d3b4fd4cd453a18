"""A network's loss and score on rows that it does not train on."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from rosenblatt.engine.data import Examples
from rosenblatt.engine.network import Floats
from rosenblatt.training.metrics import Metrics
from rosenblatt.training.prediction import assess_blocks
from rosenblatt.training.state import State


class ValidationResult(NamedTuple):
    loss: float  # the weighted mean, with no penalty
    score: float  # accuracy for classes, R² for numbers


def choices(outputs: Floats, targets: Floats) -> NDArray[Any]:
    """A classifier's answers, in the form of its targets."""
    return outputs.argmax(axis=1)[:, None] if outputs.shape != targets.shape else outputs > 0.5


def validate(state: State, data: Examples, n_jobs: int | None) -> ValidationResult:
    loss, metrics = 0.0, Metrics(state.has_classes)
    for outputs, targets, weights, losses in assess_blocks(state, data, n_jobs):
        loss += float(losses.sum())
        metrics.add(targets, choices(outputs, targets) if state.has_classes else outputs, weights)
    score = metrics.accuracy if state.has_classes else metrics.r2
    return ValidationResult(loss / metrics.weight, score)
