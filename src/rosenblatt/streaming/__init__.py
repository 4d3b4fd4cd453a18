"""Train on files that are larger than memory."""

from rosenblatt.streaming.fitting import fit

__all__ = ["fit"]
