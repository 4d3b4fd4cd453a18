"""Table estimators on Dask frames, and the trainer that the command line uses."""

import copy
import functools

import dask.dataframe as dd
import numpy as np
import pytest
from rosenblatt.distributed.mixing import Leg, Pace, _train
from rosenblatt.distributed.pieces import Piece
from rosenblatt.distributed.trainer import cluster_trainer
from sklearn.base import clone
from support import assert_same_bits
from tabular import answers, shop

import rosenblatt
from rosenblatt import (
    MLPClassifier,
    MLPRegressor,
    Perceptron,
    TableClassifier,
    TableEncoder,
    TableRegressor,
)
from rosenblatt.distributed import fit
from rosenblatt.distributed.shards import Reader, Window
from rosenblatt.engine.optimisers import Rule
from rosenblatt.storage.checkpoint import Checkpoint
from rosenblatt.training.state import State

FRAME, AMOUNT = shop(2400)
LABEL = np.where(AMOUNT > 3, "high", "low")
NEW_FRAME, NEW_AMOUNT = shop(1000, seed=1)
ENCODER = TableEncoder().fit(FRAME)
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


def test_features_made_a_portion_at_a_time_give_the_same_steps():
    block = Piece(ENCODER.values_of(FRAME), AMOUNT[:, None])
    state = State.blank(MLPRegressor(4)._describe(ENCODER.width, 1, np.dtype(np.float32)), 0)
    state.randomise()
    pace, rates = Pace(16, 1.0, Rule(1)), np.linspace(0.01, 0.001, 100)
    leg = Leg(Window(2000, 1590), 0, 1.0, pace, 0, rates, False, 1)
    whole = _train(leg, state, block, Reader(ENCODER))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("rosenblatt.distributed.shards._BYTES", 100 * ENCODER.bytes_per_row)
        assert len(list(Reader(ENCODER).portions(block, np.arange(1590), 16))) == 17
        portioned = _train(leg, state, block, Reader(ENCODER))
    assert portioned[0] == pytest.approx(whole[0])
    np.testing.assert_allclose(portioned[1], whole[1], atol=1e-6)


@pytest.fixture
def small_sample(monkeypatch):
    monkeypatch.setattr("rosenblatt.distributed.tables._MOST_ROWS", 300)


@pytest.mark.usefixtures("small_sample")
def test_the_sample_spans_the_partitions_and_classes_come_from_all_rows(client):
    frame, label = FRAME.sort_values("colour"), LABEL[FRAME.sort_values("colour").index]
    label[1234] = "odd"
    model = TableClassifier(class_weight="balanced", **{**SMALL, "effort": 1e-4})
    first, second = (fit(clone(model), lazy(frame, n), label, client=client) for n in (1, 5))
    assert first.classes_.tolist() == ["high", "low", "odd"]
    assert first._balance.shares == pytest.approx(np.unique(label, return_counts=True)[1] / 2400)
    features = " ".join(first.encoder_.get_feature_names_out())
    assert all(colour in features for colour in ("red", "green", "blue"))
    assert np.array_equal(answers(first, NEW_FRAME), answers(second, NEW_FRAME))


@pytest.mark.usefixtures("small_sample")
def test_one_target_outside_the_sample_counts(client):
    model, amount = TableRegressor(**{**SMALL, "effort": 1e-4}), abs(AMOUNT)
    amount[2000] = np.nan
    with pytest.raises(ValueError, match="In partition 2: Input y contains NaN, first at row 400"):
        fit(model, lazy(FRAME), amount, client=client)
    assert not hasattr(model, "target_mean_")
    amount[2000] = -1
    assert not fit(model, lazy(FRAME), amount, client=client).is_non_negative_


class Mortal(Checkpoint):
    """A checkpoint that saves at every chance, and whose process is killed at its `life`-th."""

    def __init__(self, path, life=None):
        super().__init__(path)
        self.saves, self.life = 0, life

    def put(self, *arguments):
        self._due, self.saves = 0, self.saves + 1
        super().put(*arguments)
        if self.saves == self.life:
            raise InterruptedError


def trainer_of(client, rows=2400, checkpoint=None):
    values, targets = ENCODER.values_of(FRAME), (LABEL == "low").astype(np.int16)
    partitions = [
        functools.partial(copy.copy, (values.of(part), targets[part]))
        for part in (slice(0, 90), slice(0, 0), slice(90, rows))
    ]
    return cluster_trainer(
        client, [*partitions, lambda: None], ENCODER, 0, classes=2, checkpoint=checkpoint
    )


def networks(trainer):
    """A high rate makes several rounds of an epoch."""
    model = MLPClassifier(
        4, max_iter=2, learning_rate="cosine", learning_rate_init=0.02, batch_size=64,
        early_stopping=True, scale=False,
    )  # fmt: skip
    models = [clone(model).set_params(random_state=seed) for seed in range(2)]
    return trainer.train(models, 0, lambda _: None)


def perceptrons(trainer):
    model = Perceptron(n_iter=3, keep="average", shuffle=True, random_state=0)
    return trainer.train_and_try(model)[:1]


@pytest.mark.parametrize("train", [networks, perceptrons])
def test_a_resumed_trainer_gives_the_same_bits(client, train, tmp_path):
    def run(checkpoint):
        with trainer_of(client, checkpoint=checkpoint) as trainer:
            return train(trainer)

    whole = Mortal(tmp_path / "whole")
    expected = run(whole)
    with pytest.raises(InterruptedError):
        run(Mortal(tmp_path / "broken", life=whole.saves - 1))
    broken = Mortal(tmp_path / "broken")
    for resumed, model in zip(run(broken), expected, strict=True):
        assert_same_bits(resumed, model)
        for name in ("errors_", "loss_curve_", "validation_loss_curve_", "best_epoch_"):
            assert getattr(resumed, name, None) == getattr(model, name, None)
    assert broken.saves <= 3 < whole.saves  # so it did not begin again


def test_the_trainer_keeps_few_rows_in_one_process(client):
    model = TableClassifier(model="logistic", random_state=0)
    model._learn_targets(LABEL, None)
    with trainer_of(client, rows=300) as trainer:
        model._learn(ENCODER, trainer)
    assert model.score(FRAME, LABEL) > 0.85
