"""Check the options of `train_table`, and turn them into an estimator and an aim."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from rosenblatt.streaming.table_run import TableRun
from rosenblatt.tables.costs import Cost
from rosenblatt.tables.ensemble import TableModel
from rosenblatt.tables.estimators import TableClassifier, TableRegressor
from rosenblatt.tables.holdout import FEWEST_ROWS
from rosenblatt.tables.levels import UNKNOWN, find_levels
from rosenblatt.tables.scoring import Aim
from rosenblatt.tables.targets import CLASSIFICATION, Target, find_event
from rosenblatt.training.checks import check_settings


def listed(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(map(str, names))


def split_column(split: str | None, test: Any) -> list[str]:
    if split is not None and test is not None:
        raise ValueError("Give either a split or a test table, not both.")
    how, _, name = (split or "random").partition(":")
    if (how, bool(name)) not in (("random", False), ("time", True), ("group", True)):
        raise ValueError(f"The split must be random, time:COLUMN or group:COLUMN, not {split!r}.")
    return [name] if name else []


def column_kinds(
    target: str,
    kind: Mapping[str, str] | None,
    drop: str | Iterable[str],
    split: str | None,
    weight: str,
) -> dict[str, str]:
    # Rows to predict will be of new groups, so the group itself says nothing about them.
    groups = [split.removeprefix("group:")] if split and split.startswith("group:") else []
    asked = {str(name): each for name, each in (kind or {}).items()}
    kinds = dict.fromkeys(groups, "ignore") | asked | dict.fromkeys(listed(drop), "ignore")
    if target in kinds:
        raise ValueError(
            f"{target!r} is the target, so --drop, --kind and group: cannot name it. See --task."
        )
    if weight == target or kinds.get(weight or target, "ignore") != "ignore":
        raise ValueError(
            f"{weight!r} weighs the rows, so it cannot also be the target or an input."
        )
    return kinds | {weight: "ignore"} if weight else kinds


def new_estimator(
    target: Target, name: str, class_weight: Any, settings: dict[str, Any]
) -> TableModel:
    if isinstance(class_weight, Mapping) and target.labels:
        places = find_levels(list(map(str, class_weight)), target.labels)
        if UNKNOWN in places:
            unknown = list(class_weight)[places.argmin()]
            raise ValueError(
                f"--class-weight names {unknown!r}, but the classes are {list(target.labels)}."
            )
        class_weight = dict(zip(target.y(places).tolist(), class_weight.values(), strict=True))
    model: TableModel
    if target.labels:
        name = "logistic" if name == "linear" else name
        model = TableClassifier(model=name, class_weight=class_weight, **settings)
    elif class_weight or name in ("logistic", "perceptron"):
        option = "--class-weight" if class_weight else f"--model {name}"
        raise ValueError(
            f"{option} is for classes, but the task is regression. See --model linear, and --task."
        )
    else:
        model = TableRegressor(model=name, **settings)
    check_settings(model)
    return model


def loss_settings(loss: str | None, quantile: float | None, task: str | None) -> dict[str, Any]:
    """The regressor's settings, if any are given. A quantile implies its loss."""
    if loss is None and quantile is None:
        return {}
    if task == CLASSIFICATION:
        raise ValueError(
            "--loss and --quantile are for regression, but the task is classification."
        )
    if quantile is None:
        return {"loss": loss}
    if loss not in (None, "quantile"):
        raise ValueError(f"--quantile is for --loss quantile, but the loss is {loss}.")
    return {"loss": "quantile", "quantile": quantile}


def aim_of(run: TableRun, cost: Cost | None, positive: object) -> Aim:
    labels = run.target.labels
    if len(labels) != 2:
        if cost or positive is not None:
            found = f"the target has {len(labels):,}" if labels else "the task is regression"
            raise ValueError(
                f"{'--cost' if cost else '--positive'} is for two classes, but {found}."
            )
        return Aim.of(run.model)
    if cost and len(run.truth) < FEWEST_ROWS:
        raise ValueError(f"--cost needs rows to hold out, and so at least {FEWEST_ROWS} in all.")
    return Aim(find_event(labels, np.bincount(run.truth, minlength=2), positive), cost=cost)
