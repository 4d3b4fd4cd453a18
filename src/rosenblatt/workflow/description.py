"""What there is to say of a stored model."""

import dataclasses
from itertools import pairwise
from typing import Any

from rosenblatt.estimators.storable import Storable
from rosenblatt.tables.encoder import TableEncoder
from rosenblatt.tables.targets import CLASSIFICATION, REGRESSION
from rosenblatt.workflow.text import columns_summary, columns_text, score_text


def describe(model: Storable) -> tuple[dict[str, Any], str]:
    """The facts for JSON, and the same in words."""
    facts: dict[str, Any] = {"estimator": type(model).__name__}
    lines = [f"Estimator: {type(model).__name__}"]
    if hasattr(model, "predict"):
        task = CLASSIFICATION if hasattr(model, "classes_") else REGRESSION
        is_linear = hasattr(model, "coef_")
        shapes = [
            model.coef_.T.shape if is_linear else each.get_fitted().state.network.widths
            for each in getattr(model, "networks_", [model])
        ]
        size = sum((inputs + 1) * units for each in shapes for inputs, units in pairwise(each))
        facts.update(task=task, networks=len(shapes), layers=list(shapes[0]), parameters=size)
        layers = "-".join(map(str, shapes[0]))
        lines.append(f"Task: {task}")
        lines.append(f"Networks: {len(shapes)} of {layers} units, with {size:,} parameters in all")
    if hasattr(model, "classes_"):
        facts["classes"] = [str(label) for label in model.classes_]
        lines.append(f"Classes: {', '.join(facts['classes'])}")
    if source := getattr(model, "source_", None):
        facts.update(file=source.file, rows=source.rows, target=source.target, score=source.score)
        facts["reading"] = dataclasses.asdict(source.found)
        rows = f"{source.rows:,} rows of {source.file} ({source.found})"
        lines.append(f"Trained to predict {source.target!r} on {rows}")
    if isinstance(encoder := getattr(model, "encoder_", model), TableEncoder):
        facts["columns"] = columns_summary(encoder)
        lines.append(columns_text(facts["columns"]))
    if source and source.score:
        lines.append(score_text(source.score))
    return facts, "\n".join(lines)
