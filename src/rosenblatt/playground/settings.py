"""What the page may ask for. Each setting travels as text, as it does in the page's address."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from typing import Any

from rosenblatt.engine.activations import ACTIVATIONS
from rosenblatt.training.checks import ANYTHING, Allowed, number, one_of, setting

MOST_LAYERS, MOST_UNITS, MOST_CLASSES, MOST_POINTS = 8, 32, 8, 200
GATES = {"and": (0, 0, 0, 1), "or": (0, 1, 1, 1), "nand": (1, 1, 1, 0), "xor": (0, 1, 1, 0)}
SHAPES = ("blobs", "circles", "moons", "spirals", "wave", "hill")
# Training goes on through a change to these.
LIVE = ("rate", "batch", "alpha", "dropout", "speed")

_LAYERS = Allowed(
    f"from 1 to {MOST_LAYERS} sizes of 1 to {MOST_UNITS} units, such as 8,4",
    lambda sizes: 0 < len(sizes) <= MOST_LAYERS and all(0 < size <= MOST_UNITS for size in sizes),
)
_POINTS = Allowed(
    f"points such as 1.5_-2_0 (x_y_class), within ±3 and of {MOST_CLASSES} classes",
    lambda points: all(_is_point(*point) for point in points),
)


def _is_point(x: float, y: float, label: int) -> bool:
    return abs(x) <= 3 and abs(y) <= 3 and 0 <= label < MOST_CLASSES


def _between(low: float, high: float, noun: str = "a number") -> Allowed:
    return number(f"{noun} from {low:,} to {high:,}", lambda value: low <= value <= high)


@dataclass(frozen=True)
class PageSettings:
    data: str = setting("spirals", one_of([*GATES, *SHAPES, "hand", "file"]))
    rows: int = setting(300, _between(10, 1000, "a whole number"))
    noise: float = setting(0.1, _between(0, 1))
    classes: int = setting(2, _between(2, MOST_CLASSES, "a whole number"))
    points: tuple[tuple[float, float, int], ...] = setting((), _POINTS)
    across: str = setting("", ANYTHING)  # a file's columns
    up: str = setting("", ANYTHING)
    target: str = setting("", ANYTHING)
    task: str = setting("auto", one_of(["auto", "classification", "regression"]))
    model: str = setting("mlp", one_of(["perceptron", "adaline", "logistic", "mlp"]))
    hidden: tuple[int, ...] = setting((16, 16), _LAYERS)
    activation: str = setting("tanh", one_of(ACTIVATIONS))
    solver: str = setting("adam", one_of(["sgd", "momentum", "adam"]))
    rate: float = setting(0.01, _between(1e-6, 1000))
    batch: int = setting(32, _between(1, 2000, "a whole number"))
    alpha: float = setting(0.0, _between(0, 10))
    dropout: float = setting(0.0, _between(0, 0.9))
    seed: int = setting(0, _between(0, 999_999, "a whole number"))
    speed: int = setting(100, _between(1, 10_000, "a whole number"))  # epochs a second, at most

    @classmethod
    def read(cls, texts: Mapping[str, Any]) -> "PageSettings":
        """Parse and check the texts. Missing names take their defaults; unknown ones are ignored."""
        values = {}
        for field in fields(cls):
            name, allowed = field.name, field.metadata["allowed"]
            if texts.get(name) is None:
                continue
            text = str(texts[name])
            with suppress(ValueError):
                values[name] = _parse(name, text)
            if name not in values or not allowed.test(values[name]):
                raise ValueError(
                    f"The setting {name!r} must be {allowed.description}, not {text[:40]!r}."
                )
        if len(values.get("points", ())) > MOST_POINTS:
            raise ValueError(
                f"The picture holds at most {MOST_POINTS} points. Remove one to place another."
            )
        return cls(**values)

    def texts(self) -> dict[str, str]:
        return {name: _text(value) for name, value in vars(self).items()}

    def starts_like(self, other: "PageSettings") -> bool:
        return replace(self, **{name: getattr(other, name) for name in LIVE}) == other


def _parse(name: str, text: str) -> Any:
    if name == "hidden":
        return tuple(map(int, text.replace(",", " ").split()))
    if name == "points":
        triples = (point.split("_") for point in text.split(",") if point)
        return tuple((float(x), float(y), int(label)) for x, y, label in triples)
    return type(getattr(PageSettings, name))(text)


def _text(value: Any, joints: str = ",_") -> str:
    if isinstance(value, tuple):
        return joints[0].join(_text(part, joints[1:]) for part in value)
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)
