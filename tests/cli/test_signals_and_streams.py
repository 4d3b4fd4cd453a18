"""A command that is killed, has nowhere to print, or cannot write its result."""

import os
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from rosenblatt import Perceptron, save
from rosenblatt.cli.main import main

pytestmark = pytest.mark.skipif(os.name != "posix", reason="these are POSIX's signals and files")

# `main` around a stand-in for a subcommand, which spares each process the heavy imports.
PROGRAM = """
import os, signal, sys, threading, warnings
from rosenblatt.cli import main, sample
from rosenblatt.cli.output import say
from rosenblatt.files.writing import check_destinations
from rosenblatt.files.writing import replacing

def run(_):
{}

sample.run = run
sys.exit(main.main(["sample"]))
"""


def shell(folder, body, redirection="", before=""):
    program = PROGRAM.format("\n".join(f"    {line}" for line in body.splitlines()))
    words = ["sh", "-c", f'{before} exec "$@" {redirection}', "sh", sys.executable, "-c", program]
    return subprocess.run(
        words, cwd=folder, capture_output=True, text=True, timeout=120, check=False
    )


KILLED = """
def write_for_ever():
    with replacing("checkpoint"):
        has_begun.set()
        threading.Event().wait()
has_begun = threading.Event()
with replacing("out") as file:
    file.write(b"new")
    threading.Thread(target=write_for_ever).start()
    has_begun.wait()
    signal.raise_signal(signal.SIG{})
"""


@pytest.mark.parametrize("name", ["TERM", "HUP"])
def test_a_signal_leaves_no_unfinished_file(tmp_path, name):
    (tmp_path / "out").write_text("old")
    previous = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests may run under nohup
    try:
        done = shell(tmp_path, KILLED.format(name))
    finally:
        signal.signal(signal.SIGHUP, previous)
    assert done.returncode == -getattr(signal, f"SIG{name}")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out": "old"}


def test_an_ignored_hangup_stays_ignored(tmp_path):
    done = shell(tmp_path, "signal.raise_signal(signal.SIGHUP)", before="trap '' HUP;")
    assert done.returncode == 0


def test_main_restores_the_signals_and_runs_on_any_thread(capsys):
    assert main(["sample"]) == 0
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    with ThreadPoolExecutor() as pool:
        assert pool.submit(main, ["sample"]).result() == 0


TALKATIVE = """
with replacing("out") as file:
    say("A message.")
    warnings.warn("A warning.")
    sys.stderr.isatty()
    os.system("echo as from a library >&2")
    for number in (1, 2):
        assert not os.path.sameopenfile(number, file.fileno())
    file.write(b"rows")
"""


@pytest.mark.parametrize("redirection", ["2>&-", "<&- 2>&-", "2</dev/null"])
def test_messages_with_nowhere_to_go_are_dropped(tmp_path, redirection):
    done = shell(tmp_path, TALKATIVE + "print('data')", redirection)
    assert (done.returncode, done.stdout) == (0, "data\n")
    assert (tmp_path / "out").read_text() == "rows"
    failed = shell(tmp_path, "raise ValueError('A fault.')", redirection)
    assert (failed.returncode, failed.stdout) == (1, "")


def test_data_with_nowhere_to_go_is_an_error(tmp_path):
    assert shell(tmp_path, TALKATIVE, ">&-").returncode == 0
    for body in ("print('data')", "sys.stdout.buffer.write(b'data')"):
        done = shell(tmp_path, body, ">&-")
        assert done.returncode == 1
        assert done.stderr == "rosenblatt: standard output: Bad file descriptor\n"


@pytest.mark.parametrize("path", ["/proc/x", "x" * 300, "dangling", "loop"], ids=lambda x: x[:8])
@pytest.mark.parametrize(
    "line",
    [
        "train data.csv --target y --output",
        "train data.csv --target y --report",
        "train data.csv --target y --checkpoint",
        "predict m data.csv --output",
        "export m --output",
    ],
)
def test_an_unwritable_destination_is_found_before_any_work(command, line, path):
    Path("data.csv").write_text("x,y\n1,a\n2,b\n")
    save(Perceptron.from_weights([1, 1]), "m")
    Path("dangling").symlink_to("gone/file")
    Path("loop").symlink_to("loop")
    (message,) = command(line, path, status=1).err.splitlines()
    assert message.startswith(f"rosenblatt: Cannot write {path}: ")
    assert len(list(Path().iterdir())) == 4


@pytest.mark.parametrize(
    ("path", "is_refused"),
    [("shut/new", True), ("shut/open", True), ("protected", True), ("new", False)],
)
def test_permissions_are_checked(path, is_refused):
    with tempfile.TemporaryDirectory() as name:  # pytest's own folders are closed to others
        folder = Path(name)
        (folder / "shut").mkdir()
        for file in ("shut/open", "protected"):
            (folder / file).touch()
        for each, mode in {
            "shut/open": 0o666,
            "shut": 0o555,
            "protected": 0o444,
            "": 0o777,
        }.items():
            (folder / each).chmod(mode)
        done = shell(folder, f"os.getuid() or os.setuid(65534)\ncheck_destinations([{path!r}], [])")
    assert done.stderr == f"rosenblatt: Cannot write {path}: Permission denied.\n" * is_refused
