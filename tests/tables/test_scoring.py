import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn import metrics

from rosenblatt.tables.costs import Cost
from rosenblatt.tables.scoring import Aim, Tally


def tallied(labels, truth, predicted, blocks):
    tally = Tally(labels)
    for rows in np.array_split(np.arange(len(truth)), blocks):
        tally.add(truth[rows], predicted[rows])
    return tally.score("")


@pytest.mark.parametrize(
    ("rows", "blocks", "classes", "error"),
    [
        (500, 1, 2, 1e-12),
        (500, 7, 4, 1e-12),
        (700_000, 30, 2, 1e-6),
        (20_000, 20, 50, 1e-5),
        (40_000, 20, 50, 1e-3),
    ],
)
def test_classes_beside_scikit_learn(monkeypatch, rows, blocks, classes, error):
    monkeypatch.setattr("rosenblatt.tables.scoring._ALL_RANKED", 10**6)
    rng = np.random.default_rng(0)
    logits = 3 * rng.standard_normal((rows, classes))
    logits[::3] = logits[0]  # ties
    truth, predicted = (
        (logits + 3 * rng.gumbel(size=logits.shape)).argmax(axis=1),
        softmax(logits, axis=1),
    )
    score = tallied(list(map(str, range(classes))), truth, predicted, blocks)
    auc = metrics.roc_auc_score(
        truth, predicted[:, 1] if classes == 2 else predicted, multi_class="ovr"
    )
    assert score["auc"] == pytest.approx(auc, abs=error)
    assert score["log_loss"] == pytest.approx(metrics.log_loss(truth, predicted))
    assert score["accuracy"] == metrics.accuracy_score(truth, predicted.argmax(axis=1))
    shares = np.tile(np.bincount(truth) / rows, (rows, 1))
    assert score["baseline"]["log_loss"] == pytest.approx(metrics.log_loss(truth, shares))


@pytest.mark.parametrize(
    ("rows", "blocks", "offset"), [(500, 1, 0), (900_000, 30, 0), (900_000, 30, 1e9)]
)
def test_numbers_beside_scikit_learn(rows, blocks, offset):
    rng = np.random.default_rng(0)
    truth = rng.standard_normal(rows) + offset
    predicted = truth + rng.standard_normal(rows) / 2
    score = tallied([], truth, predicted, blocks)
    assert [score["rmse"], score["mae"], score["r2"], score["baseline"]["mae"]] == pytest.approx([
        metrics.root_mean_squared_error(truth, predicted),
        metrics.mean_absolute_error(truth, predicted),
        metrics.r2_score(truth, predicted),
        abs(truth - truth.mean()).mean(),
    ], rel=1e-5)  # fmt: skip


def rare_events(rng, rows=4000):
    risk = expit(2 * rng.standard_normal(rows) - 5.5)
    return (rng.random(rows) < risk).astype(int), np.column_stack([1 - risk, risk])


@pytest.mark.parametrize("event", [0, 1])
def test_weighted_events_beside_scikit_learn(event):
    rng = np.random.default_rng(0)
    truth, predicted = rare_events(rng)
    predicted, weights = predicted.round(2), rng.integers(0, 4, len(truth))  # with ties
    tally = Tally(["a", "b"], Aim(event, 0.1))
    for rows in np.array_split(np.arange(len(truth)), 7):
        tally.add(truth[rows], predicted[rows], weights[rows] * 1e200)
    score, is_event, risk = tally.score(""), truth == event, predicted[:, event]
    found = score | score["classes"]["ab"[event]]
    for name, oracle, answers in (
        ("average_precision", metrics.average_precision_score, risk),
        ("auc", metrics.roc_auc_score, risk),
        ("precision", metrics.precision_score, risk >= 0.1),
        ("recall", metrics.recall_score, risk >= 0.1),
    ):
        assert found[name] == pytest.approx(oracle(is_event, answers, sample_weight=weights))


def test_lift_is_that_of_the_top_tenth():
    truth, predicted = rare_events(np.random.default_rng(0))
    top = truth[np.argsort(-predicted[:, 1])[:400]]
    assert tallied("ab", truth, predicted, 3)["lift"] == pytest.approx(top.mean() / truth.mean())
    assert tallied("ab", truth, 0 * predicted + 0.5, 3)["lift"] == pytest.approx(1)


def test_the_standard_error_is_the_spread_between_fresh_tables():
    rng, aim = np.random.default_rng(0), Aim(1, 0.05, Cost(20, 1))
    tallies = [Tally("ab", aim).add(*rare_events(rng)) for _ in range(200)]
    figures, errors = (
        [each.metrics() for each in tallies],
        [each.score("")["spread"] for each in tallies[:5]],
    )
    for name in figures[0]:
        spread = np.std([each[name] for each in figures])
        assert np.mean([each[name] for each in errors]) == pytest.approx(spread, rel=0.25), name


@pytest.mark.parametrize("seed", range(20))
def test_no_threshold_is_cheaper(seed):
    rng = np.random.default_rng(seed)
    risk, is_event, weights = rng.integers(0, 6, 12) / 5, rng.random(12) < 0.5, rng.random(12)
    cost = Cost(*rng.lognormal(0, 2, 2))

    def total(least):
        return weights @ np.where(
            is_event, cost.miss * (risk < least), cost.alarm * (risk >= least)
        )

    assert total(cost.threshold(risk, is_event, weights)) == min(map(total, np.linspace(0, 1, 41)))


def test_a_perfect_record_on_few_events_is_not_certain():
    truth = (np.arange(1000) < 4).astype(int)
    score = Tally("ab").add(truth, np.eye(2)[truth]).score("")
    assert (
        min(score["classes"]["b"]["spread"]["recall"], score["spread"]["average_precision"]) > 0.1
    )
