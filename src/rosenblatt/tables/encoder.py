"""A raw table as a matrix that a network can learn from."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from rosenblatt.engine.data import Matrix, frozen
from rosenblatt.engine.expansion import expand
from rosenblatt.estimators.storable import Storable
from rosenblatt.records.conformity import Record, checked, conforms, require
from rosenblatt.tables.cells import MOST_COLUMNS, Cells, Frame, no_such_column
from rosenblatt.tables.columns import Column, Date, Number, Numbers, expansion_of
from rosenblatt.tables.dates import DATE_FORMAT
from rosenblatt.tables.drift import Drift, Profile
from rosenblatt.tables.identifiers import Context, as_input
from rosenblatt.tables.kinds import KINDS, Finding, find_kind, read_as
from rosenblatt.tables.records import restore_column
from rosenblatt.training.checks import JOBS, NONE, Allowed, check_settings, one_of, setting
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
class TableEncoder(TransformerMixin, Storable):  # type: ignore[misc]
    """Encodes a pandas or Polars frame of numbers, categories, booleans, dates and text, with missing values.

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

    _RECORDED = (
        "columns_",
        "names_",
        "ignored_",
        "profiles_",
        "n_features_in_",
        "feature_names_in_",
    )

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find each column's kind, and learn its scale, bins or levels.

        `y` serves only to tell a row number, in a table that is sorted by class, from a quantity.
        """
        self.learn(Frame(X, self.n_jobs), y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Matrix:
        """`fit` and then `transform`, reading the cells only once."""
        return self.features_of(self.learn(Frame(X, self.n_jobs), y))

    def transform(self, X: Any) -> Matrix:
        """The rows' features, in float32. A column unlike that in training draws a warning."""
        check_is_fitted(self)
        values = self.values_of(X, drift := Drift(self.profiles_))
        drift.warn()
        return self.features_of(values)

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

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """The name of each feature, such as "plan=monthly"."""
        check_is_fitted(self)
        columns = self.columns_in_feature_order()
        return np.array([name for column in columns for name in column.features], object)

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

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def learn(
        self, frame: Frame, y: Any = None, rows: int = 0, like: "TableEncoder | None" = None
    ) -> Values:
        """Fit, and return the rows' values. They may be a sample of so many `rows`.

        Given an encoder to be `like`, each column is read just as that one reads it.
        """
        check_settings(self)
        asked = {str(name): kind for name, kind in (self.kinds or {}).items()}
        if absent := [name for name in asked if name not in frame.names]:
            raise ValueError(no_such_column(absent[0], frame.names))
        ignored = dict(like.ignored_) if like else {}
        ignored |= {name: "as asked" for name, kind in asked.items() if kind == "ignore"}
        wanted = [name for name in frame.names if name not in ignored]
        known = {column.name: column for column in like.columns_} if like else {}
        context = Context.of(rows or frame.rows, len(wanted), None if y is None else np.asarray(y))

        def find(cells: Cells) -> Finding | str:
            if column := known.get(cells.name):
                return Finding(column, column.parse(cells) if isinstance(column, Number) else None)
            if kind := asked.get(cells.name):
                return read_as(kind, cells, self.date_format)
            return as_input(cells, find_kind(cells, self.date_format), context)

        def learn(cells: Cells) -> tuple[Column, Any, Profile] | str:
            if isinstance(finding := find(cells), str):
                return finding
            column, parsed = finding
            if isinstance(column, Number):
                assert parsed is not None
                column, values = column.with_unparseable(column.check(cells, parsed)), parsed.values
                column = column.learn(values, len(wanted))
            else:
                values = (column := column.learn(cells)).read(cells)
            if not column.width:
                return "identifier"
            return column, values, Profile.of(column, cells, values)

        results = ignored | dict(zip(wanted, frame.map(learn, wanted), strict=True))
        used = [each for each in results.values() if not isinstance(each, str)]
        ignored = {name: each for name in frame.names if isinstance(each := results[name], str)}
        if not used:
            reasons = ", ".join(f"{name!r} ({why})" for name, why in list(ignored.items())[:8])
            raise ValueError(
                f"In these {frame.rows} sample(s), no column is left to learn from. Left out: {reasons}."
            )
        self.columns_: list[Column] = [column for column, _, _ in used]
        self.ignored_: dict[str, str] = ignored
        self.profiles_ = {column.name: profile for column, _, profile in used}
        self._set_names(frame.names, frame.has_names)
        return Values.of_columns([values for _, values, _ in used], frame.rows)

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
        self.columns_, self.ignored_, self.profiles_ = columns, ignored, profiles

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
