"""Declare a setting once: its default, the values it may take, and when it has any effect."""

import dataclasses
import functools
import math
import sys
from collections.abc import Callable, Iterable
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np


class Allowed(NamedTuple):
    description: str
    test: Callable[[Any], bool]

    def __or__(self, other: "Allowed") -> "Allowed":
        return Allowed(
            f"{self.description}, or {other.description}",
            lambda value: self.test(value) or other.test(value),
        )


def setting(default: Any, allowed: Allowed, only_with: Allowed | None = None) -> Any:
    """A dataclass field. `only_with` tests the whole of the settings."""
    return dataclasses.field(default=default, metadata={"allowed": allowed, "only_with": only_with})


def one_of(options: Iterable[str | None]) -> Allowed:
    choices = tuple(options)
    return Allowed(
        ("one of " if len(choices) > 1 else "") + ", ".join(map(repr, choices)),
        lambda value: (value is None or isinstance(value, str)) and value in choices,
    )


def number(description: str, test: Callable[[Any], bool], kind: type = Real) -> Allowed:
    def is_number(value: Any) -> bool:
        if type(value) is int:
            return abs(value) <= sys.float_info.max
        return isinstance(value, kind) and not isinstance(value, bool)

    return Allowed(description, lambda value: is_number(value) and test(value))


def each(allowed: Allowed) -> Allowed:
    def test(values: Any) -> bool:
        is_sequence = isinstance(values, (list, tuple, range)) or np.ndim(values) == 1
        return is_sequence and all(map(allowed.test, values))

    return Allowed("a sequence of those", test)


ANYTHING = Allowed("anything", lambda _: True)
NONE = one_of([None])
FLAG = Allowed("True or False", lambda value: isinstance(value, bool | np.bool_))
COUNT = number("a whole number of at least 1", lambda value: value >= 1, Integral)
FINITE = number("a finite number", math.isfinite)
POSITIVE = number("a finite number above 0", lambda value: 0 < value < math.inf)
NON_NEGATIVE = number("a finite number of at least 0", lambda value: 0 <= value < math.inf)
FRACTION = number("a number of at least 0 and below 1", lambda value: 0 <= value < 1)
OPEN_FRACTION = number("a number above 0 and below 1", lambda value: 0 < value < 1)
CLOSED_FRACTION = number("a number from 0 to 1", lambda value: 0 <= value <= 1)
JOBS = NONE | number("a whole number other than 0", lambda value: value != 0, Integral)
VERBOSITY = FLAG | number("a whole number of at least 0", lambda value: value >= 0, Integral)


@functools.cache
def _declared(kind: type) -> list[tuple[str, Any, Allowed, Allowed | None]]:
    return [
        (field.name, field.default, field.metadata["allowed"], field.metadata["only_with"])
        for field in dataclasses.fields(kind)
        if field.metadata
    ]


def check_settings(settings: Any) -> list[str]:
    """Raise on a value that is not allowed. Returns a message for each that has no effect."""
    conditional, values = [], vars(settings)
    for name, default, allowed, only_with in _declared(settings.__class__):
        value = values[name]
        if value is default:
            continue
        if not allowed.test(value):
            raise ValueError(
                f"The {name!r} parameter of {type(settings).__name__} must be "
                f"{allowed.description}. Got {value!r}."
            )
        if only_with and value != default:
            conditional.append((name, value, only_with))
    return [
        f"{name}={value!r} has no effect: it applies only with {only_with.description}."
        for name, value, only_with in conditional
        if not only_with.test(settings)
    ]
