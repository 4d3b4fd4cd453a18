"""The report's charts, as SVG and HTML that take their colours and fonts from the page."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias
from xml.etree.ElementTree import Element

import numpy as np

from rosenblatt.engine.network import Floats
from rosenblatt.explain.drawing import padded
from rosenblatt.explain.markup import tag

Numbers: TypeAlias = Floats | Sequence[float]

_WIDTH, _HEIGHT, _BOTTOM, _EDGE = 360, 230, 38, 12
_LETTER = 7  # the width of a digit
_MOST_DOTS = 1500
_SPARE = 0.03


def plain(value: float) -> str:
    return f"{value:,.0f}" if 1e6 <= abs(value) < 1e12 else f"{value:,.6g}"


def percent(value: float) -> str:
    return f"{100 * value:.6g}%"


class Axis(NamedTuple):
    name: str
    values: Numbers  # which it must hold
    label: Callable[[float], str] = plain
    unit: float = 1.0  # ticks are at round numbers of these

    @property
    def ends(self) -> tuple[float, float]:
        return padded(np.asarray(self.values), _SPARE)

    def ticks(self, most: int = 6) -> dict[float, str]:
        low, high = np.array(self.ends) / self.unit
        rough = (high - low) / most
        power = 10 ** np.floor(np.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough * 0.999)
        places = np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step * self.unit + 0.0
        return {place: self.label(place) for place in places.tolist()}


class Chart:
    """Axes to draw on. A line's or a dot's `kind` is its class in the style sheet."""

    def __init__(self, across: Axis, up: Axis) -> None:
        self._across, self._up, heights = across.ends, up.ends, up.ticks()
        self._left = 24 + _room(heights)
        title = f"{up.name} against {across.name}"
        self.svg = tag("svg", viewBox=f"0 0 {_WIDTH} {_HEIGHT}", role="img", aria_label=title)
        for value, label in heights.items():
            self.level(value, "grid")
            self._text(label, x=self._left - 6, y=f"{self._y(value) + 4:.1f}", text_anchor="end")
        fitting = (_WIDTH - self._left) // (_room(across.ticks()) + 8)
        for value, label in across.ticks(int(np.clip(fitting, 3, 6))).items():
            self._text(label, x=f"{self._x(value):.1f}", y=_HEIGHT - _BOTTOM + 15)
        self._text(across.name, x=(self._left + _WIDTH - _EDGE) / 2, y=_HEIGHT - 5)
        self._text(up.name, x=(_BOTTOM - _HEIGHT - _EDGE) / 2, y=11, transform="rotate(-90)")

    def _x(self, value: float) -> float:
        return float(np.interp(value, self._across, (self._left, _WIDTH - _EDGE)))

    def _y(self, value: float) -> float:
        return float(np.interp(value, self._up, (_HEIGHT - _BOTTOM, _EDGE)))

    def _text(self, text: str, text_anchor: str = "middle", **place: object) -> None:
        self.svg.append(tag("text", text, text_anchor=text_anchor, **place))

    def _points(self, across: Numbers, up: Numbers) -> list[str]:
        return [f"{self._x(x):.1f},{self._y(y):.1f}" for x, y in zip(across, up, strict=True)]

    def line(self, across: Numbers, up: Numbers, kind: str) -> None:
        self.svg.append(tag("polyline", points=" ".join(self._points(across, up)), class_=kind))

    def level(self, height: float, kind: str) -> None:
        self.line(self._across, [height, height], kind)

    def dots(self, across: Numbers, up: Numbers, kind: str) -> None:
        self.svg.extend(tag("path", d=f"M{at}h0", class_=kind) for at in self._points(across, up))


def _room(ticks: dict[float, str]) -> int:
    return _LETTER * max(map(len, ticks.values()), default=0)


def bar(value: float, low: float, high: float, kind: str = "") -> Element:
    """A bar from zero, on a scale that holds zero and those ends."""
    low, high = min(low, 0), max(high, 0)
    start, length = (each / (high - low or 1) for each in (min(value, 0) - low, abs(value)))
    style = f"margin-left: {start:.1%}; width: {length:.1%}"
    return tag("div", class_=f"bar {kind}".strip(), style=style)


class Curve(NamedTuple):
    kind: str
    losses: Sequence[float]
    kept: int | None  # the epoch to mark, from 1; 0 stands for the starting weights


def curves_chart(curves: Sequence[Curve], unit: str) -> Element:
    longest = max(len(curve.losses) for curve in curves)
    heights = np.concatenate([[0], *(curve.losses for curve in curves)])
    chart = Chart(Axis(unit, [0, max(longest, 6)]), Axis("loss", heights))
    for kind, losses, _ in curves:
        chart.line(np.arange(1.0, len(losses) + 1), losses, kind)
    for kind, losses, kept in curves:
        if kept is not None:
            chart.dots([kept], [losses[max(kept - 1, 0)]], f"mark {kind}")
    return chart.svg


def residuals_chart(truth: Floats, predicted: Floats) -> Element:
    shown = np.random.default_rng(0).permutation(len(truth))[:_MOST_DOTS]
    across, up = predicted[shown], (truth - predicted)[shown]
    chart = Chart(Axis("predicted", across), Axis("actual − predicted", np.append(up, 0)))
    chart.dots(across, up, "dot")
    chart.level(0, "zero")
    return chart.svg
