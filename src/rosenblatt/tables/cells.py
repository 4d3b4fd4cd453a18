"""The columns of any kind of frame, in one form."""

import difflib
import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, Literal, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

from rosenblatt.tables.zones import zoned_text
from rosenblatt.training.threads import in_threads, thread_count

Result = TypeVar("Result")

MISSING: tuple[str, ...] = (
    "", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "NaT",
)  # fmt: skip
MOST_COLUMNS = 10_000
LONGEST_CELL = 100_000
UNITS = "units"  # where, in its `attrs`, a frame from `read_table` has its columns' signs
_TICKS = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}  # in a second
_PLAIN_NUMBER = re.compile(r"[-+]?([0-9]*\.)?[0-9]+(e[-+]?[0-9]+)?")
_DICT = dict, Mapping  # the first is far quicker to check
_SAMPLE = 200  # cells
_WORK_PER_CELL = 1000  # in multiply-adds


class RowError(ValueError):
    """A fault in one row. Whoever knows where the row came from can say so instead."""

    def __init__(self, before: str, row: int, after: str) -> None:
        super().__init__(before, row, after)
        self.row = row

    def __str__(self) -> str:
        return self.at(f"row {self.row + 1}")

    def at(self, place: str) -> str:
        return f"{self.args[0]} {place} {self.args[2]}"


class Cells:
    """One column: numbers, booleans, times or text. Every missing value is null."""

    def __init__(self, name: str, array: Any, unit: str = "") -> None:
        """`unit` is that of numbers which `read_table` has parsed already."""
        self.name, self.unit, self._missing = name, unit, MISSING
        self.is_declared_category = pa.types.is_dictionary(array.type)
        kind = array.type.value_type if self.is_declared_category else array.type
        if pa.types.is_nested(kind):
            raise ValueError(
                f"Column {name!r} holds lists or records ({kind!s:.80}). Flatten it, or drop it."
            )
        if (kind := pa.large_string() if pa.types.is_string_view(kind) else kind) != array.type:
            array = array.cast(kind)
        self.array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
        self.is_number = (
            pa.types.is_integer(kind)
            or pa.types.is_floating(kind)
            or pa.types.is_decimal(kind)
            or pa.types.is_duration(kind)
        )
        self.is_boolean = pa.types.is_boolean(kind)
        self.is_time = pa.types.is_temporal(kind) and not self.is_number
        self.is_text = not (self.is_number or self.is_boolean or self.is_time)

    def __len__(self) -> int:
        return len(self.array)

    def keeping(self, values: Iterable[str]) -> "Cells":
        """The cells, in which these are values even if they usually mean a missing one."""
        if not (kept := set(self._missing[1:]).intersection(values)):
            return self
        twin = Cells(self.name, self.array, self.unit)
        twin.is_declared_category = self.is_declared_category
        twin._missing = tuple(text for text in self._missing if text not in kept)
        return twin

    def values(self) -> NDArray[np.float64]:
        """The cells as floats, with NaN where missing. Times are seconds since 1970, in UTC."""
        array = self.array
        if pa.types.is_date(array.type):
            array = array.cast(pa.timestamp("ms"))
        if pa.types.is_temporal(array.type):
            ticks = array.view(pa.int64() if array.type.bit_width == 64 else pa.int32())
            array = pc.divide(ticks.cast(pa.float64(), safe=False), _TICKS[array.type.unit])
        return array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)  # type: ignore[no-any-return]

    @functools.cached_property
    def text(self) -> Any:
        """The cells as trimmed text. A whole number has no decimal point."""
        text = normalised(self.as_written, "NFC")
        is_missing = pc.is_in(text, pa.array(self._missing, text.type))
        return pc.if_else(is_missing, None, text) if is_missing.true_count else text

    @functools.cached_property
    def sample(self) -> list[str]:
        """The text of some cells from all over the column, none of them missing."""
        present = self.text.drop_null()
        places = np.linspace(0, len(present) - 1, min(_SAMPLE, len(present)), dtype=int)
        return present.take(places).to_pylist()  # type: ignore[no-any-return]

    @functools.cached_property
    def needs_parsing(self) -> bool:
        """Whether the cells are text that a sample shows to be more than plain digits."""
        return self.is_text and not all(map(_PLAIN_NUMBER.fullmatch, self.sample))

    @property
    def as_written(self) -> Any:
        """The cells as trimmed text, with missing values and accents spelled as they were."""
        try:
            if getattr(self.array.type, "tz", None):
                return zoned_text(self)
            text = self.array.cast(pa.large_string())
        except (pa.ArrowException, KeyError):  # the second is for an unknown zone
            raise ValueError(
                f"Column {self.name!r} holds {self.array.type}, which is not text. Drop it."
            ) from None
        if pa.types.is_floating(self.array.type):  # Arrow would give large ones an exponent
            values = self.values()
            is_large = (abs(values) >= 1e6) & (abs(values) < 2**63) & (values == np.floor(values))
            if is_large.any():
                whole = pa.array(np.where(is_large, values, 0).astype(np.int64))
                text = pc.if_else(is_large, whole.cast(text.type), text)
        if self.is_text and (pc.max(pc.binary_length(text)).as_py() or 0) > LONGEST_CELL:
            row = pc.index(pc.greater(pc.binary_length(text), LONGEST_CELL), True).as_py()
            limit = f"is longer than the limit of {LONGEST_CELL:,} bytes."
            raise RowError(f"In column {self.name!r},", row, limit)
        return pc.utf8_trim_whitespace(text)

    @functools.cached_property
    def distinct(self) -> tuple[Any, NDArray[np.int32]]:
        """The distinct texts, and each row's position among them. A missing value is just past the end."""
        encoded = self.text.dictionary_encode()
        return encoded.dictionary, encoded.indices.fill_null(len(encoded.dictionary)).to_numpy()

    def first_row_of(self, texts: Sequence[str]) -> int:
        return int(pc.index(pc.is_in(self.text, pa.array(texts, self.text.type)), True).as_py())

    @functools.cached_property
    def counts(self) -> NDArray[np.intp]:
        """The number of rows with each distinct text, and then of those that are missing."""
        texts, positions = self.distinct
        return np.bincount(positions, minlength=len(texts) + 1)


