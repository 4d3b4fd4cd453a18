"""`rosenblatt predict`: one row out for each row in."""

import contextlib
import sys
from argparse import Namespace
from typing import Any

import numpy as np
import pyarrow as pa

from rosenblatt.cli.inputs import (
    blocks_for,
    check_outside,
    check_threshold,
    files_for,
    load_predictor,
    rows_for,
)
from rosenblatt.cli.output import check_destinations, say
from rosenblatt.files.blocks import Block
from rosenblatt.files.rows_out import write_csv, write_json
from rosenblatt.files.writing import replacing
from rosenblatt.streaming.overlap import ahead
from rosenblatt.tables.cells import Cells
from rosenblatt.tables.scoring import decide
from rosenblatt.tables.targets import in_natural_order


def run(options: Namespace) -> None:
    model, kept = load_predictor(options), list(dict.fromkeys(options.keep))
    files = files_for(model, options.file, options, kept)
    check_destinations([options.output], [*files.paths, options.model])
    check_outside(files, options.output)
    check_threshold(model, options.threshold)
    outputs = (
        _output(model, block, kept, options.threshold)
        for block in blocks_for(model, files, options)
    )
    with (
        replacing(options.output) if options.output else contextlib.nullcontext(sys.stdout.buffer)
    ) as stream:
        rows = (write_json if options.json else write_csv)(ahead(outputs), stream)
    if options.output:
        say(f"Wrote {rows:,} predictions to {options.output}.")


def _output(model: Any, block: Block, kept: list[str], threshold: float | None) -> Any:
    with block.naming_faults():
        results = _predictions(model, rows_for(model, block.table, kept), threshold)
        copies = {name: Cells(name, block.as_written[name]).as_written for name in kept}
    if clash := [name for name in kept if name in results]:
        raise ValueError(
            f"--keep cannot copy {clash[0]!r}: the output has its own column of that name."
        )
    return pa.table(copies | results)


def _predictions(model: Any, rows: Any, threshold: float | None) -> dict[str, Any]:
    if hasattr(model, "predict_proba") and not getattr(model, "_is_multilabel", False):
        order = in_natural_order(model.classes_)
        probabilities, labels = model.predict_proba(rows)[:, order], model.classes_[order]
        chosen = pa.array(labels.tolist()).take(decide(probabilities, threshold))
        # Beyond these digits is float32's rounding.
        shown = probabilities.astype(float).round(8).T
        return {"prediction": chosen} | {
            f"probability_{label}": each for label, each in zip(labels, shown, strict=True)
        }
    answers = model.predict(rows)
    if answers.ndim == 1:
        return {"prediction": answers}
    return {f"prediction_{output}": np.array(each) for output, each in enumerate(answers.T)}
