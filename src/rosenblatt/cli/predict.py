"""`rosenblatt predict`: one row out for each row in."""

import contextlib
import csv
import io
import json
import sys
from argparse import Namespace
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from rosenblatt.cli.inputs import load_predictor, read_with_copies, rows_for
from rosenblatt.cli.output import check_destination, say
from rosenblatt.files.writing import replacing
from rosenblatt.tables.cells import Cells
from rosenblatt.tables.scoring import decide
from rosenblatt.tables.targets import in_natural_order

# A spreadsheet would run these as formulas. A plain signed number is safe.
_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_SIGNED_NUMBER = r"^[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def run(options: Namespace) -> None:
    check_destination(options.output, options.file, options.model)
    model, kept = load_predictor(options), list(dict.fromkeys(options.keep))
    table, as_written = read_with_copies(model, options.file, options, kept)
    results = _predictions(model, rows_for(model, table, kept), options.threshold)
    if clash := [name for name in kept if name in results]:
        raise ValueError(
            f"--keep cannot copy {clash[0]!r}: the output has its own column of that name."
        )
    output = pa.table({name: Cells(name, as_written[name]).as_written for name in kept} | results)
    with (
        replacing(options.output)
        if options.output
        else contextlib.nullcontext(sys.stdout.buffer) as stream
    ):
        if options.json:
            stream.write(json.dumps(output.to_pylist()).encode() + b"\n")
        else:
            _write_csv(output, stream)
    if options.output:
        say(f"Wrote {len(output):,} predictions to {options.output}.")


def _predictions(model: Any, rows: Any, threshold: float | None) -> dict[str, Any]:
    if hasattr(model, "predict_proba") and not getattr(model, "_is_multilabel", False):
        order = in_natural_order(model.classes_)
        probabilities, labels = model.predict_proba(rows)[:, order], model.classes_[order]
        chosen = pa.array(labels.tolist()).take(decide(probabilities, threshold))
        if threshold is not None:
            say(
                f"Predicting {labels.tolist()[1]!r} where its probability is at least {threshold:g}."
            )
        # Beyond these digits is float32's rounding.
        shown = probabilities.astype(float).round(8).T
        return {"prediction": chosen} | {
            f"probability_{label}": each for label, each in zip(labels, shown, strict=True)
        }
    if threshold is not None:
        raise ValueError("--threshold needs a model that gives the probabilities of two classes.")
    answers = model.predict(rows)
    if answers.ndim == 1:
        return {"prediction": answers}
    return {f"prediction_{output}": np.array(each) for output, each in enumerate(answers.T)}


def _as_plain_text(texts: Any) -> Any:
    is_formula = pc.and_not(
        pc.match_substring_regex(texts, _FORMULA), pc.match_substring_regex(texts, _SIGNED_NUMBER)
    )
    return pc.if_else(is_formula, pc.utf8_replace_slice(texts, 0, 0, "'"), texts)


def _write_csv(table: Any, stream: IO[bytes]) -> None:
    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow(
        _as_plain_text(pa.array(table.column_names)).to_pylist()
    )
    stream.write(header.getvalue().encode())
    columns, needs_quotes = [], False
    for column in table.columns:
        is_text = column.type in (pa.string(), pa.large_string())
        columns.append(_as_plain_text(column) if is_text else column)
        needs_quotes |= is_text and bool(
            pc.any(pc.match_substring_regex(column, '[",;\t\r\n]')).as_py()
        )
    style = arrow_csv.WriteOptions(
        include_header=False, quoting_style="needed" if needs_quotes else "none"
    )
    for batch in pa.table(columns, table.column_names).to_batches(2**16):
        arrow_csv.write_csv(batch, text := io.BytesIO(), style)
        stream.write(text.getbuffer())
