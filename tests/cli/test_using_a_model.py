import io
import os
import re
import sys
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
from interruptible import command_process
from support import ROOT, problem

from rosenblatt import Autoencoder, MLPRegressor, Perceptron, TableClassifier, save

needs_a_full_disk = pytest.mark.skipif(sys.platform != "linux", reason="/dev/full is Linux's")
NOT_FOUND = "(No such file|The system cannot find|File not found)"  # on Linux, Windows and Wine
CODES = pd.DataFrame(
    {
        "id": [f"{number:04}" for number in range(60)],
        "code": ["007", "7", "x"] * 20,
        "y": ["01", "1.0", "=1+1"] * 20,
    }
)


@pytest.fixture
def trained(command):
    CODES.to_csv("data.csv", index=False)
    command("train data.csv --target y --output m --model logistic")


def as_frame(text):
    return pd.read_csv(io.StringIO(text), dtype=str)


def test_one_row_out_for_each_row_in_as_the_user_spelled_them(command, trained):
    Path("new.csv").write_text("code,id\n007,0001\n7,=cmd()\n\n007,-5\n99,@a\n")
    out = as_frame(command("predict m new.csv --keep id").out)
    assert out.columns.tolist() == [
        "id",
        "prediction",
        "probability_01",
        "probability_1.0",
        "probability_=1+1",
    ]
    assert out["id"].tolist() == ["0001", "'=cmd()", "-5", "'@a"]
    assert out["prediction"].tolist()[:3] == ["01", "1.0", "01"]
    np.testing.assert_allclose(out.iloc[:, 2:].astype(float).sum(axis=1), 1)
    assert as_frame(command("predict m data.csv").out)["prediction"][2] == "'=1+1"
    assert command("predict m data.csv --json").json[2]["prediction"] == "=1+1"


def test_a_threshold(command):
    Path("data.csv").write_text(command("sample").out)
    command("train data.csv --target churned --output m --model logistic")
    out = pd.read_csv(io.StringIO(command("predict m data.csv --threshold 0.2").out))
    assert ((out["prediction"] == "yes") == (out["probability_yes"] >= 0.2)).all()
    plain, eager = (
        command(f"evaluate m data.csv --json {more}").json["score"]["classes"]["yes"]
        for more in ("", "--threshold 0.2")
    )
    assert eager["recall"] > plain["recall"]
    assert eager["precision"] < plain["precision"]


def test_unknown_labels_are_not_scored_as_wrong(command, trained):
    CODES.assign(y=CODES["y"].mask(CODES.index < 6, "other")).to_csv("some.csv", index=False)
    done = command("evaluate m some.csv --json")
    assert "6 row(s) of some.csv have labels unknown to the model: 'other'" in done.err
    assert (done.json["score"]["accuracy"], done.json["score"]["rows"]) == (1, 54)
    CODES.assign(y="other").to_csv("all.csv", index=False)
    assert "unknown to the model" in command("evaluate m all.csv", status=1).err


def test_a_file_with_no_header_may_lack_the_target(command):
    X, y = problem()
    pd.DataFrame(np.column_stack([y, X])).to_csv("data.csv", index=False, header=False)
    pd.DataFrame(X).to_csv("new.csv", index=False, header=False)
    command("train data.csv --target 0 --output m --model perceptron")
    assert command("predict m new.csv").out == command("predict m data.csv").out


def test_a_decimal_mark_is_remembered_only_for_a_like_file(command):
    Path("new.csv").write_text("x;z\n1,500;1\n")
    frame = pd.DataFrame(
        {"x": np.arange(30) / 8, "z": 1, "y": [f"{value / 4} kg" for value in range(30)]}
    )
    frame.to_csv("data.csv", index=False, sep=";", decimal=",")
    command("train data.csv --target y --model linear --output m")
    assert command("predict m new.csv --json").json[0]["prediction"] == pytest.approx(3, abs=0.1)
    frame.to_csv("data.csv", index=False)
    command("train data.csv --target y --model linear --output m")
    assert "--decimal" in command("predict m new.csv", status=1).err


def test_kept_cells_are_as_written_and_a_row_of_missing_values_is_a_row(command):
    Path("data.csv").write_text(
        "x,z,y\n" + "".join(f'"{n},{n + 100}",{n % 3},{n}\n' for n in range(1, 30))
    )
    command("train data.csv --target y --decimal , --missing -999 --model linear --output m")
    Path("new.csv").write_text('id,x,z\n1.234,"3,103",0\n-999,"9,109",0\n')
    rows = command("predict m new.csv --keep id --json").json
    assert [(row["id"], round(row["prediction"])) for row in rows] == [("1.234", 3), ("-999", 9)]
    Path("new.csv").write_text("x,z\n1,2\n,\n\n3,1\n")
    assert len(command("predict m new.csv --json").json) == 3


