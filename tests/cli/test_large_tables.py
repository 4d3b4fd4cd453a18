"""The commands on tables that are streamed, on folders, and with checkpoints."""

import io
import os
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from interruptible import command_process
from tabular import shop

from rosenblatt import load
from rosenblatt.storage.models import read_record

FRAME, AMOUNT = shop(4000)
FRAME = FRAME.drop(columns="review")
LABELLED = FRAME.assign(size=np.where(AMOUNT > 3, "big", "small"))
STREAMED = "--memory 100kB --model linear --json"


def write(frame, name="data.csv"):
    frame.to_csv(name, index=False)


def test_a_streamed_table_scores_as_it_does_in_memory(command, small_buffers):
    write(FRAME.assign(y=np.where(FRAME.index % 1000 == 7, np.nan, AMOUNT)).sort_values("price"))
    whole = command("train data.csv --target y --model linear --json").json
    done = command(f"train data.csv --target y {STREAMED} --output m --report r.html")
    assert (whole["streamed"], done.json["streamed"]) == (False, True)
    assert "Left out 4 row(s) with no 'y', the first at line" in done.err
    for fact in ("rows", "rows_without_target", "columns", "task", "reading"):
        assert done.json[fact] == whole[fact]
    assert done.json["score"]["r2"] == pytest.approx(whole["score"]["r2"], abs=0.04)
    assert done.json["score"]["method"] == whole["score"]["method"]
    assert "The columns that matter" in Path("r.html").read_text("utf-8")
    assert load("m").source_.rows == 3996


def test_a_few_held_out_rows_are_not_trained_again_for(command, monkeypatch):
    monkeypatch.setattr("rosenblatt.tables.holdout.MOST_HELD_OUT", 40)
    monkeypatch.setattr("rosenblatt.tables.holdout.ENOUGH_EVENTS", 5)
    monkeypatch.setattr("rosenblatt.tables.holdout._SMALL_TABLE", 1000)
    write(LABELLED)
    done = command(f"train data.csv --target size {STREAMED}")
    assert "Keeping the first model" in done.err
    assert done.json["rows"] + done.json["score"]["rows"] == 4000


def test_a_table_that_fits_is_not_streamed_for_its_features(command):
    write(LABELLED[["price", "size"]].assign(**{f"x{n}": AMOUNT.round(2) + n for n in range(5)}))
    done = command("train data.csv --target size --memory 9MB --model linear --json")
    assert not done.json["streamed"]  # they are expanded a part at a time


def test_streamed_splits_keep_their_promises(command, monkeypatch):
    monkeypatch.setattr("rosenblatt.streaming.budget.Budget.block", 200_000)
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.standard_normal((100, 12))).add_prefix("x")
    noise = noise.assign(y=rng.choice(["a", "b"], 100), who=range(100)).loc[np.tile(range(100), 20)]

    def score(frame, more=""):
        write(frame)
        return command(f"train data.csv --target y {STREAMED} {more}").json["score"]

    assert score(noise.drop(columns="who"))["accuracy"] < 0.8
    visits = noise.assign(visit=rng.random(2000))
    assert score(visits)["accuracy"] > 0.95
    assert score(visits, "--split group:who")["accuracy"] < 0.8
    later = score(FRAME.assign(y=AMOUNT + 50 * (FRAME["day"] > "2025-08")), "--split time:day")
    assert "latest" in later["method"]
    assert later["rmse"] > 30
    grid = pd.DataFrame({"a": ["p", "q"] * 500, "y": ["yes", "no"] * 500})
    assert score(grid)["accuracy"] == 1


def test_predict_and_evaluate_do_not_depend_on_blocks_or_files(command, request):
    write(LABELLED)
    command("train data.csv --target size --model logistic --output m")
    lines = ["predict m {} --keep order_id", "predict m {} --json", "evaluate m {} --json"]
    expected = [command(line.format("data.csv")) for line in lines]
    request.getfixturevalue("small_buffers")
    Path("parts").mkdir()
    write(LABELLED[:1500], "parts/9.csv")
    write(LABELLED[:0], "parts/10.csv")
    LABELLED[1500:].iloc[:, ::-1].to_parquet("parts/11.parquet")
    for name in ("data.csv", "parts"):
        as_csv, as_json, scored = (command(line.format(name)) for line in lines)
        assert (as_csv.out, as_json.json) == (expected[0].out, expected[1].json)
        for metric in ("rows", "accuracy", "log_loss", "auc"):
            assert scored.json["score"][metric] == pytest.approx(expected[2].json["score"][metric])
    assert len(pd.read_csv(io.StringIO(as_csv.out))) == 4000
    assert "4,000 rows and 7 columns from 3 file(s) in parts" in scored.err
    assert "also an input" in command("predict m parts --output parts/9.csv", status=1).err
    assert command(f"train parts --target size {STREAMED}").json["rows"] == 4000


