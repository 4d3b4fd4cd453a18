"""A file that `train` reads opens in the page, and the page's model predicts it."""

import base64
import gzip
import io
import json
import shlex

import numpy as np
import pandas as pd
import pytest
from tabs import MEASURES, Tab

from rosenblatt import train_table
from rosenblatt.cli.main import main
from rosenblatt.playground.reading import in_page_words


def text(table, **options):
    return table.to_csv(index=False, **options).encode()


def with_cell(value, column="a"):
    return MEASURES.assign(
        **{column: MEASURES[column].astype(object).mask(MEASURES.index == 3, value)}
    )


def with_cover():
    with pd.ExcelWriter(book := io.BytesIO()) as writer:
        pd.DataFrame({"Survey": ["By", "On"], "2020": ["us", "paper"]}).to_excel(
            writer, sheet_name="Cover", index=False
        )
        MEASURES.to_excel(writer, sheet_name="Data", index=False)
    return book.getvalue()


DAYS = [f"0{row % 9 + 1}/0{row % 7 + 1}/2020" for row in range(80)]
# Each file, the reading options that it is given, and the rows that lack a number.
FILES = {
    "gap": (text(with_cell(None)), {}, [3]),
    "word": (text(with_cell("pending")), {}, [3]),
    "units": (text(MEASURES.assign(a=MEASURES["a"].astype(str) + " kg")), {}, []),
    "dates": (text(MEASURES.assign(day=DAYS)), {}, []),
    "commas": (text(MEASURES, sep=";", decimal=","), {}, []),
    "packed": (gzip.compress(text(MEASURES)), {}, []),
    "code": (text(with_cell(-200)), {"missing": "-200"}, [3]),
    "no names": (text(MEASURES, header=False), {"header-rows": "0"}, []),
    "cover": (with_cover(), {"sheet": "Data"}, []),
    "regression": (text(with_cell(None).assign(kind=MEASURES["a"] * MEASURES["b"])), {}, [3]),
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("model", ["mlp", "adaline"])
def test_the_saved_model_predicts_the_file(name, model, tmp_path, monkeypatch, capsys):
    (contents, form, gaps), tab = FILES[name], Tab(model=model)
    opened = tab.upload(contents, **form)
    assert len(opened["scene"]["points"]) == 80 - len(gaps)
    for _ in range(20):
        frame = tab.ask("epoch")["frame"]
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_bytes(contents)
    (tmp_path / "playground.model").write_bytes(base64.b64decode(tab.ask("model")["model"]))
    _, verb, *words = shlex.split(opened["file"]["command"])
    assert main([verb, *words, "--output", "out.csv"]) == 0
    written = pd.read_csv("out.csv")
    assert len(written) == 80
    assert np.flatnonzero(written.isna().any(axis=1)).tolist() == gaps
    assert written.iloc[gaps].isna().all(axis=None)
    assert ("1 row(s) lack a number" in capsys.readouterr().err) == bool(gaps)
    assert main(["evaluate", *words, "--target", opened["settings"]["target"], "--json"]) == 0
    assert f"on {80 - len(gaps)} rows" in json.dumps(json.loads(capsys.readouterr().out))
    if name != "regression":
        training = opened["scene"]["training"]
        right = np.dot(frame["scores"], [training, 80 - len(gaps) - training])
        assert (written["prediction"] == MEASURES["kind"]).sum() == round(right)


@pytest.mark.parametrize("options", [[], ["--top", "80"]])
def test_json_has_nulls_for_a_row_with_a_gap(options, tmp_path, capsys):
    (tab := Tab()).upload(table := with_cell(None))
    (model := tmp_path / "m").write_bytes(base64.b64decode(tab.ask("model")["model"]))
    (path := tmp_path / "t.csv").write_bytes(text(table))
    assert main(["predict", str(model), str(path), "--json", *options]) == 0
    rows = json.loads(capsys.readouterr().out)
    blanks = [place for place, row in enumerate(rows) if row["probability_low"] is None]
    assert blanks == [79 if options else 3]
    assert rows[blanks[0]]["prediction"] is None
    path.write_bytes(text(table.assign(a="none of them")))
    assert main(["predict", str(model), str(path)]) == 1
    assert "line 2 of" in capsys.readouterr().err


def test_a_cover_sheet_and_a_row_of_units_are_asked_about():
    assert Tab().upload(with_cover())["question"]["options"] == ["sheet"]
    lines = text(MEASURES).splitlines(keepends=True)
    contents, tab = b"".join([lines[0], b"kg,cm,\n", *lines[1:]]), Tab()
    question = tab.upload(contents)["question"]
    assert "header-rows" in question["options"]
    assert "--" not in question["text"]
    assert len(tab.upload(contents, **{"header-rows": "2"})["scene"]["points"]) == 80


def test_a_second_file_keeps_the_columns_only_if_they_suit_it():
    tab = Tab()
    tab.settings = tab.upload(MEASURES)["settings"]
    tab.configure(across="b", up="a", task="classification")
    assert tab.upload(MEASURES[:50])["settings"]["across"] == "b"
    numbers = MEASURES.assign(kind=MEASURES["a"] * 3.1)
    assert tab.upload(numbers)["scene"]["isRegression"]
    assert tab.upload(numbers.assign(size=MEASURES["kind"]))["settings"]["target"] == "size"
    tab.ask("undo")
    assert "50 of 50 rows" in tab.ask("undo")["scene"]["note"]


@pytest.mark.parametrize("twice", [{"up": "a"}, {"target": "a"}])
def test_a_column_cannot_be_chosen_twice(twice):
    settings = (tab := Tab()).upload(MEASURES)["settings"]
    reply = tab.ask("configure", settings=settings | twice)
    assert "'a' is chosen twice" in reply["notice"]
    assert reply["settings"] == settings


def test_the_warnings_are_those_of_train(tmp_path, monkeypatch):
    table = MEASURES.assign(kind=MEASURES["a"] + MEASURES["b"])
    table.loc[:4] = -200
    monkeypatch.chdir(tmp_path)
    table.to_csv("t.csv", index=False)
    expected = train_table("t.csv", "kind", model="linear", log=lambda _: None).warnings
    shown = Tab().upload(table)["scene"]["warnings"]
    assert "-200 may be a code" in str(shown)
    assert shown == list(map(in_page_words, expected))
    assert "--" not in str(shown)
