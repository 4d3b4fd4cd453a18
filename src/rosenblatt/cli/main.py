"""Parse the command line, run a subcommand, and turn any failure into one line."""

import errno
import functools
import io
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from importlib import import_module
from typing import Any, TextIO

from rosenblatt.cli.arguments import parser
from rosenblatt.cli.output import say
from rosenblatt.files.writing import discard_drafts


def dispatch(words: Sequence[str] | None) -> None:
    options = parser().parse_args(words)
    import_module(f"rosenblatt.cli.{options.command}").run(options)
    sys.stdout.flush()


def main(words: Sequence[str] | None = None) -> int:
    with _standard_streams(), _tidy_death():
        return _status_of(words)


def _status_of(words: Sequence[str] | None) -> int:
    try:
        with warnings.catch_warnings():
            warnings.showwarning = functools.partial(_show_warning, set())
            dispatch(words)
    except KeyboardInterrupt:
        return _fail("interrupted", 130)
    except OSError as error:
        if error.filename is None:
            _abandon(sys.stdout)
        if _is_broken_pipe(error):  # the reader, such as `head`, has all it wants
            return 141
        return _fail(f"{error.filename or 'standard output'}: {error.strerror or error}")
    except (ValueError, MemoryError, ImportError) as error:
        return _fail(str(error) or "there is not enough memory")
    return 0


def _is_broken_pipe(error: OSError) -> bool:
    is_as_on_windows = os.name == "nt" and error.errno == errno.EINVAL and error.filename is None
    return is_as_on_windows or isinstance(error, BrokenPipeError)


def _show_warning(shown: set[str], message: Any, *_: Any, **__: Any) -> None:
    if str(message) not in shown:  # every fold would repeat it
        shown.add(str(message))
        say(f"Warning: {message}")


def _fail(message: str, status: int = 1) -> int:
    say(f"rosenblatt: {' '.join(message.splitlines())}")
    return status


def _abandon(stream: TextIO) -> None:
    """Point a stream at nothing, or Python would try to flush it again at exit, and fail."""
    if stream in (sys.__stdout__, sys.__stderr__):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextmanager
def _standard_streams() -> Iterator[None]:
    """Let the streams take any text, and stand in for closed ones.

    Messages to a closed stream are dropped, but writing data to one is an error.
    """
    with ExitStack() as stack:
        # Fill closed descriptors, or the next file opened would get what libraries print.
        while (unwritable := os.open(os.devnull, os.O_RDONLY)) <= 2:
            stack.callback(os.close, unwritable)
        raw = stack.enter_context(io.FileIO(unwritable, "w"))
        closed = io.TextIOWrapper(raw, "utf-8", write_through=True)
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                # Windows would give files and pipes a code page, which lacks most letters.
                encoding = stream.encoding if stream.isatty() else "utf-8"
                stream.reconfigure(encoding=encoding, errors="backslashreplace")
        if sys.stdout is None:
            stack.enter_context(redirect_stdout(closed))
        if sys.stderr is None:  # `print` would take that to mean standard output
            stack.enter_context(redirect_stderr(io.StringIO()))
        yield
        try:
            sys.stderr.flush()
        except OSError:
            _abandon(sys.stderr)


@contextmanager
def _tidy_death() -> Iterator[None]:
    """Remove unfinished files before a signal kills the process."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
                if signal.getsignal(number) == signal.SIG_DFL:  # as it is not under nohup
                    stack.callback(signal.signal, number, signal.signal(number, _die))
        yield


def _die(number: int, _: object) -> None:
    """Exit now. An exception could be swallowed, or wait for a thread that is reading a pipe."""
    discard_drafts()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)  # a container's first process is immune
