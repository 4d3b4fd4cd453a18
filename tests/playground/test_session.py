"""A tab's requests, without the browser."""

import base64
import gzip
import re

import numpy as np
import pandas as pd
import pytest
from tabs import ROWS, TABLE, Tab

from rosenblatt import load
from rosenblatt.playground.presets import PRESETS
from rosenblatt.playground.settings import GATES, SHAPES

RUNS = [
    {"model": "perceptron", "data": "xor", "noise": 0},
    {"model": "perceptron", "data": "file", "target": "kind"},
    {"model": "adaline", "data": "moons", "solver": "sgd"},
    {"model": "adaline", "data": "file", "target": "kind"},
    {"model": "logistic", "data": "blobs", "classes": 4, "solver": "momentum"},
    {"data": "spirals", "dropout": 0.2, "alpha": 0.1, "batch": 2000},
    {"data": "hill", "solver": "sgd", "activation": "gelu", "hidden": "3,3"},
    {"data": "hand", "points": "0_1_0,1_0_1,2_2_1", "classes": 3, "hidden": "2"},
    {"data": "file", "target": "size"},
    {"data": "file", "target": "kind"},
]


@pytest.mark.parametrize("settings", RUNS, ids=str)
@pytest.mark.parametrize("edits_first", [False, True])
def test_the_exported_python_gives_the_same_bits(settings, edits_first):
    tab = Tab(**settings)
    tab.repeated()
    if edits_first:
        tab.ask("edit", place=[0, 0, 0], value="0.25")
    for stride in ("row", "row", "epoch", "epoch", "row"):
        tab.ask(stride)
    tab.configure(rate=0.03, batch=7)
    tab.ask("play", epochs=3)
    tab.ask("edit", place=[0, 2, 0], value="-1.5")
    for move in ("reset", "undo"):
        tab.ask(move)
    assert tab.ask("row")["frame"]["epoch"] >= 3
    tab.repeated()


@pytest.mark.parametrize("settings", [run for run in RUNS if run["data"] == "file"], ids=str)
def test_the_model_file_takes_the_files_own_columns(settings, tmp_path):
    tab = Tab(**settings)
    for _ in range(5):
        tab.ask("epoch")
    (tmp_path / "model").write_bytes(base64.b64decode(tab.ask("model")["model"]))
    script = tab.repeated()
    raw = pd.DataFrame(script["rows"], columns=script["columns"])
    ours, scaled = (
        load(tmp_path / "model").predict(raw.iloc[:, :2]),
        script["model"].predict(script["X"]),
    )
    if settings["target"] == "size":
        np.testing.assert_allclose(ours, scaled * raw["size"].std(ddof=0) + raw["size"].mean())
    elif settings.get("model") == "adaline":
        assert ours.tolist() == np.unique(raw["kind"])[scaled.argmax(axis=1)].tolist()
    else:
        assert ours.tolist() == scaled.tolist()


@pytest.mark.parametrize(
    "settings",
    [
        {"model": "perceptron"},
        {"model": "adaline", "solver": "sgd"},
        {"model": "adaline", "solver": "momentum", "classes": 3},
        {"solver": "sgd", "alpha": 0.5},
        {"solver": "momentum", "classes": 3},
        {"solver": "adam", "data": "wave"},
    ],
    ids=str,
)
def test_the_rules_arithmetic_is_right(settings):
    tab, checked = Tab(hidden="3,2", batch=3, rate=0.1, rows=30, **settings), 0
    for stride in ("row", "row", "epoch"):
        layers = tab.ask(stride)["frame"]["weights"]
        for layer, source in np.ndindex(len(layers), 3):
            rule = tab.ask("select", place=[layer, source, 0])["frame"]["rule"]
            for line in filter(lambda line: line["numbers"], rule["lines"]):
                text = f"{line['numbers']}, {line['result']}".translate(str.maketrans("−×", "-*"))
                worked, shown = eval(re.sub(r"√(\S+)", r"\1**0.5", text).replace("²", "**2"))
                assert worked == pytest.approx(shown, rel=2e-3, abs=2e-4), line
                checked += 1
            weight = layers[layer][2 if settings.get("model") == "perceptron" else source][0]
            assert shown == pytest.approx(weight, rel=1e-3)
    assert checked >= (27 if settings.get("model") == "adaline" else 45)


def test_dropout_is_a_factor_apart_from_the_slope():
    tab, kept = Tab(hidden="3", dropout=0.5, solver="sgd"), []
    tab.ask("select", place=[0, 1, 0])
    for _ in range(12):
        frame = tab.ask("python")["frame"]
        rule = tab.ask("row")["frame"]["rule"]
        assert rule["lines"][0]["formula"].startswith("keep·slope·")
        assert "1 / (1 − 0.5) = 2" in rule["note"]
        keep, slope, _ = rule["lines"][0]["numbers"].split(" × ", 2)
        kept.append(keep)
        if keep == "2":
            inputs = [1, *tab.repeated()["X"][rule["rows"][0]]]
            net = np.dot(inputs, np.array(frame["weights"][0])[:, 0])
            assert float(slope) == pytest.approx(1 - np.tanh(net) ** 2, rel=2e-3)
    assert set(kept) == {"0", "2"}


