"""A fitted encoder as a plain model: it reads cells into values, and expands those into features."""

import contextlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from rosenblatt.engine.data import CompactFeatures, Matrix, frozen
from rosenblatt.engine.expansion import expand, locate
from rosenblatt.estimators.plain import Recorded
from rosenblatt.records.conformity import Record, checked, conforms, require
from rosenblatt.tables.cells import MOST_COLUMNS, Cells, Frame
from rosenblatt.tables.columns import Column, Date, Number
from rosenblatt.tables.cycles import cycle_values
from rosenblatt.tables.dates import DATE_FORMAT
from rosenblatt.tables.drift import Drift, Profile
from rosenblatt.tables.few_rows import RowReader
from rosenblatt.tables.kinds import KINDS
from rosenblatt.tables.parts import expansion_of
from rosenblatt.tables.records import restore_column
from rosenblatt.training.checks import JOBS, NONE, Allowed, one_of, setting
from rosenblatt.training.memory import require_memory
from rosenblatt.training.threads import in_threads, thread_count

KINDS_BY_NAME = NONE | Allowed(
    f"a dict that gives columns {one_of(KINDS).description}",
    lambda value: isinstance(value, Mapping) and all(map(one_of(KINDS).test, value.values())),
)

_MOST_DENSE_LEVELS = 400
_BLOCK_ROWS = 4096
# Kept apart from the encoders, so that predicting changes nothing that is copied or pickled.
_READERS: "WeakKeyDictionary[PlainTableEncoder, RowReader]" = WeakKeyDictionary()


class Values(NamedTuple):
    """A table that has been read but not expanded, and so is far smaller than its features."""

    numbers: NDArray[Any]  # rows × the columns of numbers, booleans and dates
    indicators: Any  # sparse: rows × all the levels and buckets

    @classmethod
    def of_numbers(cls, numbers: NDArray[Any]) -> "Values":
        return cls(numbers, sparse.csr_array((len(numbers), 0)))

    @classmethod
    def of_columns(cls, read: list[Any], rows: int) -> "Values":
        numbers = [each for each in read if isinstance(each, np.ndarray)]
        others = [each for each in read if not isinstance(each, np.ndarray)]
        dense = np.array(numbers).reshape(-1, rows).T
        return cls(dense, sparse.hstack(others, "csr")) if others else cls.of_numbers(dense)

    def of(self, rows: Any) -> "Values":
        return Values(self.numbers[rows], self.indicators[rows])


