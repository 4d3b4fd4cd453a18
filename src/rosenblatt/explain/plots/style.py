"""What the plots share."""

import functools
from typing import Any

from matplotlib import font_manager, pyplot, rcParams
from matplotlib.axes import Axes
from sklearn.base import BaseEstimator

_CJK_FONTS = ("Noto Sans CJK KR", "Noto Sans CJK JP", "Malgun Gothic", "AppleGothic", "NanumGothic")


def axes(ax: Axes | None) -> Axes:
    return pyplot.subplots(layout="constrained")[1] if ax is None else ax


@functools.cache
def _fallback_fonts() -> list[str]:
    installed = set(font_manager.get_font_names())
    return [name for name in _CJK_FONTS if name in installed]


def as_written() -> dict[str, Any]:
    """Properties for users' text: a dollar sign starts no formula, and Korean finds a font."""
    return {"parse_math": False, "fontfamily": [*rcParams["font.family"], *_fallback_fonts()]}


def input_names(model: BaseEstimator) -> list[str]:
    numbered = (f"x{column + 1}" for column in range(model.n_features_in_))
    return list(map(str, getattr(model, "feature_names_in_", numbered)))
