"""Pictures of a model, with Matplotlib. Each draws on `ax`, or on a new figure, and returns it."""

try:
    import matplotlib as _  # noqa: F401
except ImportError:
    raise ImportError(
        "rosenblatt.plot needs Matplotlib, which is the plot extra. "
        "Install it with: pip install matplotlib",
        name="matplotlib",
    ) from None

from rosenblatt.explain.plots.boundaries import animate, boundary, hidden
from rosenblatt.explain.plots.curves import errors, gradients, losses
from rosenblatt.explain.plots.diagram import network

__all__ = ["animate", "boundary", "errors", "gradients", "hidden", "losses", "network"]
