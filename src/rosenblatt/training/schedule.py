"""The learning rate of each step."""

import numpy as np

from rosenblatt.engine.network import Floats
from rosenblatt.training.settings import Settings
from rosenblatt.training.state import State

_SLOWDOWN = 5
_SLOWEST_RATE = 1e-6


def rates(
    settings: Settings, state: State, rows: int, batches: int, first: int, stop: int
) -> Floats:
    """The rates of steps `first` to `stop`, counted from the start of the state's epoch."""
    rate = float(settings.learning_rate_init)
    if settings.learning_rate == "adaptive":
        rate /= state.slowdown
    result = np.full(stop - first, rate)
    if settings.learning_rate == "invscaling":
        for epoch in range(first // batches, (stop - 1) // batches + 1):
            steps = slice(max(0, epoch * batches - first), (epoch + 1) * batches - first)
            result[steps] *= (state.rows_seen + epoch * rows + 1) ** -float(settings.power_t)
    if settings.learning_rate == "cosine" or settings.warmup_fraction:
        total = min(int(settings.max_iter) * batches, 2**62)  # so that NumPy can hold it
        warmup = round(settings.warmup_fraction * total)
        step = np.arange(first, stop) + (state.epoch - state.schedule_start) * batches
        if settings.learning_rate == "cosine":
            step %= total  # partial_fit may go on past max_iter: the cycle then begins again
            angle = np.pi * np.maximum(step - warmup, 0) / max(total - warmup, 1)
            result *= (1 + np.cos(angle)) / 2
        result *= np.minimum(1, (step + 1) / max(warmup, 1))
    return result


def is_warming_up(settings: Settings, epochs_done: int) -> bool:
    return epochs_done <= settings.warmup_fraction * settings.max_iter


def slow_down(settings: Settings, state: State) -> bool:
    """Answer a plateau with a smaller rate, if the schedule allows it."""
    rate = settings.learning_rate_init / state.slowdown
    if settings.learning_rate != "adaptive" or rate <= _SLOWEST_RATE:
        return False
    state.slowdown *= _SLOWDOWN
    return True
