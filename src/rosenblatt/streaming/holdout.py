"""Choose rows to hold out as they go by, knowing only a sample of the table."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rosenblatt.files.blocks import Block
from rosenblatt.tables import holdout
from rosenblatt.tables.columns import Number, Numbers
from rosenblatt.tables.encoder import TableEncoder, Values

MOST_HELD_OUT = 50_000


def chances(keys: NDArray[Any], seed: int) -> Numbers:
    """A number from 0 to 1 for each 64-bit key, as good as random, and the same for equal keys."""
    salt = np.random.default_rng([seed, 5]).integers(2**63, dtype=np.uint64)
    return pd.util.hash_array(keys.view(np.uint64) + salt) / 2.0**64  # type: ignore[no-any-return]


def _fingerprints(values: Values) -> NDArray[np.uint64]:
    indicators = values.indicators
    weights = np.random.default_rng(0).integers(2**40, size=indicators.shape[1])
    sums = np.append(0, weights[indicators.indices].cumsum())[indicators.indptr]
    prints = np.diff(sums).view(np.uint64)
    for column in values.numbers.T:
        bits = np.where(np.isnan(column), np.nan, column + 0.0).view(np.uint64)
        prints = pd.util.hash_array(prints + bits)
    return prints  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Holdout:
    """Each row has a rank, and those whose rank reaches the bar are held out."""

    by: str  # "position", "content", "group" or "time"
    seed: int
    group: str = ""
    time: Number | None = None
    bar: float = np.inf

    @classmethod
    def plan(
        cls,
        sample: Block,
        rows: int,
        encoder: TableEncoder,
        split: tuple[str, str] | None,
        seed: int,
    ) -> "Holdout":
        """A fifth of the rows, but no more than it takes to give a steady score."""
        how, name = split or ("", "")
        share = min(holdout.SHARE, MOST_HELD_OUT / rows)
        if how == "time":
            column, values = holdout.time_column(sample[name], encoder)
            return cls(how, seed, time=column, bar=holdout.latest_times(name, values))
        if how == "group":
            holdout.require_groups(sample[name])
            plan = cls(how, seed, group=name)
        elif holdout.repeats_by_nature(holdout.parsed_table(sample.table, encoder)):
            return cls("position", seed, bar=1 - share)
        else:
            plan = cls("content", seed)
        ranks = plan._ranks(sample, encoder.values_of(sample.table), 0)
        return replace(plan, bar=holdout.bar_for(ranks, share))

    def holds(self, block: Block, values: Values, first: int) -> NDArray[np.bool_]:
        """`first` is the block's position in the table."""
        return self._ranks(block, values, first) >= self.bar

    def method(self, rows: int) -> str:
        if self.time:
            return f"on {rows:,} of the latest rows by {self.time.name!r}"
        return f"on {rows:,} held-out rows" + f", with each {self.group!r} on one side" * bool(
            self.group
        )

    def _ranks(self, block: Block, values: Values, first: int) -> Numbers:
        if self.time:
            return self.time.parse(block[self.time.name]).values
        if self.group:
            texts, positions = block[self.group].distinct
            keys = pd.util.hash_array(np.array([*texts.to_pylist(), ""], object))[positions]
        else:
            keys = _fingerprints(values) if self.by == "content" else first + np.arange(len(block))
        return chances(keys, self.seed)
