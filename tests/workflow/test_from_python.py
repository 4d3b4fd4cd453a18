"""`train_table` and `evaluate`, as a user calls them."""

import json
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics

from rosenblatt import TableClassifier, evaluate, load, train_table
from rosenblatt.cli.main import main

BY_TARGET = pytest.mark.parametrize("target", ["grade", "price"])


def homes(rows=120, seed=0):
    rng = np.random.default_rng(seed)
    area, side = rng.uniform(30, 200, rows).round(1), rng.choice(["north", "south"], rows)
    price = (3 * area + 90 * (side == "south") + rng.normal(0, 60, rows)).round()
    # As text, these grades would sort in another order.
    grade = np.array([2, 10, 30])[np.digitize(area + rng.normal(0, 40, rows), [85, 145])]
    return pd.DataFrame({"area": area, "side": side, "price": price, "grade": grade})


def train(source, target="grade", **options):
    return train_table(source, target, **{"model": "linear"} | options)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    homes().to_csv("homes.csv", index=False)
    return tmp_path


@BY_TARGET
def test_paths_frames_and_the_command_agree(target, folder, capsys):
    main(f"train homes.csv --target {target} --model linear --output m.model --json".split())
    score, new = json.loads(capsys.readouterr().out)["score"], homes(seed=1)
    for source in ("homes.csv", folder / "homes.csv", homes(), pl.from_pandas(homes())):
        result = train(source, target)
        assert result.score == score
        np.testing.assert_array_equal(result.model.answers(new), load("m.model").answers(new))


@BY_TARGET
def test_evaluate_agrees_with_the_command_and_with_scikit_learn(target, capsys):
    model, new = train(homes(), target, output="m.model").model, homes(seed=1)
    new.to_csv("new.csv", index=False)
    main(["evaluate", "m.model", "new.csv", "--json"])
    score = json.loads(capsys.readouterr().out)["score"]
    assert evaluate(model, "new.csv") == score
    for frame in (new, pl.from_pandas(new)):
        assert evaluate(model, frame) == score | {"method": "on 120 rows of the frame"}
    assert score.get("accuracy", score.get("r2")) == pytest.approx(model.score(new, new[target]))


@BY_TARGET
@pytest.mark.parametrize("how", ["folds", "later rows", "test frame"])
def test_held_out_predictions_give_the_score_and_line_up(target, how):
    frame = homes(seed=1).set_axis([f"home {number}" for number in range(120, 0, -1)])
    frame[target] = frame[target].mask(np.arange(120) % 7 == 0)
    if how == "test frame":
        result = train(homes(), target, test=frame)
    else:
        result = train(frame, target, split="time:area" if how == "later rows" else None)
    held, score = result.held_out, result.score
    assert len(held) == score["rows"]
    assert held.index.tolist() == [name for name in frame.index if name in held.index]
    np.testing.assert_array_equal(held["actual"], frame.loc[held.index, target])
    pair = held["actual"], held["prediction"]
    if target == "price":
        expected = {"rmse": metrics.root_mean_squared_error(*pair), "r2": metrics.r2_score(*pair)}
    else:
        probabilities = held[["probability_2", "probability_10", "probability_30"]]
        expected = {
            "accuracy": metrics.accuracy_score(*pair),
            "log_loss": metrics.log_loss(held["actual"], probabilities, labels=[2, 10, 30]),
        }
    assert {name: score[name] for name in expected} == pytest.approx(expected, rel=1e-5)


def test_rows_with_no_index_are_numbered_from_zero():
    frame = homes().assign(price=lambda frame: frame["price"].mask(frame.index < 5))
    frame.to_csv("homes.csv", index=False)
    for source in ("homes.csv", pl.from_pandas(frame)):
        assert train(source, "price").held_out.index.tolist() == list(range(5, 120))


def test_a_frame_can_test_a_file_that_needed_options():
    homes().to_csv("homes.csv", index=False, sep=";")
    assert train("homes.csv", delimiter=";", test=homes(50, seed=1)).score["rows"] == 50


