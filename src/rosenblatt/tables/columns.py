"""How each kind of column becomes features. A column is plain data, so that a file can hold it."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import murmurhash3_32

from rosenblatt.tables import parsing
from rosenblatt.tables.cells import Cells
from rosenblatt.tables.kinds import Finding

Numbers: TypeAlias = NDArray[np.float64]

SOFT_LIMIT = 6.0  # no scaled number goes beyond this
HARD_LIMIT = 1e6  # in scaled units, so that float32 can square it
_MOST_BINS, _ROWS_PER_BIN = 32, 40
_BINS_IN_A_TABLE = 640
_ROWS_FOR_FULL_RAMPS = 3000
_STATISTICS_ROWS = 100_000
_MOST_LEVELS = 5000
_MOST_BUCKETS = 4096
_TEXT_LENGTH = 3.0


def _scaled(values: Numbers, centre: float, spread: float) -> NDArray[np.float32]:
    with np.errstate(over="ignore"):
        return np.clip((values - centre) / spread, -HARD_LIMIT, HARD_LIMIT).astype(np.float32)


def _edges(sample: Numbers, bins: int) -> Numbers:
    """Quantiles, except that one very common value, such as 0, cannot use up the bins."""
    values, counts = np.unique(sample, return_counts=True)
    shares = counts.astype(float)
    for _ in range(8):
        shares = np.minimum(counts, shares.sum() / max(bins, 1))
    middles = shares.cumsum() - shares / 2
    return values[np.searchsorted(middles, np.linspace(middles[0], middles[-1], bins + 1))]


@dataclass(frozen=True)
class Number:
    """Features: the value, robustly scaled and softly clipped; a ramp over each bin; a gap flag."""

    kind: ClassVar[str] = "number"
    name: str
    centre: float
    spread: float
    knots: tuple[float, ...]  # the bins' edges, in scaled units
    ramp_height: float  # lower in a small table, which would overfit their detail
    flags_gaps: bool
    form: str = ""  # a number's unit, or a date's format
    strays: tuple[str, ...] = ()  # texts that training took for gaps

    @classmethod
    def learn(cls, cells: Cells, finding: Finding, columns: int) -> Self:
        """`columns` is how many the table has, since they share an allowance of bins."""
        assert finding.parsed is not None
        values = finding.parsed.values
        finite = values[np.isfinite(values)]
        finite = finite if len(finite) else np.zeros(1)
        sample = finite[:: len(finite) // _STATISTICS_ROWS + 1]
        low, centre, high = np.quantile(sample, [0.25, 0.5, 0.75]).tolist()
        spread = (high - low) / 2 or float(finite.max() / 4 - finite.min() / 4) or 1.0
        bins = min(_MOST_BINS, len(finite) // _ROWS_PER_BIN, _BINS_IN_A_TABLE // columns)
        knots = np.unique(_scaled(_edges(sample, bins), centre, spread))
        return cls(
            name=cells.name,
            centre=centre,
            spread=spread,
            knots=tuple(knots.tolist()) if len(knots) > 2 else (),
            ramp_height=min(1.0, math.sqrt(len(finite) / _ROWS_FOR_FULL_RAMPS)),
            flags_gaps=bool(np.isnan(values).any()),
            form=finding.form,
            strays=tuple(sorted(finding.parsed.strays)[:1000]),
        )

    @property
    def features(self) -> list[str]:
        bins = [f"{self.name} bin {number}" for number in range(1, len(self.knots))]
        return [self.name, *bins, *[f"{self.name} missing"] * self.flags_gaps]

    @property
    def width(self) -> int:
        return len(self.features)

    @property
    def detail(self) -> str:
        strays = ", ".join(map(repr, self.strays[:3])) + (", …" if len(self.strays) > 3 else "")
        notes = (
            self.form and f"as {self.form.strip()}",
            "has gaps" * self.flags_gaps,
            strays and f"{strays} taken for gaps",
        )
        return "; ".join(filter(None, notes))

    @property
    def bins(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Their middles and widths."""
        knots = np.array(self.knots, np.float32)
        return (knots[1:] + knots[:-1]) / 2, knots[1:] - knots[:-1]

    def _parse(self, cells: Cells) -> parsing.Parsed:
        if cells.is_time:
            raise ValueError(
                f"Column {self.name!r} holds dates, but it held a {self.kind} in training."
            )
        return parsing.read_numbers(cells, self.form)

    def read(self, cells: Cells) -> Numbers:
        parsed = self._parse(cells)
        if unknown := [text for text in parsed.strays if text not in self.strays]:
            row = pc.index(cells.text, unknown[0]).as_py()
            raise ValueError(
                f"Column {self.name!r} holds a {self.kind}, but row {row + 1} has {unknown[0]!r}. "
                "Mend it, or if it stands for a gap, make it one (--missing)."
            )
        return parsed.values

    def write(self, values: Numbers, features: NDArray[np.float32]) -> None:
        """Fill in features × rows. A gap is given the centre."""
        is_gap = np.isnan(values)
        scaled = _scaled(values, self.centre, self.spread)
        scaled[is_gap] = 0
        features[0] = scaled / np.sqrt(1 + scaled * scaled / np.float32(SOFT_LIMIT**2))
        if self.knots:
            (middles, widths), ramps = self.bins, features[1 : len(self.knots)]
            np.subtract(scaled, middles[:, None], out=ramps)
            ramps /= widths[:, None]
            np.clip(ramps, -0.5, 0.5, out=ramps)
            ramps *= self.ramp_height
        if self.flags_gaps:
            features[max(1, len(self.knots))] = is_gap