def test_classes_that_are_numbers_go_by_value(command):
    labels = ["2", "10", "2", "10", "2.0", "10.0", "-"] * 9
    pd.DataFrame({"x": [len(label.removesuffix(".0")) for label in labels], "y": labels}).to_csv(
        "data.csv", index=False
    )
    assert (
        "Left out 9 row(s)" in command("train data.csv --target y --model logistic --output m").err
    )
    first = command("predict m data.csv --threshold 0 --json").json[0]
    assert (list(first), first["prediction"]) == (
        ["prediction", "probability_2", "probability_10"],
        10,
    )
    assert command("evaluate m data.csv --json").json["score"]["accuracy"] == 1


def test_models_saved_from_python(command):
    X, y = problem()
    frame = pd.DataFrame(X).add_prefix("x")
    frame.assign(y=y).to_csv("data.csv", index=False)
    for model, rows in [
        (Perceptron(), frame),
        (MLPRegressor(), X),
        (TableClassifier(model="logistic"), frame),
        (TableClassifier(model="logistic"), X),
    ]:
        save(model.fit(rows, y), "m")
        predicted = [
            row["prediction"] for row in command("predict m data.csv --keep y --json").json
        ]
        np.testing.assert_allclose(predicted, model.predict(rows))
        score = command("evaluate m data.csv --target y --json").json["score"]
        assert score.get("accuracy", score.get("r2")) == pytest.approx(model.score(rows, y))
        assert command("inspect m --json").json["estimator"] == type(model).__name__
        classes = command("export m --output m.onnx --json").json["classes"]
        assert classes == list(map(str, getattr(model, "classes_", ())))
        onnx.checker.check_model("m.onnx")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train data.csv --target Y --output m", "no column 'Y'. Did you mean 'y'"),
        ("train data.csv --target y --drop cod --output m", "Did you mean 'code'"),
        ("train data.csv --target y --kind code=colour --output m", "'number', 'category'"),
        ("train data.csv --target y --task regression --output m", "must be numbers"),
        ("train data.csv --target y --output data.csv", "also an input"),
        ("train data.csv --target y --output no/m", "folder does not exist"),
        ("train data.csv --target id --output m", "different in nearly every row"),
        ("train data.csv --target y --hidden 900000,900000 --output m", "GB of memory"),
        ("train data.csv --target y --date-format %d%d --output m", "date_format"),
        (
            "train absent.csv --target y --output m",
            f"absent.csv: {NOT_FOUND}",
        ),
        ("predict m data.csv --keep idd --output out", "Did you mean 'id'"),
        ("predict m data.csv --threshold 0.5 --output out", "two classes"),
        pytest.param(
            "predict m data.csv --output /dev/full", "No space left", marks=needs_a_full_disk
        ),
        ("predict data.csv data.csv --output out", "not a Rosenblatt model"),
        ("predict cut data.csv --output out", "truncated"),
        ("export cut --output out", "truncated"),
    ],
)
def test_a_failure_is_one_line_and_loses_nothing(command, trained, line, message):
    Path("cut").write_bytes(Path("m").read_bytes()[:-5])
    Path("out").write_text("earlier")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = command(line, status=1)
    assert re.match(f"rosenblatt: .*{message}", done.err.splitlines()[-1])
    assert not done.out
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_too_many_classes(command):
    pd.DataFrame({"x": np.arange(3000) % 7, "y": [f"c{number}" for number in range(3000)]}).to_csv(
        "data.csv", index=False
    )
    assert "3,000 classes; the limit is 1,000" in command("train data.csv --target y", status=1).err


def test_ctrl_c_in_a_real_process(command, trained):
    before = Path("m").read_bytes()
    with command_process("train data.csv --target y --output m --effort 1e6") as training:
        while "fold 1" not in training.stderr.readline():
            assert training.poll() is None
        training.press_ctrl_c()
        assert (training.stderr.read(), training.wait()) == ("rosenblatt: interrupted\n", 130)
    assert Path("m").read_bytes() == before


@needs_a_full_disk
def test_a_full_disk_in_a_real_process(command, trained):
    with (
        Path("/dev/full").open("w") as full,
        command_process("predict m data.csv", stdout=full) as predicting,
    ):
        assert predicting.stderr.read().splitlines()[1:] == [
            "rosenblatt: standard output: No space left on device"
        ]
        assert predicting.wait() == 1


@pytest.mark.parametrize("page", ["README.md", "docs/commands.md", "docs/large-data.md"])
def test_the_documented_commands_run(command, page):
    lines = re.findall(
        r"^rosenblatt ([^>\n]*)(?:> (\S+))?$", (ROOT / page).read_text("utf-8"), re.MULTILINE
    )
    assert len(lines) >= 3
    for line, destination in lines:
        Path(destination or os.devnull).write_text(command(line).out, "utf-8")


def test_an_autoencoder_is_described_as_reconstructing(command):
    save(Autoencoder(2, max_iter=1, random_state=0).fit(np.eye(4)), "m")
    assert command("inspect m --json").json["task"] == "reconstruction"