def test_a_tiny_table_has_a_model_but_no_score():
    result = train(homes(8), "price")
    assert result.score is None
    assert result.held_out.empty
    assert "too few rows" in repr(result)
    assert "<iframe" in result._repr_html_()


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.text = {}, ""
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.tags[tag] = dict(attributes)

    def handle_data(self, data):
        self.text += data


def test_a_notebook_shows_the_report_with_users_text_as_text(folder):
    name, label = '"><blink>area & more', "<marquee>high</marquee>"
    frame = homes().rename(columns={"area": name})
    result = train(frame.assign(grade=np.where(frame["grade"] > 2, label, "low")), report="r.html")
    outer = Page(result._repr_html_())
    assert list(outer.tags) == ["iframe"]
    assert outer.tags["iframe"]["srcdoc"] == (folder / "r.html").read_text("utf-8")
    page = Page(outer.tags["iframe"]["srcdoc"])
    assert not {"blink", "marquee"} & set(page.tags)
    assert all(text in page.text for text in (name, label, result.score["method"]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "Grades"}, "no column 'Grades'. Did you mean 'grade'"),
        ({"task": "regresion"}, "task must be classification or regression, not 'regresion'"),
        ({"model": "forest"}, "must be one of .* Got 'forest'"),
        ({"drop": "grade"}, "'grade' is the target"),
        ({"kind": {"area": "float"}}, "'kinds' parameter .* one of 'number'"),
        ({"split": "area"}, "split must be random, time:COLUMN or group:COLUMN"),
        ({"split": "random", "test": homes()}, "not both"),
        ({"test": homes().drop(columns="area")}, "no column 'area'"),
        ({"seed": -1}, "must be None, or a whole number"),
        ({"delimiter": ";"}, "only `missing` applies to a frame"),
        ({"checkpoint": "saved"}, "checkpoint needs a file"),
        ({"source": homes()[:0]}, "0 sample"),
        ({"source": homes()[["grade"]]}, "only the target"),
        ({"source": homes()["grade"]}, "Expected a table"),
        ({"source": None}, "Expected a table"),
        ({"target": homes()["grade"]}, "target must be the name of one column"),
        ({"target": ["grade", "price"]}, "target must be the name of one column"),
    ],
)
def test_bad_input_to_training_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        train(**{"source": homes()} | options)


def test_a_misspelt_option_is_named():
    with pytest.raises(TypeError, match="unexpected keyword argument 'efort'"):
        train(homes(), efort=2)


def test_bad_input_to_evaluate_is_named():
    frame = homes()
    result = train(frame)
    fitted = TableClassifier(model="logistic").fit(frame[["area"]], frame["grade"])
    for arguments, message in [
        ((result, frame), "TrainingResult is not one of Rosenblatt's predictors"),
        ((TableClassifier(), frame, "grade"), "not fitted"),
        ((fitted, frame), "does not say which column it predicts"),
        ((fitted, frame, frame["grade"]), "target must be the name of one column"),
        ((result.model, frame.drop(columns="grade")), "no column 'grade'"),
        ((result.model, frame.drop(columns="area")), "no column 'area'"),
        ((result.model, frame.assign(grade=7)), "labels unknown to the model: '7'"),
    ]:
        with pytest.raises(ValueError, match=message):
            evaluate(*arguments)


def test_nothing_is_printed_written_or_changed_unless_asked(folder, capfd):
    frame = homes()
    for source in (frame, "homes.csv"):
        result = train(source)
        evaluate(result.model, source)
        result._repr_html_()
    assert capfd.readouterr() == ("", "")
    assert [path.name for path in folder.iterdir()] == ["homes.csv"]
    pd.testing.assert_frame_equal(frame, homes())


def test_warnings_go_to_the_log_or_else_are_issued():
    leaky, said = homes().assign(copy=lambda frame: frame["grade"]), []
    with pytest.warns(UserWarning, match="'copy' gives the target away"):
        (warning,) = train(leaky).warnings
    assert train(leaky, log=said.append).warnings == [warning]
    assert f"Warning: {warning}" in said
