"""The numbers that columns give the engine, and how each becomes features."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rosenblatt.engine.expansion import KNOT_ROOM, Expansion


class Part(NamedTuple):
    """One of the numbers that a column gives the engine. Its features are itself, its ramps and its flag."""

    name: str
    centre: float = 0.0
    spread: float = 1.0
    knots: tuple[float, ...] = ()
    ramp_height: float = 1.0
    flags_missing: bool = False
    limit: float = math.inf  # which it softly approaches
    ceiling: float = math.inf
    gain: float = 1.0  # see `priors`

    @property
    def features(self) -> list[str]:
        bins = [f"{self.name} bin {number}" for number in range(1, len(self.knots))]
        return [self.name, *bins] + ([f"{self.name} missing"] if self.flags_missing else [])

    @property
    def bins(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The bins' middles and widths."""
        knots = np.array(self.knots, np.float32)
        return (knots[1:] + knots[:-1]) / 2, knots[1:] - knots[:-1]


def expansion_of(parts: Sequence[Part]) -> Expansion:
    """The parts as the engine takes them."""
    edges = np.cumsum([0, *(len(part.features) for part in parts)])
    knots = np.full((len(parts), KNOT_ROOM), np.inf, np.float32)
    for row, part in zip(knots, parts, strict=True):
        row[: len(part.knots)] = part.knots

    def each(name: str, dtype: Any = float) -> Any:
        return np.array([getattr(part, name) for part in parts], dtype)

    return Expansion(
        centres=each("centre"),
        spreads=each("spread"),
        ceilings=each("ceiling"),
        firsts=edges[:-1],
        ramps=np.array([max(0, len(part.knots) - 1) for part in parts], np.int64),
        flags=np.where(each("flags_missing", bool), edges[1:] - 1, edges[:-1]),
        ramp_heights=each("ramp_height", np.float32),
        bends=each("limit", np.float32) ** -2,
        knots=knots,
        width=int(edges[-1]),
    )
