"""A run's progress in a file, from which the same run goes on to the same bits."""

import hashlib
import itertools
import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from rosenblatt import __version__
from rosenblatt.files.models import distrusting, read_record, write_record
from rosenblatt.files.records import describe, restore
from rosenblatt.files.states import Record
from rosenblatt.files.table_file import TableFile
from rosenblatt.tables.trainers import InMemory

_KIND = "checkpoint"
_SHORTEST_WAIT = 1.0  # seconds between saves
_WORK_PER_SAVE = 30  # so that saving takes a few percent of the time at most


class Checkpoint:
    """Records, each under a key. With no path, it keeps nothing.

    A run asks for its keys in the same order every time, so they need only count.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        files: Sequence[TableFile] = (),
        settings: object = None,
    ) -> None:
        """It belongs to the run with those files' contents, and settings of that `repr`."""
        self._path, self._keys, self._lock = path, itertools.count(), threading.Lock()
        self._records: dict[str, Record] = {}
        self._due = 0.0
        self.is_resumed = False
        if path is None:
            return
        self._run = {
            "version": __version__,
            "settings": _digest(settings),
            "data": _contents(files),
        }
        if Path(path).exists() and Path(path).stat().st_size:
            self._resume(read_record(path, _KIND))
        if not self.is_resumed:
            self._save(is_finished=False)  # better to fail now than after hours

    def __bool__(self) -> bool:
        return self._path is not None

    def new_key(self) -> str:
        return str(next(self._keys))

    def get(self, key: str) -> Record | None:
        return self._records.get(key)

    def restoring(self) -> AbstractContextManager[None]:
        return distrusting(self._path or "", _KIND)

    def put(self, key: str, describe: Callable[[], Record]) -> None:
        """Take a record of work that has reached a point to go on from, and save if that is due."""
        if self:
            with self._lock:
                self._records[key] = describe()
                if time.monotonic() >= self._due:
                    self._save(is_finished=False)
                    self._due = time.monotonic() + self._wait

    def finish(self) -> None:
        """Another run may now take the file over."""
        if self:
            self._save(is_finished=True)

    def _resume(self, stored: Any) -> None:
        with self.restoring():
            changed = [name for name, value in self._run.items() if stored["run"][name] != value]
            is_finished, records = stored["is_finished"], dict(stored["records"])
        if changed and not is_finished:
            raise ValueError(
                f"{self._path} is the checkpoint of an unfinished run with other {' and '.join(changed)}. "
                "Repeat that run to finish it, or delete the file to start this one."
            )
        if not changed:
            self._records, self.is_resumed = records, bool(records)

    def _save(self, is_finished: bool) -> None:
        assert self._path is not None
        start = time.monotonic()
        # With nothing in it, nothing is lost if a mended command takes it over.
        is_finished = is_finished or not self._records
        contents = {"run": self._run, "is_finished": is_finished, "records": self._records}
        write_record(contents, self._path, _KIND)
        self._wait = max(_SHORTEST_WAIT, _WORK_PER_SAVE * (time.monotonic() - start))


def _digest(settings: object) -> str:
    return hashlib.sha256(ascii(settings).encode()).hexdigest()


def _contents(files: Sequence[TableFile]) -> str:
    digest = hashlib.sha256()
    for path, constants in ((file.path, file.constants) for file in files):
        if not Path(path).is_file():
            raise ValueError(f"A checkpoint needs data that can be read again, and {path} cannot.")
        with Path(path).open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest() + ascii(constants).encode())
    return digest.hexdigest()


class Remembering(InMemory):
    """Keeps each network as it is finished."""

    def __init__(self, checkpoint: Checkpoint, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._checkpoint, self._key = checkpoint, checkpoint.new_key()

    def _trained(self, model: Any) -> Any:
        key = f"{self._key}/{model.random_state}"
        if record := self._checkpoint.get(key):
            with self._checkpoint.restoring():
                return restore(record)
        fitted = super()._trained(model)
        self._checkpoint.put(key, lambda: describe(fitted))
        return fitted
