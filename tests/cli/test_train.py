import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from tabular import shop

from rosenblatt import load

FRAME, AMOUNT = shop(300)
LABELLED = FRAME.assign(size=np.where(AMOUNT > 3, "big", "small"))
QUICK = "--model linear --json"


def write(frame, name="data.csv", **options):
    frame.to_csv(name, index=False, **options)


def test_it_says_what_it_did_and_scores_beside_a_guess(command):
    write(LABELLED.assign(size=LABELLED["size"].mask(FRAME.index % 100 == 7)))
    done = command("train data.csv --target size --output m --effort 0.1")
    for said in (
        "300 rows and 8 columns",
        "commas",
        "3 row(s) with no 'size', the first at line 9 of data.csv",
        "classification",
        "2 labels",
        "fold 5 of 5",
    ):
        assert said in done.err
    assert [line.split()[-1] for line in done.err.splitlines() if "left out" in line] == [
        "identifier",
        "constant",
    ]
    for shown in (
        "5-fold",
        "always guessing",
        "accuracy",
        "log loss",
        "AUC",
        "±",
        "precision",
        "big",
    ):
        assert shown in done.out
    assert load("m").source_.rows == 297
    assert done.out.strip() in command("inspect m").out


def test_the_score_matches_fresh_rows(command):
    write(FRAME.assign(amount=AMOUNT))
    frame, amount = shop(2000, seed=1)
    write(frame.assign(amount=amount), "new.csv")
    promised = command(f"train data.csv --target amount --output m {QUICK}").json["score"]
    found = command("evaluate m new.csv --json").json["score"]
    errors = load("m").predict(frame) - amount
    assert [found["rmse"], found["mae"]] == pytest.approx(
        [np.sqrt(np.mean(errors**2)), abs(errors).mean()]
    )
    assert found["baseline"]["rmse"] == pytest.approx(amount.std())
    assert promised["r2"] == pytest.approx(found["r2"], abs=0.06)
    tested = command(f"train data.csv --target amount --test new.csv {QUICK}").json["score"]
    assert tested["rmse"] == found["rmse"]


def noise(rows, copies):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.standard_normal((rows, 150))).add_prefix("x")
    return frame.assign(y=rng.choice(["a", "b"], rows), who=np.arange(rows)).loc[
        np.repeat(range(rows), copies)
    ]


def test_duplicates_and_groups_stay_on_one_side(command):
    write(noise(150, 6).drop(columns="who"))
    assert command(f"train data.csv --target y {QUICK}").json["score"]["accuracy"] < 0.7
    write(noise(150, 6).assign(visit=np.tile(range(6), 150)))
    assert command(f"train data.csv --target y {QUICK}").json["score"]["accuracy"] > 0.9
    assert (
        command(f"train data.csv --target y --split group:who {QUICK}").json["score"]["accuracy"]
        < 0.7
    )


def test_a_key_with_a_flag_is_not_taken_for_a_truth_table(command):
    frame = noise(100, 3)
    write(
        pd.DataFrame(
            {"who": "c" + frame["who"].astype(str), "flag": frame["x0"] > 0, "y": frame["y"]}
        )
    )
    assert command(f"train data.csv --target y {QUICK}").json["score"]["accuracy"] < 0.7


def test_a_truth_table_is_not_taken_for_duplicates(command):
    write(pd.DataFrame({"a": [0, 0, 1, 1] * 50, "b": [0, 1] * 100, "y": [0, 1, 1, 0] * 50}))
    assert command("train data.csv --target y --effort low --json").json["score"]["accuracy"] == 1


def test_ordered_dates_prompt_a_hint_and_a_time_split_takes_the_latest(command):
    frame = FRAME.sort_values("day").assign(y=np.arange(300.0) ** 0.5 * (np.arange(300) < 240))
    write(frame)
    assert "--split time:day" in command(f"train data.csv --target y {QUICK}").err
    done = command(f"train data.csv --target y --split time:day {QUICK}")
    assert "latest" in done.json["score"]["method"]
    assert done.json["score"]["rmse"] > 5
    assert not done.json["warnings"]


