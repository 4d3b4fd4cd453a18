"""What one call of training did."""

import enum
from dataclasses import dataclass, field

from rosenblatt.engine.network import Floats
from rosenblatt.training.validation import ValidationResult


class Ending(enum.Enum):
    NOT_YET = enum.auto()
    LIMIT = enum.auto()  # of epochs, iterations or evaluations
    PLATEAU = enum.auto()  # of the training loss
    VALIDATED = enum.auto()  # the validation loss stopped improving


@dataclass
class History:
    losses: list[float] = field(default_factory=list)
    validations: list[ValidationResult] = field(default_factory=list)
    best_epoch: int | None = None  # whose weights were kept, from 1; 0 for the starting weights
    best_validation: ValidationResult | None = None
    best_parameters: Floats | None = None
    ending: Ending = Ending.NOT_YET


class DivergenceError(ValueError):
    """Training drove the weights or the loss past any useful size."""
