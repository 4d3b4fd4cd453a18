"""One self-contained page about a trained table model. It has no script, and fetches nothing."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import resources
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from rosenblatt.engine.network import Floats
from rosenblatt.explain.charts import Curve, curves_chart, residuals_chart
from rosenblatt.explain.decisions import Claims, calibration, coverage, precision_and_recall
from rosenblatt.explain.effects import effects, importance
from rosenblatt.explain.markup import html, section, table, tag
from rosenblatt.tables.ensemble import TableModel
from rosenblatt.tables.reasons import event_of
from rosenblatt.tables.scoring import Answers, Threshold, decide
from rosenblatt.tables.source import stored_threshold

_MOST_CLASSES, _MOST_NARROW_CLASSES = 26, 7
_MOST_LETTERS = 30  # across a confusion matrix, beyond which its headings are turned
_MODELS = {
    "mlp": "An average of networks",
    "logistic": "Logistic regression",
    "linear": "A linear model",
    "perceptron": "An averaged perceptron",
}
_STYLE = resources.files("rosenblatt.explain") / "report.css"
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


class Evidence(NamedTuple):
    """What the rows that were held out showed."""

    scores: Mapping[str, Sequence[Sequence[Sequence[str]]]]  # tables, by how they were measured
    answers: Sequence[Answers]
    weights: Floats | None
    ranges: Mapping[float, Floats]  # by coverage
    rows: Any  # an Arrow table of some of them


@dataclass(frozen=True)
class Report:
    model: TableModel  # with its `source_`
    columns: Mapping[str, Mapping[str, str]]
    warnings: Sequence[str]
    evidence: Evidence | None

    def page(self) -> str:
        source, sections = self.model.source_, []
        if self.warnings:
            items = tag("ul", *(tag("li", warning) for warning in self.warnings))
            sections.append(section("warnings", "Warnings", "", items))
        if self.evidence:
            sections += self._findings(self.evidence)
        else:
            note = "There are too few rows for an honest score."
            sections += [section("score", "Score", note), self._curves()]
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
        main = tag("main", *sections, self._columns())
        body = tag("body", tag("h1", title), tag("p", about), main)
        return f"<!doctype html>\n{html(tag('html', head, body, lang='en'))}\n"

    def _findings(self, evidence: Evidence) -> Iterator[Element]:
        for number, (method, tables) in enumerate(evidence.scores.items()):
            name, title = (f"score-{number}", "Another score") if number else ("score", "Score")
            scores = (table(header, rows) for header, *rows in tables)
            yield section(name, title, f"Measured {method}.", *scores)
        truth, predicted, _ = map(np.concatenate, zip(*evidence.answers, strict=True))
        labels, event = self.model.source_.labels, event_of(self.model)
        weights = np.ones(len(truth)) if evidence.weights is None else evidence.weights
        weights = weights / weights.max()
        if labels:
            claims = Claims.of(truth, predicted, weights, labels, event)
            threshold = stored_threshold(self.model)
            yield _confusion(labels, truth, predicted, threshold)
            yield calibration(claims)
            yield precision_and_recall(claims, threshold.probability if threshold else None)
        else:
            note = "Rows that were held out. A good model leaves an even band around zero."
            yield section("residuals", "Residuals", note, residuals_chart(truth, predicted))
            if evidence.ranges:
                yield coverage(truth, weights, evidence.ranges)
        yield importance(self.model)
        yield self._curves()
        yield from effects(self.model, evidence.rows, labels, event)

    def _curves(self) -> Element:
        title, networks, curves = "Learning curves", self.model.networks_, []
        for network in networks:
            if training := getattr(network, "loss_curve_", None):
                validation = network.validation_loss_curve_
                curves.append(
                    Curve("training", training, None if network.best_epoch_ else len(training))
                )
                if validation:
                    curves.append(Curve("validation", validation, network.best_epoch_))
        if not curves:
            return section("curves", title, "This kind of model keeps no loss by epoch.")
        note = "The loss on the training rows"
        if len(networks) > 1:
            note += f" of each of {len(networks)} networks"
        if watched := sum(curve.kind == "validation" for curve in curves):
            note += f" (solid), and on the validation rows of the {watched} that had some (dashed)"
        unit = "epoch" if self.model.model == "mlp" else "iteration"
        note += f". A dot marks the {unit} that was kept, so a rise after it is not in the model."
        return section("curves", title, note, curves_chart(curves, unit))

    def _columns(self) -> Element:
        rows = [
            [name, "left out" if column["kind"] == "ignore" else column["kind"], column["detail"]]
            for name, column in self.columns.items()
        ]
        listing = table(["column", "kind", "note"], rows)
        return section("columns", "How the columns were read", "", listing, class_="wide")


def _confusion(
    labels: Sequence[str], truth: Any, predicted: Floats, threshold: Threshold | None
) -> Element:
    counts = np.zeros((len(labels), len(labels)), int)
    np.add.at(counts, (truth, decide(predicted, threshold)), 1)
    shown = np.sort(np.argsort(-counts.sum(axis=1), kind="stable")[:_MOST_CLASSES])

    def cell(actual: int, answer: int) -> Element:
        share = 0.55 * counts[actual, answer] / max(counts[actual].sum(), 1)
        style = f"--tone: var(--{'blue' if actual == answer else 'orange'}); --share: {share:.0%}"
        return tag("div", f"{counts[actual, answer]:,}", style=style)

    rows = [[labels[actual], *(cell(actual, answer) for answer in shown)] for actual in shown]
    note = "Rows that were held out: each actual class, and how often it got each answer."
    if threshold:
        note += f" The answer is {labels[threshold.event]!r} from {threshold.probability:.3g} up."
    if len(shown) < len(labels):
        note += f" Only the {len(shown)} largest classes are shown."
    header = [tag("span", labels[answer]) for answer in shown]
    letters = [len(labels[answer]) for answer in shown]
    is_turned = max(letters) > 3 and sum(letters) > _MOST_LETTERS
    matrix = table(["actual ↓  answer →", *header], rows, class_="turned" if is_turned else "")
    width = "wide" if len(shown) > _MOST_NARROW_CLASSES else ""
    return section("confusion", "Confusion matrix", note, matrix, class_=width)
