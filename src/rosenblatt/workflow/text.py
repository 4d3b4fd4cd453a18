"""Scores and columns as text, for a terminal and for the report."""

import os
import shlex
import subprocess
import unicodedata
from collections.abc import Iterable, Sequence

from rosenblatt.tables.plain_encoder import PlainTableEncoder
from rosenblatt.tables.ranking import LIFT_SHARE
from rosenblatt.tables.scoring import COVERAGE, Score

_METRICS = {
    "accuracy": "accuracy",
    "log_loss": "log loss",
    "auc": "AUC",
    "average_precision": "average precision",
    "lift": f"lift in the top {LIFT_SHARE:.0%}",
    "cost": "cost per row",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "pinball_loss": "pinball loss",
    "poisson_deviance": "Poisson deviance",
    "coverage": f"within {COVERAGE:.0%} range",
}
_MOST_LISTED = 40
_WIDEST = 60


def aligned(rows: Iterable[Sequence[str]]) -> str:
    table = list(rows)
    # One very long cell sticks out, rather than pad all the others.
    widths = [min(max(map(_width, column)), _WIDEST) for column in zip(*table, strict=True)]
    lines = ("  ".join(map(_padded, row, widths)) for row in table)
    return "\n".join(f"  {line}".rstrip() for line in lines)


def _padded(text: str, width: int) -> str:
    return text + " " * (width - _width(text))


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in text)


def number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:#,.4g}".rstrip(".")


def score_tables(score: Score) -> list[list[list[str]]]:
    """The metrics, and for classes each one's precision and recall. A first row is a header."""

    def shown(scores: Score, name: str) -> str:
        value, spread = scores.get(name), scores.get("spread", {}).get(name)
        is_r2 = name == "r2" and value is not None and value > -1
        text = f"{value:z.4f}" if is_r2 else number(value)
        return text if spread is None else f"{text} ± {float(f'{spread:.2g}'):,g}"

    corner = f"event: {score['event']}" if "event" in score else ""
    metrics = [[corner, "model", "always guessing"]] + [
        [label, shown(score, name), shown(score["baseline"], name)]
        for name, label in _METRICS.items()
        if name in score
    ]
    classes = [
        [label, shown(each, "precision"), shown(each, "recall"), f"{each['rows']:,}"]
        for label, each in score.get("classes", {}).items()
    ]
    return [metrics, [["class", "precision", "recall", "rows"], *classes]] if classes else [metrics]


def titled_scores(score: Score) -> dict[str, list[list[list[str]]]]:
    """The score's tables, and then the metrics of each other split, by how each was measured."""
    titled = {score["method"]: score_tables(score)}
    for split, other in score.get("others", {}).items():
        titled[f"as with {split_option(split)}, {other['method']}"] = score_tables(other)[:1]
    return titled


def score_text(score: Score | None) -> str:
    if score is None:
        return "There are too few rows for an honest score."
    return "\n\n".join(
        f"Score, {method}:\n" + "\n\n".join(map(aligned, tables))
        for method, tables in titled_scores(score).items()
    )


def split_option(split: str) -> str:
    """The option for that split, quoted for this system's shell."""
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return join(["--split", split])


def weighted(method: str, weight: str) -> str:
    return f"{method}, weighted by {weight!r}" if weight else method


def threshold_text(event: str, probability: float) -> str:
    return f"Predicting {event!r} where its probability is at least {probability:.15g}"


def cost_text(cost: dict[str, float]) -> str:
    return f"since a miss costs {cost['miss']:g} and a false alarm {cost['alarm']:g}"


def columns_summary(encoder: PlainTableEncoder) -> dict[str, dict[str, str]]:
    """Each column's kind, and a few words on how it is treated."""
    found = {each.name: {"kind": each.kind, "detail": each.detail} for each in encoder.columns_}
    found |= {name: {"kind": "ignore", "detail": why} for name, why in encoder.ignored_.items()}
    return {name: found[name] for name in encoder.names_}


def columns_text(columns: dict[str, dict[str, str]]) -> str:
    """The summary as text. In a wide table, plain numbers are only counted."""
    plain = [name for name, column in columns.items() if column == {"kind": "number", "detail": ""}]
    hidden = set(plain) if len(columns) > _MOST_LISTED else set()
    rows = [
        [name, "left out" if column["kind"] == "ignore" else column["kind"], column["detail"]]
        for name, column in columns.items()
        if name not in hidden
    ]
    if hidden:
        rows.append([f"{len(hidden):,} more", "number", ""])
    return "Columns:\n" + aligned(rows)
