"""A fitted encoder as a plain model: it reads cells into values, and expands those into features."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from rosenblatt.engine.data import Matrix, frozen
from rosenblatt.engine.expansion import expand
from rosenblatt.estimators.plain import Recorded
from rosenblatt.records.conformity import Record, checked, conforms, require
from rosenblatt.tables.cells import MOST_COLUMNS, Cells, Frame
from rosenblatt.tables.columns import Column, Date, Number, Numbers, expansion_of
from rosenblatt.tables.dates import DATE_FORMAT
from rosenblatt.tables.drift import Drift, Profile
from rosenblatt.tables.kinds import KINDS
from rosenblatt.tables.records import restore_column
from rosenblatt.training.checks import JOBS, NONE, Allowed, one_of, setting
from rosenblatt.training.memory import require_memory
from rosenblatt.training.threads import in_threads, thread_count

KINDS_BY_NAME = NONE | Allowed(
    f"a dict that gives columns {one_of(KINDS).description}",
    lambda value: isinstance(value, Mapping) and all(map(one_of(KINDS).test, value.values())),
)

_MOST_DENSE_LEVELS = 400
_BLOCK_BYTES = 2**25  # of features, when predicting
_BLOCK_ROWS = 4096


class Values(NamedTuple):
    """A table that has been read but not expanded, and so is far smaller than its features."""

    numbers: Numbers  # rows × the columns of numbers, booleans and dates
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
        """About how much memory it takes to make a row's features."""
        dense = sum(column.width for column in self.columns_ if isinstance(column, Number))
        is_sparse = self.width - dense > _MOST_DENSE_LEVELS
        return 20 * (dense + len(self.columns_)) if is_sparse else 4 * self.width

    def features_in_blocks(self, values: Values) -> Iterator[Matrix]:
        """The features of some rows at a time, since they may take far more room than the table."""
        count, rows = len(values.numbers), max(1, _BLOCK_BYTES // self.bytes_per_row)
        for start in range(0, count, rows):
            some = values if count <= rows else values.of(slice(start, start + rows))
            yield self.features_of(some)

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
        columns = {column.name: column for column in self.columns_}

        def read(cells: Cells) -> Any:
            column = columns[cells.name]
            if unparseable is None or not isinstance(column, Number):
                values = column.read(cells)
            else:
                values = (parsed := column.parse(cells)).values
                if unknown := column.check(cells, parsed):
                    unparseable[cells.name] = unknown
            if drift:
                drift.add(column, cells, values)
            return values

        return Values.of_columns(frame.map(read, list(columns)), frame.rows)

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
        self.columns_: list[Column] = columns
        self.ignored_: dict[str, str] = ignored
        self.profiles_: dict[str, Profile] = profiles

    def columns_in_feature_order(self) -> list[Column]:
        """The columns, of which those with dense features come first."""
        return sorted(self.columns_, key=lambda column: not isinstance(column, Number))

    def features_of(self, values: Values) -> Matrix:
        """Expand the values into features. This is the second half of `transform`."""
        (rows, levels), indicators = values.indicators.shape, values.indicators
        columns = [column for column in self.columns_ if isinstance(column, Number)]
        expansion, edges = expansion_of(columns)
        dense_width, is_sparse = edges[-1], levels > _MOST_DENSE_LEVELS
        if (values.numbers.shape, dense_width + levels) != ((rows, len(columns)), self.width):
            raise ValueError("These values were not read by this encoder.")
        if rows > _BLOCK_ROWS:
            require_memory(rows * self.bytes_per_row, "The encoded table", "Use fewer rows.")
        result = np.zeros((rows, dense_width if is_sparse else self.width), np.float32)

        def fill(start: int) -> None:
            block = slice(start, start + _BLOCK_ROWS)
            numbers = frozen(values.numbers[block], np.float64)
            if columns:
                expand(numbers, expansion, result[block])
            for column, own, stop in zip(columns, numbers.T, edges[1:], strict=True):
                if isinstance(column, Date):
                    waves = column.waves(own)
                    result[block, stop - waves.shape[1] : stop] = waves
            if levels and not is_sparse:
                starts = indicators.indptr[start : start + _BLOCK_ROWS + 1]
                entries = slice(starts[0], starts[-1])
                at = np.repeat(np.arange(start, start + len(starts) - 1), np.diff(starts))
                result[at, dense_width + indicators.indices[entries]] = indicators.data[entries]

        in_threads(fill, range(0, rows, _BLOCK_ROWS), thread_count(self.n_jobs, 8 * result.size))
        return sparse.hstack([sparse.csr_array(result), indicators], "csr") if is_sparse else result
