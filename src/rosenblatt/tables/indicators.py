"""Columns whose features are mostly zero: categories, and the words of a text."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import murmurhash3_32

from rosenblatt.tables import parsing
from rosenblatt.tables.cells import Cells

_MOST_LEVELS = 5000
_MOST_BUCKETS = 4096
_TEXT_LENGTH = 3.0
_VOCABULARY_TEXTS = 100_000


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
        places = {value: place for place, value in enumerate(values_of(known))}
        found = np.where(found < 0, [places.get(value, -1) for value in values_of(texts)], found)
    return found.astype(np.int32)[positions]  # type: ignore[no-any-return]


def values_of(texts: Any) -> list[float]:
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
        vocabulary = len(_words(cells.distinct[0][:_VOCABULARY_TEXTS])[1].unique())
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
