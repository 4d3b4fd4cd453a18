"""Alter model files as anyone could, with a checksum to match."""

import copy
import json

import numpy as np
import safetensors.numpy
from stressing import pick

from rosenblatt.records.conformity import FORMAT_VERSION
from rosenblatt.storage import models


def tagged(kind, value, **more):
    return {"$": kind, "value": value, **more}


NUMBERS = [0, 1, 2, 3, -1, 10**6, 2**31, 2**53, 2**63 - 1, 2**63, 10**400]
NUMBERS += [0.0, 0.5, -0.5, 1e-320, 1e30, 1e308]
NUMBERS += [tagged("float", text) for text in ("nan", "inf", "-inf")]
TEXTS = [
    "", "1", "\ud800", "\0", "(", "%d%d", "%Q", "x" * 5000, "float32", "float64", "tanh", "lbfgs",
    "sgd", "cosine", "invscaling", "adaptive", "log_loss", "binary_log_loss", "poisson", "huber",
    "best", "last", "balanced", "number", "date", "boolean", "text", "category", "price",
    "Perceptron", "MLPClassifier", "MLPRegressor", "TableClassifier", "TableRegressor",
]  # fmt: skip
ANYTHING = [
    None, True, False, [], [[]], [None], {}, {"a": 1}, tagged("tuple", []), tagged("tuple", [1, 1]),
    tagged("dict", [[1, 2]]), tagged("labels", [], dtype="U"), tagged("labels", [[1], {}], dtype="O"),
    tagged("labels", ["2020-01-01", "2021-01-01"], dtype="M"), tagged("tensor", "0"), 7, 0.25, "a",
]  # fmt: skip


class Forgery:
    def __init__(self, path):
        self.tensors = safetensors.numpy.load_file(path)
        with safetensors.safe_open(path, "numpy") as file:
            self.model = json.loads(file.metadata()["rosenblatt"])["model"]

    def tensor(self, array):
        """A value that stands for the array."""
        self.tensors[name := f"forged {len(self.tensors)}"] = array
        return tagged("tensor", name)

    def write(self, path):
        tensors = {name: np.array(each, order="C") for name, each in self.tensors.items()}
        checksum = models._checksum(self.model, tensors)
        entry = {"format_version": FORMAT_VERSION, "checksum": checksum, "model": self.model}
        path.write_bytes(safetensors.numpy.save(tensors, {"rosenblatt": json.dumps(entry)}))
        return path

    def mutate(self, rng):
        """Make one change at random, and describe it."""
        if self.tensors and rng.random() < 0.2:
            name = pick(rng, sorted(self.tensors))
            self.tensors[name] = changed = _changed_tensor(self.tensors[name], rng)
            return f"tensor {name} = {changed!r}"
        places = list(_places(self.model, ""))
        path, holder, key = pick(rng, places)
        old, draw = holder[key], rng.random()
        if draw < 0.08:
            del holder[key]
            return f"del {path}"
        if draw < 0.16:
            _, other, other_key = pick(rng, places)
            new = other[other_key]
        elif draw < 0.22:
            new = self.tensor(np.ones(pick(rng, [(), (0,), (1,), (3,), (2, 2), (10**12, 0)])))
        elif draw < 0.4 or isinstance(old, dict):
            new = pick(rng, ANYTHING)
        elif isinstance(old, bool):
            new = not old
        elif isinstance(old, list):
            new = pick(rng, [old[1:], old[:1], old[::-1], old + old[-1:]])
        else:
            new = pick(rng, TEXTS if isinstance(old, str) else NUMBERS)
        holder[key] = copy.deepcopy(new)
        return f"{path} = {new!r:.200}"


def _places(value, path):
    """The first few items stand for a long list."""
    for key, item in value.items() if isinstance(value, dict) else enumerate(value[:6]):
        if key != "$":
            yield f"{path}/{key}", value, key
        if isinstance(item, dict | list) and not (key == "networks" and len(item) > 1):
            yield from _places(item, f"{path}/{key}")
        elif isinstance(item, list):
            yield from _places(item[0], f"{path}/{key}/0")


def _changed_tensor(tensor, rng):
    tensor = np.atleast_1d(tensor).copy()
    if rng.random() < 0.5 and tensor.size:
        value = np.array(pick(rng, [np.nan, np.inf, 0, -1, 1e-44, 1e-320, 3e38, 1e308]))
        tensor.flat[pick(rng, [0, slice(None)])] = value.astype(tensor.dtype)
        return tensor
    kind = pick(rng, [bool, np.int8, np.uint64, np.float16, np.float32, np.float64])
    shapes = [tensor[1:], tensor[..., 1:], tensor.T, tensor[None], tensor.repeat(2, axis=0)]
    return pick(rng, [*shapes, tensor.astype(kind), tensor.astype(kind)])
