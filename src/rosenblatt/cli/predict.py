"""`rosenblatt predict`: one row out for each row in."""

import contextlib
import sys
from argparse import Namespace
from inspect import signature

from rosenblatt.cli.output import say
from rosenblatt.files.rows_out import write_csv, write_json
from rosenblatt.files.writing import replacing
from rosenblatt.storage.models import load_plain
from rosenblatt.streaming.budget import Budget
from rosenblatt.tables.source import Reading
from rosenblatt.workflow.frames import check_outputs
from rosenblatt.workflow.log import Log
from rosenblatt.workflow.predictions import Predictions
from rosenblatt.workflow.predictor import Predictor


def run(options: Namespace) -> None:
    if options.positive is not None and options.threshold is options.top is options.reasons is None:
        raise ValueError("--positive has no effect without --threshold, --top or --reasons.")
    predictor = Predictor(load_plain(options.model), Log(say), options.date_format)
    reading = {name: getattr(options, name) for name in signature(Reading.request).parameters}
    table, path = (
        predictor.open(options.file, Reading.request(**reading), options.keep),
        options.output,
    )
    check_outputs([path], table, [options.model])
    predictor.set_threshold(options.threshold, options.positive)
    asked = options.keep, not options.json, options.interval, options.reasons, options.top
    tables = Predictions(predictor, table, *asked).tables(Budget.of(options.memory))
    with replacing(path) if path else contextlib.nullcontext(sys.stdout.buffer) as stream:
        rows = (write_json if options.json else write_csv)(tables, stream)
    if path:
        say(f"Wrote {rows:,} predictions to {path}.")
