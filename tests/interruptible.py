"""The command in a process of its own, at which a test can press Ctrl-C."""

import os
import runpy
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def command_process(line, **options):
    """The process, with `press_ctrl_c`. It is killed at the end, if it is still running."""
    with tempfile.TemporaryDirectory() as folder:
        key = Path(folder, "pressed")
        words = [sys.executable, __file__, key, *line.split()]
        with subprocess.Popen(
            words, stderr=subprocess.PIPE, encoding="utf-8", **options
        ) as process:
            is_posix = os.name == "posix"
            process.press_ctrl_c = lambda: (
                process.send_signal(signal.SIGINT) if is_posix else key.touch()
            )
            try:
                yield process
            finally:
                process.kill()


def _interrupt_when_pressed(key):
    """Windows raises Ctrl-C on a new thread, and would send a real one to pytest as well."""
    while not key.exists():
        time.sleep(0.05)
    signal.raise_signal(signal.SIGINT)


if __name__ == "__main__":
    del sys.path[0]  # the tests' folders would hide packages of the same names
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    key = Path(sys.argv.pop(1))
    if os.name != "posix":
        threading.Thread(target=_interrupt_when_pressed, args=(key,), daemon=True).start()
    runpy.run_module("rosenblatt", run_name="__main__")