def normalised(text: Any, form: Literal["NFC", "NFKC"]) -> Any:
    """Text in one Unicode form, since macOS and Windows store accents and Hangul differently."""
    if pc.all(pc.string_is_ascii(text)).as_py() is not False:
        return text
    coded = text.dictionary_encode()
    forms = [unicodedata.normalize(form, each) for each in coded.dictionary.to_pylist()]
    return pa.array(forms, text.type).take(coded.indices)


class Frame:
    """A frame, an array or a list of dicts. Columns are converted when they are asked for."""

    def __init__(self, X: Any, n_jobs: int | None = None) -> None:
        self.n_jobs = n_jobs
        if isinstance(X, Frame):
            vars(self).update(vars(X))
            return
        is_dicts = isinstance(X, list) and all(isinstance(row, _DICT) for row in X)
        self.dicts: list[Mapping[Any, Any]] = X if is_dicts else []
        self.has_names = bool(self.dicts) or hasattr(X, "columns") or isinstance(X, dict)
        if self.dicts:
            self._keys = list(dict.fromkeys(chain.from_iterable(X)))
        else:
            X = _as_table(X, self.has_names)
            self._keys = X.column_names if isinstance(X, pa.Table) else X.columns
        self._table, self.rows = X, len(X)
        self.rename(list(map(str, self._keys)))
        if not self.rows or not self.names:
            raise ValueError(
                f"Found a table with {self.rows} sample(s) and {len(self.names)} feature(s) "
                f"(shape=({self.rows}, {len(self.names)})) while a minimum of 1 is required."
            )

    def rename(self, names: list[str]) -> None:
        self.names = names
        self._positions = {name: position for position, name in enumerate(self.names)}
        require_distinct(names)

    def __getitem__(self, name: str) -> Cells:
        if name not in self._positions:
            raise ValueError(no_such_column(name, self.names))
        position = self._positions[name]
        if self.dicts:
            return Cells(name, _inferred([row.get(self._keys[position]) for row in self.dicts]))
        if isinstance(self._table, pa.Table):
            return Cells(name, self._table.column(position))
        return cells_of(name, self._table.iloc[:, position])

    def to_arrow(self) -> Any:
        """The frame as an Arrow table. A number gets back any sign that `read_table` took off."""
        if isinstance(self._table, pa.Table):
            return self._table.rename_columns(self.names)
        if self.dicts:
            return pa.table([self[name].array for name in self.names], self.names)
        columns = []
        for position, name in enumerate(self.names):
            array = _as_array(name, series := self._table.iloc[:, position])
            if unit := series.attrs.get(UNITS, {}).get(name):
                texts = Cells(name, array).as_written
                array = pc.binary_join_element_wise(texts, *pa.array([unit, ""], texts.type))
            columns.append(array)
        return pa.table(columns, self.names)

    def map(self, function: Callable[[Cells], Result], names: Sequence[str]) -> list[Result]:
        """The function of each of those columns. Arrow and NumPy let threads share the work."""
        work = _WORK_PER_CELL * self.rows * len(names)
        threads = thread_count(self.n_jobs, work) if self.rows > 10_000 else 1
        return in_threads(lambda name: function(self[name]), names, threads)


