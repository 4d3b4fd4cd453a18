"""A tab's requests, without the browser."""

import base64
import json
import re

import numpy as np
import pandas as pd
import pytest

from rosenblatt import load
from rosenblatt.playground.session import Session
from rosenblatt.playground.settings import GATES, SHAPES

TRICKY = '"""\'\nraise SystemExit # \\'
ROWS = pd.DataFrame({"키": 150.0 + np.arange(60), TRICKY: np.arange(60) * 7 % 13 / 1000})
TABLE = ROWS.assign(
    size=ROWS["키"] * 100.5, kind=np.array(["가", "'b'", '"c\\'])[np.arange(60) // 20]
)


class Tab:
    def __init__(self, **settings):
        self.session, self.settings = Session(), {}
        if settings.get("data") == "file":
            self.settings = settings | {"across": "키", "up": self.upload(TABLE)["settings"]["up"]}
        self.configure(**settings)

    def ask(self, kind, **fields):
        return json.loads(
            json.dumps(self.session.answer({"type": kind, **fields}), allow_nan=False)
        )

    def configure(self, **changes):
        self.settings |= changes
        reply = self.ask("configure", settings=self.settings)
        assert "notice" not in reply
        return reply

    def upload(self, table):
        contents = table if isinstance(table, bytes) else table.to_csv(index=False).encode()
        return self.ask(
            "upload", name="t.csv", contents=base64.b64encode(contents).decode(), settings={}
        )

    def repeated(self):
        """The exported script's variables, once its weights have proved to be the page's."""
        reply, variables = self.ask("python"), {}
        exec(reply["python"], variables)
        model = variables["model"]
        if hasattr(model, "w_"):
            layers = [np.atleast_2d(model.w_).T]
        else:
            layers = map(np.vstack, zip(model.intercepts_, model.coefs_, strict=True))
        assert [layer.tolist() for layer in layers] == reply["frame"]["weights"]
        return variables


RUNS = [
    {"model": "perceptron", "data": "xor", "noise": 0},
    {"model": "perceptron", "data": "file", "target": "kind"},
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
    else:
        assert ours.tolist() == scaled.tolist()


@pytest.mark.parametrize(
    "settings",
    [
        {"model": "perceptron"},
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
            weight = layers[layer][2 if "model" in settings else source][0]
            assert shown == pytest.approx(weight, rel=1e-3)
    assert checked >= 45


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
        ("configure", {"settings": {"points": "0_0_0," * 201}}, "at most 200 points"),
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
    assert "two columns of numbers" in tab.upload(TABLE[["키", "kind"]])["notice"]
    assert "No column" in tab.upload(ROWS.assign(name=[f"n{row}" for row in range(60)]))["notice"]
    assert "1 with missing values" in tab.upload(TABLE.mask(TABLE == 150))["scene"]["note"]
