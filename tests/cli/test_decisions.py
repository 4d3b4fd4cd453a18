"""Thresholds by cost, ranked lists, ranges and reasons."""

import dataclasses
import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import metrics
from support import ROOT

from rosenblatt import MLPRegressor, Perceptron, TableRegressor, load, save, train_table
from rosenblatt.tables.costs import Cost

QUICK = "--hidden 8 --effort 0.05 --split random"


def payments(rows, bias=-4.0):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.standard_normal((rows, 2)).round(4), columns=["a", "b"])
    return frame.assign(y=np.where(rng.random(rows) < expit(2 * frame["a"] + bias), "fraud", "ok"))


def prices(rows=600):
    rng = np.random.default_rng(0)
    size, town = rng.uniform(1, 9, rows).round(3), rng.choice(["north", "=south"], rows)
    price = 100 * size + 200 * (town == "north") + 10 * size * rng.standard_normal(rows)
    return pd.DataFrame({"=size": size, "town": town, "y": price.round(2)})


def rows_of(result):
    return pd.read_csv(io.StringIO(result.out))


@pytest.mark.parametrize(("option", "event"), [("", "fraud"), ("--positive ok", "ok")])
def test_the_threshold_is_the_cheapest_and_is_then_used(command, option, event):
    (table := payments(1500)).to_csv("t.csv", index=False)
    line = f"train t.csv --target y --cost miss=20,alarm=1 {option} {QUICK}"
    trained = command(f"{line} --output m --held-out h.csv --json")
    score, held = trained.json["score"], pd.read_csv("h.csv")
    assert held["actual"].tolist() == table["y"][held["line"] - 2].tolist()
    is_event, risk = held["actual"] == event, held[f"probability_{event}"]

    def cost(is_chosen):
        return (20 * (is_event & ~is_chosen) + (~is_event & is_chosen)).mean()

    cheapest = min(cost(risk >= each) for each in [*risk, 2])
    assert cost(held["prediction"] == event) == pytest.approx(cheapest)
    outcomes = risk.to_numpy(), is_event.to_numpy(), np.ones(len(held))
    assert score["cost"] == pytest.approx(Cost(20, 1).cross_validated(*outcomes), rel=0.1)
    assert score["cost"] > cheapest
    assert score["baseline"]["cost"] == pytest.approx(min(cost(risk > 2), cost(risk > -1)))
    precision = metrics.average_precision_score(is_event, risk)
    assert (score["event"], score["average_precision"]) == (event, pytest.approx(precision, 1e-4))
    said = f"Predicting {event!r} where its probability is at least {score['threshold']}"
    assert said in trained.err
    assert said in command("inspect m").out
    for more, least in (("", score["threshold"]), ("--threshold 0.6", 0.6)):
        out = rows_of(command(f"predict m t.csv {more}"))
        assert (out["prediction"] == event).equals(out[f"probability_{event}"] >= least)
        found = command(f"evaluate m t.csv {more} --json").json["score"]
        assert found["cost"] == pytest.approx(cost(out["prediction"] == event))
    other = "ok" if event == "fraud" else "fraud"
    usual, turned = (
        command(f"evaluate m t.csv --json {more}").json["score"]
        for more in ("", f"--positive {other}")
    )
    assert (turned["event"], turned["cost"]) == (other, pytest.approx(usual["cost"]))


def test_the_cost_of_a_threshold_from_few_events_does_not_flatter():
    rng, cost, weights = np.random.default_rng(0), Cost(50, 1), np.ones(500)
    claimed, true = [], []
    for _ in range(300):
        risk = expit(2 * rng.standard_normal(500) - 5.7)  # about nine events
        is_event = rng.random(500) < risk
        claimed.append(cost.cross_validated(risk, is_event, weights))
        new = expit(2 * rng.standard_normal(5000) - 5.7)
        is_chosen = new >= cost.threshold(risk, is_event, weights)
        true.append(np.where(is_chosen, 1 - new, 50 * new).mean())
    assert np.mean(claimed) == pytest.approx(np.mean(true), rel=0.06)


def test_a_test_file_does_not_choose_the_threshold():
    table, settings = payments(900), {"cost": {"miss": 9, "alarm": 1}, "model": "logistic"}
    tested = train_table(table[:600], "y", test=table[600:], **settings).score
    assert tested["threshold"] == train_table(table[:600], "y", **settings).score["threshold"]
    assert tested["rows"] == 300
    assert tested["spread"]["average_precision"] > 0


@pytest.mark.parametrize("memory", ["", "--memory 1MB"])
@pytest.mark.parametrize(("bias", "folds"), [(0, 1), (-4, 3), (-7, 5)])
def test_folds_are_added_until_events_are_enough(command, monkeypatch, memory, bias, folds):
    monkeypatch.setattr("rosenblatt.streaming.survey._SAMPLE_ROWS", 5500)
    payments(6000, bias).to_csv("t.csv", index=False)
    line = f"train t.csv --target y {QUICK} --held-out h.csv --json {memory}"
    score, held = command(line).json["score"], pd.read_csv("h.csv")
    assert held["line"].is_unique
    assert len(held) == score["rows"] == pytest.approx(1200 * folds, abs=60)
    is_few = held["actual"].value_counts().min() < 200
    assert is_few == (folds == 5) == ("spread" in score) == ("spread" in score["classes"]["fraud"])


@pytest.mark.usefixtures("small_buffers")
@pytest.mark.parametrize("count", [1, 40, 9999])
def test_the_top_rows_are_those_of_a_sort(command, count):
    table = pd.concat([payments(1500)] * 2)  # which ties every row
    table.to_csv("t.csv", index=False)
    command(f"train t.csv --target y {QUICK} --output m")
    everything = rows_of(command("predict m t.csv --keep a")).assign(line=np.arange(3000) + 2)
    for option, event in (("", "fraud"), ("--positive ok", "ok")):
        top = rows_of(command(f"predict m t.csv --keep a --top {count} {option}"))
        ranked = everything.sort_values(f"probability_{event}", ascending=False, kind="stable")
        assert top.equals(ranked[:count].reset_index(drop=True)[list(top)])


