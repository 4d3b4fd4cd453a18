"""Describe a stored model, for `inspect`."""

import dataclasses
from itertools import pairwise
from typing import Any

from rosenblatt.estimators.fitted import Fitted, FittedNetwork
from rosenblatt.estimators.plain import PlainModel, Recorded
from rosenblatt.estimators.plain_autoencoder import PlainAutoencoder
from rosenblatt.tables.fitted import FittedTable
from rosenblatt.tables.plain import PlainTableRegressor
from rosenblatt.tables.plain_encoder import PlainTableEncoder
from rosenblatt.tables.targets import CLASSIFICATION, REGRESSION
from rosenblatt.workflow.text import (
    columns_summary,
    columns_text,
    cost_text,
    score_text,
    threshold_text,
    weighted,
)


def describe(model: Recorded) -> tuple[dict[str, Any], str]:
    """The facts for JSON, and the same in words."""
    facts: dict[str, Any] = {"estimator": model.public_name()}
    lines = [f"Estimator: {model.public_name()}"]
    if fitted := model.get_fitted() if isinstance(model, PlainModel) else None:
        task, shapes = _task(model), _shapes(fitted)
        size = sum((inputs + 1) * units for each in shapes for inputs, units in pairwise(each))
        facts.update(task=task, networks=len(shapes), layers=list(shapes[0]), parameters=size)
        layers = "-".join(map(str, shapes[0]))
        lines.append(f"Task: {task}")
        if isinstance(model, PlainTableRegressor):
            facts.update(
                loss=model.loss, quantile=model.quantile if model.loss == "quantile" else None
            )
            lines.append(f"Loss: {model.loss} {facts['quantile'] or ''}".rstrip())
        lines.append(f"Networks: {len(shapes)} of {layers} units, with {size:,} parameters in all")
    if hasattr(model, "classes_"):
        facts["classes"] = [str(label) for label in model.classes_]
        lines.append(f"Classes: {', '.join(facts['classes'])}")
    if source := getattr(model, "source_", None):
        facts.update(file=source.file, rows=source.rows, target=source.target, score=source.score)
        facts["reading"] = dataclasses.asdict(source.found)
        rows = f"{source.rows:,} rows of {source.file} ({source.found})"
        lines.append(weighted(f"Trained to predict {source.target!r} on {rows}", source.weight))
        facts.update(weight=source.weight or None, event=source.event)
        facts.update(threshold=source.threshold, cost=source.cost)
        if source.threshold is not None and source.cost:
            lines.append(
                f"{threshold_text(source.event, source.threshold)}, {cost_text(source.cost)}"
            )
    if isinstance(encoder := getattr(fitted, "encoder", model), PlainTableEncoder):
        facts["columns"] = columns_summary(encoder)
        lines.append(columns_text(facts["columns"]))
    if source and source.score:
        lines.append(score_text(source.score))
    return facts, "\n".join(lines)


def _task(model: Recorded) -> str:
    if isinstance(model, PlainAutoencoder):
        return "reconstruction"
    return CLASSIFICATION if hasattr(model, "classes_") else REGRESSION


def _shapes(fitted: Fitted) -> list[tuple[int, ...]]:
    """The widths of each network's layers."""
    if isinstance(fitted, FittedTable):
        return [member.get_fitted().state.network.widths for member in fitted.members]
    if isinstance(fitted, FittedNetwork):
        return [fitted.state.network.widths]
    return [(fitted.schema.columns.width, fitted.schema.task.outputs)]
