import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics

from rosenblatt.tables.scoring import Tally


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
