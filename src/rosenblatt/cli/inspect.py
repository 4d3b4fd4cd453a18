"""`rosenblatt inspect`: describe a model file."""

import dataclasses
from argparse import Namespace
from itertools import pairwise
from typing import Any

from rosenblatt.cli.output import show
from rosenblatt.storage.models import distrusting, load
from rosenblatt.tables.targets import CLASSIFICATION, REGRESSION
from rosenblatt.workflow.text import columns_summary, columns_text, score_text


def run(options: Namespace) -> None:
    model = load(options.model)
    # A stored score is only ever shown, so this is where its layout is found out.
    with distrusting(options.model, "model"):
        show(*_description(model), options.json)


def _description(model: Any) -> tuple[dict[str, Any], str]:
    facts: dict[str, Any] = {"estimator": type(model).__name__}
    lines = [f"Estimator: {type(model).__name__}"]
    if hasattr(model, "predict"):
        facts["task"] = CLASSIFICATION if hasattr(model, "classes_") else REGRESSION
        facts |= _shape(model)
        layers = "-".join(map(str, facts["layers"]))
        lines.append(f"Task: {facts['task']}")
        lines.append(
            f"Networks: {facts['networks']} of {layers} units, with {facts['parameters']:,} parameters in all"
        )
    if hasattr(model, "classes_"):
        facts["classes"] = [str(label) for label in model.classes_]
        lines.append(f"Classes: {', '.join(facts['classes'])}")
    if source := getattr(model, "source_", None):
        facts |= {
            "file": source.file,
            "rows": source.rows,
            "target": source.target,
            "score": source.score,
        }
        facts["reading"] = dataclasses.asdict(source.found)
        lines.append(
            f"Trained to predict {source.target!r} on {source.rows:,} rows of {source.file} ({source.found})"
        )
    if hasattr(encoder := getattr(model, "encoder_", model), "columns_"):
        facts["columns"] = columns_summary(encoder)
        lines.append(columns_text(facts["columns"]))
    if source and source.score:
        lines.append(score_text(source.score))
    return facts, "\n".join(lines)


def _shape(model: Any) -> dict[str, Any]:
    networks = getattr(model, "networks_", [model])
    layers = [
        model.coef_.T.shape
        if hasattr(model, "coef_")
        else network.get_fitted().state.network.widths
        for network in networks
    ]
    return {
        "networks": len(networks),
        "layers": list(layers[0]),
        "parameters": sum(
            (inputs + 1) * units for each in layers for inputs, units in pairwise(each)
        ),
    }