@dataclass(frozen=True)
class Boolean(Number):
    kind: ClassVar[str] = "boolean"

    def _parse(self, cells: Cells) -> parsing.Parsed:
        return parsing.read_booleans(cells)


@dataclass(frozen=True)
class Date(Number):
    """A number of seconds, and its place in the year, the week and the day."""

    kind: ClassVar[str] = "date"
    _CYCLES: ClassVar = (("year", 365.2425 * 86400, 3), ("week", 7 * 86400, 3), ("day", 86400, 4))

    @property
    def features(self) -> list[str]:
        waves = [
            f"{self.name} {cycle} {wave} {harmonic}"
            for cycle, _, harmonics in self._CYCLES
            for harmonic in range(1, harmonics + 1)
            for wave in ("sin", "cos")
        ]
        return super().features + waves

    def _parse(self, cells: Cells) -> parsing.Parsed:
        return parsing.read_dates(cells, self.form)

    def write(self, values: Numbers, features: NDArray[np.float32]) -> None:
        super().write(values, features)
        row = len(super().features)
        for cycle, period, harmonics in self._CYCLES:
            seconds = values // 86400 * 86400 if cycle == "week" else values
            angles = (seconds % period * (2 * np.pi / period)).astype(np.float32)
            for harmonic in range(1, harmonics + 1):
                features[row : row + 2] = np.nan_to_num(
                    [np.sin(harmonic * angles), np.cos(harmonic * angles)]
                )
                row += 2


@dataclass(frozen=True)
class Category:
    """One feature for each level. A rare or unseen one has none, and so is taken for typical."""

    kind: ClassVar[str] = "category"
    name: str
    levels: tuple[str, ...]  # "" is the gap

    @classmethod
    def learn(cls, cells: Cells, *_: Any) -> Self:
        texts, counts = [*cells.distinct[0].to_pylist(), ""], cells.counts
        fewest = 2 if len(texts) > 20 else 1
        common = sorted(
            (-count, text)
            for count, text in zip(counts.tolist(), texts, strict=True)
            if count >= fewest
        )
        return cls(cells.name, tuple(sorted(text for _, text in common[:_MOST_LEVELS])))

    @property
    def features(self) -> list[str]:
        return [f"{self.name}={level}" for level in self.levels]

    @property
    def width(self) -> int:
        return len(self.levels)

    @property
    def detail(self) -> str:
        has_gaps = "" in self.levels
        return f"{self.width - has_gaps:,} levels" + "; has gaps" * has_gaps

    def read(self, cells: Cells) -> Any:
        """Rows × features, as a sparse matrix."""
        codes = positions_in(self.levels, cells)
        is_known = codes >= 0
        parts = (
            np.ones(is_known.sum(), np.float32),
            codes[is_known],
            np.append(0, is_known.cumsum()).astype(np.int32),
        )
        return sparse.csr_array(parts, shape=(len(codes), len(self.levels)))