@dataclass(repr=False, eq=False, kw_only=True)
class PlainTableEncoder(Recorded):
    kinds: Mapping[Any, str] | None = setting(None, KINDS_BY_NAME)
    date_format: str | None = setting(None, DATE_FORMAT)
    n_jobs: int | None = setting(None, JOBS)

    @property
    def kinds_(self) -> dict[str, str]:
        return {column.name: column.kind for column in self.columns_}

    @property
    def width(self) -> int:
        """The number of features."""
        return sum(column.width for column in self.columns_)

    @property
    def bytes_per_row(self) -> int:
        """The memory, roughly, that it takes to make a row's features."""
        dense = sum(column.width for column in self.columns_ if isinstance(column, Number))
        is_sparse = self.width - dense > _MOST_DENSE_LEVELS
        return 20 * (dense + len(self.columns_)) if is_sparse else 4 * self.width

    def values_of(
        self, X: Any, drift: Drift | None = None, unparseable: dict[str, list[str]] | None = None
    ) -> Values:
        """Read the cells, and count them in `drift`. This is the first half of `transform`.

        Given `unparseable`, new words among numbers are taken for missing values, and listed there by column.
        """
        frame = Frame(X, self.n_jobs)
        if not frame.has_names:
            if len(frame.names) != self.n_features_in_:
                raise ValueError(
                    f"X has {len(frame.names)} features, but TableEncoder is expecting "
                    f"{self.n_features_in_} features as input."
                )
            frame.rename(self.names_)
        drift = drift or Drift({})
        drift.rows += frame.rows
        if frame.dicts and unparseable is None and (reader := self._row_reader()).suits(frame):
            with contextlib.suppress(ValueError):  # the route below says which fault comes first
                return Values(*reader.read(frame, drift))
        columns = {column.name: column for column in self.columns_}

        def read(cells: Cells) -> Any:
            column = columns[cells.name]
            if unparseable is None or not isinstance(column, Number):
                values = column.read(cells)
            else:
                values = (parsed := column.parse(cells)).values
                if unknown := column.check(cells, parsed):
                    unparseable[cells.name] = unknown
            drift.add(column, cells, values)
            return values

        return Values.of_columns(frame.map(read, list(columns)), frame.rows)

    def by_name(self, numbers: NDArray[Any]) -> dict[str, NDArray[Any]]:
        """Each column of `Values.numbers`, under its name."""
        names = [column.name for column in self.columns_ if isinstance(column, Number)]
        return dict(zip(names, numbers.T, strict=True))

    def _row_reader(self) -> RowReader:
        reader = _READERS.get(self)
        if reader is None or reader.columns != self.columns_:
            reader = _READERS[self] = RowReader(self.columns_, self.profiles_)
        return reader

    def _set_columns(self, columns: list[Column]) -> None:
        _READERS.pop(self, None)
        self.columns_ = columns
        self.expansion_ = expansion_of(
            [part for each in columns if isinstance(each, Number) for part in each.parts]
        )

    def _set_names(self, names: list[str], has_names: bool) -> None:
        self.names_, self.n_features_in_ = names, len(names)
        self.__dict__.pop("feature_names_in_", None)
        if has_names:
            self.feature_names_in_ = np.array(names, object)

    def _describe_fit(self) -> Record:
        return {
            "names": self.names_,
            "has_names": hasattr(self, "feature_names_in_"),
            "columns": [{"kind": column.kind, **asdict(column)} for column in self.columns_],
            "ignored": self.ignored_,
            "profiles": {name: asdict(profile) for name, profile in self.profiles_.items()},
        }

    def _restore_fit(self, record: Record) -> None:
        columns = list(map(restore_column, checked(record["columns"], list[Record], "columns")))
        names = checked(record["names"], list[str], "column names")
        ignored = checked(record["ignored"], dict[str, str], "ignored columns")
        require(columns and len(set(names)) == len(names) <= MOST_COLUMNS, "column names")
        used = [column.name for column in columns]
        require(sorted([*used, *ignored]) == sorted(names), "column names")
        profiles = {name: Profile(**each) for name, each in record.get("profiles", {}).items()}
        require(conforms(profiles, dict[str, Profile]), "profiles")
        for each in profiles.values():
            require(min(each.rows, each.missing, each.rare) >= 0, "profiles")
        self._set_names(names, checked(record["has_names"], bool, "column names"))
        self._set_columns(columns)
        self.ignored_: dict[str, str] = ignored
        self.profiles_: dict[str, Profile] = profiles

    def columns_in_feature_order(self) -> list[Column]:
        """The columns, of which those with dense features come first."""
        return sorted(self.columns_, key=lambda column: not isinstance(column, Number))

    def input_positions(self) -> list[int]:
        """The position in `names_` of each of `columns_in_feature_order`."""
        places = {name: place for place, name in enumerate(self.names_)}
        return [places[column.name] for column in self.columns_in_feature_order()]

    def located(self, values: Values) -> Values:
        """The values with each number as its coordinates, which is how rows are kept for training."""
        how, (rows, count) = self.expansion_, values.numbers.shape
        columns = [column for column in self.columns_ if isinstance(column, Number)]
        coordinates = np.empty((rows, 2 * len(how.firsts)), np.float32)

        def fill(start: int) -> None:
            numbers = values.numbers[start : start + _BLOCK_ROWS]
            if count == len(columns) < len(how.firsts):
                numbers = _with_derived(columns, numbers)
            if (count, numbers.shape[1]) != (len(columns), len(how.firsts)):
                raise ValueError("These values were not read by this encoder.")
            locate(frozen(numbers, np.float64), how, coordinates[start : start + _BLOCK_ROWS])

        threads = thread_count(self.n_jobs, 300 * coordinates.size)
        in_threads(fill, range(0, rows, _BLOCK_ROWS), threads)
        return Values(coordinates, values.indicators)

    def compact(self, values: Values) -> CompactFeatures:
        return CompactFeatures(*self.located(values), self.expansion_)

    def features_of(self, values: Values) -> Matrix:
        """Expand the values into features. This is the second half of `transform`."""
        if (rows := len(values.numbers)) > _BLOCK_ROWS:
            require_memory(rows * self.bytes_per_row, "The encoded table", "Use fewer rows.")
        return expanded(self.compact(values), self.n_jobs)


def _with_derived(columns: list[Number], numbers: NDArray[Any]) -> NDArray[Any]:
    """Rows × the columns' parts, of which a date has several."""
    parts = []
    for column, values in zip(columns, numbers.T, strict=True):
        parts += (
            [values, *cycle_values(values, column.cycles)] if isinstance(column, Date) else [values]
        )
    return np.array(parts).T


def expanded(X: CompactFeatures, n_jobs: int | None = 1) -> Matrix:
    """The features themselves: dense, unless there are many levels and words."""
    indicators, dense_width = X.indicators, X.expansion.width
    is_sparse = indicators.shape[1] > _MOST_DENSE_LEVELS
    features = np.zeros((X.shape[0], dense_width if is_sparse else X.shape[1]), np.float32)

    def fill(start: int) -> None:
        block = slice(start, start + _BLOCK_ROWS)
        expand(frozen(X.coordinates[block], np.float32), X.expansion, features[block])
        if not is_sparse:
            starts = indicators.indptr[start : start + _BLOCK_ROWS + 1]
            entries = slice(starts[0], starts[-1])
            rows = np.repeat(np.arange(start, start + len(starts) - 1), np.diff(starts))
            features[rows, dense_width + indicators.indices[entries]] = indicators.data[entries]

    in_threads(fill, range(0, len(features), _BLOCK_ROWS), thread_count(n_jobs, 8 * features.size))
    return sparse.hstack([sparse.csr_array(features), indicators], "csr") if is_sparse else features
