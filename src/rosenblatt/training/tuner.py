"""Find out by the clock whether helper threads pay. The result is the same either way.

Every step moves the weights between cores. That is cheap on most machines, but where the cores
share no cache, or another program has them, small batches go faster on one thread.
"""

import math

_TRIAL_SECONDS = 0.0007
_SETTLING_WORK = 5_000_000  # multiply-adds after a change, which are not timed
_LONGEST_WAIT = 1.0
_CLEAR_GAIN = 0.9  # going alone must be clearly faster, since a mistake then costs more
_DOUBTFUL_BATCH = 128


class ThreadTuner:
    """Goes the faster way, and tries the other briefly at ever longer intervals."""

    def __init__(self, step_work: float, batch_size: int) -> None:
        self.uses_helpers = True
        self._settling_steps = math.ceil(_SETTLING_WORK / step_work)
        self._is_settled = self._is_trial = False
        self._paces: dict[bool, float] = {}  # seconds a step, with helpers and without
        self._left = self._wait = 2 * _TRIAL_SECONDS if batch_size < _DOUBTFUL_BATCH else 0.2

    def steps_to_take(self) -> int:
        if not self._is_settled:
            return self._settling_steps
        return math.ceil(max(self._left, _TRIAL_SECONDS) / self._paces[self.uses_helpers])

    def record(self, steps: int, seconds: float) -> None:
        self._paces[self.uses_helpers] = max(seconds, 1e-9) / steps
        if not self._is_settled:  # threads had to wake, and caches to fill
            self._is_settled = True
        elif self._is_trial:
            self._go(self._paces[False] > _CLEAR_GAIN * self._paces[True], is_trial=False)
            self._left = self._wait = min(30 * self._wait, _LONGEST_WAIT)
        else:
            self._left -= seconds
            if self._left < _TRIAL_SECONDS:
                self._go(not self.uses_helpers, is_trial=True)

    def _go(self, uses_helpers: bool, is_trial: bool) -> None:
        self._is_settled = uses_helpers == self.uses_helpers
        self.uses_helpers, self._is_trial = uses_helpers, is_trial
