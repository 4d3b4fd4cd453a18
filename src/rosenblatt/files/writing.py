"""Write a file whole, or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only if the block ends well."""
    if Path(path).exists() and not Path(path).is_file():  # a device or a pipe cannot be replaced
        with Path(path).open("wb") as stream:
            yield stream
        return
    target = Path(path).resolve()
    draft = target.with_name(f".rosenblatt-{secrets.token_hex(6)}.partial")
    try:
        with draft.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename = os.fspath(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def check_destinations(
    paths: Sequence[str | os.PathLike[str] | None], sources: Sequence[str]
) -> None:
    """Before the work, so that it is not lost, and neither is an input."""
    taken = set()
    for path in map(Path, filter(None, paths)):
        if path.is_dir() or not path.parent.is_dir():
            cause = "it is a folder" if path.is_dir() else "its folder does not exist"
            raise ValueError(f"Cannot write {path}: {cause}.")
        if path.exists() and any(Path(each).exists() and path.samefile(each) for each in sources):
            raise ValueError(f"Cannot write {path}: it is also an input. Choose another name.")
        if path.resolve() in taken:
            raise ValueError(f"Two options both name {path}. Choose another name for one.")
        taken.add(path.resolve())
