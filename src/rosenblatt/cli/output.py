"""Print data to standard output, and messages to standard error."""

import contextlib
import json
import sys
from typing import Any


def _harmless(text: str) -> str:
    """Escape control characters, since users' text must not drive the terminal."""
    return "".join(
        char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in text
    )


def say(message: str) -> None:
    with contextlib.suppress(OSError):  # a message that nobody can read is not worth the work
        print(_harmless(message), file=sys.stderr)


def show(result: dict[str, Any], text: str, as_json: bool) -> None:
    print(json.dumps(result, indent=2, allow_nan=False) if as_json else _harmless(text))
