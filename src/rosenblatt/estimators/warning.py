"""Warnings that point at the user's code."""

import sys
import warnings

_LIBRARIES = ("rosenblatt.", "sklearn.")


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the user's own line."""
    level, frame = 1, sys._getframe()
    while frame.f_back and str(frame.f_globals.get("__name__")).startswith(_LIBRARIES):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)
