"""What the page may ask for. Each setting travels as text, as it does in the page's address."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from rosenblatt.engine.activations import ACTIVATIONS

MOST_LAYERS, MOST_UNITS, MOST_CLASSES, MOST_POINTS = 8, 32, 8, 200
GATES = {"and": (0, 0, 0, 1), "or": (0, 1, 1, 1), "nand": (1, 1, 1, 0), "xor": (0, 1, 1, 0)}
SHAPES = ("blobs", "circles", "moons", "spirals", "wave", "hill")
# Training goes on through a change to these.
LIVE = ("rate", "batch", "alpha", "dropout", "speed")

Point = tuple[float, float, int]


def _number(kind: type, low: float, high: float) -> Callable[[str], Any]:
    def read(text: str) -> Any:
        try:
            value = kind(text)
        except ValueError:
            value = math.nan
        if not low <= value <= high:
            raise ValueError(f"a {'whole ' * (kind is int)}number from {low:,} to {high:,}")
        return value

    return read


def _choice(*names: str) -> Callable[[str], str]:
    def read(text: str) -> str:
        if text not in names:
            raise ValueError(f"one of {', '.join(names)}")
        return text

    return read


def _sizes(text: str) -> tuple[int, ...]:
    sizes = text.replace(",", " ").split()
    if not 0 < len(sizes) <= MOST_LAYERS or not all(
        size.isdecimal() and len(size) < 4 and 0 < int(size) <= MOST_UNITS for size in sizes
    ):
        raise ValueError(f"from 1 to {MOST_LAYERS} sizes of 1 to {MOST_UNITS} units, such as 8,4")
    return tuple(map(int, sizes))


def _points(text: str) -> tuple[Point, ...]:
    place, label = _number(float, -3, 3), _number(int, 0, MOST_CLASSES - 1)
    triples = [point.split("_") for point in text.split(",") if point]
    if len(triples) > MOST_POINTS or any(len(triple) != 3 for triple in triples):
        raise ValueError(f"at most {MOST_POINTS} points, each as x_y_class")
    return tuple((place(x), place(y), label(kind)) for x, y, kind in triples)


def _setting(default: Any, read: Callable[[str], Any]) -> Any:
    return field(default=default, metadata={"read": read})


@dataclass(frozen=True)
class PageSettings:
    data: str = _setting("spirals", _choice(*GATES, *SHAPES, "hand", "file"))
    rows: int = _setting(300, _number(int, 10, 1000))
    noise: float = _setting(0.1, _number(float, 0, 1))
    classes: int = _setting(2, _number(int, 2, MOST_CLASSES))
    points: tuple[Point, ...] = _setting((), _points)
    across: str = _setting("", str)  # a file's columns
    up: str = _setting("", str)
    target: str = _setting("", str)
    task: str = _setting("auto", _choice("auto", "classification", "regression"))
    model: str = _setting("mlp", _choice("perceptron", "logistic", "mlp"))
    hidden: tuple[int, ...] = _setting((16, 16), _sizes)
    activation: str = _setting("tanh", _choice(*ACTIVATIONS))
    solver: str = _setting("adam", _choice("sgd", "momentum", "adam"))
    rate: float = _setting(0.01, _number(float, 1e-6, 1000))
    batch: int = _setting(32, _number(int, 1, 2000))
    alpha: float = _setting(0.0, _number(float, 0, 10))
    dropout: float = _setting(0.0, _number(float, 0, 0.9))
    seed: int = _setting(0, _number(int, 0, 999_999))
    speed: int = _setting(100, _number(int, 1, 10_000))  # epochs a second, at most

    @classmethod
    def read(cls, texts: Mapping[str, Any]) -> "PageSettings":
        """Names that are missing take their defaults, and strangers are passed over."""
        values = {}
        for setting in fields(cls):
            if (text := texts.get(setting.name)) is not None:
                try:
                    values[setting.name] = setting.metadata["read"](str(text))
                except ValueError as error:
                    raise ValueError(
                        f"The setting {setting.name!r} must be {error}, not {str(text)[:40]!r}."
                    ) from None
        return cls(**values)

    def texts(self) -> dict[str, str]:
        return {name: _text(value) for name, value in vars(self).items()}

    def starts_like(self, other: "PageSettings") -> bool:
        return all(
            value == getattr(other, name) for name, value in vars(self).items() if name not in LIVE
        )


def _text(value: Any, joints: str = ",_") -> str:
    if isinstance(value, tuple):
        return joints[0].join(_text(part, joints[1:]) for part in value)
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)