@pytest.mark.parametrize(
    ("extra", "warning"),
    [
        ({"y": AMOUNT}, None),
        ({"y": AMOUNT > 3}, None),
        ({"y": AMOUNT, "cube": AMOUNT**3}, "'cube' gives the target away"),
        ({"y": AMOUNT > 3, "tag": np.where(AMOUNT > 3, "p", "q")}, "'tag' gives the target away"),
        ({"y": AMOUNT, "a": AMOUNT[::-1], "b": AMOUNT - AMOUNT[::-1]}, "'a' and 'b' together give"),
        (
            {"y": AMOUNT, "age": [*[-999] * 9, *np.arange(291) % 60]},
            "-999 may be a code for a missing value in 'age'",
        ),
    ],
)
def test_warnings(command, extra, warning):
    write(FRAME.assign(**extra))
    warnings = command(f"train data.csv --target y {QUICK}").json["warnings"]
    assert [warning in each for each in warnings] == [True] * bool(warning)


@pytest.mark.parametrize(
    ("values", "task"),
    [
        ([0, 1], "classification"),
        ([3, 5, 9], "classification"),
        ([0.5, 1.5, 2.25], "regression"),
        (range(30), "regression"),
    ],
)
def test_the_task(command, values, task):
    write(FRAME.assign(y=np.resize(values, 300)))
    assert command(f"train data.csv --target y {QUICK}").json["task"] == task


def test_overruling(command):
    write(
        LABELLED.assign(stars=np.arange(300) % 5),
        header=False,
        sep=":",
        na_rep="absent",
        date_format="%d%m%Y",
    )
    reading = "--no-header --delimiter : --missing absent --date-format %d%m%Y"
    done = command(
        f"train data.csv --target 7 {reading} --drop 5 --drop 3 --kind 8=category --output m --json "
        "--hidden 5,4 --effort low --seed 3 --class-weight big=2"
    )
    kinds = [column["kind"] for column in done.json["columns"].values()]
    assert kinds == [
        "number",
        "number",
        "category",
        "ignore",
        "date",
        "ignore",
        "ignore",
        "category",
    ]
    assert (load("m").random_state, load("m").class_weight) == (3, {"big": 2})
    assert command("inspect m --json").json["layers"][1:] == [5, 4, 1]
    assert len(command("predict m data.csv --json").json) == 300  # it remembers how to read
    assert (
        command(f"train data.csv --target 8 {reading} --task regression {QUICK}").json["task"]
        == "regression"
    )


def test_a_file_as_people_save_it_gives_the_same_model(command):
    frame = LABELLED.rename(columns={"price": "가격", "size": "크기"})
    write(frame)
    messy = frame.to_csv(index=False, sep=";", decimal=",", na_rep="?", date_format="%d/%m/%Y")
    Path("messy.csv").write_bytes(
        ("주문 목록\n\n" + messy.replace(";", " ; ") + "\n;;\n")
        .replace("\n", "\r\n")
        .encode("cp949")
    )
    outputs = set()
    for trained_on in ("data.csv", "messy.csv"):
        command(f"train {trained_on} --target 크기 --output m --effort 0.05")
        outputs |= {
            command(f"predict m {name}").out
            for name in ("data.csv", "messy.csv")[: 1 + (trained_on != "data.csv")]
        }
    assert len(outputs) == 1


def test_every_real_table_trains(command, data_folder):
    warnings = {}
    for entry in json.loads((data_folder / "manifest.json").read_text()):
        drops = [f"--drop={name}" for name in entry["drop"]]
        done = command(
            "train --effort 0.01 --hidden 8 --json",
            data_folder / entry["file"],
            f"--target={entry['target']}",
            *drops,
        ).json
        assert (done["rows"], done["task"]) == (entry["rows"], entry["task"]), entry["file"]
        assert len(done["columns"]) == entry["columns"] - 1 or "agaricus" in entry["file"]
        warnings[entry["file"]] = " ".join(done["warnings"])
    assert "--missing=-200" in warnings["AirQualityUCI.csv"]
    assert not [name for name, said in warnings.items() if "away" in said]
    bikes = command(f"train --target cnt {QUICK}", data_folder / "bike_hour.csv").err
    assert "'casual' and 'registered' together give the target away" in bikes
    command(f"train --target 14 --output m {QUICK}", data_folder / "adult-train.csv")
    assert (
        "unknown to the model: '<=50K.'"
        in command("evaluate m", data_folder / "adult-test.csv", status=1).err
    )
    command(f"train --target 0 --output m {QUICK}", data_folder / "agaricus.txt.train")
    assert (
        command("evaluate m --json", data_folder / "agaricus.txt.test").json["score"]["accuracy"]
        > 0.99
    )
