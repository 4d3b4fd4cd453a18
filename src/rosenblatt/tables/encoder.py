"""A raw table as a matrix that a network can learn from."""

import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from rosenblatt.engine.data import Matrix
from rosenblatt.tables.cells import Cells, Frame, no_such_column
from rosenblatt.tables.columns import COLUMNS, Column, Number
from rosenblatt.tables.kinds import KINDS, find_kind, read_as, uselessness
from rosenblatt.training.checks import JOBS, NONE, Allowed, check_settings, one_of, setting
from rosenblatt.training.memory import require_memory
from rosenblatt.training.threads import in_threads, thread_count

KINDS_BY_NAME = NONE | Allowed(
    f"a dict that gives columns {one_of(KINDS).description}",
    lambda value: isinstance(value, Mapping) and all(map(one_of(KINDS).test, value.values())),
)
DATE_FORMAT = NONE | Allowed(
    "a format such as '%d/%m/%Y'",
    lambda value: (
        isinstance(value, str) and 0 < value.count("%") == len(set(re.findall("%[a-zA-Z]", value)))
    ),
)

_MOST_DENSE_LEVELS = 400
_BLOCK_ROWS = 4112  # not a power of two, or transposing a block would thrash the cache


@dataclass(repr=False, eq=False, kw_only=True)
class TableEncoder(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Encodes a pandas or Polars frame of numbers, categories, booleans, dates and text, with gaps.

    The result is float32 and near unit scale. It is sparse if categories and words make more than
    400 features. `transform` matches columns by name, and passes over any that it does not need.

    Parameters
    ----------
    kinds : dict, default=None
        Overrules the kind of the columns it names: "number", "category", "boolean", "date",
        "text" or "ignore".
    date_format : str, default=None
        For dates that are text, in `strptime`'s codes. It is needed only if they are ambiguous.
    n_jobs : int, default=None
        The most threads.

    Attributes
    ----------
    kinds_ : dict
        The kind of each column that is used.
    ignored_ : dict
        The reason for each that is not: "constant", "empty", "identifier" or "as asked".
    columns_ : list
        What was learned about each column that is used.
    n_features_in_, feature_names_in_
        As in scikit-learn.
    """

    kinds: Mapping[Any, str] | None = setting(None, KINDS_BY_NAME)
    date_format: str | None = setting(None, DATE_FORMAT)
    n_jobs: int | None = setting(None, JOBS)

    def fit(self, X: Any, y: Any = None) -> Self:
        self._learn(Frame(X, self.n_jobs))
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Matrix:
        frame = Frame(X, self.n_jobs)
        return self._assemble(self._learn(frame), frame.rows)

    def transform(self, X: Any) -> Matrix:
        (features,) = self.transform_in_blocks(X, sys.maxsize)
        return features

    def transform_in_blocks(self, X: Any, rows: int) -> Iterator[Matrix]:
        """The features of so many rows at a time, which may take far more room than the table."""
        check_is_fitted(self)
        frame = Frame(X, self.n_jobs)
        if not frame.has_names:
            if len(frame.names) != self.n_features_in_:
                raise ValueError(
                    f"X has {len(frame.names)} features, but TableEncoder is expecting "
                    f"{self.n_features_in_} features as input."
                )
            frame.rename(self.names_)
        columns = {column.name: column for column in self.columns_}
        read = frame.map(lambda cells: columns[cells.name].read(cells), list(columns))
        for start in range(0, frame.rows, rows):
            block = (
                read if rows >= frame.rows else [values[start : start + rows] for values in read]
            )
            yield self._assemble(block, min(rows, frame.rows - start))

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        check_is_fitted(self)
        return np.array(
            [name for column in self.columns_in_feature_order() for name in column.features], object
        )

    @property
    def kinds_(self) -> dict[str, str]:
        return {column.name: column.kind for column in self.columns_}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _learn(self, frame: Frame) -> list[Any]:
        """Returns the used columns as they were read on the way."""
        check_settings(self)
        asked = {str(name): kind for name, kind in (self.kinds or {}).items()}
        if strangers := [name for name in asked if name not in frame.names]:
            raise ValueError(no_such_column(strangers[0], frame.names))
        wanted = [name for name in frame.names if asked.get(name) != "ignore"]

        def learn(cells: Cells) -> tuple[Any, Any]:
            kind = asked.get(cells.name)
            finding = (
                read_as(kind, cells, self.date_format)
                if kind
                else find_kind(cells, self.date_format)
            )
            if not kind and (reason := uselessness(cells, finding, len(wanted) == 1)):
                return None, reason
            column = COLUMNS[finding.kind].learn(cells, finding, len(wanted))
            return column, finding.parsed.values if finding.parsed else column.read(cells)

        results = dict(zip(wanted, frame.map(learn, wanted), strict=True))
        everything = {name: results.get(name, (None, "as asked")) for name in frame.names}
        ignored = {name: reason for name, (column, reason) in everything.items() if column is None}
        used = [(column, values) for column, values in results.values() if column and column.width]
        if not used:
            reasons = ", ".join(
                f"{name!r} ({reason})" for name, reason in list(ignored.items())[:8]
            )
            raise ValueError(
                f"In these {frame.rows} sample(s), no column is left to learn from. Left out: {reasons}."
            )
        kept = {column.name for column, _ in used}
        self.adopt(frame.names, frame.has_names, [column for column, _ in used], {
            name: ignored.get(name, "identifier") for name in frame.names if name not in kept
        })  # fmt: skip
        return [values for _, values in used]

    def adopt(
        self, names: list[str], has_names: bool, columns: list[Column], ignored: dict[str, str]
    ) -> None:
        """Become fitted, with columns that were learned here or come from a file."""
        self.names_, self.columns_, self.ignored_, self.n_features_in_ = (
            names,
            columns,
            ignored,
            len(names),
        )
        self.__dict__.pop("feature_names_in_", None)
        if has_names:
            self.feature_names_in_ = np.array(names, object)

    def columns_in_feature_order(self) -> list[Column]:
        """Features that are always dense come first."""
        return sorted(self.columns_, key=lambda column: not isinstance(column, Number))

    def _assemble(self, read: list[Any], rows: int) -> Matrix:
        pairs = list(zip(self.columns_, read, strict=True))
        numbers = [
            (column, values, column.width) for column, values in pairs if isinstance(column, Number)
        ]
        indicators = [matrix for column, matrix in pairs if not isinstance(column, Number)]
        dense_width, levels = (
            sum(width for *_, width in numbers),
            sum(matrix.shape[1] for matrix in indicators),
        )
        is_sparse = levels > _MOST_DENSE_LEVELS
        width = dense_width + levels * (not is_sparse)
        require_memory(
            rows * width * (20 if is_sparse else 4),
            "The encoded table",
            "Use fewer rows or columns.",
        )
        result = np.zeros((rows, width), np.float32)

        def fill(start: int) -> None:
            block, first = slice(start, start + _BLOCK_ROWS), 0
            features = np.empty((dense_width, len(result[block])), np.float32)
            for column, values, count in numbers:
                column.write(values[block], features[first : first + count])
                first += count
            result[block, :dense_width] = features.T
            for matrix in () if is_sparse else indicators:
                starts = matrix.indptr[start : start + _BLOCK_ROWS + 1]
                entries = slice(starts[0], starts[-1])
                at = np.repeat(np.arange(start, start + len(starts) - 1), np.diff(starts))
                result[at, first + matrix.indices[entries]] = matrix.data[entries]
                first += matrix.shape[1]

        in_threads(fill, range(0, rows, _BLOCK_ROWS), thread_count(self.n_jobs, 20 * rows * width))
        return (
            sparse.hstack([sparse.csr_array(result), *indicators], "csr") if is_sparse else result
        )
