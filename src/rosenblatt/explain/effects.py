"""The report's sections on which columns matter, and how the prediction moves with each."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

import numpy as np
from scipy import sparse

from rosenblatt.engine.network import Floats
from rosenblatt.explain.charts import Axis, Chart, bar, percent, plain
from rosenblatt.explain.markup import section, table, tag
from rosenblatt.tables.columns import Boolean, Column, Date, Number
from rosenblatt.tables.cycles import DAY
from rosenblatt.tables.dates import is_time_of_day
from rosenblatt.tables.drift import Drift
from rosenblatt.tables.indicators import Category
from rosenblatt.tables.plain import PlainTableModel
from rosenblatt.tables.plain_encoder import Values

_MOST_RANKED, _MOST_DRAWN, _MOST_LEVELS, _MOST_CLASSES = 15, 6, 8, 3
_MOST_ROWS = 500
_FEW_VALUES = 3  # so many numbers get bars, as levels do
_SHARES = np.linspace(0.02, 0.98, 25)  # of a column's values, at which it is tried
_HOUR, _WEEK = 3600, 7 * DAY


class Effect(NamedTuple):
    """Partial dependence: the mean answer, had every row had each of some values in one column."""

    column: Column
    tried: Sequence[Any]  # numbers, or the names of levels
    means: Floats  # those × outputs


def _ranking(model: PlainTableModel) -> list[tuple[Column, float, float]]:
    """(column, its share of the importance, that share's error), from the largest down."""
    encoder, importances = model.get_fitted().encoder, model.get_fitted().findings.importances
    if importances is None:
        return []
    shares, errors = (dict(zip(encoder.names_, each, strict=True)) for each in importances.T)
    ranked = sorted(encoder.columns_, key=lambda column: -shares[column.name])
    return [(each, shares[each.name], errors[each.name]) for each in ranked]


def importance(model: PlainTableModel) -> Element:
    title, ranking = "The columns that matter", _ranking(model)
    if not ranking:
        return section("importance", title, "The rows are too few to tell.")
    rows: list[list[Element | str]] = [
        [column.name, bar(share, 0, ranking[0][1]), f"{share:.1%} ± {error:.1%}"]
        for column, share, error in ranking[:_MOST_RANKED]
    ]
    note = (
        "Each column's share of the rise in the loss of validation rows, when one column at a time "
        "is shuffled. It shows what the model leans on, not what causes the target."
    )
    if len(rows) < len(ranking):
        note += f" These are the first {len(rows)} of {len(ranking):,}."
    return section("importance", title, note, table(["column", "", "share"], rows, class_="bars"))


def partial_dependence(model: PlainTableModel, values: Values, column: Column) -> Effect | None:
    """None for text, and for a column with one value."""
    columns = model.get_fitted().encoder.columns_in_feature_order()
    place, numbers = columns.index(column), values.numbers.shape[1]
    if isinstance(column, Number):
        trials = dict(_with_numbers(values, column, place))
    elif isinstance(column, Category):
        trials = dict(_with_levels(values, column, sum(c.width for c in columns[numbers:place])))
    else:
        return None
    means = [np.atleast_1d(model.answers_to(each).mean(axis=0)) for each in trials.values()]
    return Effect(column, list(trials), np.array(means)) if len(trials) > 1 else None


def _with_numbers(values: Values, column: Number, place: int) -> Iterator[tuple[Any, Values]]:
    own = values.numbers[:, place]
    if not len(known := own[np.isfinite(own)]):
        return
    tried = np.unique(np.quantile(known, _SHARES, method="inverted_cdf"))
    # Nearly all the rows may have one value, and then the others are what matters.
    tried = tried if len(tried) > 1 else np.unique([known.min(), known.max()])
    # Dates move by whole weeks, or the hours and weekdays that happen to be tried would hide the trend.
    by_weeks = isinstance(column, Date) and np.ptp(known) > len(_SHARES) * _WEEK
    for value in tried.tolist():
        numbers = values.numbers.copy()
        numbers[:, place] = own + np.round((value - own) / _WEEK) * _WEEK if by_weeks else value
        name = ("no", "yes")[bool(value)] if isinstance(column, Boolean) else plain(value)
        is_named = len(tried) <= _FEW_VALUES and not isinstance(column, Date)
        yield name if is_named else value, Values(numbers, values.indicators)


def _with_levels(values: Values, column: Category, first: int) -> Iterator[tuple[Any, Values]]:
    before, after = values.indicators[:, :first], values.indicators[:, first + column.width :]
    features = sparse.eye_array(column.width, dtype=np.float32, format="csr")
    for level in np.sort(np.argsort(-np.array(column.counts), kind="stable")[:_MOST_LEVELS]):
        indicators = sparse.hstack(
            [before, features[np.full(before.shape[0], level)], after], "csr"
        )
        yield column.levels[level] or "(missing)", Values(values.numbers, indicators)


def effects(
    model: PlainTableModel, rows: Any, labels: Sequence[str], event: int | None
) -> list[Element]:
    """The section, if any column matters. `rows` is an Arrow table of rows to average over."""
    some = rows.take(np.random.default_rng(0).permutation(len(rows))[:_MOST_ROWS])
    values = model.values_of(some, Drift({}))
    leading = [column for column, share, _ in _ranking(model) if share and column.kind != "text"]
    found = [e for each in leading[:_MOST_DRAWN] if (e := partial_dependence(model, values, each))]
    if not found:
        return []
    # Of many classes, each column shows those that it moves most.
    shown = [
        np.sort(np.argsort(-np.ptp(each.means, axis=0))[:_MOST_CLASSES]) if event is None else [event]
        for each in found
    ]  # fmt: skip
    heights = np.concatenate([e.means[:, own].ravel() for e, own in zip(found, shown, strict=True)])
    up = Axis("probability", heights, percent) if labels else Axis("prediction", heights)
    figures = [
        _figure(each, {int(at): labels[at] if labels else "" for at in own}, up)
        for each, own in zip(found, shown, strict=True)
    ]
    answer = "probability" if event is None else f"probability of {labels[event]!r}"
    note = (
        f"The mean {answer if labels else 'prediction'} over {len(some):,} rows, had they all had one "
        "value in the column and kept their others (partial dependence)."
    )
    if len(labels) > _MOST_CLASSES:
        note += f" Each column has the {_MOST_CLASSES} classes that it moves most."
    title, panels = "How the prediction moves", tag("div", *figures, class_="panels")
    return [section("effects", title, note, panels, class_="wide")]


def _figure(effect: Effect, outputs: dict[int, str], up: Axis) -> Element:
    column, tried, means = effect
    kinds = {output: f"series s{number}" for number, output in enumerate(outputs)}
    caption = tag("figcaption", tag("strong", column.name))
    if len(outputs) > 1:
        caption.extend(tag("span", name, class_=kinds[at]) for at, name in outputs.items())
    if not isinstance(tried[0], str):
        chart = Chart(_axis(column, tried), up)
        for output, kind in kinds.items():
            chart.line(tried, means[:, output], kind)
        return tag("figure", caption, chart.svg)
    low, high = min(up.values), max(up.values)
    rows: list[list[Element | str]] = [
        [
            level,
            tag("div", *(bar(own[at], low, high, kind) for at, kind in kinds.items())),
            tag("div", *(tag("div", _rounded(own[at], up)) for at in kinds)),
        ]
        for level, own in zip(tried, means, strict=True)
    ]
    is_all = not isinstance(column, Category) or len(tried) == column.width
    header = ["value" if is_all else "commonest values", "", up.name]
    return tag("figure", caption, table(header, rows, class_="bars"))


def _rounded(value: float, up: Axis) -> str:
    """With enough digits to tell the values on that axis apart."""
    low, high = up.ends
    return up.label(round(value, 2 - int(np.floor(np.log10(high - low)))) + 0.0)


def _axis(column: Column, tried: Sequence[float]) -> Axis:
    if not isinstance(column, Date):
        # Years have no commas.
        return Axis("", tried, plain if max(map(abs, tried)) >= 1e4 else "{:g}".format)
    is_short = tried[-1] - tried[0] < 6 * DAY
    part = slice(11, 16) if is_time_of_day(column.form) else slice(5, 16) if is_short else slice(10)

    def label(seconds: float) -> str:
        return str(np.datetime64(round(seconds), "s"))[part].replace("T", " ")

    return Axis("", tried, label, _HOUR if is_short else DAY)
