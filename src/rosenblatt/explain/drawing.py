"""What the plots, the report and the playground all need to draw a model."""

import numpy as np

from rosenblatt.engine.network import Floats

# Okabe and Ito's, which people with any common colour blindness can tell apart.
COLOURS = ("#e69f00", "#0072b2", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#c9bd1f", "#777777")
ORANGE, BLUE = COLOURS[:2]


def padded(values: Floats, share: float) -> tuple[float, float]:
    """An axis for the values, with that share of their range spare at each end."""
    low, high = float(values.min()), float(values.max())
    margin = max(share * (high - low), 1e-9 * abs(high)) if high > low else 1 + share * abs(high)
    return low - margin, high + margin


def leads(scores: Floats) -> Floats:
    """How far each class is ahead of its best rival, so above zero if it wins, as rows × classes."""
    second, best = np.sort(scores, axis=1)[:, -2:].T[:, :, None]
    rivals: Floats = np.where(scores == best, second, best)
    return scores - rivals
