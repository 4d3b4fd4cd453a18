"""Check that values from a file are of the types that the code declares."""

import dataclasses
import types
import typing
from typing import Any

import numpy as np

from rosenblatt.engine.network import DType, Floats

Record = dict[str, Any]
FORMAT_VERSION = 2


def check_version(version: int, subject: object) -> None:
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{subject} has format version {version}, which is newer than this Rosenblatt's, "
            f"{FORMAT_VERSION}. Upgrade Rosenblatt to read it."
        )


def require(condition: object, part: str) -> None:
    if not condition:
        raise ValueError(f"there is a fault in its {part}")


def conforms(value: Any, kind: Any) -> bool:
    """Whether a value is of that annotation: a class, a union, or a list, tuple or dict of such."""
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        return any(conforms(value, part) for part in parts)
    if origin is dict:
        return type(value) is dict and all(
            conforms(key, parts[0]) and conforms(item, parts[1]) for key, item in value.items()
        )
    if origin in (list, tuple):
        return type(value) is origin and all(conforms(item, parts[0]) for item in value)
    if type(value) is int and kind in (int, float):
        return abs(value) < 2**63
    if type(value) is kind and dataclasses.is_dataclass(value):
        fields = dataclasses.fields(value)
        return all(conforms(getattr(value, field.name), field.type) for field in fields)
    if kind is np.ndarray:
        return type(value) in (np.ndarray, np.memmap)
    return kind is Any or type(value) is kind


def checked(value: Any, kind: Any, part: str) -> Any:
    require(conforms(value, kind), part)
    return value


def checked_tensor(stored: Any, shape: tuple[int, ...], dtype: DType, part: str) -> Floats:
    tensor: Floats = np.asarray(checked(stored, np.ndarray, part))
    require(tensor.shape == shape and tensor.dtype == dtype and np.isfinite(tensor).all(), part)
    return tensor
