"""`rosenblatt train`: from a table to a scored, saved model."""

import dataclasses
from argparse import Namespace

from rosenblatt.cli.arguments import keywords
from rosenblatt.cli.output import say, show
from rosenblatt.tables.targets import CLASSIFICATION, REGRESSION
from rosenblatt.workflow.text import columns_summary, score_text
from rosenblatt.workflow.training import train_table


def run(options: Namespace) -> None:
    given = keywords(options, "file", "kind")
    result = train_table(options.file, kind=dict(options.kind), **given, log=say)
    if not options.output:
        say("The model was not saved: give --output to keep it.")
    source = result.model.source_
    summary = {
        "file": options.file, "reading": dataclasses.asdict(source.found), "rows": source.rows,
        "rows_without_target": result.rows_without_target, "streamed": result.is_streamed,
        "target": source.target, "task": CLASSIFICATION if source.labels else REGRESSION,
        "columns": columns_summary(result.model.encoder_), "warnings": result.warnings,
        "score": result.score, "model": options.output,
    }  # fmt: skip
    show(summary, score_text(result.score), options.json)