def test_rounding_is_explained_where_it_shows_and_only_there():
    for rate, first_speck in ((0.1, 15), (0.5, None)):
        tab = Tab(data="nand", noise=0, model="perceptron", rate=rate)
        rules = [tab.ask("row")["frame"]["rule"] for _ in range(30)]
        assert all(bool(rule["note"]) == ("e−1" in str(rule["lines"])) for rule in rules)
        if first_speck:
            assert "5.551e−17 is 0, and the answer is −1" in rules[first_speck - 1]["note"]
        else:
            assert not any(rule["note"] for rule in rules)


def played(preset, epochs, **changes):
    tab = Tab(**PRESETS[preset].settings.texts() | changes)
    frame = tab.ask("epoch")["frame"]
    while frame["epoch"] < epochs and not frame["isOver"]:
        frame = tab.ask("play", epochs=epochs - frame["epoch"])["frame"]
    return frame


@pytest.mark.parametrize("seconds", [1, 10, 20])
def test_vanishing_and_relu_go_on_differing(seconds):
    epochs = seconds * PRESETS["relu"].settings.speed
    faded, cured = (played(name, epochs) for name in ("vanishing", "relu"))
    assert cured["gradients"][0] > 30 * faded["gradients"][0]
    assert cured["losses"][0] < 0.68 < faded["losses"][0]


def test_adaline_descends_half_the_squared_error_and_diverges_at_a_high_rate():
    tab = Tab(**PRESETS["adaline"].settings.texts())
    script, before = tab.repeated(), tab.ask("python")["frame"]
    rows, weights = np.insert(script["X"], 0, 1, axis=1), np.ravel(before["weights"])
    errors = rows @ weights - script["y"]
    assert set(script["y"]) == {-1, 1}
    assert before["losses"][0] == pytest.approx(np.mean(errors**2) / 2)
    after = np.ravel(tab.ask("row")["frame"]["weights"])
    assert after == pytest.approx(weights - 0.1 * errors[0] * rows[0])
    assert "diverged" in played("adaline", 50, rate=1)["status"]["text"]


@pytest.mark.parametrize("data", [*GATES, *SHAPES])
def test_every_data_set_can_be_learned(data):
    tab = Tab(data=data)
    while (frame := tab.ask("play", epochs=300)["frame"])["epoch"] < 300:
        pass
    assert min(frame["scores"]) > 0.93


@pytest.mark.parametrize(
    ("kind", "fields", "cause"),
    [
        ("configure", {"settings": {"hidden": "33"}}, "1 to 32 units"),
        ("configure", {"settings": {"hidden": "1," * 9}}, "1 to 8 sizes"),
        ("configure", {"settings": {"rows": "1000000"}}, "10 to 1,000"),
        ("configure", {"settings": {"rate": "nan"}}, "'rate' must be a number"),
        ("configure", {"settings": {"points": "1_2"}}, "x_y_class"),
        ("configure", {"settings": {"points": "0_nan_1"}}, "within ±3"),
        ("configure", {"settings": {"points": "0_0_8"}}, "8 classes"),
        (
            "configure",
            {"settings": {"points": "0_0_0," * 201}},
            "holds at most 200 points. Remove one",
        ),
        ("configure", {"settings": {"batch": "2.5"}}, "a whole number"),
        ("configure", {"settings": {"solver": "lbfgs"}}, "one of 'sgd'"),
        ("edit", {"place": [0, 9, 0], "value": "1"}, "no such weight"),
        ("edit", {"place": [0, 0, 0], "value": "inf"}, "within"),
        ("play", {"epochs": "many"}, "does not understand"),
    ],
)
def test_a_refused_request_changes_nothing(kind, fields, cause):
    tab = Tab()
    before = tab.ask("epoch")["frame"]
    reply = tab.ask(kind, **fields)
    assert cause in reply["notice"]
    assert reply["frame"] == before


def test_files_that_cannot_be_used():
    tab = Tab()
    assert "Cannot read t.csv" in tab.upload(b"")["notice"]
    assert "limit is 5 MB" in tab.upload(b"1,2,3\n" * 900_000)["notice"]
    assert "two columns of numbers" in tab.upload(TABLE[["키", "kind"]])["question"]["text"]
    named = ROWS.assign(name=[f"n{row}" for row in range(60)])
    assert "No column" in tab.upload(named)["question"]["text"]
    assert "once unpacked" in tab.upload(gzip.compress(b"1,2,3\n" * 9_000_000))["notice"]
    assert "1 with missing values" in tab.upload(TABLE.mask(TABLE == 150))["scene"]["note"]
