"""Write a file whole, or not at all."""

import errno
import os
import secrets
import shutil
import stat
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_PAUSES = (0.01, 0.03, 0.1, 0.3, 0.6, 1.0)  # seconds, between tries at a file that is in use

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
            if os.name == "posix" and target.exists():  # Windows cannot delete a read-only draft
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        _patiently(lambda: draft.replace(target))


def _patiently(change: Callable[[], object]) -> None:
    """Windows refuses to change a file while a virus scanner or an indexer has it open."""
    for pause in _PAUSES:
        with suppress(PermissionError):
            change()
            return
        time.sleep(pause)
    change()


def check_destinations(
    paths: Sequence[str | os.PathLike[str] | None], sources: Sequence[str]
) -> None:
    """Refuse paths that cannot be written or are inputs, before there is any work to lose."""
    taken = set()
    for path in map(Path, filter(None, paths)):
        try:
            if path.is_dir() or not path.parent.is_dir():
                cause = "it is a folder" if path.is_dir() else "its folder does not exist"
                raise ValueError(f"Cannot write {path}: {cause}.")
            _check_writable(path)
        except OSError as error:
            raise ValueError(f"Cannot write {path}: {error.strerror}.") from None
        if path.exists() and any(Path(each).exists() and path.samefile(each) for each in sources):
            raise ValueError(f"Cannot write {path}: it is also an input. Choose another name.")
        if path.resolve() in taken:
            raise ValueError(f"Two options both name {path}. Choose another name for one.")
        taken.add(path.resolve())


def _check_writable(path: Path) -> None:
    """Raise the error that `replacing` would, or refuse a protected file. It changes nothing."""
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    if _is_replaceable(path):
        with _draft_of(path) as (draft, _), draft.open("xb") as stream:
            stream.write(b"\0")  # a full disk may still take an empty file
    if path.is_file():  # on Windows, a spreadsheet locks the file that it shows
        _patiently(lambda: os.close(os.open(path, os.O_WRONLY)))


def discard_drafts() -> None:
    """Delete the unfinished files of every thread, since the process is about to die."""
    for draft in _drafts.copy():
        with suppress(OSError):
            draft.unlink()


def _is_replaceable(path: str | os.PathLike[str]) -> bool:
    """Whether a path is a plain file or none, not a device or a pipe. An impossible name raises."""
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
