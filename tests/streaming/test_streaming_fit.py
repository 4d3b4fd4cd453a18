"""`streaming.fit` beside `fit` on the same rows in memory."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from support import assert_same_bits, interrupt_checkpoints, problem
from tabular import answers, shop

from rosenblatt import (
    MLPClassifier,
    MLPRegressor,
    Perceptron,
    TableClassifier,
    TableRegressor,
    load,
    read_table,
    save,
    streaming,
)
from rosenblatt.streaming.block_shuffling import BlockShuffle
from rosenblatt.streaming.budget import Budget

pytestmark = pytest.mark.usefixtures("small_buffers")
SMALL = {"hidden_layer_sizes": (16,), "effort": 0.1, "random_state": 0}


def written(path, X, y):
    frame = (X if hasattr(X, "columns") else pd.DataFrame(X).add_prefix("x")).assign(y=y)
    frame.to_parquet(path) if path.suffix == ".parquet" else frame.to_csv(path, index=False)
    return path


def test_every_epoch_takes_every_row_once_and_each_load_spans_the_table():
    rng = np.random.default_rng(0)
    for rows, load_rows, batch in rng.integers(1, [60_000, 9000, 300], (60, 3)).tolist():
        plan = BlockShuffle(rows, load_rows, batch, seed=0)
        loads = [
            np.concatenate(list(map(np.arange, *plan.runs(1, load))))
            for load in range(min(plan.count, 400))
        ]
        assert np.array_equal(np.sort(np.concatenate(loads)), np.arange(rows))
        assert all(len(load) % batch == 0 for load in loads[:-1])
        assert all(abs(load.mean() / rows - 0.5) < 0.01 for load in loads[:-1])


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
@pytest.mark.parametrize(
    "model",
    [
        Perceptron(n_iter=3),
        Perceptron(n_iter=1),
        Perceptron(n_iter=1, class_weight="balanced"),
        MLPClassifier(
            (5,), max_iter=3, shuffle=False, dropout=0.1, learning_rate="cosine", random_state=0
        ),
        MLPClassifier((5,), max_iter=3, shuffle=False, class_weight={2: 3}, random_state=0),
        MLPRegressor((5,), max_iter=3, shuffle=False, solver="sgd", batch_size=70, random_state=0),
    ],
)
def test_rows_in_order_give_the_fit_in_memory(tmp_path, name, model):
    X, y = problem(9000, classes=0 if isinstance(model, MLPRegressor) else 3)
    path = written(tmp_path / name, X, y)
    table = read_table(path)
    streamed = streaming.fit(clone(model), path, "y")
    whole = clone(model).fit(table.drop(columns="y"), table["y"])
    if getattr(model, "class_weight", None):  # the shares are summed in another order
        np.testing.assert_allclose(
            *(answers(each, table.iloc[:, :-1]) for each in (streamed, whole)), atol=1e-9
        )
    else:
        assert_same_bits(streamed, whole)
    for attribute in ("errors_", "loss_curve_", "classes_", "t_", "n_iter_"):
        assert getattr(streamed, attribute, 0) == pytest.approx(getattr(whole, attribute, 0))
    assert streamed.feature_names_in_.tolist() == table.columns[:-1].tolist()
    save(streamed, tmp_path / "m")
    load(tmp_path / "m").partial_fit(table.iloc[:9, :-1], table["y"][:9])


@pytest.mark.parametrize(
    "model",
    [
        Perceptron(n_iter=2, shuffle=True, keep="average", random_state=0),
        MLPClassifier(
            (30,),
            max_iter=8,
            early_stopping=True,
            learning_rate_init=0.01,
            learning_rate="cosine",
            random_state=0,
        ),
        TableClassifier(**SMALL),
        TableClassifier(model="logistic", random_state=0),
        TableClassifier(model="perceptron", random_state=0),
    ],
)
def test_a_file_sorted_by_its_label_trains_as_well_as_shuffled_rows_in_memory(tmp_path, model):
    X, y = problem(60_000, classes=5)
    y = np.where(np.arange(len(y)) % 5, y, np.roll(y, 1))
    X, order = pd.DataFrame(X).add_prefix("x"), np.argsort(y[:20_000], kind="stable")
    streamed = streaming.fit(
        clone(model), written(tmp_path / "t.parquet", X.iloc[order], y[order]), "y"
    )
    errors = [
        1 - each.score(X[20_000:], y[20_000:])
        for each in (streamed, model.fit(X[:20_000], y[:20_000]))
    ]
    assert errors[0] < 1.03 * errors[1] < 0.4


def test_every_kind_of_column_and_a_class_that_the_sample_lacks(tmp_path, monkeypatch):
    monkeypatch.setattr("rosenblatt.streaming.survey._SAMPLE_ROWS", 2000)
    (frame, amount), (fresh, fresh_amount) = shop(6000), shop(500, seed=1)
    frame = frame.assign(n=np.arange(6000) + 7)
    model = streaming.fit(TableRegressor(**SMALL), written(tmp_path / "t.csv", frame, amount), "y")
    assert model.ignored_ == {"order_id": "identifier", "country": "constant", "n": "identifier"}
    assert model.score(fresh, fresh_amount) > 0.9
    assert not model.is_non_negative_
    labels = np.where(amount > 3, 10, 2)
    labels[[11, 5000, 5999]] = 3, 4, 5
    model = streaming.fit(TableClassifier(**SMALL), written(tmp_path / "t.csv", frame, labels), "y")
    assert model.classes_.tolist() == [2, 3, 4, 5, 10]
    assert model.score(fresh, np.where(fresh_amount > 3, 10, 2)) > 0.85


@pytest.mark.parametrize("rows", [2, 5, 60])
def test_a_tiny_file(tmp_path, rows):
    path = written(tmp_path / "t.csv", np.arange(rows)[:, None] % 2 * 9.5, np.arange(rows) % 2)
    for model in (
        TableClassifier(random_state=0),
        TableClassifier(model="perceptron"),
        Perceptron(),
    ):
        assert streaming.fit(model, path, "y").predict(pd.DataFrame({"x0": [0, 9.5]})).tolist() == [
            0,
            1,
        ]


@pytest.mark.parametrize("sorted_from", [0, 3000])
def test_one_pass_meets_a_class_late(tmp_path, sorted_from):
    X, y = problem(9000)
    y[:sorted_from], y[sorted_from:] = y[:sorted_from] % 2, np.sort(y[sorted_from:])
    model = streaming.fit(Perceptron(n_iter=1), written(tmp_path / "t.parquet", X, y), "y")
    assert_same_bits(model, Perceptron(n_iter=1).fit(X, y))


def test_logistic_regression_finds_a_rare_class(tmp_path, monkeypatch):
    monkeypatch.setattr(Budget, "block", 10**6)
    X = pd.DataFrame({"a": np.sort(np.random.default_rng(0).standard_normal(50_000))})
    y, model = X["a"] > 2.8, TableClassifier(model="logistic", random_state=0)
    streamed = streaming.fit(clone(model), written(tmp_path / "t.parquet", X, y), "y")
    assert streamed.predict(X[y]).mean() > 0.9 * model.fit(X, y).predict(X[y]).mean() > 0.5


def test_labels_from_two_formats(tmp_path):
    for name in ("a.csv", "b.parquet"):
        written(tmp_path / name, *problem())
    assert streaming.fit(Perceptron(), tmp_path, "y").classes_.tolist() == [0, 1, 2]


def test_a_warm_start_goes_on_and_a_short_fit_warns(tmp_path):
    X, y = problem(3000)
    path, settings = written(tmp_path / "t.csv", X, y), {"random_state": 0, "warm_start": True}
    model = MLPClassifier((4,), max_iter=2, **settings)
    with pytest.warns(ConvergenceWarning, match="Maximum iterations"):
        streaming.fit(streaming.fit(model, path, "y"), path, "y")
    assert_same_bits(model, streaming.fit(MLPClassifier((4,), max_iter=4, **settings), path, "y"))


@pytest.mark.slow
def test_memory_does_not_grow_with_the_rows(tmp_path, monkeypatch):
    monkeypatch.setattr("rosenblatt.streaming.survey._SAMPLE_ROWS", 2000)
    monkeypatch.setattr("rosenblatt.tables.recipe._MOST_HELD_OUT", 500)
    monkeypatch.setattr(Budget, "block", 200_000)
    model, peaks = TableClassifier(hidden_layer_sizes=4, effort=1e-4, random_state=0), []
    for rows in (500, 40_000, 240_000):
        path = written(tmp_path / "t.parquet", *problem(rows))
        tracemalloc.start()
        streaming.fit(model, path, "y")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.3 * peaks[1]


@pytest.mark.parametrize(
    "model",
    [
        Perceptron(n_iter=3, shuffle=True, keep="average", random_state=0),
        MLPClassifier(
            (5,), max_iter=30, early_stopping=True, n_iter_no_change=1, tol=0.1, random_state=0
        ),
        TableClassifier(**SMALL | {"effort": 0.02}),
    ],
)
def test_a_run_that_is_stopped_anywhere_resumes_to_the_same_bits(tmp_path, monkeypatch, model):
    X, y = problem(4000)
    path, rows = written(tmp_path / "t.csv", X, y), pd.DataFrame(X).add_prefix("x")
    expected = answers(streaming.fit(clone(model), path, "y"), rows)
    every, stops = 9 if isinstance(model, TableClassifier) else 2, 0
    interrupt_checkpoints(monkeypatch, lambda save: save % every == 0)
    while True:
        try:
            resumed = streaming.fit(clone(model), path, "y", checkpoint=tmp_path / "c")
            break
        except KeyboardInterrupt:
            stops += 1
            assert stops < 50
    assert stops > 2
    assert answers(resumed, rows).tobytes() == expected.tobytes()


@pytest.mark.parametrize(
    ("model", "row", "options", "message"),
    [
        (Perceptron(), "1,,0", {}, "In column 'b', line 9002 of .*t.csv is no number"),
        (Perceptron(), "1,2,", {}, "target is missing at line 9002 of .*t.csv"),
        (
            MLPRegressor(),
            "1,2,much",
            {},
            "numbers for regression, but line 9002 of .*t.csv has 'much'",
        ),
        (TableRegressor(), "1,2,3,4", {}, "t.csv: line 9002 has 4 cell"),
        (MLPRegressor(solver="lbfgs"), "", {}, "needs all the rows at once"),
        (MLPRegressor(), "", {"checkpoint": "c"}, "needs a random_state"),
        (Perceptron(), "", {"memory": "lots"}, "such as 500MB"),
    ],
)
def test_faults_are_named_and_change_nothing(tmp_path, model, row, options, message):
    (tmp_path / "t.csv").write_text("a,b,y\n" + "1,2,0\n3,1,1\n" * 4500 + row + "\n3,1,1\n")
    before = vars(model).copy()
    with pytest.raises(ValueError, match=message):
        streaming.fit(model, tmp_path / "t.csv", "y", **options)
    assert vars(model) == before


def test_sizes():
    sizes = ["2GB", "1.5 g", "500MiB", 5e8, "64000k"]
    assert [Budget.of(size).total for size in sizes] == [2e9, 1.5e9, 500 * 2**20, 5e8, 64e6]
