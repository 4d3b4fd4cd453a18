"""Python values as JSON, with their arrays set aside as tensors."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rosenblatt.records.conformity import checked, require

Tensors = dict[str, NDArray[Any]]

_DEEPEST = 32  # far short of where saving or copying the value would overflow the stack
_MOST_PADDING = 64  # times the labels' own length
_GENERATOR_WORDS = 624


def encode(value: Any, tensors: Tensors) -> Any:
    """The value as JSON, in which whatever is not plain is {"$": its kind, "value": …}."""

    def tagged(kind: str, content: Any, **more: Any) -> dict[str, Any]:
        return {"$": kind, "value": content, **more}

    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | str):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else tagged("float", repr(value))
    if isinstance(value, list):
        return [encode(item, tensors) for item in value]
    if isinstance(value, tuple | range):
        return tagged("tuple", encode(list(value), tensors))
    if isinstance(value, Mapping):
        if all(isinstance(key, str) and key != "$" for key in value):
            return {key: encode(item, tensors) for key, item in value.items()}
        return tagged("dict", encode([list(pair) for pair in value.items()], tensors))
    if isinstance(value, np.random.RandomState):
        return tagged("random_state", encode(value.get_state(), tensors))
    if hasattr(value, "__array__"):
        array = np.asarray(value)
        if array.dtype.kind in "biuf" and array.itemsize <= 8:
            native = array.dtype.newbyteorder("=")  # as it will be read, for the checksum
            tensors[name := str(len(tensors))] = np.array(array, native, order="C")
            return tagged("tensor", name)
        if array.ndim == 1 and array.dtype.kind in "UOM":
            texts = (array.astype(str) if array.dtype.kind == "M" else array).tolist()
            return tagged("labels", encode(texts, tensors), dtype=array.dtype.kind)
    raise ValueError(f"A model file cannot hold a value of type {type(value).__name__}: {value!r}.")


def decode(value: Any, tensors: Tensors, depth: int = 0) -> Any:
    """The inverse of `encode`. Each tensor is used up, so that none can be copied many times."""
    require(depth < _DEEPEST, "nesting")
    if isinstance(value, list):
        return [decode(item, tensors, depth + 1) for item in value]
    if not isinstance(value, dict):
        return value
    if "$" not in value:
        return {key: decode(item, tensors, depth + 1) for key, item in value.items()}
    content = decode(value["value"], tensors, depth + 1)
    match value["$"]:
        case "float":
            return float(checked(content, str, "numbers"))
        case "tuple":
            return tuple(checked(content, list, "tuples"))
        case "dict":
            return dict(checked(content, list[list[Any]], "dicts"))
        case "tensor":
            return _tensor(tensors.pop(content))
        case "labels":
            return _labels(content, value["dtype"])
        case "random_state":
            return _generator(content)
    raise ValueError(f"unknown kind of value {value['$']!r}")


def _tensor(tensor: NDArray[Any]) -> NDArray[Any]:
    # With no columns, any number of rows would cost the file nothing.
    require(tensor.dtype.kind in "biuf" and (tensor.size or not len(tensor)), "tensors")
    return tensor.copy()


def _labels(content: Any, kind: str) -> NDArray[Any]:
    if kind == "O":
        return np.fromiter(checked(content, list, "labels"), object)
    lengths = [1 + len(text) for text in checked(content, list[str], "labels")]
    # NumPy pads every text to the longest, so one long among many would take the file's size squared.
    if max(lengths, default=0) * len(lengths) > _MOST_PADDING * sum(lengths):
        return np.array(content, object)
    return np.array(content, {"U": "str", "M": "datetime64"}[kind])


def _generator(content: Any) -> np.random.RandomState:
    _, words, position, *_ = checked(content, tuple, "random state")
    # NumPy does not check the position, and reads there.
    is_inside = np.shape(words) == (_GENERATOR_WORDS,) and 0 <= position <= _GENERATOR_WORDS
    require(is_inside, "random state")
    generator = np.random.RandomState()
    generator.set_state(content)
    return generator