def test_ranges_and_reasons(command):
    (table := prices()).assign(town=table["town"].mask(table.index < 30)).to_csv(
        "t.csv", index=False
    )
    score = command(f"train t.csv --target y {QUICK} --output m --held-out h.csv --json").json[
        "score"
    ]
    held, rows, model = pd.read_csv("h.csv"), pd.read_csv("t.csv"), load("m")
    assert score["coverage"] == held["actual"].between(held["lower"], held["upper"]).mean()
    out = rows_of(command("predict m t.csv --interval 0.8 --reasons 5"))
    assert list(out) == ["prediction", "lower", "upper", "reason_1", "reason_2"]
    assert np.allclose(out[["lower", "upper"]], model.predict_interval(rows, 0.8))
    baselines = []
    for (_, row), (_, given) in zip(out.iterrows(), rows.fillna("missing").iterrows(), strict=True):
        words, sizes = zip(
            *(re.fullmatch(r"(.*) \((.*)\)", each).groups() for each in row[3:]), strict=True
        )
        assert set(words) == {f"'=size is {given['=size']}", f"town is {given['town']}"}
        assert abs(float(sizes[0])) >= abs(float(sizes[1]))
        baselines.append(row["prediction"] - sum(map(float, sizes)))
    assert np.ptp(baselines) <= 2  # each size is rounded
    Path("parts").mkdir()
    rows[:300].to_csv("parts/1.csv", index=False)
    rows[300:].to_csv("parts/2.csv", index=False)
    top = rows_of(command("predict m parts --interval 0.8 --reasons 1 --top 20"))
    positions = top["line"] - 2 + 300 * top["file"].str.endswith("2.csv")
    assert positions.tolist() == out["prediction"].nlargest(20).index.tolist()
    assert top["reason_1"].tolist() == out["reason_1"][positions].tolist()
    assert np.allclose(top["upper"], out["upper"][positions])


def test_reasons_are_for_the_event_whatever_the_order_of_classes(command):
    table = payments(600, -2)
    table.assign(y=table["y"].map({"fraud": 10, "ok": 2})).to_csv("t.csv", index=False)
    command(f"train t.csv --target y {QUICK} --output m")
    for option, sign in (("", ""), ("--positive 2", "-")):
        (row,) = command(f"predict m t.csv --top 1 --reasons 1 --json {option}").json
        assert re.match(rf"a is {sign}\d\.\d+ \(\+0\.", row["reason_1"])


def test_reasons_of_a_model_without_names(command):
    table = prices(200)[["=size", "y"]]
    save(TableRegressor(effort=0.05).fit(table[["=size"]].to_numpy(), table["y"]), "m")
    table.to_csv("t.csv", index=False)
    first = command("predict m t.csv --keep y --reasons 1 --json").json[0]
    assert f" is {table['=size'][0]} (" in first["reason_1"]


@pytest.mark.parametrize(
    ("options", "words", "status"),
    [
        ("y --cost miss=1", "such as miss=50,alarm=1", 2),
        ("y --cost miss=0,alarm=1", "above 0", 1),
        ("y --cost miss=nan,alarm=1", "above 0", 1),
        ("a --cost miss=5,alarm=1", "is for two classes", 1),
        ("y --positive z", "the classes are", 1),
        ("y --held-out t.csv", "t.csv", 1),
        ("a --quantile 90", "below 1", 2),
        ("a --quantile 0.9 --loss poisson", "is for --loss quantile", 1),
        ("y --loss poisson --task classification", "for regression", 1),
        ("b --loss poisson", "line 2 of t.csv has -0.13", 1),
    ],
)
def test_faults_in_training(command, options, words, status):
    payments(100, 0).to_csv("t.csv", index=False)
    assert words in command(f"train t.csv --target {options}", status=status).err


def test_faults_in_predicting(command):
    (table := payments(100, 0).assign(line=1, z=list("pqrs") * 25)).to_csv("t.csv", index=False)
    train_table(table, "z", model="logistic", output="classes")
    save(Perceptron().fit(table[["a"]], table["y"]), "perceptron")
    save(MLPRegressor(max_iter=1).fit(table[["a"]], table[["a", "b"]]), "pair")
    for options, words in {
        "classes --interval 0.9": "predicts classes",
        "classes --top 3": "Give --positive",
        "classes --top 3 --positive p --keep line": "--keep cannot copy 'line'",
        "perceptron --top 3": "does not give",
        "pair --top 3": "several columns",
        "pair --top 3 --positive p": "predicts numbers",
        "pair --reasons 3": "needs a table model",
        "pair --interval 0.9": "needs a table model",
    }.items():
        assert words in command(f"predict {options} t.csv", status=1).err
    old = ROOT / "tests/files/release_0_1"
    result = command(
        "predict --interval 0.9", old / "command_regressor.model", old / "rows.csv", status=1
    )
    assert (result.out, "Train it again" in result.err) == ("", True)


def test_a_forged_decision_is_refused(command):
    model = train_table(payments(200, 0), "y", model="logistic", cost={"miss": 2, "alarm": 1}).model
    source = model.source_
    for fault in (
        {"event": "z"},
        {"event": None},
        {"threshold": 2.0},
        {"cost": {"miss": 1.0}},
        {"weight": 1},
    ):
        model.source_ = dataclasses.replace(source, **fault)
        save(model, "m")
        assert len(command("inspect m", status=1).err.splitlines()) == 1
