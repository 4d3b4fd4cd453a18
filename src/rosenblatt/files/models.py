"""Model files: safetensors, with the rest of the model as JSON in its metadata. Never pickle."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import safetensors.numpy
from safetensors import SafetensorError

from rosenblatt.files.records import describe, restore
from rosenblatt.files.values import Tensors, decode, encode
from rosenblatt.files.writing import replacing

FORMAT_VERSION = 1
_KEY = "rosenblatt"


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to a file. If that fails, an earlier file there stays whole."""
    tensors: Tensors = {}
    record = encode(describe(model), tensors)
    entry = {
        "format_version": FORMAT_VERSION,
        "checksum": _checksum(record, tensors),
        "model": record,
    }
    contents = safetensors.numpy.save(tensors, {_KEY: json.dumps(entry, allow_nan=False)})
    with replacing(path) as file:
        file.write(contents)


def load(path: str | os.PathLike[str]) -> Any:
    """Read an estimator that `save` wrote. It predicts the same bits, and can go on training.

    Nothing in the file is run. A file that is damaged, or of a newer format, raises ValueError.
    """
    Path(path).open("rb").close()  # for the system's own error, if it cannot be opened
    try:
        with safetensors.safe_open(os.fspath(path), "numpy") as file:
            entry = json.loads((file.metadata() or {})[_KEY])
            version = int(entry["format_version"])
            names = file.keys() if version <= FORMAT_VERSION else []
            tensors = {name: file.get_tensor(name) for name in names}
    except (
        SafetensorError,
        KeyError,
        ValueError,
        TypeError,
        AttributeError,
        OverflowError,
        RecursionError,
    ):
        raise ValueError(
            f"{path} is not a Rosenblatt model, or it is truncated or damaged."
        ) from None
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {version}, which is newer than this Rosenblatt's, "
            f"{FORMAT_VERSION}. Upgrade Rosenblatt to read it."
        )
    if version < 1 or entry.get("checksum") != _checksum(entry.get("model"), tensors):
        raise ValueError(f"{path} has been altered or damaged: its checksum does not match.")
    try:
        return restore(decode(entry["model"], tensors))
    except (
        LookupError,
        ValueError,
        TypeError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise ValueError(f"{path} is not a sound model: {error}.") from None


def _checksum(record: Any, tensors: Tensors) -> str:
    digest = hashlib.sha256(json.dumps(record).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(json.dumps([name, tensor.dtype.name, tensor.shape]).encode())
        digest.update(tensor.tobytes())
    return digest.hexdigest()
