"""A raw table as a matrix that a network can learn from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from rosenblatt.engine.data import Matrix
from rosenblatt.estimators.storable import Storable
from rosenblatt.tables.cells import Cells, Frame, no_such_column
from rosenblatt.tables.columns import Column, Number, Numbers
from rosenblatt.tables.drift import Drift, Profile
from rosenblatt.tables.identifiers import Context, as_input
from rosenblatt.tables.kinds import Finding, find_kind, read_as
from rosenblatt.tables.plain_encoder import PlainTableEncoder, Values
from rosenblatt.training.checks import check_settings

# A column with any numbers that it has parsed, or else the reason to leave it out.
_Found: TypeAlias = tuple[Column, Any] | str


@dataclass(repr=False, eq=False, kw_only=True)
class TableEncoder(TransformerMixin, Storable, PlainTableEncoder):  # type: ignore[misc]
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

    _RECORDED = (
        "columns_",
        "expansion_",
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

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """The name of each feature, such as "plan=monthly"."""
        check_is_fitted(self)
        columns = self.columns_in_feature_order()
        return np.array([name for column in columns for name in column.features], object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def learn(self, frame: Frame, y: Any = None, rows: int = 0) -> Values:
        """Fit, and return the rows' values. They may be a sample of so many `rows`."""
        check_settings(self)
        asked = {str(name): kind for name, kind in (self.kinds or {}).items()}
        if absent := [name for name in asked if name not in frame.names]:
            raise ValueError(no_such_column(absent[0], frame.names))
        ignored = {name: "as asked" for name, kind in asked.items() if kind == "ignore"}
        columns = len(frame.names) - len(ignored)
        context = Context.of(rows or frame.rows, columns, None if y is None else np.asarray(y))

        def find(cells: Cells) -> _Found:
            finding: Finding | str
            if kind := asked.get(cells.name):
                finding = read_as(kind, cells, self.date_format)
            else:
                finding = as_input(cells, find_kind(cells, self.date_format), context)
            if isinstance(finding, str):
                return finding
            column, parsed = finding
            if not isinstance(column, Number):
                return column, None
            assert parsed is not None
            return column.with_unparseable(column.check(cells, parsed)), parsed.values

        return self._learn(frame, ignored, find)

    def learn_like(self, other: "TableEncoder", frame: Frame, numbers: Numbers) -> Values:
        """Fit on rows whose `numbers` another encoder has parsed, and keep its columns' kinds."""
        known, parsed = {each.name: each for each in other.columns_}, other.by_name(numbers)
        return self._learn(
            frame, other.ignored_, lambda cells: (known[cells.name], parsed.get(cells.name))
        )

    def _learn(
        self, frame: Frame, ignored: dict[str, str], find: Callable[[Cells], _Found]
    ) -> Values:
        wanted = [name for name in frame.names if name not in ignored]

        def learn(cells: Cells) -> tuple[Column, Any, Profile] | str:
            if isinstance(found := find(cells), str):
                return found
            column, values = found
            if isinstance(column, Number):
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
        self._set_columns([column for column, _, _ in used])
        self.ignored_ = ignored
        self.profiles_ = {column.name: profile for column, _, profile in used}
        self._set_names(frame.names, frame.has_names)
        return Values.of_columns([values for _, values, _ in used], frame.rows)


def kind_of(cells: Cells, encoder: TableEncoder) -> Finding:
    """The cells as the encoder reads them, if it takes them for numbers or dates; or else afresh."""
    for column in encoder.columns_:
        if column.name == cells.name and isinstance(column, Number):
            return Finding(column, column.parse(cells))
    return find_kind(cells, encoder.date_format)
