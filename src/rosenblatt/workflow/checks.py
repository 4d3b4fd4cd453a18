"""Warn of whatever would make a table's score mislead."""

import numpy as np
import pandas as pd
import pyarrow as pa

from rosenblatt.files.blocks import Block
from rosenblatt.streaming.table_run import TableRun
from rosenblatt.tables.cells import Frame
from rosenblatt.tables.data_checks import data_checks, outliers
from rosenblatt.tables.encoder import TableEncoder
from rosenblatt.tables.holdout import Keys, ParsedRows, fingerprints
from rosenblatt.tables.targets import lookalike_labels
from rosenblatt.workflow.log import Log

_LISTED = 3


def warn_of_data(run: TableRun, log: Log) -> None:
    target, numbers = run.target, run.encoder.by_name(run.values.numbers)
    parsed = pa.table({name: numbers.get(name, run.inputs[name]) for name in run.encoder.kinds_})
    for message in data_checks(parsed, run.encoder.kinds_, target.name, run.truth, target.labels):
        log.warn(message)
    if alike := lookalike_labels(target.labels):
        log.warn(
            f"{' and '.join(map(repr, alike))} are taken for different classes. "
            "If they are one, spell them the same way."
        )
    if not target.labels:
        _warn_of_outliers(run, log)


def _warn_of_outliers(run: TableRun, log: Log) -> None:
    extremes, name = run.survey.extremes, run.target.name
    with extremes.naming_faults():
        values = run.target.read(extremes[name])
    # The sample's own extremes are among those of the whole table.
    everything = np.append(values[~np.isnan(values)], run.truth[~np.isin(run.truth, values)])
    rows = np.flatnonzero(np.isin(values, everything[outliers(everything)]))
    if len(rows):
        places = [f"{values[row]:,.10g} at {extremes.place(row)}" for row in rows[:_LISTED]]
        more = f", and {len(rows) - _LISTED} more" if len(rows) > _LISTED else ""
        log.warn(
            f"The target {name!r} has {' and '.join(places)}{more}, far beyond all its other values "
            f"(their median is {np.median(run.truth):,.6g}). A mistake there spoils the model."
        )


def input_keys(block: Block, encoder: TableEncoder) -> Keys:
    """A key for each row, which is the same where the inputs that the encoder uses are."""
    numbers = encoder.values_of(frame := Frame(block.table), unparseable={}).numbers
    return fingerprints(ParsedRows(frame, numbers), encoder)


def warn_of_overlap(run: TableRun, encoder: TableEncoder, keys: Keys, path: str, log: Log) -> None:
    """Warn if the test rows, which have these keys, repeat the inputs of training rows."""
    tested, sampled = pd.Series(keys), pd.Series(input_keys(run.sample, encoder))
    is_shared = np.zeros(len(tested), bool)
    for block in run.blocks("Comparing"):
        is_shared |= tested.isin(input_keys(block, encoder)).to_numpy()
    # Where training rows repeat each other, so will some that are truly new.
    repeated = sampled.duplicated(keep=False).mean() * run.survey.rows / len(sampled)
    if is_shared.mean() > min(2 * repeated, (1 + repeated) / 2):
        log.warn(
            f"{is_shared.sum():,} of the {len(tested):,} rows of {path} have the same inputs "
            "as a training row, so the score is too good. Test on rows that are new."
        )
