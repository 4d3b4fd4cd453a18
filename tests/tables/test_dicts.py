"""A list of dicts means what a frame of the same cells does, whatever the model has met before."""

import copy
import gc
import pickle
import random
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from types import MappingProxyType

import numpy as np
import pandas as pd
import pytest
from tabular import answers, shop

from rosenblatt import DriftWarning, TableClassifier, TableEncoder, TableRegressor
from rosenblatt.tables import few_rows
from rosenblatt.tables.indicators import Category

NOON = datetime(2024, 5, 31, 12)
MISSING = [None, float("nan"), "", "NA", "null", pd.NA]
FAULTS = ["soon", "12%", "1,5", "3 lb", [1], {"a": 1}, True, NOON, "x" * 100_001]
CELLS = {
    "price": [
        3000.5, 2000, 0, -0.0, 1e9, float("inf"), 2**53 + 1, 10**30, "2,500", " 900 ", "$70", "-",
        np.float32(2500.5), np.int64(4000), Decimal("1999.99"),
    ],
    "share": [0.5, 1, "0.25", 7.0],
    "weight": ["71 kg", "80kg", 75, 60.5, "unknown"],
    "colour": ["red", "RED", " green", "blue", "mauve", np.str_("red")],
    "code": ["007", 7, 7.0, "7.0", "1", 1, 1.0, True, "true", "EU", 10**17 + 1, 10**17],
    "member": [True, False, 1, 0.0, "yes", "False", np.True_],
    "day": [
        "2024-03-01", "2031-12-31T10:00:00+09:00", "1999-01-01", date(2024, 2, 29), NOON,
        NOON.replace(tzinfo=UTC), pd.Timestamp(NOON),
        NOON.replace(hour=21, tzinfo=timezone(timedelta(hours=9))),
    ],
    "review": ["word1 was great", "AWFUL!", "word2 " * 40, "?!"],
}  # fmt: skip


@pytest.fixture(scope="module")
def table():
    (frame, amount), rng = shop(400), np.random.default_rng(0)
    return frame.assign(
        share=rng.random(400),
        weight=["unknown", *(f"{each} kg" for each in rng.integers(50, 99, 399))],
        code=rng.choice(["007", "1", "true", "EU", "NA", "US", "APAC", str(10**17 + 1)], 400),
    ), amount


@pytest.fixture(scope="module")
def regressor(table):
    return TableRegressor(effort=0.1, random_state=0).fit(*table)


def drawn_rows(rng):
    """Most columns keep to one type, as a service's would. A few cells are faulty."""
    rows = [{"other": [1]} for _ in range(rng.choice([1, 1, 1, 2, 3, 8]))]
    for name, cells in rng.sample(list(CELLS.items()), len(CELLS)):
        kind = type(rng.choice(cells))
        alike = [cell for cell in cells if type(cell) is kind] if rng.random() < 0.95 else cells
        for row in rows:
            (pool,) = rng.choices([alike, MISSING, FAULTS, []], [85, 10, 2, 1])
            if pool:
                row[name] = rng.choice(pool)
    return rows


def outcome(method, X):
    with warnings.catch_warnings(record=True, action="always") as said:
        try:
            result = method(X)
        except ValueError as error:
            return type(error), str(error)
    result = result.toarray() if hasattr(result, "toarray") else result
    return result.tobytes(), [str(each.message) for each in said]


@pytest.mark.parametrize("seed", range(3))
def test_answers_warnings_and_errors_are_those_of_a_frame(regressor, seed):
    rng, seen = random.Random(seed), set()
    methods = regressor.predict, regressor.predict_interval, regressor.encoder_.transform
    for _ in range(120):
        rows, method = drawn_rows(rng), rng.choice(methods)
        expected = outcome(method, pd.DataFrame(rows, dtype=object))
        assert outcome(method, rows) == expected, rows
        assert outcome(method, rows) == expected, rows  # now from memory
        seen.add("error" if isinstance(expected[0], type) else bool(expected[1]))
    assert seen == {"error", True, False}


