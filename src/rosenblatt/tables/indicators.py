"""Columns whose features are mostly zero: categories, and the words of a text."""

import re
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

from rosenblatt.tables.cells import Cells
from rosenblatt.tables.hashing import murmur_hashes
from rosenblatt.tables.levels import positions_in, with_codes

_MOST_LEVELS = 5000
_MOST_BUCKETS = 4096
_TEXT_LENGTH = 3.0
_VOCABULARY_TEXTS = 100_000
# A character that is a word by itself, and what lies between words.
_WORDS = r"([\p{Han}\p{Sc}\p{So}!?])", r"[^\pL\pN\pM\p{Sc}\p{So}!?]+"
_ASCII_WORDS = "([$!?])", "[^a-z0-9$!?]+"  # Unicode's classes take milliseconds to compile


@dataclass(frozen=True)
class Category:
    """One feature for each level. A rare or unseen one has none, and so is taken for typical."""

    kind: ClassVar[str] = "category"
    name: str
    levels: tuple[str, ...] = ()  # "" is the missing value
    counts: tuple[int, ...] = ()  # of each level's rows in training

    def learn(self, cells: Cells) -> Self:
        cells = with_codes(cells)
        texts, counts = [*cells.distinct[0].to_pylist(), ""], cells.counts
        fewest = 2 if len(texts) > 20 else 1
        pairs = zip(counts.tolist(), texts, strict=True)
        ranked = sorted((-count, text) for count, text in pairs if count >= fewest)
        common = dict(sorted((text, -count) for count, text in ranked[:_MOST_LEVELS]))
        return replace(self, levels=tuple(common), counts=tuple(common.values()))

    @property
    def features(self) -> list[str]:
        return [f"{self.name}={level}" for level in self.levels]

    @property
    def width(self) -> int:
        return len(self.levels)

    @property
    def detail(self) -> str:
        has_missing = "" in self.levels
        notes = ["'NA' is one of them"] if "NA" in self.levels else []
        notes += ["has missing values"] if has_missing else []
        return "; ".join([f"{self.width - has_missing:,} levels", *notes])

    def read(self, cells: Cells) -> Any:
        """Rows × features, as a sparse matrix."""
        codes = positions_in(self.levels, cells)
        is_known = codes >= 0
        starts = np.append(0, is_known.cumsum()).astype(np.int32)
        parts = np.ones(starts[-1], np.float32), codes[is_known], starts
        return sparse.csr_array(parts, shape=(len(codes), len(self.levels)))


@dataclass(frozen=True)
class Text:
    """A text's words, hashed into buckets and scaled to the same length in every row."""

    kind: ClassVar[str] = "text"
    name: str
    width: int = 0  # the number of buckets

    @staticmethod
    def suits(cells: Cells) -> bool:
        """Whether the cells have several words, and vary widely."""
        if (distinct := len(cells.distinct[0])) <= 10:
            return False
        sample = " ".join(cells.sample)
        # Chinese and Japanese have no spaces, and about two characters to a word.
        unspaced = len(re.findall("[\u3040-\u9fff]", sample)) / 2
        words = max(len(sample.split()), unspaced) / len(cells.sample)
        is_varied = distinct > (len(cells) - cells.counts[-1]) / 2
        return bool((words >= 2 and is_varied) or (words >= 5 and distinct > 100))

    def learn(self, cells: Cells) -> Self:
        vocabulary = len(_words(cells.distinct[0][:_VOCABULARY_TEXTS])[1].unique())
        return replace(self, width=min(_MOST_BUCKETS, 1 << max(4, (4 * vocabulary).bit_length())))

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
        hashes = murmur_hashes(coded.dictionary.to_pylist())
        buckets = (hashes % self.width).astype(np.int32)[coded.indices.to_numpy()]
        entries = np.ones(len(rows), np.float32), (rows.astype(np.int32), buckets)
        matrix = sparse.csr_array(entries, shape=(len(texts) + 1, self.width))
        lengths = np.diff(matrix.indptr)
        matrix.data[:] = np.repeat(_TEXT_LENGTH / np.sqrt(np.maximum(lengths, 1)), lengths)
        return matrix[positions]


def _words(texts: Any) -> tuple[NDArray[np.int64], Any]:
    """The text that each word comes from, and the words. A Chinese character counts as one."""
    alone, between = _ASCII_WORDS if pc.all(pc.string_is_ascii(texts)).as_py() else _WORDS
    spaced = pc.replace_substring_regex(pc.utf8_lower(texts), alone, r" \1 ")
    split = pc.split_pattern_regex(spaced, between)
    words, rows = pc.list_flatten(split), pc.list_parent_indices(split)
    is_word = pc.not_equal(words, "")
    return rows.filter(is_word).to_numpy(), words.filter(is_word)
