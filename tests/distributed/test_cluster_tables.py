"""Table estimators on Dask frames, and the trainer that the command line uses."""

import copy
import functools

import dask.dataframe as dd
import numpy as np
import pytest
from sklearn.base import clone
from tabular import answers, shop

import rosenblatt
from rosenblatt import TableClassifier, TableEncoder, TableRegressor
from rosenblatt.distributed import cluster_trainer, fit

FRAME, AMOUNT = shop(2400)
LABEL = np.where(AMOUNT > 3, "high", "low")
NEW_FRAME, NEW_AMOUNT = shop(1000, seed=1)
SMALL = {"hidden_layer_sizes": (8,), "effort": 0.01, "random_state": 0}


def lazy(frame, partitions=3):
    return dd.from_pandas(frame.reset_index(drop=True), npartitions=partitions)


@pytest.mark.parametrize(
    "model",
    [
        TableClassifier(**SMALL),
        TableClassifier(model="perceptron", random_state=0),
        TableRegressor(**SMALL),
    ],
    ids=["classifier", "perceptron", "regressor"],
)
def test_a_sorted_table_is_learned_as_in_one_process(client, model, tmp_path):
    is_classes = isinstance(model, TableClassifier)
    y, new_y = (
        (LABEL, np.where(NEW_AMOUNT > 3, "high", "low")) if is_classes else (AMOUNT, NEW_AMOUNT)
    )
    rows = lazy(FRAME.assign(target=y).sort_values("target"))
    fitted = fit(clone(model), rows.drop(columns="target"), rows["target"], client=client)
    alone = clone(model).fit(FRAME, y)
    assert fitted.kinds_ == alone.kinds_
    assert fitted.score(NEW_FRAME, new_y) > alone.score(NEW_FRAME, new_y) - 0.03
    rosenblatt.save(fitted, tmp_path / "model")
    loaded = rosenblatt.load(tmp_path / "model")
    assert np.array_equal(
        *(answers(each.partial_fit(FRAME, y), NEW_FRAME) for each in (loaded, fitted))
    )


@pytest.fixture
def small_sample(monkeypatch):
    monkeypatch.setattr("rosenblatt.distributed.tables._MOST_ROWS", 300)


@pytest.mark.usefixtures("small_sample")
def test_the_sample_spans_the_partitions_and_classes_come_from_all_rows(client):
    frame, label = FRAME.sort_values("colour"), LABEL[FRAME.sort_values("colour").index]
    label[1234] = "odd"
    model = TableClassifier(model="perceptron", class_weight="balanced", random_state=0)
    first, second = (fit(clone(model), lazy(frame, n), label, client=client) for n in (1, 5))
    assert first.classes_.tolist() == ["high", "low", "odd"]
    assert first._balance.shares == pytest.approx(np.unique(label, return_counts=True)[1] / 2400)
    features = " ".join(first.encoder_.get_feature_names_out())
    assert all(colour in features for colour in ("red", "green", "blue"))
    assert np.array_equal(answers(first, NEW_FRAME), answers(second, NEW_FRAME))


@pytest.mark.usefixtures("small_sample")
def test_one_target_outside_the_sample_counts(client):
    model, amount = TableRegressor(model="linear", random_state=0), abs(AMOUNT)
    amount[2000] = np.nan
    with pytest.raises(ValueError, match="In partition 2: Input y contains NaN, first at row 400"):
        fit(model, lazy(FRAME), amount, client=client)
    assert not hasattr(model, "target_mean_")
    amount[2000] = -1
    assert not fit(TableRegressor(**SMALL), lazy(FRAME), amount, client=client).is_non_negative_


class Notebook:
    """A checkpoint whose process is killed at its `life`-th save."""

    def __init__(self, life=None):
        self.records, self.saves, self.life = {}, 0, life
        self.get, self.put = self.records.get, self.records.__setitem__

    def save_if_due(self):
        self.saves += 1
        if self.saves == self.life:
            raise InterruptedError


def trained(client, model, rows=2400, checkpoint=None):
    model, encoder = clone(model), TableEncoder().fit(FRAME)
    model._learn_targets(LABEL, None)
    values, targets = encoder.values_of(FRAME), model._encode(LABEL)
    partitions = [
        functools.partial(copy.copy, (values.of(part), targets[part]))
        for part in (slice(0, 90), slice(0, 0), slice(90, rows))
    ]
    with cluster_trainer(
        client, partitions, encoder, 0, classes=2, checkpoint=checkpoint
    ) as trainer:
        model._learn(encoder, trainer)
    return model


@pytest.mark.parametrize(
    "model",
    [TableClassifier(**SMALL), TableClassifier(model="perceptron", random_state=0)],
    ids=["networks", "perceptron"],
)
def test_a_resumed_trainer_gives_the_same_bits(client, model):
    whole = Notebook()
    expected = trained(client, model, checkpoint=whole)
    broken = Notebook(life=whole.saves * 3 // 4)
    with pytest.raises(InterruptedError):
        trained(client, model, checkpoint=broken)
    resumed = trained(client, model, checkpoint=broken)
    assert np.array_equal(answers(resumed, NEW_FRAME), answers(expected, NEW_FRAME))
    assert broken.saves <= whole.saves + 2


def test_the_trainer_keeps_few_rows_in_one_process(client):
    model = trained(client, TableClassifier(model="logistic", random_state=0), rows=300)
    assert model.score(FRAME, LABEL) > 0.85