def positions_in(
    levels: tuple[str, ...], cells: Cells, by_value: bool = False
) -> NDArray[np.int32]:
    """Each cell's place among the levels, or −1.

    Cells that are not text have lost their spelling, so 7 matches "007" and true matches "TRUE".
    `by_value` allows that for text too.
    """
    texts, positions = cells.distinct
    known, texts = (
        pa.array(levels, texts.type),
        pa.concat_arrays([texts, pa.array([""], texts.type)]),
    )
    found = pc.index_in(texts, known).fill_null(-1).to_numpy()
    if (by_value or not cells.is_text) and (found[:-1] < 0).any():
        places = {value: place for place, value in enumerate(_values_of(known))}
        found = np.where(found < 0, [places.get(value, -1) for value in _values_of(texts)], found)
    return found.astype(np.int32)[positions]  # type: ignore[no-any-return]


def _values_of(texts: Any) -> list[float]:
    """NaN, which equals nothing, for those that are neither numbers nor booleans."""
    numbers = zip(parsing.numbers_in(texts).tolist(), texts.to_pylist(), strict=True)
    return [parsing.BOOLEANS.get(text.lower(), number) for number, text in numbers]


@dataclass(frozen=True)
class Text:
    """Which words there are, hashed into buckets and scaled to the same length in every row."""

    kind: ClassVar[str] = "text"
    name: str
    width: int  # the number of buckets

    @classmethod
    def learn(cls, cells: Cells, *_: Any) -> Self:
        vocabulary = len(_words(cells.distinct[0][:_STATISTICS_ROWS])[1].unique())
        return cls(cells.name, min(_MOST_BUCKETS, 1 << max(4, (4 * vocabulary).bit_length())))

    @property
    def features(self) -> list[str]:
        return [f"{self.name} words {bucket}" for bucket in range(self.width)]

    @property
    def detail(self) -> str:
        return f"words hashed into {self.width:,} buckets"

    def read(self, cells: Cells) -> Any:
        texts, positions = cells.distinct
        rows, words = _words(texts)
        coded = words.dictionary_encode()
        hashes = np.array(
            [
                murmurhash3_32(word, positive=True) % self.width
                for word in coded.dictionary.to_pylist()
            ],
            np.int32,
        )
        entries = (
            np.ones(len(rows), np.float32),
            (rows.astype(np.int32), hashes[coded.indices.to_numpy()]),
        )
        matrix = sparse.csr_array(entries, shape=(len(texts) + 1, self.width))
        lengths = np.diff(matrix.indptr)
        matrix.data[:] = np.repeat(_TEXT_LENGTH / np.sqrt(np.maximum(lengths, 1)), lengths)
        return matrix[positions]


def _words(texts: Any) -> tuple[NDArray[np.int64], Any]:
    """(the text that each comes from, the words). Each Chinese character counts as one."""
    spaced = pc.replace_substring_regex(pc.utf8_lower(texts), r"([\p{Han}\p{Sc}\p{So}!?])", r" \1 ")
    split = pc.split_pattern_regex(spaced, r"[^\pL\pN\pM\p{Sc}\p{So}!?]+")
    words, rows = pc.list_flatten(split), pc.list_parent_indices(split)
    is_word = pc.not_equal(words, "")
    return rows.filter(is_word).to_numpy(), words.filter(is_word)


Column: TypeAlias = Number | Category | Text
COLUMNS: dict[str, Any] = {kind.kind: kind for kind in (Number, Boolean, Date, Category, Text)}
