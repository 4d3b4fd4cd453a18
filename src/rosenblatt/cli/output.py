"""Data goes to standard output, and messages to standard error."""

import contextlib
import json
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from rosenblatt.files.writing import check_writable

_METRICS = {
    "accuracy": "accuracy",
    "log_loss": "log loss",
    "auc": "AUC",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
}
_MOST_LISTED = 40
_WIDEST = 60


def _harmless(text: str) -> str:
    """Users' text must not drive the terminal."""
    return "".join(
        char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in text
    )


def say(message: str) -> None:
    with contextlib.suppress(OSError):  # a message that nobody can read is not worth the work
        print(_harmless(message), file=sys.stderr)


def show(result: dict[str, Any], text: str, as_json: bool) -> None:
    print(json.dumps(result, indent=2, allow_nan=False) if as_json else _harmless(text))


def check_destinations(paths: Sequence[str | None], sources: Sequence[str]) -> None:
    """Before the work, so that it is not lost, and neither is an input."""
    taken = set()
    for path in map(Path, filter(None, paths)):
        try:
            if path.is_dir() or not path.parent.is_dir():
                cause = "it is a folder" if path.is_dir() else "its folder does not exist"
                raise ValueError(f"Cannot write {path}: {cause}.")
            check_writable(path)
        except OSError as error:
            raise ValueError(f"Cannot write {path}: {error.strerror}.") from None
        if path.exists() and any(Path(each).exists() and path.samefile(each) for each in sources):
            raise ValueError(f"Cannot write {path}: it is also an input. Choose another name.")
        if path.resolve() in taken:
            raise ValueError(f"Two options both name {path}. Choose another name for one.")
        taken.add(path.resolve())


def aligned(rows: Iterable[Sequence[str]]) -> str:
    table = list(rows)
    # One very long cell sticks out, rather than pad all the others.
    widths = [min(max(map(_width, column)), _WIDEST) for column in zip(*table, strict=True)]
    lines = (
        "  ".join(
            cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)
        )
        for row in table
    )
    return "\n".join(f"  {line}".rstrip() for line in lines)


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in text)


def number(value: float | None) -> str:
    return (
        "-"
        if value is None
        else f"{value:,.0f}"
        if 1e4 <= abs(value) < 1e15
        else f"{value:#.4g}".rstrip(".")
    )


def score_tables(score: dict[str, Any]) -> list[list[list[str]]]:
    """The metrics, and for classes each one's precision and recall. A first row is a header."""

    def shown(scores: dict[str, Any], name: str) -> str:
        value, spread = scores[name], scores.get("spread", {}).get(name)
        text = number(round(value, 4) + 0.0 if name == "r2" and value else value)
        return text if spread is None else f"{text} ± {float(f'{spread:.2g}'):,g}"

    metrics = [["", "model", "always guessing"]] + [
        [label, shown(score, name), shown(score["baseline"], name)]
        for name, label in _METRICS.items()
        if name in score
    ]
    classes = [
        [label, number(each["precision"]), number(each["recall"]), f"{each['rows']:,}"]
        for label, each in score.get("classes", {}).items()
    ]
    return [metrics, [["class", "precision", "recall", "rows"], *classes]] if classes else [metrics]


def score_text(score: dict[str, Any]) -> str:
    return f"Score, {score['method']}:\n" + "\n\n".join(map(aligned, score_tables(score)))


def columns_summary(encoder: Any) -> dict[str, dict[str, str]]:
    """For each column, its kind and a few words on how it is treated."""
    used = {
        column.name: {"kind": column.kind, "detail": column.detail} for column in encoder.columns_
    }
    left_out = {
        name: {"kind": "ignore", "detail": reason} for name, reason in encoder.ignored_.items()
    }
    return {name: (used | left_out)[name] for name in encoder.names_}


def columns_text(columns: dict[str, dict[str, str]]) -> str:
    """In a wide table, plain numbers are only counted."""
    plain = [name for name, column in columns.items() if column == {"kind": "number", "detail": ""}]
    hidden = set(plain) if len(columns) > _MOST_LISTED else set()
    rows = [
        [name, "left out" if column["kind"] == "ignore" else column["kind"], column["detail"]]
        for name, column in columns.items()
        if name not in hidden
    ]
    return "Columns:\n" + aligned(rows + [[f"{len(hidden):,} more", "number", ""]] * bool(hidden))
