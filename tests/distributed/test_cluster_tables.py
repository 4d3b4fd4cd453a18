"""Table estimators on Dask frames."""

import dask.dataframe as dd
import numpy as np
import pytest
from clusters import local_client
from scipy import sparse
from sklearn.base import clone
from tabular import answers, shop

import rosenblatt
import rosenblatt.streaming
from rosenblatt import TableClassifier, TableEncoder, TableRegressor
from rosenblatt.distributed import fit
from rosenblatt.tables.expanding import Expanding
from rosenblatt.training.datasets import InMemory, Rows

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


def test_portions_hold_each_rows_features_once():
    rows = Rows(ENCODER.compact(ENCODER.values_of(FRAME)), AMOUNT[:, None])
    dataset = Expanding(InMemory(rows), bytes_per_row=2**24 // 170)
    portions = list(dataset.parts_of(rows._replace(positions=100 + np.arange(2400)), 32, [0]))
    positions = np.concatenate([portion.positions for portion in portions]) - 100
    assert (len(portions), sorted(positions)) == (15, list(range(2400)))
    features = sparse.vstack([sparse.csr_array(portion.X) for portion in portions])
    assert (features != sparse.csr_array(ENCODER.transform(FRAME))[positions]).nnz == 0
    assert np.array_equal(np.vstack([each.targets for each in portions]), rows.targets[positions])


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
    assert first.get_fitted().schema.task.balance.shares == pytest.approx(
        np.unique(label, return_counts=True)[1] / 2400
    )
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


@pytest.mark.parametrize("kind", ["mlp", "logistic", "perceptron"])
def test_a_table_gets_the_same_recipe_in_memory_from_disk_and_on_a_cluster(client, kind, tmp_path):
    model = TableClassifier(model=kind, random_state=0)
    model.set_params(**SMALL if kind == "mlp" else {})
    FRAME.assign(target=LABEL).to_parquet(tmp_path / "t.parquet")
    alone = clone(model).fit(FRAME, LABEL)
    for other in (
        rosenblatt.streaming.fit(clone(model), tmp_path / "t.parquet", "target"),
        fit(clone(model), lazy(FRAME), LABEL, client=client),
    ):
        assert other.kinds_ == alone.kinds_
        assert [net.get_params() for net in other.networks_] == [
            net.get_params() for net in alone.networks_
        ]
        assert (other.predict(NEW_FRAME) == alone.predict(NEW_FRAME)).mean() > 0.9


def test_members_take_turns_at_the_shards_whatever_the_workers(client, monkeypatch):
    monkeypatch.setattr("rosenblatt.distributed.tables._SHARD_ROWS", 700)
    model = TableRegressor(**SMALL)
    spread = fit(clone(model), lazy(FRAME), AMOUNT, client=client)
    with local_client(1) as lone:
        together = fit(clone(model), lazy(FRAME), AMOUNT, client=lone)
    assert np.array_equal(spread.predict(NEW_FRAME), together.predict(NEW_FRAME))
    alone = model.fit(FRAME, AMOUNT)
    assert spread.score(NEW_FRAME, NEW_AMOUNT) > alone.score(NEW_FRAME, NEW_AMOUNT) - 0.02
    assert {net.t_ / net.n_iter_ for net in spread.networks_[-2:]} == {2400 - 180}
