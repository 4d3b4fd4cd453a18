"""Write a file whole, or not at all."""

import errno
import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_drafts: set[Path] = set()


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only if the block ends well."""
    if not _is_replaceable(path):
        with Path(path).open("wb") as stream:
            yield stream
        return
    with _draft_of(path) as (draft, target):
        with draft.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)


def check_writable(path: Path) -> None:
    """Raise the error that `replacing` would, or refuse a protected file. It changes nothing."""
    if _is_replaceable(path):
        with _draft_of(path) as (draft, _), draft.open("xb") as stream:
            stream.write(b"\0")  # a full disk may still take an empty file
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))


def discard_drafts() -> None:
    """Delete the unfinished files of every thread, since the process is about to die."""
    for draft in _drafts.copy():
        with suppress(OSError):
            draft.unlink()


def _is_replaceable(path: str | os.PathLike[str]) -> bool:
    """A device or a pipe is not. A name that no file could have raises its error."""
    try:
        return stat.S_ISREG(Path(path).stat().st_mode)
    except FileNotFoundError:
        return True


@contextmanager
def _draft_of(path: str | os.PathLike[str]) -> Iterator[tuple[Path, Path]]:
    """A name beside the file that `path` leads to, and that file. Errors name `path` itself."""
    target = Path(path).resolve()
    draft = target.with_name(f".rosenblatt-{secrets.token_hex(6)}.partial")
    _drafts.add(draft)
    try:
        yield draft, target
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename = os.fspath(path)
        raise
    finally:
        with suppress(OSError):  # on a read-only disk, even for a file that is not there
            draft.unlink()
        _drafts.discard(draft)
