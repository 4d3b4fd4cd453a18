"""Python values as JSON, with their arrays set aside as tensors."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Tensors = dict[str, NDArray[Any]]


def encode(value: Any, tensors: Tensors) -> Any:
    """Plain JSON stays as it is. Anything else becomes {"$": its kind, "value": …}."""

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
        if array.dtype.kind in "biuf":
            tensors[name := str(len(tensors))] = np.array(array, order="C")
            return tagged("tensor", name)
        if array.ndim == 1 and array.dtype.kind in "UOM":
            texts = (array.astype(str) if array.dtype.kind == "M" else array).tolist()
            return tagged("labels", encode(texts, tensors), dtype=array.dtype.kind)
    raise ValueError(f"A model file cannot hold a value of type {type(value).__name__}: {value!r}.")


def decode(value: Any, tensors: Tensors) -> Any:
    if isinstance(value, list):
        return [decode(item, tensors) for item in value]
    if not isinstance(value, dict):
        return value
    if "$" not in value:
        return {key: decode(item, tensors) for key, item in value.items()}
    content = decode(value["value"], tensors)
    match value["$"]:
        case "float":
            return float(content)
        case "tuple":
            return tuple(content)
        case "dict":
            return dict(content)
        case "tensor":
            return tensors.pop(content).copy()
        case "labels":
            return np.array(content, {"U": "str", "O": "object", "M": "datetime64"}[value["dtype"]])
        case "random_state":
            generator = np.random.RandomState()
            if not 0 <= content[2] <= len(content[1]):  # NumPy does not check the position
                raise ValueError("a random state is out of range")
            generator.set_state(content)
            return generator
    raise ValueError(f"unknown kind of value {value['$']!r}")