@pytest.mark.parametrize(
    "model",
    [
        TableClassifier(effort=0.1, random_state=0),
        TableClassifier(model="logistic", random_state=0),
        TableRegressor(effort=0.1, loss="poisson", random_state=0),
        TableEncoder(),
    ],
    ids=repr,
)
@pytest.mark.filterwarnings("ignore::rosenblatt.DriftWarning")
def test_a_frames_own_records_train_and_predict_as_it_does(model, table):
    frame, y = table[0], np.digitize(table[1], [2, 4])
    rows, expected = frame.to_dict("records"), answers(model.fit(frame, y), frame)
    np.testing.assert_array_equal(answers(model.fit(rows, y), rows), expected)
    assert model.feature_names_in_.tolist() == list(frame)
    np.testing.assert_allclose(answers(model, rows[:30]), expected[:30], rtol=1e-5)
    singly = np.concatenate([answers(model, [MappingProxyType(row)]) for row in rows[:30]])
    np.testing.assert_allclose(singly, expected[:30], rtol=1e-5)


def test_an_absent_key_is_missing_unless_no_row_has_it():
    encoder = TableEncoder().fit([{"a": 1.5, "b": "x"}, {"a": 2.5}, {"b": "y"}] * 5)
    np.testing.assert_array_equal(
        encoder.transform([{"a": 2}, {"b": "x"}]),
        encoder.transform(pd.DataFrame({"a": [2, np.nan], "b": [None, "x"]})),
    )
    with pytest.raises(ValueError, match=r"There is no column 'b'. Did you mean 'B'\?"):
        encoder.transform([{"a": 2, "B": "x"}])
    with pytest.raises(ValueError, match="Put it in a list"):
        encoder.transform({"a": 2, "b": "x"})
    with pytest.raises(ValueError, match="0 feature"):
        encoder.transform([{}])


def test_one_unusual_row_warns_every_time():
    encoder = TableEncoder().fit(pd.DataFrame({"a": np.linspace(0, 9, 900), "b": ["x", "y"] * 450}))
    for row, fault in [({"a": 10, "b": "x"}, "outside"), ({"a": 1, "b": "z"}, "unseen")] * 2:
        with pytest.warns(DriftWarning, match=f"Of its 1 value.*100% are .*{fault}"):
            encoder.transform([row])


@pytest.mark.filterwarnings("ignore::rosenblatt.DriftWarning")
def test_a_cell_is_read_once_and_memory_is_bounded(monkeypatch):
    encoder, read, reads = TableEncoder().fit([{"c": "x"}, {"c": "y"}] * 5), Category.read, []
    monkeypatch.setattr(few_rows, "_MOST_CELLS", 3)
    monkeypatch.setattr(Category, "read", lambda *given: reads.append(1) or read(*given))
    for cells, count in (("xyxyxy", 2), ("abcx", 4), (["long" * 30] * 2, 2)):
        reads.clear()
        for cell in cells:
            encoder.transform([{"c": cell}])
        assert len(reads) == count


def test_what_is_remembered_is_no_part_of_the_model(table):
    model = TableRegressor(effort=0.05, random_state=0).fit(*table)
    before = pickle.dumps(model), copy.copy(vars(model)), list(vars(model.encoder_))
    model.predict(table[0][1:2].to_dict("records"))
    assert (pickle.dumps(model), vars(model), list(vars(model.encoder_))) == before
    encoder = weakref.ref(model.encoder_)
    del model, before
    gc.collect()
    assert encoder() is None


def test_nothing_is_remembered_across_a_fit_or_a_date_format(regressor, table):
    encoder = TableEncoder()
    for other, expected in (("z", [1, 0]), ("a", [0, 1])):
        encoder.fit([{"c": "m"}, {"c": other}] * 5)
        assert encoder.transform([{"c": "m"}]).tolist() == [expected]
    row = table[0].to_dict("records")[1]
    for form, day in (("%d/%m/%Y", "2024-04-03"), ("%m/%d/%Y", "2024-03-04")):
        found = regressor.with_date_format(form).predict([row | {"day": "03/04/2024"}])
        assert found == regressor.predict([row | {"day": day}])


def test_one_row_follows_further_training(table):
    model, one = TableRegressor(effort=0.05, random_state=0).fit(*table), table[0][1:3]
    before = model.predict(rows := one.to_dict("records")[:1])
    after = model.partial_fit(table[0], table[1] + 5).predict(rows)
    assert before != after == pytest.approx(model.predict(one)[:1], rel=1e-6)


@pytest.mark.filterwarnings("ignore::rosenblatt.DriftWarning")
def test_threads_may_share_a_model(regressor, table):
    rows = table[0].assign(day=table[0]["day"].dt.date).to_dict("records")[:100] * 5
    with ThreadPoolExecutor(4) as pool:
        found = np.concatenate(list(pool.map(lambda row: regressor.predict([row]), rows)))
    np.testing.assert_allclose(found, regressor.predict(rows), rtol=1e-5, atol=1e-6)
