"""The report's sections on how far held-out rows bore out the probabilities and the ranges."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from rosenblatt.engine.network import Floats, Indices
from rosenblatt.explain.charts import Axis, Chart, percent, plain
from rosenblatt.explain.markup import section, table

_MOST_BINS, _ROWS_PER_BIN = 10, 20
_MOST_POINTS = 200
_THRESHOLDS = (0.1, 0.3, 0.5, 0.7, 0.9)
_Z = 1.96  # standard errors to each side of a 95% interval


class Claims(NamedTuple):
    """For each row, the probability given to something, and whether it was so."""

    probabilities: Floats  # from the highest down
    came_true: NDArray[np.bool_]
    weights: Floats
    event: str | None  # None stands for each row's predicted class

    @classmethod
    def of(
        cls,
        truth: Indices,
        predicted: Floats,
        weights: Floats,
        labels: Sequence[str],
        event: int | None,
    ) -> Self:
        claimed = predicted.argmax(axis=1) if event is None else np.full(len(truth), event)
        given = predicted[np.arange(len(truth)), claimed]
        order = _counted(np.argsort(-given, kind="stable"), weights)
        name = None if event is None else labels[event]
        return cls(given[order], (truth == claimed)[order], weights[order], name)

    @property
    def subject(self) -> str:
        return "the predicted class" if self.event is None else repr(self.event)

    def reaching(self, thresholds: Floats) -> NDArray[np.intp]:
        """How many rows have at least each probability."""
        return np.searchsorted(-self.probabilities, -thresholds, side="right")


def _share(value: float) -> str:
    """A rare event's share keeps its digits."""
    return f"{value:.1%}" if value >= 0.01 else percent(float(f"{value:.2g}"))


def _counted(rows: Indices, weights: Floats) -> Indices:
    return rows[weights[rows] > 0]


def calibration(claims: Claims) -> Element:
    given, came_true, weights, _ = claims
    bins = int(np.clip(len(given) // _ROWS_PER_BIN, 2, _MOST_BINS))
    # With equal numbers of rows, nearly all the bins of a rare event would lie at zero.
    doubts = given * (1 - given)
    mass = (doubts + (doubts.mean() or 1)).cumsum()
    lowest = given[np.searchsorted(mass, mass[-1] * np.arange(1, bins) / bins)]
    edges = np.unique([0, *claims.reaching(lowest), len(given)])
    terms = weights * np.array([given, came_true, np.ones(len(given)), weights])
    sums = np.add.reduceat(terms, edges[:-1], axis=1)
    said, found = sums[:2] / sums[2]
    ends = _wilson_intervals(found, sums[2] ** 2 / sums[3])  # with Kish's effective number of rows
    mean, share = sums[:2].sum(axis=1) / weights.sum()
    scale = [min(said.min(), ends.min()), max(said.max(), ends.max())]
    chart = Chart(
        Axis("predicted probability", scale, percent), Axis("actual share", scale, percent)
    )
    chart.line(scale, scale, "guide")
    for place, interval in zip(said, ends, strict=True):
        chart.line([place, place], interval, "series")
    chart.dots(said, found, "mark")
    note = (
        f"Held-out rows, grouped by the probability of {claims.subject}, with 95% intervals. On the "
        f"diagonal, a probability means what it says. The mean probability is {_share(mean)}, "
        f"and the actual share is {_share(share)}."
    )
    return section("calibration", "Calibration", note, chart.svg)


def _wilson_intervals(shares: Floats, rows: Floats) -> Floats:
    prior = _Z**2 / rows
    half = np.sqrt(prior * shares * (1 - shares) + prior**2 / 4)
    return np.column_stack([(shares + prior / 2 + h) / (1 + prior) for h in (-half, half)])


def precision_and_recall(claims: Claims, threshold: float | None) -> Element:
    title, totals = "Precision against recall", claims.weights.cumsum()
    hits = (claims.weights * claims.came_true).cumsum()
    if not hits[-1]:
        return section("precision", title, f"No held-out row is of {claims.subject}.")
    sought = totals[-1] if claims.event is None else hits[-1]

    def figures(thresholds: Floats) -> tuple[Floats, Floats, Floats]:
        last = claims.reaching(thresholds) - 1
        return totals[last] / totals[-1], hits[last] / totals[last], hits[last] / sought

    # Even steps of recall, each with the lowest precision before it, trace the curve's teeth.
    steps = np.searchsorted(hits, np.linspace(0, hits[-1], _MOST_POINTS))
    places = np.unique([*steps, *np.maximum(steps - 1, 0), len(hits) - 1])
    _, precision, recall = figures(claims.probabilities[places])
    chart = Chart(Axis("recall", [0, 1], percent), Axis("precision", [*precision, 1], percent))
    chart.level(precision[-1], "guide")
    chart.line(recall, precision, "series")
    listed = np.unique([*_THRESHOLDS, *([] if threshold is None else [threshold])])
    listed = listed[listed <= claims.probabilities[0]]
    chosen, precision, recall = figures(listed)
    chart.dots(recall, precision, "mark")
    rows = [
        [f"{least:.3g} (stored)" if least == threshold else f"{least:.3g}", *map(_share, shares)]
        for least, *shares in zip(listed.tolist(), chosen, precision, recall, strict=True)
    ]
    note = (
        f"If held-out rows are chosen when the probability of {claims.subject} reaches a threshold, "
        "precision is the share of those that are right, and recall is the share of all "
        f"{'rows' if claims.event is None else 'its rows'} that they make up. The dots are the "
        "thresholds below, and the dashed line is choosing at random."
    )
    listing = table(["threshold", "chosen", "precision", "recall"], rows)
    return section("precision", title, note, chart.svg, listing)


def coverage(truth: Floats, weights: Floats, ranges: Mapping[float, Floats]) -> Element:
    rows = []
    for asked, (low, high) in ((asked, ends.T) for asked, ends in ranges.items()):
        is_held = (low <= truth) & (truth <= high)
        order = _counted(np.argsort(high - low, kind="stable"), weights)
        narrow, wide = order[: len(order) // 3 or 1], order[2 * len(order) // 3 :]
        shares = (
            _share(np.average(is_held[some], weights=weights[some]))
            for some in (order, narrow, wide)
        )
        rows.append([percent(asked), *shares, plain(float(f"{np.median(high - low):.3g}"))])
    note = (
        "The share of held-out rows whose actual value lay in their range. If the widths follow each "
        "row's uncertainty, the narrowest and the widest third of the ranges hold the same share."
    )
    header = ["asked", "held", "narrow third", "wide third", "median width"]
    return section("coverage", "Coverage of the ranges", note, table(header, rows))
