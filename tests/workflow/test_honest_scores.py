"""Scores that would flatter, and what is said of them."""

import numpy as np
import pandas as pd
import pytest

from rosenblatt import train_table

ROUTES = pytest.mark.parametrize("memory", [None, "100kB"], ids=["in memory", "streamed"])


@pytest.fixture
def train(tmp_path, monkeypatch, small_buffers):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("rosenblatt.streaming.survey._SAMPLE_ROWS", 700)

    def train(table, **options):
        table.to_csv("t.csv", index=False)
        return train_table("t.csv", "y", **{"model": "linear", "log": lambda _: None} | options)

    return train


def visits(name, identify):
    """Each of 150 people has a random label, which 150 traits give away."""
    rng = np.random.default_rng(0)
    people = pd.DataFrame(rng.normal(size=(150, 150)).round(2)).add_prefix("trait ")
    people.insert(0, name, list(map(identify, rng.permutation(150))))
    people = people.assign(y=rng.choice(["ill", "well"], 150))
    return people.loc[rng.integers(150, size=900)].assign(pulse=rng.normal(size=900))


@pytest.mark.parametrize(
    ("name", "identify", "options"),
    [
        ("who", "p{}".format, {}),
        ("subject", int, {"drop": "subject"}),
        ("patient_no", int, {"memory": "100kB"}),
    ],
)
def test_repeated_entities_are_also_scored_as_new(train, name, identify, options):
    result = train(table := visits(name, identify), **options)
    other = result.score["others"][f"group:{name}"]
    assert result.score["auc"] > 0.95 > 0.7 > other["auc"]
    assert [f"--split group:{name}" in each for each in result.warnings] == [True]
    assert f"--split group:{name}" in str(result)
    assert train(table, split=f"group:{name}", **options).score == other


@pytest.mark.parametrize(
    ("name", "times"),
    [
        ("when", pd.date_range("2020", periods=30, freq="W")),
        ("date", pd.date_range("2020", periods=30, freq="W").strftime("%Y%m%d")),
        ("year", np.arange(1990, 2020)),
    ],
)
def test_rows_that_span_time_are_also_scored_on_the_latest(train, name, times):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({name: times, "y": 20 * np.sin(np.arange(30) / 3)}).loc[
        rng.integers(30, size=600)
    ]
    result = train(table.assign(x=rng.random(600), y=table["y"] + rng.normal(size=600)))
    assert result.score["others"][f"time:{name}"]["rmse"] > 1.5 * result.score["rmse"]
    assert f"--split time:{name}" in " ".join(result.warnings)


def independent(rows=1000, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=rows)
    return pd.DataFrame({
        "x": x, "age": rng.integers(20, 70, rows), "town": rng.choice(list("abcdefgh"), rows),
        "birth_date": pd.to_datetime(rng.integers(9000, size=rows), unit="D"),
        "y": 100 + 10 * x + rng.normal(0, 5, rows),
    })  # fmt: skip


def test_independent_rows_get_one_score_and_no_warning(train):
    result = train(independent())
    assert (result.score["others"], result.warnings) == ({}, [])
    assert train(independent(), test=independent(seed=1)).warnings == []


@ROUTES
@pytest.mark.parametrize("copied", [3, 150])
def test_a_test_table_that_overlaps_is_reported(train, memory, copied):
    test = pd.concat([independent()[-copied:], independent(200, seed=1)])
    (warning,) = train(independent(), test=test, memory=memory).warnings
    assert warning.startswith(f"{copied} of the {200 + copied} rows")


def test_rows_that_repeat_by_nature_are_no_overlap(train):
    gate = pd.DataFrame({"a": [0, 0, 1, 1] * 30, "b": [0, 1] * 60, "y": [0, 0, 0, 1] * 30})
    assert not [each for each in train(gate, test=gate).warnings if "same inputs" in each]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (np.nan, lambda rows: np.arange(rows) + 0.5),
        (0.0, lambda rows: np.arange(rows) + 0.5),
        (None, lambda rows: np.resize(["moved", "price"], rows)),
        ("-", lambda rows: pd.date_range("2020", periods=rows).astype(str)),
    ],
)
@pytest.mark.parametrize("is_amount", [False, True])
def test_a_column_that_is_filled_only_after_the_event(train, before, after, is_amount):
    table = independent()
    is_event = table["y"] > 112
    late = pd.Series(after(1000)).where(is_event & (table.index % 3 > 0), before)
    result = train(table.assign(late=late, y=table["y"] * is_event if is_amount else is_event))
    assert [each.startswith("'late' is") for each in result.warnings] == [True]


def test_the_kind_that_is_asked_for_decides_whether_rows_span_time(train):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"batch": 202301 + rng.integers(12, size=200), "y": rng.normal(size=200)})
    table["x"] = rng.normal(size=200)
    assert "time:batch" not in train(table).score["others"]
    assert "time:batch" in train(table, kind={"batch": "date"}).score["others"]


@ROUTES
def test_wild_targets_are_named_by_line(train, memory):
    table = independent(3000)
    table.loc[[1234, 2900], "y"] *= np.array([100, -1000])
    (warning,) = train(table, memory=memory).warnings
    assert ["line 1236 of t.csv" in warning, "line 2902 of t.csv" in warning] == [True, True]


def test_a_long_tail_is_not_wild(train):
    for seed in range(3):
        tail = np.random.default_rng(seed + 1).lognormal(0, 1.5, 1000)
        assert train(independent().assign(y=tail)).warnings == []
