"""Parse the command line, run a subcommand, and turn any failure into one line."""

import argparse
import functools
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from rosenblatt import __version__
from rosenblatt.cli import arguments


def parser() -> argparse.ArgumentParser:
    root = arguments.Parser(
        "rosenblatt", description="Perceptrons and multilayer perceptrons, fast on a CPU."
    )
    root.add_argument("--version", action="version", version=f"rosenblatt {__version__}")
    commands = root.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (summary, add_arguments) in arguments.COMMANDS.items():
        add_arguments(
            commands.add_parser(
                name, help=summary, description=f"{summary[0].upper()}{summary[1:]}."
            )
        )
    return root


def dispatch(words: Sequence[str] | None) -> None:
    options = parser().parse_args(words)
    import_module(f"rosenblatt.cli.{options.command}").run(options)
    sys.stdout.flush()


def main(words: Sequence[str] | None = None) -> int:
    try:
        with warnings.catch_warnings():
            warnings.showwarning = functools.partial(_show_warning, set())
            dispatch(words)
    except KeyboardInterrupt:
        return _fail("interrupted", 130)
    except BrokenPipeError:  # the reader, such as `head`, has all it wants
        _abandon_output()
        return 141
    except OSError as error:
        if error.filename is None:
            _abandon_output()
        return _fail(f"{error.filename or 'standard output'}: {error.strerror or error}")
    except (ValueError, MemoryError, ImportError) as error:
        return _fail(str(error) or "there is not enough memory")
    return 0


def _show_warning(shown: set[str], message: Any, *_: Any, **__: Any) -> None:
    if str(message) not in shown:  # every fold would repeat it
        shown.add(str(message))
        print(f"Warning: {message}", file=sys.stderr)


def _fail(message: str, status: int = 1) -> int:
    print(f"rosenblatt: {' '.join(message.splitlines())}", file=sys.stderr)
    return status


def _abandon_output() -> None:
    """Or Python would try to flush it again at exit, and print a traceback."""
    if sys.stdout is sys.__stdout__:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
