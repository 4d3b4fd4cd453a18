"""What one call of training did."""

import enum
import itertools
import math
from collections.abc import Iterable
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
    """Training drove the weights or the loss past any useful size.

    Attributes
    ----------
    loss_curve_ : list of float
        A network's objective in each epoch, for as long as it was finite. `plot.losses` draws it.
    """

    def __init__(self, message: str, losses: Iterable[float] = ()) -> None:
        super().__init__(message)
        self.loss_curve_ = list(itertools.takewhile(math.isfinite, losses))
