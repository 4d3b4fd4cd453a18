"""What is otherwise on Windows. Each test also runs elsewhere, in Windows' conditions."""

import errno
import os
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import psutil
import pyarrow as pa
import pytest
from interruptible import command_process
from support import run_python

from rosenblatt import Perceptron, load, save, train_table
from rosenblatt.cli.main import main
from rosenblatt.files import writing
from rosenblatt.storage.checkpoint import Checkpoint
from rosenblatt.storage.models import read_record
from rosenblatt.streaming.budget import Budget
from rosenblatt.tables.cells import Cells
from rosenblatt.training.memory import require_memory

TOWNS = pd.DataFrame({"x": range(60), "town": ["Łódź"] * 30 + ["서울"] * 30})
windows_only = pytest.mark.skipif(os.name != "nt", reason="only Windows locks an open file")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("zone", "unit", "summer", "winter"),
    [
        ("UTC", "s", "2020-09-13 12:26:40Z", "1969-12-31 23:59:59Z"),
        ("Europe/London", "s", "2020-09-13 13:26:40+0100", "1970-01-01 00:59:59+0100"),
        ("America/St_Johns", "ms", "2020-09-13 09:56:40.000-0230", "1969-12-31 20:29:59.999-0330"),
        ("+05:45", "us", "2020-09-13 18:11:40.000000+0545", "1970-01-01 05:44:59.999999+0545"),
    ],
)
def test_times_in_a_zone_are_written_as_arrow_writes_them(zone, unit, summer, winter):
    ticks = 1_600_000_000 * {"s": 1, "ms": 10**3, "us": 10**6}[unit]
    times = pa.array([ticks, None, -1], pa.timestamp(unit, zone))
    assert Cells("at", times).as_written.to_pylist() == [summer, None, winter]
    assert Cells("at", times[1:2]).as_written.to_pylist() == [None]
    assert Cells("at", times[:0]).as_written.to_pylist() == []


def test_an_unknown_zone_is_refused():
    with pytest.raises(ValueError, match="Column 'at' holds .*Nowhere/Else"):
        _ = Cells("at", pa.array([0], pa.timestamp("s", "Nowhere/Else"))).as_written


def test_the_budget_and_the_guards_follow_the_machines_memory(monkeypatch):
    assert 0 < Budget.of(None).total <= psutil.virtual_memory().total / 2
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=5 * 10**8))
    assert Budget.of(None).total == 2.5e8
    with pytest.raises(MemoryError, match="only 0.5 GB"):
        require_memory(10**9, "It", "Use less.")


def test_redirected_output_is_utf8_whatever_the_code_page():
    TOWNS.to_csv("towns.csv", index=False)
    for line in ("train towns.csv --target town --model linear --output m", "inspect m"):
        words = ["-m", "rosenblatt", *line.split()]
        assert "Łódź" in run_python(*words, cwd=".", PYTHONIOENCODING="cp1252")


def test_a_reader_that_leaves_early_is_no_error():
    with command_process("sample", stdout=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", 141)


def test_ctrl_c_that_arrives_on_another_thread_ends_a_wait():
    program = """
import signal, threading, time
from rosenblatt.training import threads

def work(is_interrupting):
    if is_interrupting:
        time.sleep(0.3)
        signal.raise_signal(signal.SIGINT)
    print(threads._ABANDONED.get().wait(20), end=" ")

signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    threads.in_threads(work, [False, True], 2)
except KeyboardInterrupt:
    print("interrupted")
"""
    assert run_python("-c", program).replace(" ", "") == "TrueTrueinterrupted\n"


def refuse_to_replace(monkeypatch, refusals):
    """Refuse as Windows does a file that is in use, whenever the next of `refusals` is true."""
    replace, refusals = Path.replace, iter(refusals)

    def replace_unless_held(draft, target):
        if draft.suffix == ".partial" and next(refusals, False):
            raise PermissionError(errno.EACCES, "Access is denied", str(draft))
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", replace_unless_held)


def test_saving_waits_for_a_file_that_is_in_use(monkeypatch):
    Path("m").write_text("earlier")
    monkeypatch.setattr(writing, "_PAUSES", (0, 0))
    refuse_to_replace(monkeypatch, [True] * 5)
    with pytest.raises(PermissionError, match="denied: 'm'"):
        save(Perceptron.from_weights([1, 2]), "m")
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"m": "earlier"}
    save(Perceptron.from_weights([1, 2]), "m")
    assert load("m").w_.tolist() == [1, 2]


@pytest.mark.filterwarnings("ignore:.*gives the target away")
def test_a_checkpoint_that_stays_in_use_does_not_end_the_run(monkeypatch):
    TOWNS.to_csv("towns.csv", index=False)
    monkeypatch.setattr(writing, "_PAUSES", ())
    refuse_to_replace(monkeypatch, [False, *[True] * 1000])
    with pytest.warns(UserWarning, match="checkpoint c could not be updated"):
        result = train_table("towns.csv", "town", model="linear", checkpoint="c")
    assert result.score["accuracy"] > 0.9


@windows_only
def test_a_checkpoint_replaces_a_file_that_a_scanner_holds():
    Checkpoint("c", settings="first")
    before = read_record("c", "checkpoint")
    with Path("c").open("rb") as scanner:
        threading.Timer(0.3, scanner.close).start()
        Checkpoint("c", settings="second")
    assert read_record("c", "checkpoint")["run"] != before["run"]


@windows_only
def test_a_file_that_a_spreadsheet_shows_is_refused_before_any_work(capsys):
    TOWNS.to_csv("towns.csv", index=False)
    Path("m").write_text("earlier")
    winapi = sys.modules["_winapi"]
    others_may_read = 1
    held = winapi.CreateFile(
        "m", winapi.GENERIC_READ, others_may_read, 0, winapi.OPEN_EXISTING, 0, 0
    )
    try:
        assert main(["train", "towns.csv", "--target", "town", "--output", "m"]) == 1
    finally:
        winapi.CloseHandle(held)
    assert capsys.readouterr().err == "rosenblatt: Cannot write m: Permission denied.\n"
