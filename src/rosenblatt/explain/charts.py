"""The report's charts, as SVG that takes its colours and fonts from the page."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element

import numpy as np

from rosenblatt.engine.network import Floats
from rosenblatt.explain.drawing import padded
from rosenblatt.explain.markup import tag

_WIDTH, _HEIGHT, _LEFT, _BOTTOM, _EDGE = 420, 270, 68, 40, 12
_MOST_DOTS = 1500
_SPARE = 0.03


def _ticks(low: float, high: float) -> Floats:
    rough = (high - low) / 5
    power = 10 ** np.floor(np.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough * 0.999)
    return np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step + 0.0  # type: ignore[no-any-return]


class _Chart:
    """Axes that hold these values."""

    def __init__(self, across: Floats, up: Floats, across_name: str, up_name: str) -> None:
        self._across, self._up = padded(across, _SPARE), padded(up, _SPARE)
        title = f"{up_name} against {across_name}"
        self.svg = tag("svg", viewBox=f"0 0 {_WIDTH} {_HEIGHT}", role="img", aria_label=title)
        for value in _ticks(*self._up):
            self.line(np.array(self._across), np.array([value, value]), "grid")
            height = f"{self._y(value) + 4:.1f}"
            self._text(f"{value:,.6g}", x=_LEFT - 6, y=height, text_anchor="end")
        for value in _ticks(*self._across):
            self._text(f"{value:,.6g}", x=f"{self._x(value):.1f}", y=_HEIGHT - _BOTTOM + 15)
        self._text(across_name, x=(_LEFT + _WIDTH - _EDGE) / 2, y=_HEIGHT - 5)
        self._text(up_name, x=(_BOTTOM - _HEIGHT - _EDGE) / 2, y=11, transform="rotate(-90)")

    def _x(self, value: float) -> float:
        return float(np.interp(value, self._across, (_LEFT, _WIDTH - _EDGE)))

    def _y(self, value: float) -> float:
        return float(np.interp(value, self._up, (_HEIGHT - _BOTTOM, _EDGE)))

    def _text(self, text: str, text_anchor: str = "middle", **place: object) -> None:
        self.svg.append(tag("text", text, text_anchor=text_anchor, **place))

    def points(self, across: Floats, up: Floats) -> list[str]:
        return [f"{self._x(x):.1f},{self._y(y):.1f}" for x, y in zip(across, up, strict=True)]

    def line(self, across: Floats, up: Floats, kind: str) -> None:
        self.svg.append(tag("polyline", points=" ".join(self.points(across, up)), class_=kind))


def curves_chart(curves: Sequence[tuple[str, Sequence[float]]], unit: str) -> Element:
    """A chart of losses. Each curve has a kind, which is its class in the style sheet."""
    longest = max(len(values) for _, values in curves)
    heights = np.concatenate([[0], *(values for _, values in curves)])
    chart = _Chart(np.array([0, max(longest, 5)]), heights, unit, "loss")
    for kind, values in curves:
        chart.line(np.arange(1.0, len(values) + 1), np.array(values), kind)
    return chart.svg


def residuals_chart(truth: Floats, predicted: Floats) -> Element:
    shown = np.random.default_rng(0).permutation(len(truth))[:_MOST_DOTS]
    across, up = predicted[shown], (truth - predicted)[shown]
    chart = _Chart(across, np.append(up, 0), "predicted", "actual − predicted")
    for point in chart.points(across, up):
        chart.svg.append(tag("path", d=f"M{point}h0", class_="dot"))
    chart.line(np.array(padded(across, _SPARE)), np.zeros(2), "zero")
    return chart.svg