def _as_table(X: Any, has_names: bool) -> Any:
    """An Arrow table or a pandas frame."""
    if sparse.issparse(X):
        raise TypeError(
            "A table cannot be a sparse matrix. MLPClassifier and MLPRegressor take those."
        )
    if hasattr(X, "collect"):
        X = X.collect()
    if hasattr(X, "to_arrow") and has_names:
        # Arrow has no 128-bit integers, as Polars does. Text keeps all their digits.
        kinds = zip(X.columns, getattr(X, "dtypes", ()), strict=False)
        wide = {name: str for name, kind in kinds if str(kind).endswith("Int128")}
        X = (X.cast(wide) if wide else X).to_arrow()
    if isinstance(X, pa.Table | pd.DataFrame):
        return X
    if isinstance(X, dict) and X and all(map(pd.api.types.is_scalar, X.values())):
        raise ValueError("Expected a table, but got one row as a dict. Put it in a list.")
    X = X if has_names or isinstance(X, list) else np.asarray(X)
    if not has_names and np.ndim(X) != 2:
        raise ValueError(
            f"Expected a table with rows and columns, "
            f"but got {np.ndim(X)} dimension(s). Reshape your data."
        )
    return pd.DataFrame(X)


def require_distinct(names: Sequence[str]) -> None:
    """Refuse column names that repeat, or are too many."""
    if len(names) > MOST_COLUMNS:
        raise ValueError(f"The table has {len(names):,} columns; the limit is {MOST_COLUMNS:,}.")
    if len(set(names)) < len(names):
        repeated = Counter(names).most_common(1)[0][0]
        raise ValueError(f"Two columns are named {repeated!r}. Rename one.")


def cells_of(name: str, series: Any) -> Cells:
    return Cells(name, _as_array(name, series), series.attrs.get(UNITS, {}).get(name, ""))


def _as_array(name: str, series: Any) -> Any:
    if series.dtype.kind == "c":
        raise ValueError(f"Complex data not supported, as in column {name!r}.")
    if isinstance(series.dtype, pd.PeriodDtype):
        series = series.dt.to_timestamp()
    return _inferred(series)


def _inferred(values: Any) -> Any:
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # objects of mixed types
        texts = pd.Series(values, dtype=object).map(str, na_action="ignore")
        return pa.array(texts, pa.large_string(), from_pandas=True)


def no_such_column(name: str, names: Sequence[str]) -> str:
    folded = {other.casefold(): other for other in names}
    if close := difflib.get_close_matches(name.casefold(), folded, 1):
        return f"There is no column {name!r}. Did you mean {folded[close[0]]!r}?"
    return f"There is no column {name!r}. The columns are {quoted(names, 12)}."


def quoted(texts: Sequence[str], most: int) -> str:
    """The first few texts, as a list for a message."""
    return ", ".join(map(repr, texts[:most])) + (", …" if len(texts) > most else "")