@pytest.mark.parametrize("memory", ["100kB", "9GB"])
def test_a_bad_row_is_named_by_file_and_line(command, small_buffers, monkeypatch, memory):
    monkeypatch.setattr("rosenblatt.streaming.survey._SAMPLE_ROWS", 200)
    Path("parts").mkdir()
    table, train = (
        FRAME.assign(y=AMOUNT),
        f"train parts --target y --model linear --memory {memory}",
    )
    write(table[:1000], "parts/a.csv")
    command(f"{train} --output m")
    Path("out").write_text("earlier")
    write(
        table.assign(price=table["price"].astype(object).mask(table.index == 3456, "oops")),
        "parts/b.csv",
    )
    assert (
        f"line 3458 of parts{os.sep}b.csv has 'oops'"
        in command("predict m parts --output out", status=1).err
    )
    assert Path("out").read_text() == "earlier"
    assert (
        f"'oops' at line 3458 of parts{os.sep}b.csv is taken for a missing value"
        in command(f"{train} --output m").err
    )
    command("predict m parts --output out")
    write(
        table.assign(y=table["y"].astype(object).mask(table.index == 3456, "oops")), "parts/b.csv"
    )
    assert f"line 3458 of parts{os.sep}b.csv has 'oops'" in command(train, status=1).err
    write(table.rename(columns={"colour": "color"}), "parts/b.csv")
    assert (
        f"b.csv disagree with those of parts{os.sep}a.csv: it lacks 'colour'"
        in command(train, status=1).err
    )


@pytest.mark.parametrize("memory", ["1kB", "9GB"])
def test_a_file_that_was_split_with_one_header(command, memory):
    Path("parts").mkdir()
    table = pd.DataFrame({"a": AMOUNT[:400], "b": ["y", "n"] * 200, "y": AMOUNT[:400] > 3})
    write(table[:200], "parts/aa")
    table[200:].to_csv("parts/ab", index=False, header=False)
    train = f"train parts --target y --model linear --memory {memory} --json"
    assert command(f"{train} --output m").json["rows"] == 400
    assert command("evaluate m parts --json").json["score"]["rows"] == 400
    assert "part of the table" in command(f"{train} --checkpoint parts/c", status=1).err


def test_a_checkpoint_knows_the_columns_that_folders_name(command):
    LABELLED[:90].to_parquet("parts", partition_cols=["member"])
    train = "train parts --target size --model linear --checkpoint c"
    assert ["Resuming" in command(train).err for _ in range(2)] == [False, True]
    Path("parts/member=true").rename("parts/member=yes")
    assert "Resuming" not in command(train).err


def training(line, **options):
    return command_process(f"train {line}", stdout=subprocess.DEVNULL, **options)


@pytest.mark.parametrize("memory", ["100kB", "9GB"])
@pytest.mark.slow
def test_a_run_that_is_killed_resumes_to_the_same_file(command, memory):
    write(LABELLED)
    line = f"data.csv --target size --hidden 16 --effort 0.5 --memory {memory}"
    command(f"train {line} --output alone")
    with training(f"{line} --output resumed --checkpoint c") as process:
        while not (Path("c").exists() and read_record("c", "checkpoint")["records"]):
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    assert not Path("resumed").exists()
    assert (
        "unfinished run with other settings"
        in command(f"train {line} --seed 1 --checkpoint c", status=1).err
    )
    assert "Resuming from c" in command(f"train {line} --output resumed --checkpoint c").err
    assert Path("resumed").read_bytes() == Path("alone").read_bytes()
    write(LABELLED[:100])
    assert (
        "Resuming" not in command("train data.csv --target size --model linear --checkpoint c").err
    )


def test_a_checkpoint_never_replaces_another_file(command):
    write(LABELLED[:100])
    command("train data.csv --target size --model linear --output m")
    before = Path("m").read_bytes()
    assert (
        "not a Rosenblatt checkpoint"
        in command("train data.csv --target size --checkpoint m", status=1).err
    )
    assert Path("m").read_bytes() == before
    assert (
        "both name"
        in command("train data.csv --target size --checkpoint n --output n", status=1).err
    )


@pytest.mark.slow
def test_a_full_disk_for_the_rows_is_named(command, monkeypatch, tmp_path):
    resource = pytest.importorskip("resource", reason="Windows has no limit on a file's size")
    write(LABELLED)
    monkeypatch.setenv("TMPDIR", str(tmp_path))

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    command(f"train data.csv --target size {STREAMED}")  # so that nothing is left to compile
    with training(f"data.csv --target size {STREAMED}", preexec_fn=little_room) as process:
        last = process.stderr.read().splitlines()[-1]
    assert last.startswith(f"rosenblatt: {tmp_path}: ")
    assert "TMPDIR" in last
    assert [path.name for path in tmp_path.iterdir()] == ["data.csv"]
