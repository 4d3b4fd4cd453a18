"""A run's progress in a file, from which the same run goes on to the same bits."""

import hashlib
import itertools
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from rosenblatt import __version__
from rosenblatt.estimators.warning import warn
from rosenblatt.files.table_file import TableFile
from rosenblatt.records.conformity import Record
from rosenblatt.storage.models import distrusting, read_record, write_record
from rosenblatt.training.loop import Learner

_KIND = "checkpoint"
_SHORTEST_WAIT = 1.0  # seconds between saves
_WORK_PER_SAVE = 30  # so that saving takes a few percent of the time at most


class Checkpoint:
    """The records of each group of learners that a run trains. With no path, it keeps nothing.

    A run trains its groups in the same order every time, so they need only be counted.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        files: Sequence[TableFile] = (),
        settings: object = None,
    ) -> None:
        """Open the checkpoint of the run with those files' contents, and settings of that `repr`."""
        self._path, self._keys = path, itertools.count()
        self._records: dict[str, list[Record]] = {}
        self._due, self._wait = 0.0, _SHORTEST_WAIT
        self.is_resumed = False
        if path is None:
            return
        digest = hashlib.sha256(ascii(settings).encode()).hexdigest()
        self._run = {"version": __version__, "settings": digest, "data": _contents(files)}
        if Path(path).exists() and Path(path).stat().st_size:
            self._resume(read_record(path, _KIND))
        if not self.is_resumed:
            self._save(is_finished=False)  # better to fail now than after hours

    def __bool__(self) -> bool:
        return self._path is not None

    def follow(self, learners: Sequence[Learner]) -> Callable[[], None]:
        """Bring the learners to where the last run left them. Gives what saves their progress."""
        key = str(next(self._keys))
        if record := self._records.get(key):
            with distrusting(self._path or "", _KIND):
                for learner, own in zip(learners, record, strict=True):
                    learner.restore(own)

        def save() -> None:
            is_due = time.monotonic() >= self._due
            if self and (is_due or all(learner.is_done for learner in learners)):
                self._records[key] = [learner.to_record() for learner in learners]
                if is_due:
                    self._update(is_finished=False)
                    self._due = time.monotonic() + self._wait

        return save

    def finish(self) -> None:
        """Mark the run as finished, so that another may take the file over."""
        if self:
            self._update(is_finished=True)

    def _resume(self, stored: Record) -> None:
        with distrusting(self._path or "", _KIND):
            changed = [name for name, value in self._run.items() if stored["run"][name] != value]
            is_finished, records = stored["is_finished"], dict(stored["records"])
        if not changed:
            self._records, self.is_resumed = records, bool(records)
        elif not is_finished:
            raise ValueError(
                f"{self._path} is the checkpoint of an unfinished run with other {' and '.join(changed)}. "
                "Repeat that run to finish it, or delete the file to start this one."
            )

    def _update(self, is_finished: bool) -> None:
        """On Windows another program may hold the file for long, which is not worth the run."""
        try:
            self._save(is_finished)
        except PermissionError as error:
            warn(f"The checkpoint {self._path} could not be updated: {error.strerror}.")

    def _save(self, is_finished: bool) -> None:
        assert self._path is not None
        start = time.monotonic()
        # With nothing in it, nothing is lost if a mended command takes it over.
        is_finished = is_finished or not self._records
        contents = {"run": self._run, "is_finished": is_finished, "records": self._records}
        write_record(contents, self._path, _KIND)
        self._wait = max(_SHORTEST_WAIT, _WORK_PER_SAVE * (time.monotonic() - start))


def _contents(files: Sequence[TableFile]) -> str:
    digest = hashlib.sha256()
    for path, constants in ((file.path, file.constants) for file in files):
        if not Path(path).is_file():
            raise ValueError(f"A checkpoint needs data that can be read again, and {path} cannot.")
        with Path(path).open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest() + ascii(constants).encode())
    return digest.hexdigest()
