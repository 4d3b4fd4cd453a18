"""The result of `train_table`: a model, and the evidence for how far to trust it."""

import functools
import os
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from rosenblatt.explain.markup import html, tag
from rosenblatt.explain.report import Evidence, Report
from rosenblatt.files.writing import replacing
from rosenblatt.tables.ensemble import TableModel
from rosenblatt.tables.scoring import Score
from rosenblatt.tables.targets import in_natural_order
from rosenblatt.workflow.held_out import HeldOut
from rosenblatt.workflow.log import Log
from rosenblatt.workflow.predictor import Predictor
from rosenblatt.workflow.text import columns_summary, score_text, titled_scores


@dataclass(frozen=True, repr=False, eq=False)
class TrainingResult:
    """A trained model with its score. It prints as the score, and a notebook shows the report.

    Attributes
    ----------
    model : TableClassifier or TableRegressor
        It was trained on all the rows.
    warnings : list of str
        Reasons to doubt the data or the score.
    is_streamed : bool
        Whether the table was gone through a block at a time.
    rows_without_target : int
        These were left out.
    """

    model: TableModel
    warnings: list[str]
    _held_out: HeldOut | None
    is_streamed: bool
    rows_without_target: int

    @property
    def score(self) -> Score | None:
        """The metrics, as `--json` gives them. It is None under ten rows."""
        return self._held_out.score if self._held_out else None

    @property
    def held_out(self) -> pd.DataFrame:
        """The rows that were scored: the `actual` target, the `prediction` and any probabilities.

        The index is the frame's own, or else each row's position in the table, from 0.
        """
        if not self._held_out:
            return pd.DataFrame(columns=["actual", "prediction"])
        truth, predicted, _ = map(np.concatenate, zip(*self._held_out.answers, strict=True))
        if labels := self.model.source_.labels:
            truth, predicted = self.model.classes_[truth], predicted[:, in_natural_order(labels)]
        columns = {"actual": truth} | Predictor(self.model, Log(None)).columns(predicted)
        positions = self._held_out.positions
        return pa.table(columns).to_pandas().set_axis(positions.index).iloc[np.argsort(positions)]

    def write_report(self, path: str | os.PathLike[str]) -> None:
        """Write the report: one page with the score, the errors and the columns that matter."""
        page = self._page.encode(errors="replace")
        with replacing(path) as file:
            file.write(page)

    @functools.cached_property
    def _page(self) -> str:
        evidence = None
        if held := self._held_out:
            scores = titled_scores(held.score)
            evidence = Evidence(scores, held.answers, held.weights, held.ranges, held.table)
        columns = columns_summary(self.model.encoder_)
        return Report(self.model, columns, self.warnings, evidence).page()

    def __repr__(self) -> str:
        return "\n".join([*(f"Warning: {each}" for each in self.warnings), score_text(self.score)])

    def _repr_html_(self) -> str:
        # In a frame of its own, the page's styles cannot reach the notebook.
        style = "width: 100%; height: 720px; border: 0"
        return html(tag("iframe", srcdoc=self._page, sandbox="", title="Report", style=style))
