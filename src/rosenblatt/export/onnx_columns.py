"""A table's columns as ONNX inputs, and the formulas that make their features."""

import math
from collections import Counter

import numpy as np

from rosenblatt.engine.expansion import HARD_LIMIT
from rosenblatt.export.onnx_graph import Tensor
from rosenblatt.export.onnx_inputs import Inputs
from rosenblatt.tables.columns import Date, Number
from rosenblatt.tables.cycles import DAY, MONTH, WAVES
from rosenblatt.tables.indicators import Category, Text
from rosenblatt.tables.levels import UNKNOWN, find_levels, usual_spellings
from rosenblatt.tables.parts import Part
from rosenblatt.tables.plain_encoder import PlainTableEncoder

_DAYS_IN_400_YEARS = 146_097
_DAYS_BEFORE_1970 = 719_468  # from 1 March of the year 0


def table_features(inputs: Inputs, encoder: PlainTableEncoder) -> tuple[Tensor, list[Tensor]]:
    """The features, and the inputs of the numbers, booleans and dates."""
    columns = encoder.columns_
    if refused := [f"{each.name!r} ({each.kind})" for each in columns if isinstance(each, Text)]:
        raise ValueError(
            f"ONNX cannot express how these columns are read: {', '.join(refused)}. "
            "Train without them (--drop), or as categories (--kind COLUMN=category)."
        )
    numbers: list[Tensor] = []
    dense: list[Tensor] = []
    indicators: list[Tensor] = []
    for column in columns:
        if isinstance(column, Number):
            numbers.append(values := inputs.column(column.name, encoder.names_, np.float64))
            derived = _derived(column, values) if isinstance(column, Date) else []
            for part, own in zip(column.parts, [values, *derived], strict=True):
                dense += _part(part, own)
        elif isinstance(column, Category):
            indicators.append(_category(column, inputs.column(column.name, encoder.names_, object)))
    first, *others = dense + indicators
    return first.apply("Concat", *others, axis=1), numbers


def _part(part: Part, values: Tensor) -> list[Tensor]:
    is_missing = values.apply("IsNaN", gives=bool)
    lowered = values.apply("Min", part.ceiling) if math.isfinite(part.ceiling) else values
    unclipped = is_missing.choose(values.like(0), (lowered - part.centre) / part.spread)
    scaled = unclipped.apply("Clip", -HARD_LIMIT, HARD_LIMIT).cast(np.float32)
    features = [scaled]
    if math.isfinite(part.limit):
        features = [scaled / (scaled * scaled / part.limit**2 + 1).apply("Sqrt")]
    if part.knots:
        middles, widths = part.bins
        features.append(((scaled - middles) / widths).apply("Clip", -0.5, 0.5) * part.ramp_height)
    if part.flags_missing:
        features.append(is_missing.cast(np.float32))
    return features


def _derived(column: Date, seconds: Tensor) -> list[Tensor]:
    """A date's cycles, as `cycles.cycle_values` makes them."""
    days, derived = seconds // DAY, []
    for cycle in (each for each in WAVES if each in column.cycles):
        period, harmonics = WAVES[cycle]
        elapsed = (days * DAY if cycle == "week" else seconds) % period
        angles = (elapsed * (2 * np.pi / period)).cast(np.float32)
        for harmonic in range(1, harmonics + 1):
            derived += [(angles * harmonic).apply(wave) for wave in ("Sin", "Cos")]
    if MONTH in column.cycles:
        day = _day_of_month(days)
        derived += day, day > _day_of_month(days + 1)
    return [each.cast(np.float64) for each in derived]


def _day_of_month(days: Tensor) -> Tensor:
    """Of days since 1970. Years here begin in March, so that a leap day comes last."""
    of_era = (days + _DAYS_BEFORE_1970) % _DAYS_IN_400_YEARS
    leap_days = of_era // 1460 - of_era // 36_524 + of_era // (_DAYS_IN_400_YEARS - 1)
    year = (of_era - leap_days) // 365
    of_year = of_era - (year * 365 + year // 4 - year // 100)
    month = (of_year * 5 + 2) // 153  # each five months from March have 153 days
    return of_year - (month * 153 + 2) // 5 + 1


def _category(column: Category, values: Tensor) -> Tensor:
    """One-hot features. ONNX cannot parse text, so it looks up usual spellings, then lower case."""
    spellings = list(usual_spellings(column.levels))
    known = dict(zip(spellings, find_levels(spellings, column.levels).tolist(), strict=True))

    texts = values.along_rows("Squeeze")
    lowered = texts.apply("StringNormalizer", case_change_action="LOWER", locale="C")
    # A level that another shares its letters with matches only as it is spelled.
    twins = Counter(level.lower() for level in column.levels)
    exact = texts.look_up(known, UNKNOWN)
    unambiguous = {text: UNKNOWN if twins[text] > 1 else known[text] for text in known}
    loose = lowered.look_up(unambiguous, UNKNOWN)
    places = (exact > UNKNOWN).choose(exact, loose).along_rows("Unsqueeze")
    return places.apply("Equal", np.arange(column.width), gives=bool).cast(np.float32)
