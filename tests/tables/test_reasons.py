import itertools
import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import ROOT, run_python
from tabular import shop

from rosenblatt import TableClassifier, TableRegressor, load, save, train_table
from rosenblatt.tables.reasons import contributions, explain

SMALL = {"hidden_layer_sizes": (16,), "effort": 0.25, "random_state": 0}


def grid():
    """Every combination of some values, equally often, so that the columns are independent."""
    values = {
        "size": [1.0, 2.0, 4.0, 8.0],
        "colour": ["red", "red", "green", "blue"],
        "member": [True, False],
        "age": [20.0, 50.0, 50.0, 20.0, np.nan, np.nan],
    }
    return pd.DataFrame(itertools.product(*values.values()), columns=list(values))


def exact_shapley(answer, row, background):
    """By the definition: every subset of the columns, against every background row."""
    names = list(background)
    worth = {
        frozenset(subset): answer(background.assign(**{name: row[name] for name in subset})).mean()
        for size in range(len(names) + 1)
        for subset in itertools.combinations(names, size)
    }
    return [
        sum(
            (worth[others | {name}] - worth[others]) / math.comb(len(names) - 1, len(others))
            for others in worth
            if name not in others
        )
        / len(names)
        for name in names
    ]


@pytest.mark.filterwarnings("ignore::rosenblatt.DriftWarning")
@pytest.mark.parametrize("task", ["number", "skewed", "median", "two classes", "three classes"])
def test_they_are_shapley_values(task, monkeypatch):
    background = grid()
    X = pd.concat([background] * 4, ignore_index=True)
    # An effect of three columns together is what sampled walks do not share exactly.
    y = X["size"] * (X.colour == "red") * X.member + X["size"] / 2 + X.age.fillna(70) / 10
    y += np.random.default_rng(0).normal(0, 0.7, len(y))
    if "classes" in task:
        y = np.digitize(y, [8] if task == "two classes" else [6, 9])
        model = TableClassifier(**SMALL).fit(X, y)
    else:
        loss = "absolute_error" if task == "median" else "squared_error"
        model = TableRegressor(loss=loss, **SMALL).fit(X, y if task == "number" else np.exp(y / 4))
    rows = background.sample(8, random_state=0)
    found, exact, baselines = explain(model, rows), [], []
    for (_, row), predicted in zip(rows.iterrows(), model.predict(rows), strict=True):

        def answer(frame, label=predicted if task == "three classes" else 1):
            return model.predict_proba(frame)[:, label] if "class" in task else model.predict(frame)

        exact.append(exact_shapley(answer, row, background))
        baselines.append(answer(background).mean())
    np.testing.assert_allclose(found.baseline, baselines, rtol=0.03)
    # With many more walks, the error of sampling is gone, and any bias would be left.
    monkeypatch.setattr("rosenblatt.tables.reasons._STEPS", 200_000)
    monkeypatch.setattr("rosenblatt.tables.reasons._BASELINE_ROWS", 50_000)
    for estimate, most in ((found, 0.2), (explain(model, rows), 0.02)):
        error = np.linalg.norm(estimate.contributions.to_numpy() - exact)
        assert error < most * np.linalg.norm(exact)


@pytest.fixture(scope="module")
def sold():
    frame, amount = shop()
    return TableRegressor(**SMALL).fit(frame, amount), frame.set_axis(frame.index * 2 + 7)


def totals(found):
    return found.contributions.sum(axis=1) + found.baseline


def test_they_add_up_for_every_kind_of_column(sold):
    model, frame = sold
    found = explain(model, frame[frame.columns[::-1]])
    assert list(found.contributions) == list(frame)
    assert found.contributions.index.equals(frame.index)
    assert isinstance(found.baseline, float)
    np.testing.assert_allclose(totals(found), model.predict(frame), rtol=0, atol=1e-10)
    assert not found.contributions[list(model.ignored_)].to_numpy().any()
    # Each of these adds 2 to the target.
    reasons = {"colour": frame.colour == "red", "member": frame.member}
    reasons |= {"review": frame.review.str.contains("great"), "day": frame.day.dt.day_of_week >= 5}
    for name, is_so in reasons.items():
        own = found.contributions[name]
        assert own[is_so].mean() - own[~is_so].mean() == pytest.approx(2, abs=0.6), name


