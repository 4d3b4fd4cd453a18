"""One self-contained page about a trained table model. It has no script, and fetches nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import resources
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from rosenblatt.explain.charts import curves_chart, residuals_chart
from rosenblatt.explain.importance import Importance
from rosenblatt.explain.markup import html, table, tag
from rosenblatt.tables.ensemble import TableModel
from rosenblatt.tables.scoring import Answers, decide

_MOST_CLASSES, _MOST_COLUMNS = 26, 15
_MODELS = {
    "mlp": "An average of networks",
    "logistic": "Logistic regression",
    "linear": "Ridge regression",
    "perceptron": "An averaged perceptron",
}
_STYLE = resources.files("rosenblatt.explain") / "report.css"
_CURVES = {"training": "loss_curve_", "validation": "validation_loss_curve_"}
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


@dataclass(frozen=True)
class Report:
    model: TableModel  # with its `source_`
    scores: Mapping[str, Sequence[Sequence[Sequence[str]]]]  # tables, by how they were measured
    answers: Sequence[Answers]  # on rows that were held out
    importances: Sequence[Importance]
    columns: Mapping[str, Mapping[str, str]]
    warnings: Sequence[str]

    def page(self) -> str:
        source, sections = self.model.source_, []
        if self.warnings:
            items = tag("ul", *(tag("li", warning) for warning in self.warnings))
            sections.append(_section("warnings", "Warnings", "", items))
        if self.answers:
            for number, (method, tables) in enumerate(self.scores.items()):
                name, title = (f"score-{number}", "Another score") if number else ("score", "Score")
                scores = (table(header, rows) for header, *rows in tables)
                sections.append(_section(name, title, f"Measured {method}.", *scores))
            sections += [self._mistakes(), self._importance()]
        else:
            note = "There are too few rows for an honest score."
            sections.append(_section("score", "Score", note))
        title = f"Predicting {source.target}"
        head = tag(
            "head",
            tag("meta", charset="utf-8"),
            tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
            tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
            tag("title", title),
            tag("link", rel="icon", href="data:,"),
            tag("style", _STYLE.read_text("utf-8")),
        )
        about = f"{_MODELS[self.model.model]}, trained on {source.rows:,} rows of {source.file}."
        main = tag("main", *sections, self._curves(), self._columns())
        body = tag("body", tag("h1", title), tag("p", about), main)
        return f"<!doctype html>\n{html(tag('html', head, body, lang='en'))}\n"

    def _mistakes(self) -> Element:
        truth, predicted, _ = (np.concatenate(parts) for parts in zip(*self.answers, strict=True))
        if predicted.ndim > 1:
            return _confusion(self.model.source_.labels, truth, decide(predicted, None))
        note = "Rows that were held out. A good model leaves an even band around zero."
        return _section("residuals", "Residuals", note, residuals_chart(truth, predicted))

    def _importance(self) -> Element:
        title, shown = "The columns that matter", self.importances[:_MOST_COLUMNS]
        if not shown:
            return _section("importance", title, "The rows that were held out are too few to tell.")
        longest = max(shown[0].rise, 1e-300)
        decimals = int(np.clip(3 - np.floor(np.log10(longest)), 0, 8))
        rows: list[list[Element | str]] = []
        for column, rise, spread in shown:
            bar = tag("div", class_="bar", style=f"width: {max(rise, 0) / longest:.1%}")
            rows.append([column, bar, f"{rise:z,.{decimals}f} ± {spread:,.{decimals}f}"])
        measure = "log loss" if hasattr(self.model, "classes_") else "RMSE"
        note = (
            f"How much the {measure} of held-out rows rises when one column is shuffled. "
            "It shows what the model leans on, not what causes the target."
        )
        if len(shown) < len(self.importances):
            note += f" These are the first {len(shown)} of {len(self.importances):,}."
        return _section("importance", title, note, table(["column", "", "rise"], rows))

    def _curves(self) -> Element:
        title, networks = "Learning curves", self.model.networks_
        curves = [
            (kind, values)
            for kind, name in _CURVES.items()
            for network in networks
            if (values := getattr(network, name, None))
        ]
        if not curves:
            return _section("curves", title, "This kind of model keeps no loss by epoch.")
        note = "The loss on the training rows"
        if len(networks) > 1:
            note += f" of each of {len(networks)} networks"
        if curves[-1][0] == "validation":
            note += " (solid), and on validation rows (dashed)"
        unit = "epoch" if self.model.model == "mlp" else "iteration"
        return _section("curves", title, f"{note}.", curves_chart(curves, unit))

    def _columns(self) -> Element:
        rows = [
            [name, "left out" if column["kind"] == "ignore" else column["kind"], column["detail"]]
            for name, column in self.columns.items()
        ]
        listing = table(["column", "kind", "note"], rows)
        return _section("columns", "How the columns were read", "", listing, class_="wide")


def _section(name: str, title: str, note: str, *contents: Element, **attributes: str) -> Element:
    return tag("section", tag("h2", title), tag("p", note), *contents, id=name, **attributes)


def _confusion(labels: Sequence[str], truth: Any, chosen: Any) -> Element:
    counts = np.zeros((len(labels), len(labels)), int)
    np.add.at(counts, (truth, chosen), 1)
    shown = np.sort(np.argsort(-counts.sum(axis=1), kind="stable")[:_MOST_CLASSES])

    def cell(actual: int, answer: int) -> Element:
        share = 0.55 * counts[actual, answer] / max(counts[actual].sum(), 1)
        style = f"--tone: var(--{'blue' if actual == answer else 'orange'}); --share: {share:.0%}"
        return tag("div", f"{counts[actual, answer]:,}", style=style)

    rows = [[labels[actual], *(cell(actual, answer) for answer in shown)] for actual in shown]
    note = "Rows that were held out: each actual class, and how often it got each answer."
    if len(shown) < len(labels):
        note += f" Only the {len(shown)} largest classes are shown."
    matrix = table(["actual ↓  answer →", *(labels[answer] for answer in shown)], rows)
    width = "wide" if len(shown) > 7 else ""
    return _section("confusion", "Confusion matrix", note, matrix, class_=width)
