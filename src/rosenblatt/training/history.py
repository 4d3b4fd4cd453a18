"""What one call of training did."""

import enum
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

from rosenblatt.engine.network import Floats
from rosenblatt.training.validation import Verdict


class Ending(enum.Enum):
    NOT_YET = enum.auto()
    LIMIT = enum.auto()  # of epochs, iterations or evaluations
    PLATEAU = enum.auto()  # of the training loss
    VALIDATED = enum.auto()  # the validation loss stopped improving
    ASKED = enum.auto()  # by the observer


@dataclass
class History:
    losses: list[float] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)
    best_epoch: int | None = None  # whose weights were kept, from 1; 0 for the starting weights
    best_verdict: Verdict | None = None
    best_parameters: Floats | None = None
    ending: Ending = Ending.NOT_YET


# Called after each epoch. It returns True to stop.
Observer: TypeAlias = Callable[[History], bool]


class DivergenceError(ValueError):
    """Training drove the weights or the loss past any useful size."""
