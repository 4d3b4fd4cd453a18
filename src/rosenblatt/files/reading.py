"""What the readers share. Pickles of release 0.1 look for `Reading` and `Source` here."""

from rosenblatt.tables.source import Reading, Source

__all__ = ["NoRowsError", "Reading", "Source"]


class NoRowsError(ValueError):
    """A file is empty, or has only a header. In a folder it is passed over."""
