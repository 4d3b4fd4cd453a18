"""What a race finds, and which of its ratios mean something."""

from typing import NamedTuple

CLEARLY_LESS_ACCURATE = 0.02
LEAST_NOISE = 0.05  # the layout of memory alone can move a time by some hundredths


class Turn(NamedTuple):
    """`crossings` is the cores' state in nanoseconds, before and after. It is None on one core."""

    seconds: float
    crossings: tuple[float, float] | None


class Timing(NamedTuple):
    """The best turn. `noise` is the share by which the best third of the turns lag behind it."""

    seconds: float
    crossings: tuple[float, float] | None = None
    noise: float = 0
    accuracy: float | None = None

    @classmethod
    def of(cls, turns):
        turns = sorted(turns, key=lambda turn: turn.seconds)
        return cls(*turns[0], turns[len(turns) // 3].seconds / turns[0].seconds - 1)


class Row(NamedTuple):
    work: str
    ours: Timing
    others: dict[str, Timing]

    @property
    def rival(self):
        """The fastest of the others."""
        return min(self.others.values(), key=lambda timing: timing.seconds)

    @property
    def speedup(self):
        return self.rival.seconds / self.ours.seconds

    @property
    def is_tie(self):
        noise = max(LEAST_NOISE, self.ours.noise, self.rival.noise)
        return max(self.speedup, 1 / self.speedup) <= 1 + noise

    @property
    def learned_less(self):
        if self.ours.accuracy is None:
            return False
        return self.ours.accuracy < self.rival.accuracy - CLEARLY_LESS_ACCURATE
