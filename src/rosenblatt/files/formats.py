"""JSON, Feather, Stata and svmlight, each read whole through its library."""

import io
import json
import re
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rosenblatt.files.blocks import require_room
from rosenblatt.files.parquet import as_saved, unpacked_bytes
from rosenblatt.tables.cells import MOST_COLUMNS, require_distinct
from rosenblatt.training.memory import require_memory

FEATHER = b"ARROW1\0\0"
STATA = re.compile(rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\0")
# A comment or a code fence above it is then refused as unsound JSON, not split at commas.
JSON = re.compile(rb'((//|```).*\n)*\s*(\{\s*["}]|\[\s*[{\[\]])')
# Rows of zeros are only a label, and tell nothing.
SVMLIGHT = re.compile(
    rb"(?:[-+.\deE]*[ \t]*(?:#[^\n]*|\r)?\n)*+"
    rb"(?:[-+.,\deE]+(?:[ \t]+(?:qid|\d+):[-+.\deE]+)+[ \t]*(?:#.*)?(?:\r?\n|$))"
)
_SPACE = re.compile(r"\s*")
_BYTES_PER_JSON_BYTE = 16
_LONGEST_PREFIX = 1000  # of a nested record's names, each of which repeats it

# ruff: noqa: PLC0415 (a file pays to import only its own format's library)


def read_json(text: str) -> Any:
    """Read JSON or JSON Lines. Values stay text, as in CSV, so that nothing is retyped here."""
    require_memory(_BYTES_PER_JSON_BYTE * len(text), "This JSON", "Save it as CSV or Parquet.")
    try:
        documents = list(_documents(text))
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not sound JSON: {error}") from None
    except RecursionError:
        raise ValueError("it is JSON, but nested too deeply for a table") from None
    records = _records(documents[0]) if len(documents) == 1 else documents
    if not all(isinstance(record, dict) for record in records):
        raise ValueError("it is JSON, but not a table: its rows must be records with names")
    columns: dict[str, list[Any]] = {}
    for row, record in enumerate(records):
        for name, value in _fields(record):
            if name not in columns:
                if len(columns) == MOST_COLUMNS:
                    raise ValueError(f"it has more columns than the limit of {MOST_COLUMNS:,}")
                require_room(16 * (len(columns) + 1) * len(records))
                columns[name] = [None] * len(records)
            columns[name][row] = value
    return as_saved(pa.table(columns))


def _documents(text: str) -> Iterator[Any]:
    decoder, end = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str), 0
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        document, end = decoder.raw_decode(text, space.end())
        yield document


def _records(document: Any) -> Any:
    """The rows of one document, laid out in any of the ways in which pandas writes names."""
    if not isinstance(document, dict):
        return document
    values = list(document.values())
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        require_distinct(names := list(map(str, document["columns"])))
        return [_record(names, row) if isinstance(row, list) else row for row in document["data"]]
    lists = [each for each in values if isinstance(each, list) and each and type(each[0]) is dict]
    if len(lists) == 1:  # records in an envelope
        return lists[0]
    if {type(each) for each in values} not in ({dict}, {list}):
        return [document]
    has_named_fields = isinstance(values[0], dict) and not all(map(str.isdecimal, values[0]))
    if has_named_fields and all(map(str.isdecimal, document)):  # records by their row numbers
        return values
    if isinstance(values[0], list) and len(set(map(len, values))) > 1:
        raise ValueError("it is JSON, but not a table: its columns differ in length")
    rows: dict[object, dict[str, Any]] = defaultdict(dict)
    for name, column in document.items():
        for label, value in column.items() if isinstance(column, dict) else enumerate(column):
            rows[label][name] = value
    return list(rows.values())


def _record(names: list[str], row: list[Any]) -> dict[str, Any]:
    if len(row) != len(names):
        raise ValueError(f"it has {len(names)} columns, but a row of {len(row)} value(s)")
    return dict(zip(names, row, strict=True))


def _fields(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """A record's names and values. One inside it gives names such as `address.city`."""
    if len(prefix) > _LONGEST_PREFIX:
        raise ValueError(f"a nested record's name is longer than the limit of {_LONGEST_PREFIX:,}")
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _fields(value, f"{prefix}{name}.")
        elif isinstance(value, list):  # no model reads one, and Arrow pays dearly for its depth
            yield prefix + name, list(map(str, value))
        else:
            yield prefix + name, str(value).lower() if isinstance(value, bool) else value


def read_feather(data: bytes) -> Any:
    file, batches, size = pa.ipc.open_file(pa.BufferReader(data)), [], 0
    require_distinct(file.schema.names)
    for batch in map(file.get_batch, range(file.num_record_batches)):  # which may be compressed
        batch.validate(full=True)
        batches.append(batch)
        require_room(size := size + unpacked_bytes(batch))
    return as_saved(pa.Table.from_batches(batches, file.schema))


def read_stata(data: bytes) -> tuple[Any, str | None]:
    """The table, and the encoding that pandas fell back on if some text is not UTF-8."""
    try:
        with warnings.catch_warnings(record=True, action="always") as caught:
            frame = pd.read_stata(io.BytesIO(data))
    except Exception as error:
        raise ValueError(f"it is not a sound Stata file: {error}") from None
    require_distinct(list(frame))
    for name in frame.select_dtypes("category"):  # only some of whose values may have labels
        frame[name] = frame[name].cat.rename_categories(str)
    require_room(frame.memory_usage(deep=True).sum())
    is_latin = any(each.category is UnicodeWarning for each in caught)
    return pa.Table.from_pandas(frame, preserve_index=False), "latin-1" if is_latin else None


def read_svmlight(data: bytes, known_names: Collection[str]) -> Any:
    """Read svmlight. Column 0 is the label, features keep their numbers, and 0 is `feature_0`."""
    from sklearn.datasets import load_svmlight_file

    try:
        X, labels = load_svmlight_file(io.BytesIO(data), zero_based=True)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"it is not svmlight with one label in each row: {error}") from None
    if X.shape[1] > MOST_COLUMNS:
        raise ValueError(
            f"it has {X.shape[1]:,} columns; the limit is {MOST_COLUMNS:,}. Perceptron and "
            "MLPClassifier take wider sparse matrices, from scikit-learn's load_svmlight_file"
        )
    # A column that this file never mentions is all zeros.
    width = max([X.shape[1], *(int(name) + 1 for name in known_names if name.isdecimal())])
    X.resize(X.shape[0], min(width, MOST_COLUMNS))
    require_room(8 * X.shape[0] * X.shape[1])
    first, *others = X.toarray(order="F").T
    columns = {"0": labels} | {str(number): values for number, values in enumerate(others, start=1)}
    if np.any(first) or "feature_0" in known_names:
        columns["feature_0"] = first
    return pa.table(columns)
