"""`rosenblatt train --report`: gather what the page shows, and write it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from sklearn.base import clone

from rosenblatt.cli.output import say, score_tables
from rosenblatt.explain.importance import Importance, importances
from rosenblatt.explain.report import Report
from rosenblatt.files.writing import replacing
from rosenblatt.tables.cells import Cells, Frame
from rosenblatt.tables.columns import positions_in
from rosenblatt.tables.scoring import Answers
from rosenblatt.tables.targets import CLASSIFICATION, REGRESSION, read_target


class Evidence(NamedTuple):
    """From rows that the model had not seen."""

    answers: Sequence[Answers] = ()
    importances: Sequence[Importance] = ()


def fold_importances(
    model: Any, table: Any, y: NDArray[Any], held_out: NDArray[np.bool_], seed: int
) -> list[Importance]:
    if len(set(y[~held_out].tolist())) < 2:
        return []
    say("Measuring which columns matter.")
    fitted = clone(model).fit(table.filter(~held_out), y[~held_out])
    return importances(fitted, table.filter(held_out), y[held_out], seed)


def evidence_from(model: Any, table: Any, name: str, seed: int) -> Evidence:
    """On a test table's rows, but for those with no target or one that the model does not know."""
    is_classes = hasattr(model, "classes_")
    target = read_target(Frame(table)[name], CLASSIFICATION if is_classes else REGRESSION)
    rows, truth = table.filter(target.is_present), target.values
    if is_classes:
        truth = positions_in(tuple(model.classes_), Cells(name, pa.array(truth)), by_value=True)
        rows, truth = rows.filter(truth >= 0), truth[truth >= 0].astype(np.intp)
    predicted = model.predict_proba(rows) if is_classes else model.predict(rows)
    say("Measuring which columns matter.")
    ranking = importances(model, rows, model.classes_[truth] if is_classes else truth, seed)
    return Evidence([Answers(truth, predicted, predicted)], ranking)


def write_report(path: str, model: Any, evidence: Evidence, summary: dict[str, Any]) -> None:
    tables = score_tables(summary["score"]) if summary["score"] else []
    page = Report(model, tables, *evidence, summary["columns"], summary["warnings"]).page()
    with replacing(path) as file:
        file.write(page.encode(errors="replace"))
    say(f"Wrote {path}.")
