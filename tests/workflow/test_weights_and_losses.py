"""Rows that weigh differently, and losses other than the squared error."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from weighing import QUICK, check_weighted_training, two_kinds

from rosenblatt import evaluate, train_table


@pytest.mark.usefixtures("small_buffers")
@pytest.mark.parametrize("memory", [None, "100kB"])
def test_weights_move_the_model_and_the_score(tmp_path, monkeypatch, memory):
    monkeypatch.setattr("rosenblatt.streaming.survey._SAMPLE_ROWS", 1000)
    assert check_weighted_training(tmp_path / "t.csv", memory=memory).is_streamed == bool(memory)


def test_only_the_ratios_of_weights_matter():
    table = two_kinds(300).assign(y=lambda rows: rows["y"] > 5)
    first, second = (
        train_table(table.assign(w=table["w"] * 2.0**power), "y", weight="w", **QUICK)
        for power in (0, 900)
    )
    assert first.score == second.score
    assert (first.model.predict_proba(table) == second.model.predict_proba(table)).all()


def test_evaluate_weighs_rows_if_it_can():
    table = two_kinds(300)
    model = train_table(table, "y", weight="w", **QUICK).model
    for rows, weights in ((table, table["w"]), (table.drop(columns="w"), None)):
        error = metrics.mean_absolute_error(table["y"], model.predict(table), sample_weight=weights)
        score = evaluate(model, rows)
        assert score["mae"] == pytest.approx(error)
        assert ("weighted" in score["method"]) == (weights is not None)
    with pytest.raises(ValueError, match="weight of 0"):
        evaluate(model, table.assign(w=0))


@pytest.mark.usefixtures("small_buffers")
@pytest.mark.parametrize("memory", [None, "100kB"])
@pytest.mark.parametrize(
    ("cell", "words"), [("-2", "-2"), ("", "none"), ("heavy", "'heavy'"), ("inf", "infinity")]
)
def test_a_bad_weight_is_named_with_its_line(tmp_path, monkeypatch, memory, cell, words):
    monkeypatch.setattr("rosenblatt.streaming.survey._SAMPLE_ROWS", 100)
    table = two_kinds().astype({"w": str})
    table.loc[2500, "w"] = cell
    table.to_csv(path := tmp_path / "t.csv", index=False)
    with pytest.raises(ValueError, match=f"weight 'w' .* line 2502 of .* has {words}"):
        train_table(path, "y", weight="w", memory=memory, **QUICK)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"weight": "y"}, "cannot also be"),
        ({"weight": "w", "kind": {"w": "number"}}, "cannot also be"),
        ({"weight": "ww"}, "no column 'ww'"),
        ({"weight": [1, 2]}, "name of one column"),
        ({"weight": "zero"}, "is 0 in all"),
    ],
)
def test_a_bad_column_of_weights(options, words):
    with pytest.raises(ValueError, match=words):
        train_table(two_kinds(50).assign(zero=0), "y", **options)


@pytest.mark.parametrize(
    ("options", "name", "oracle"),
    [
        ({"loss": "absolute_error"}, "mae", metrics.mean_absolute_error),
        ({"loss": "poisson"}, "poisson_deviance", metrics.mean_poisson_deviance),
        (
            {"quantile": 0.8},
            "pinball_loss",
            lambda *pair: metrics.mean_pinball_loss(*pair, alpha=0.8),
        ),
    ],
)
def test_the_score_suits_the_loss(options, name, oracle):
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 1.2, 1000)
    table = pd.DataFrame({"x": x, "y": rng.poisson(np.exp(x))})  # few enough to look like classes
    result = train_table(table, "y", **options, **QUICK)
    assert result.model.loss == options.get("loss", "quantile")
    assert result.score[name] == pytest.approx(oracle(*result.held_out.to_numpy().T))
    best = min(oracle(table["y"], np.full(1000, each)) for each in (1, 2, 3, table["y"].mean()))
    assert evaluate(result.model, table)["baseline"][name] == pytest.approx(best)
    assert result.score[name] < result.score["baseline"][name] == pytest.approx(best, rel=0.02)
