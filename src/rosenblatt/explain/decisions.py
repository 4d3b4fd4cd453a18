"""The report's sections on how far held-out rows bore out the probabilities and the ranges."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from rosenblatt.engine.network import Floats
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
    event: str | None  # None stands for each row's predicted class

    @classmethod
    def of(
        cls, truth: NDArray[Any], predicted: Floats, labels: Sequence[str], event: int | None
    ) -> Self:
        claimed = predicted.argmax(axis=1) if event is None else np.full(len(truth), event)
        given = predicted[np.arange(len(truth)), claimed]
        order = np.argsort(-given, kind="stable")
        return cls(given[order], (truth == claimed)[order], None if event is None else labels[event])

    @property
    def subject(self) -> str:
        return "the predicted class" if self.event is None else repr(self.event)

    def reaching(self, thresholds: Floats) -> NDArray[np.intp]:
        """How many rows have at least each probability."""
        return np.searchsorted(-self.probabilities, -thresholds, side="right")


def calibration(claims: Claims) -> Element:
    given, came_true, _ = claims
    bins = int(np.clip(len(given) // _ROWS_PER_BIN, 2, _MOST_BINS))
    # With equal numbers of rows, nearly all the bins of a rare event would lie at zero.
    doubts = given * (1 - given)
    mass = (doubts + (doubts.mean() or 1)).cumsum()
    lowest = given[np.searchsorted(mass, mass[-1] * np.arange(1, bins) / bins)]
    edges = np.unique([0, *claims.reaching(lowest), len(given)])
    rows = np.diff(edges)
    said, found = (np.add.reduceat(each, edges[:-1], dtype=float) / rows for each in claims[:2])
    ends = _wilson_intervals(found, rows)
    scale = [min(said.min(), ends.min()), max(said.max(), ends.max())]
    chart = Chart(Axis("predicted probability", scale, percent), Axis("actual share", scale, percent))
    chart.line(scale, scale, "guide")
    for place, interval in zip(said, ends, strict=True):
        chart.line([place, place], interval, "series")
    chart.dots(said, found, "mark")
    note = (
        f"Held-out rows, grouped by the probability of {claims.subject}, with 95% intervals. On the "
        f"diagonal, a probability means what it says. The mean probability is {given.mean():.1%}, "
        f"and the actual share is {came_true.mean():.1%}."
    )
    return section("calibration", "Calibration", note, chart.svg)


def _wilson_intervals(shares: Floats, rows: NDArray[np.intp]) -> Floats:
    prior = _Z**2 / rows
    half = np.sqrt(prior * shares * (1 - shares) + prior**2 / 4)
    return np.column_stack([(shares + prior / 2 + h) / (1 + prior) for h in (-half, half)])


def precision_and_recall(claims: Claims, threshold: float | None) -> Element:
    title, hits = "Precision against recall", claims.came_true.cumsum()
    if not hits[-1]:
        return section("precision", title, f"No held-out row is of {claims.subject}.")
    sought = len(hits) if claims.event is None else hits[-1]

    def figures(thresholds: Floats) -> tuple[NDArray[np.intp], Floats, Floats]:
        chosen = claims.reaching(thresholds)
        return chosen, hits[chosen - 1] / chosen, hits[chosen - 1] / sought

    # Even steps of recall, each with the lowest precision before it, trace the curve's teeth.
    steps = np.searchsorted(hits, np.linspace(1, hits[-1], _MOST_POINTS).round())
    places = np.unique([*steps, *np.maximum(steps - 1, 0), len(hits) - 1])
    _, precision, recall = figures(claims.probabilities[places])
    chart = Chart(Axis("recall", [0, 1], percent), Axis("precision", [*precision, 1], percent))
    chart.level(hits[-1] / len(hits), "guide")
    chart.line(recall, precision, "series")
    listed = np.unique([*_THRESHOLDS, *([] if threshold is None else [threshold])])
    listed = listed[listed <= claims.probabilities[0]]
    chosen, precision, recall = figures(listed)
    chart.dots(recall, precision, "mark")
    rows = [
        [f"{least:.3g}" + " (stored)" * (least == threshold), *(f"{each:.1%}" for each in shares)]
        for least, *shares in zip(
            listed.tolist(), chosen / len(hits), precision, recall, strict=True
        )
    ]
    note = (
        f"If held-out rows are chosen when the probability of {claims.subject} reaches a threshold, "
        "precision is the share of those that are right, and recall is the share of all "
        f"{'rows' if claims.event is None else 'its rows'} that they make up. The dots are the "
        "thresholds below, and the dashed line is choosing at random."
    )
    listing = table(["threshold", "chosen", "precision", "recall"], rows)
    return section("precision", title, note, chart.svg, listing)


def coverage(truth: Floats, ranges: Mapping[float, Floats]) -> Element:
    rows = []
    for asked, (low, high) in ((asked, ends.T) for asked, ends in ranges.items()):
        is_held, order = (low <= truth) & (truth <= high), np.argsort(high - low, kind="stable")
        narrow, wide = order[: len(order) // 3 or 1], order[2 * len(order) // 3 :]
        shares = (f"{is_held[some].mean():.1%}" for some in (order, narrow, wide))
        rows.append([percent(asked), *shares, plain(float(f"{np.median(high - low):.3g}"))])
    note = (
        "The share of held-out rows whose actual value lay in their range. If the widths follow each "
        "row's uncertainty, the narrowest and the widest third of the ranges hold the same share."
    )
    header = ["asked", "held", "narrow third", "wide third", "median width"]
    return section("coverage", "Coverage of the ranges", note, table(header, rows))