@pytest.mark.usefixtures("eager_threads")
def test_a_rows_reasons_depend_on_nothing_else(sold, tmp_path):
    model, frame = sold
    whole = explain(model, frame).contributions
    for some in (frame[:1], frame[5:8], frame[::-1]):
        assert explain(model, some).contributions.equals(whole.loc[some.index])
    values = model.values_of(frame)
    for n_jobs in (1, 3):
        assert (contributions(model.get_fitted(), values, None, n_jobs)[0] == whole).all(axis=None)
    save(model, tmp_path / "model")
    again = explain(load(tmp_path / "model"), pl.from_pandas(frame[:20])).contributions
    assert again.equals(whole[:20].reset_index(drop=True))


@pytest.mark.parametrize("kind", ["mlp", "logistic", "perceptron"])
@pytest.mark.parametrize(("labels", "event"), [(["yes", "no"], "yes"), (["stay", "go"], "go")])
def test_two_classes_are_explained_by_the_event(kind, labels, event):
    frame, amount = shop(200)
    settings = SMALL if kind == "mlp" else {"model": kind}
    model = TableClassifier(**settings).fit(frame, np.where(amount < 5, *labels))
    found = explain(model, frame[:30])
    assert found.event == event
    expected = model.predict_proba(frame[:30])[:, list(model.classes_).index(event)]
    np.testing.assert_allclose(totals(found), expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("names", [["price"], ["review"], ["colour", "review"]])
def test_a_table_of_one_sort_of_column(names):
    frame, amount = shop(200)
    model = TableRegressor(**SMALL).fit(frame[names], amount)
    rows = frame[names][:20]
    np.testing.assert_allclose(totals(explain(model, rows)), model.predict(rows), atol=1e-10)


def test_a_constant_target_has_no_reasons():
    X = np.random.default_rng(0).random((50, 3))
    found = explain(TableRegressor(**SMALL).fit(X, np.full(50, 4.0)), X)
    assert found.baseline == pytest.approx(4)
    assert abs(found.contributions.to_numpy()).max() < 1e-6


@pytest.mark.filterwarnings("ignore::rosenblatt.DriftWarning")
def test_a_trend_past_the_last_date_goes_to_the_date():
    days = pd.date_range("2023-01-01", periods=400)
    X = pd.DataFrame({"day": days, "noise": np.random.default_rng(0).random(400)})
    model = TableRegressor(**SMALL).fit(X, np.arange(400.0))
    later = X[-1:].assign(day=days[-1] + pd.Timedelta(days=200))
    own = explain(model, later).contributions.iloc[0]
    assert own.day == pytest.approx(model.predict(later)[0] - 200, rel=0.05)


@pytest.mark.filterwarnings("ignore::rosenblatt.DriftWarning")
@pytest.mark.parametrize("name", ["table_regressor", "table_classifier"])
def test_a_model_of_release_0_1(name):
    folder = ROOT / "tests/files/release_0_1"
    model = load(folder / f"{name}.model")
    rows = pd.read_csv(folder / "rows.csv", keep_default_na=False)
    found = explain(model, rows)
    if name == "table_regressor":
        expected = model.predict(rows)
    elif found.event is None:
        expected = model.predict_proba(rows).max(axis=1)
    else:
        expected = model.predict_proba(rows)[:, list(model.classes_).index(found.event)]
    np.testing.assert_allclose(totals(found), expected, rtol=0, atol=1e-10)
    assert found.contributions.to_numpy().any()


def test_the_event_of_training_is_the_one_explained():
    frame, amount = shop(100)
    table = frame.assign(bought=np.where(amount > 3, "yes", "no"))
    model = train_table(table, "bought", model="logistic", positive="no", split="random").model
    found = explain(model, frame)
    assert found.event == "no"
    np.testing.assert_allclose(totals(found), model.predict_proba(frame)[:, 0], atol=1e-12)


def test_they_need_no_scikit_learn():
    program = "import sys, rosenblatt.tables.reasons; print('sklearn' in sys.modules)"
    assert run_python("-c", program).strip() == "False"
