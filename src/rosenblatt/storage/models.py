"""Model files: safetensors, with the rest of the model as JSON in its metadata. Never pickle."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import safetensors.numpy
from safetensors import SafetensorError

from rosenblatt.estimators.plain import Recorded
from rosenblatt.files.writing import replacing
from rosenblatt.records.conformity import FORMAT_VERSION, Record, check_version, require
from rosenblatt.records.values import Tensors, decode, encode

if TYPE_CHECKING:
    from rosenblatt.estimators.storable import Storable

# Each estimator that a file may hold, and its plain model, which is imported only when needed.
_PLAIN_MODELS = {
    "Perceptron": "estimators.plain_perceptron:PlainPerceptron",
    "linear_model.Perceptron": "estimators.plain_linear:PlainLinearPerceptron",
    "MLPClassifier": "estimators.plain_networks:PlainMLPClassifier",
    "MLPRegressor": "estimators.plain_networks:PlainMLPRegressor",
    "Autoencoder": "estimators.plain_autoencoder:PlainAutoencoder",
    "TableEncoder": "tables.plain_encoder:PlainTableEncoder",
    "TableClassifier": "tables.plain:PlainTableClassifier",
    "TableRegressor": "tables.plain:PlainTableRegressor",
}
_KEY = "rosenblatt"
# What a record that is not as we wrote it may raise.
_FAULTS = (LookupError, ValueError, TypeError, AttributeError, ArithmeticError, RecursionError)
_LONGEST_REASON = 300  # characters, since it may quote the file


def save(model: "Storable", path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to a file. If that fails, an earlier file there stays whole."""
    name = model.public_name() if isinstance(model, Recorded) else ""
    if name not in _PLAIN_MODELS or type(model) is not _estimator_named(name):
        raise TypeError(
            f"Only Rosenblatt's own estimators can be saved, not a {type(model).__name__}. "
            "Keep a Pipeline with pickle, or use TableClassifier, which has its encoding inside."
        )
    write_record(model.to_record(), path, "model")


def load(path: str | os.PathLike[str]) -> "Storable":
    """Read an estimator that `save` wrote. It predicts the same bits, and can go on training.

    Nothing in the file is run. A file that is damaged, or of a newer format, raises ValueError.
    """
    model: Storable = _restore(path, _estimator_named)
    return model


def load_plain(path: str | os.PathLike[str]) -> Recorded:
    """`load`, with all its checks, but as a plain model, which needs no scikit-learn."""
    model: Recorded = _restore(path, _plain_model_named)
    return model


def _estimator_named(name: str) -> Any:
    return resolve_name(f"rosenblatt:{name}")


def _plain_model_named(name: str) -> Any:
    return resolve_name(f"rosenblatt.{_PLAIN_MODELS[name]}")


def _restore(path: str | os.PathLike[str], kind_of: Callable[[str], Any]) -> Any:
    record = read_record(path, "model")
    with distrusting(path, "model"):
        require(record["class"] in _PLAIN_MODELS, "class")
        return kind_of(record["class"]).from_record(record)


def write_record(record: Record, path: str | os.PathLike[str], kind: str) -> None:
    tensors: Tensors = {}
    plain = encode(record, tensors)
    entry = {"format_version": FORMAT_VERSION, "checksum": _checksum(plain, tensors), kind: plain}
    contents = safetensors.numpy.save(tensors, {_KEY: json.dumps(entry, allow_nan=False)})
    with replacing(path) as file:
        file.write(contents)


def read_record(path: str | os.PathLike[str], kind: str) -> Record:
    Path(path).open("rb").close()  # for the system's own error, if it cannot be opened
    try:
        with safetensors.safe_open(os.fspath(path), "numpy") as file:
            entry = json.loads(text := (file.metadata() or {})[_KEY])
            version = int(entry["format_version"])
            is_known = version <= FORMAT_VERSION
            plain, names = (entry[kind], file.keys()) if is_known else (None, [])
            tensors = {name: file.get_tensor(name) for name in names}
            checksum = _checksum(plain, tensors)
    except (SafetensorError, *_FAULTS):
        raise ValueError(
            f"{path} is not a Rosenblatt {kind}, or it is truncated or damaged."
        ) from None
    check_version(version, path)
    # A float's last digit can change and still be read as the same number.
    if version < 1 or entry.get("checksum") != checksum or json.dumps(plain) not in text:
        raise ValueError(f"{path} has been altered or damaged: its checksum does not match.")
    with distrusting(path, kind):
        record: Record = decode(plain, tensors)
        return record


@contextmanager
def distrusting(path: str | os.PathLike[str], kind: str) -> Iterator[None]:
    """Turn any fault in restoring a record, which may be anyone's work, into a ValueError."""
    try:
        yield
    except _FAULTS as error:
        reason = f"{error} is missing or unknown" if isinstance(error, KeyError) else str(error)
        raise ValueError(
            f"{path} is not a sound {kind}: {reason[:_LONGEST_REASON].rstrip('.')}."
        ) from None


def _checksum(plain: Any, tensors: Tensors) -> str:
    digest = hashlib.sha256(json.dumps(plain).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(json.dumps([name, tensor.dtype.name, tensor.shape]).encode())
        digest.update(tensor.tobytes())
    return digest.hexdigest()
