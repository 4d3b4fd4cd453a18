"""The target's labels and unit, and the event that a threshold is for."""

import io

import numpy as np
import pandas as pd
import pytest

from rosenblatt import MLPClassifier, load, read_table, save

TRAIN = "train t.csv --target y --model linear --output m"


def write(labels, name="t.csv", rows=30):
    y = np.repeat(labels, rows)
    pd.DataFrame({"x": np.linspace(0, 1, len(y)), "y": y}).to_csv(name, index=False)


def predictions(command, more=""):
    out = command(f"predict m t.csv {more}").out
    return pd.read_csv(io.StringIO(out), dtype={"prediction": str}, keep_default_na=False)


@pytest.mark.parametrize(
    ("labels", "options", "classes"),
    [
        (["0", "1"], "", [0, 1]),
        (["2.0", "10.0"], "", [2, 10]),
        (["FALSE", "TRUE"], "", [False, True]),
        (["0.5", "1.5", "2.5"], "--task classification", [0.5, 1.5, 2.5]),
        (["01", "02"], "", ["01", "02"]),
        (["1.1", "1.10", "1.2"], "", ["1.1", "1.10", "1.2"]),
        (["EMEA", "LATAM", "NA"], "", ["EMEA", "LATAM", "NA"]),
    ],
)
@pytest.mark.parametrize("memory", ["9GB", "1kB"])
def test_labels_have_the_type_that_read_table_gives(command, labels, options, classes, memory):
    write(labels)
    command(f"{TRAIN} {options} --memory {memory}")
    model, table = load("m"), read_table("t.csv")
    assert [(type(each), each) for each in model.classes_.tolist()] == [
        (type(each), each) for each in classes
    ]
    assert (model.predict(table) == table["y"]).mean() > 0.8
    assert predictions(command)["prediction"].unique().tolist() == labels
    assert command("predict m t.csv --json").json[0]["prediction"] == classes[0]
    assert command("evaluate m t.csv --json").json["score"]["rows"] == len(table)


def test_it_says_what_na_is_and_may_be_overruled(command):
    for labels, option, said, has_na in [
        (["EU", "US", "NA"], "", "give --missing NA", True),
        (["EU", "US", "NA"], "--missing NA", "Left out 30", False),
        (["no", "yes", "NA"], "", "has 'NA'. If that is a class, give it to --not-missing", False),
        (["no", "yes", "NA"], "--not-missing NA", "3 labels", True),
    ]:
        write(labels)
        assert said in command(f"{TRAIN} {option}").err
        assert ("NA" in load("m").classes_) == has_na
        assert command("evaluate m t.csv --json").json["score"]["rows"] == 60 + 30 * has_na


def test_labels_in_another_case_match_unless_training_had_both(command):
    write(["no", "yes"])
    write(["NO", "Yes"], "other.csv")
    command(TRAIN)
    assert command("evaluate m other.csv --json").json["score"]["accuracy"] > 0.9
    write(["no", "yes", "Yes"])
    assert "'Yes' and 'yes' are taken for different classes" in command(TRAIN).err


@pytest.mark.parametrize(("own", "other"), [("{} km", "{} mi"), ("£{}", "${}")])
def test_the_unit_of_the_target_is_remembered(command, own, other):
    for name, form in (("t.csv", own), ("other.csv", other), ("bare.csv", "{}")):
        write([form.format(value + 0.5) for value in range(40)], name, 1)
    command(TRAIN)
    assert command("evaluate m bare.csv --json").json["score"]["r2"] > 0.99
    assert "line 2 of other.csv" in command("evaluate m other.csv", status=1).err


@pytest.mark.parametrize(
    ("rare", "common", "option", "event"),
    [
        ("default", "paid", "", "default"),
        ("spam", "ham", "", "spam"),
        ("No", "Yes", "", "Yes"),
        ("0", "1", "", "1"),
        ("False", "True", "", "True"),
        ("1", "2", "", "1"),
        ("default", "paid", "--positive PAID", "paid"),
    ],
)
def test_the_threshold_is_for_the_event(command, rare, common, option, event):
    write([rare, common, rare, common, common, common, common])
    command(TRAIN)
    out = predictions(command, f"--threshold 0.7 {option}")
    assert ((out["prediction"] == event) == (out[f"probability_{event}"] >= 0.7)).all()
    recall = command(f"evaluate m t.csv --threshold 0 {option} --json").json["score"]["classes"]
    assert recall[event]["recall"] == 1


def test_a_network_from_python_knows_its_rarer_class(command):
    write(["fraud", "sound", "sound"])
    table = read_table("t.csv")
    save(MLPClassifier(max_iter=2).fit(table[["x"]], table["y"]), "m")
    assert set(predictions(command, "--threshold 0")["prediction"]) == {"fraud"}
    assert "classes are" in command("predict m t.csv --threshold 0 --positive z", status=1).err
    assert "no effect without" in command("predict m t.csv --positive fraud", status=1).err


def test_a_second_target_is_an_error(command):
    write(["a", "b"])
    assert "only once" in command("train t.csv --target y --target x", status=2).err


def test_drift_is_reported_once_for_the_whole_file(command, small_buffers):
    write(["a", "b"], rows=1000)
    command(TRAIN)
    table = read_table("t.csv")
    table.assign(x=table["x"].where(table.index < 400, 9)).to_csv("new.csv", index=False)
    table.assign(x=table["x"].where(table.index < 1400, 9)).to_csv("some.csv", index=False)
    for verb in ("predict", "evaluate"):
        assert command(f"{verb} m new.csv").err.count("80% are outside the training range") == 1
        assert "Warning" not in command(f"{verb} m some.csv").err
