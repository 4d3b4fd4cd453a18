"""Write Arrow tables with the same columns, one after another, as one CSV or JSON file."""

import csv
import io
import json
import re
from collections.abc import Iterable
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

# A spreadsheet would run these as formulas. A plain signed number is safe.
_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_SIGNED_NUMBER = r"^[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_MARKS = '[",;\t\r\n]'
_EMPTY_LINE = re.compile(rb"^\n", re.MULTILINE)
_TEXT = (pa.string(), pa.large_string())
_JSON_CELLS = 2**16  # at a time, as Python's objects


def write_json(tables: Iterable[Any], stream: IO[bytes]) -> int:
    """Write a list of records, and return the number of rows, of which there must be one."""
    rows = 0
    for table in tables:
        for batch in table.to_batches(max(1, _JSON_CELLS // table.num_columns)):
            if len(batch):
                stream.write(b", " if rows else b"[")
                stream.write(json.dumps(batch.to_pylist())[1:-1].encode())
                rows += len(batch)
    stream.write(b"]\n")
    return rows


def write_csv(tables: Iterable[Any], stream: IO[bytes]) -> int:
    """Write a header and the rows, and return the number of rows."""
    rows = 0
    for table in tables:
        if not rows:
            names = _as_plain_text(pa.array(table.column_names)).to_pylist()
            csv.writer(header := io.StringIO(), lineterminator="\n").writerow(names)
            stream.write(header.getvalue().encode())
        columns = [_as_plain_text(each) if each.type in _TEXT else each for each in table.columns]
        texts = (each for each in table.columns if each.type in _TEXT)
        needs_quotes = any(pc.any(pc.match_substring_regex(each, _MARKS)).as_py() for each in texts)
        quoting = "needed" if needs_quotes else "none"
        style = arrow_csv.WriteOptions(include_header=False, quoting_style=quoting)
        arrow_csv.write_csv(pa.table(columns, table.column_names), text := io.BytesIO(), style)
        # A row that is one blank cell would be an empty line, which readers skip.
        has_empty_lines = table.num_columns == 1 and table.column(0).null_count
        stream.write(
            _EMPTY_LINE.sub(b'""\n', text.getvalue()) if has_empty_lines else text.getbuffer()
        )
        rows += len(table)
    return rows


def _as_plain_text(texts: Any) -> Any:
    is_number = pc.match_substring_regex(texts, _SIGNED_NUMBER)
    is_formula = pc.and_not(pc.match_substring_regex(texts, _FORMULA), is_number)
    return pc.if_else(is_formula, pc.utf8_replace_slice(texts, 0, 0, "'"), texts)
