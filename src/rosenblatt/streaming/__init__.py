"""Train on files that are larger than memory."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rosenblatt.streaming.fitting import fit

__all__ = ["fit"]


def __getattr__(name: str) -> Any:
    """Import `fit` on first use, since predictions stream too, and need no scikit-learn."""
    if name != "fit":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.fitting").fit
