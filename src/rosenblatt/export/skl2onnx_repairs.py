"""Where skl2onnx's form of a common step would not run, or would answer otherwise than the step."""

import os
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder

from rosenblatt.export.onnx_inputs import TensorInputs
from rosenblatt.export.skl2onnx_converters import Result

_WORDS = {CountVectorizer().token_pattern: r"[\pL\pN_]{2,}"}  # in ONNX, \w is only ASCII
_UNICODE_LOCALE = "en-US" if os.name == "nt" else "C.UTF-8"
_MISSING = ["", "NaN"]  # the second is a missing number that was joined to columns of text


def misconverted_setting(step: BaseEstimator) -> str | None:
    """A setting that skl2onnx accepts and gets wrong, in words."""
    if getattr(step, "sublinear_tf", False):
        return "sublinear_tf"
    if isinstance(step, CountVectorizer) and step.stop_words and step.ngram_range[1] > 1:
        return "both stop_words and n-grams"
    if isinstance(step, OrdinalEncoder) and pd.isna(step.encoded_missing_value):
        has_nan = any(
            isinstance(each[-1], float) and np.isnan(each[-1]) for each in step.categories_
        )
        return "missing values and no encoded_missing_value" if has_nan else None
    return None


def text_options(step: BaseEstimator) -> dict[str, str]:
    """Split words and lower their case as scikit-learn does."""
    if not isinstance(step, CountVectorizer):
        return {}
    words = _WORDS.get(step.token_pattern) if step.analyzer == "word" else None
    # Every machine has the C locale, but it lowers only ASCII.
    letters = {*"".join(step.vocabulary_)} if step.lowercase else set()
    is_ascii = all(letter.isascii() or letter == letter.upper() for letter in letters)
    return {"locale": "C" if is_ascii else _UNICODE_LOCALE} | ({"tokenexp": words} if words else {})


class _BlankNaN(float):
    """A NaN that is spelled as empty text. An `OrdinalEncoder` knows its missing level by NaN."""

    def __str__(self) -> str:
        return ""


def _spelled(level: Any) -> Any:
    """A level whose `str` is what the graph meets: "" if it is missing, and 1 for True or 1.0."""
    if pd.isna(level):
        return _BlankNaN("nan") if isinstance(level, float) else ""
    return int(level) if isinstance(level, bool | np.bool_ | float) and level % 1 == 0 else level


def _respelled(levels: NDArray[Any]) -> NDArray[Any]:
    return np.array(list(map(_spelled, levels)), object) if levels.dtype == object else levels


def respell_levels(step: BaseEstimator) -> None:
    """Change an encoder, which must be a copy, so that skl2onnx looks for the right strings."""
    if isinstance(step, OneHotEncoder | OrdinalEncoder):
        step.categories_ = list(map(_respelled, step.categories_))


def imputed(inputs: TensorInputs, imputer: SimpleImputer, options: dict[str, Any]) -> list[Result]:
    """skl2onnx's own imputer runs only in float32, takes no NaN among strings, and adds no flags."""
    dtype = np.result_type(np.float32, *(each.tensor.dtype for each in inputs.operands))
    values, marker = inputs.matrix(dtype, imputer.n_features_in_), imputer.missing_values
    if is_text := dtype.kind == "O":
        spellings = _MISSING if pd.isna(marker) else [str(marker)]
        is_missing = values.look_up(dict.fromkeys(spellings, 1), 0) > 0
    elif pd.isna(marker):
        is_missing = values.apply("IsNaN", gives=bool)
    else:
        is_missing = values.apply("Equal", marker, gives=bool)
    kept = np.flatnonzero(~pd.isna(imputer.statistics_))  # a column that was all missing is dropped
    fills = _respelled(imputer.statistics_[kept]).astype(str if is_text else dtype)
    filled = is_missing.take(kept).choose(values.like(fills), values.take(kept))
    if not imputer.add_indicator:
        return [(filled, [len(kept)])]
    flagged = imputer.indicator_.features_
    flags = is_missing.take(flagged).cast(dtype)
    return [(filled.apply("Concat", flags, axis=1), [len(kept) + len(flagged)])]
