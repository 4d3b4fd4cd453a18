import numpy as np
import onnx
import pandas as pd
import pytest
from support import ROOT, problem, require_onnxruntime
from tabular import answers, shop

from rosenblatt import (
    Autoencoder,
    MLPClassifier,
    MLPRegressor,
    Perceptron,
    TableClassifier,
    TableEncoder,
    TableRegressor,
    load,
    to_onnx,
    train_table,
)
from rosenblatt.engine.activations import ACTIVATIONS
from rosenblatt.tables.indicators import Category


def run(model, rows):
    exported = to_onnx(model)
    onnx.checker.check_model(exported, full_check=True)
    onnxruntime = require_onnxruntime()
    session = onnxruntime.InferenceSession(exported.SerializeToString())
    if isinstance(rows, np.ndarray):
        return session.run(None, {"X": rows})
    feed = {given.name: as_input(rows[given.name], given.type) for given in session.get_inputs()}
    return session.run(None, feed)


def as_input(column, kind):
    if "string" in kind:
        return column.fillna("").to_numpy(object)[:, None]
    if column.dtype.kind == "M":
        column = (column - pd.Timestamp(0)).dt.total_seconds()
    return column.to_numpy(float)[:, None]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_activations_with_scaling_and_residual_blocks(activation, dtype):
    X, y = problem(dtype=dtype)
    X = X * 100 + 1e4
    model = MLPClassifier((9, 9, 4), activation, residual=True, max_iter=30, random_state=0).fit(
        X, np.array(list("abc"))[y]
    )
    labels, probabilities = run(model, X)
    np.testing.assert_allclose(probabilities, model.predict_proba(X), atol=1e-5)
    assert labels.tolist() == model.predict(X).tolist()


X, Y = problem()


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (MLPClassifier(max_iter=9), Y > 0),
        (MLPClassifier(max_iter=9), X[:, :3] > 0),
        (MLPClassifier((), loss="squared_error", max_iter=9), Y + 10),
        (MLPRegressor(max_iter=9), X[:, :2] * 1000),
        (MLPRegressor(loss="poisson", max_iter=9), Y * 100),
        (MLPRegressor((5, 4), ("silu", "tanh"), output_activation="relu", max_iter=9), Y * 100),
        (MLPRegressor(output_activation="logistic", max_iter=9), Y / 2),
        (Autoencoder((6, 2), "tanh", max_iter=9), None),
        (Perceptron(0.1), np.where(Y > 0, "yes", "no")),
        (Perceptron(keep="average"), Y),
    ],
    ids=lambda value: repr(value)[:50],
)
def test_every_kind_of_output(model, y):
    outputs = run(model.fit(X, y), X)
    np.testing.assert_allclose(outputs[-1].squeeze(), answers(model, X), atol=1e-9)
    if len(outputs) == 2:
        np.testing.assert_array_equal(outputs[0], model.predict(X))


@pytest.mark.parametrize(
    "model",
    [
        TableEncoder(),
        TableClassifier(effort="low"),
        TableClassifier(model="perceptron"),
        TableRegressor(effort="low"),
    ],
    ids=repr,
)
def test_tables_with_missing_outliers_and_unseen_categories(model):
    (frame, amount), new = shop(1500), shop(200, seed=1)[0]
    frame, new = (each.assign(label=each["order_id"] % 7 + 1.7e9) for each in (frame, new))
    new.loc[:3, "price"], new.loc[2:6, "colour"], new.loc[5:8, "label"] = (
        [1e300, -np.inf, np.nan, 0],
        "mauve",
        np.nan,
    )
    model.set_params(kinds={"review": "ignore"})
    model.fit(
        frame,
        np.maximum(amount, 0) if isinstance(model, TableRegressor) else np.digitize(amount, [2, 4]),
    )
    np.testing.assert_allclose(run(model, new)[-1], answers(model, new), atol=1e-5)


@pytest.mark.parametrize("event", ["no", "yes"])
def test_the_label_follows_a_stored_threshold(event):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"size": rng.normal(size=400)})
    table = frame.assign(y=np.where(frame["size"] + rng.normal(size=400) > 0, "yes", "no"))
    cost = {"miss": 9, "alarm": 1}
    model = train_table(table, "y", model="logistic", cost=cost, positive=event).model
    labels, probabilities = run(model, frame)
    assert labels.tolist() == model.predict(frame).tolist()
    assert (labels == event).sum() > (model.classes_[probabilities.argmax(axis=1)] == event).sum()


def test_the_usual_spellings_of_a_level_match():
    levels = ["Red", "Größe", "007", "1.5", "New York", "AB", "ab", ""]
    encoder = TableEncoder(kinds={"c": "category"}).fit(pd.DataFrame({"c": levels * 5}))
    usual = ["RED", "rEd", "größe", "7", "7.0", "1.50", "NA", "None", "ab", "Ab", "mauve"]
    rows = pd.DataFrame({"c": levels + usual})
    np.testing.assert_array_equal(run(encoder, rows)[0], encoder.transform(rows))
    assert not run(encoder, pd.DataFrame({"c": ["7e0", "New  York", " Red"]}))[0].any()


def test_text_is_refused_by_name():
    with pytest.raises(ValueError, match=r"read: 'review' \(text\)\."):
        to_onnx(TableEncoder().fit(shop()[0]))


@pytest.mark.filterwarnings("ignore::rosenblatt.DriftWarning")
@pytest.mark.parametrize(
    ("step", "cycles"),
    [
        ("1min", {"day"}),
        ("1D", {"year", "week", "month"}),
        ("31h", {"year", "week", "month", "day"}),
    ],
)
def test_a_dates_features_on_days_of_four_centuries(step, cycles):
    seen = pd.Series(pd.date_range("2020-01-01", periods=600, freq=step))
    encoder = TableEncoder().fit(pd.DataFrame({"at": seen.mask(seen.index == 5)}))
    assert set(encoder.columns_[0].cycles) == cycles
    others = [
        pd.date_range("1800-01-01", "2200-01-01", freq="3001h"),
        *(pd.date_range(f"{year}-01-01", periods=800) for year in (1899, 1969, 1999, 2099)),
        pd.to_datetime(["1969-12-31 23:59:59.5", "2024-02-29 23:59:59.9", None]),
    ]
    rows = pd.DataFrame({"at": pd.concat([seen, *map(pd.Series, others)])})
    np.testing.assert_allclose(run(encoder, rows)[0], encoder.transform(rows), atol=1e-5)


@pytest.mark.filterwarnings("ignore::rosenblatt.DriftWarning")
@pytest.mark.parametrize(
    ("loss", "is_skewed", "link"),
    [
        ("squared_error", False, ("squared_error", False)),
        ("squared_error", True, ("poisson", False)),
        ("absolute_error", True, ("absolute_error", True)),
    ],
)
def test_a_trend_goes_on_through_each_link_down_to_the_floor(loss, is_skewed, link):
    rng, days = np.random.default_rng(0), pd.date_range("2020-01-01", periods=9000)
    frame = pd.DataFrame({"size": rng.normal(size=9000), "day": days})
    level = 5 - np.arange(1500) / 500 + 0.3 * frame["size"][:1500] + rng.normal(0, 0.05, 1500)
    model = TableRegressor(effort="low", loss=loss, random_state=0)
    fitted = model.fit(frame[:1500], np.exp(level) if is_skewed else level).get_fitted()
    task = fitted.schema.task
    assert (task.loss, task.is_log, len(fitted.findings.trends)) == (*link, 1)
    frame.loc[::50, "day"] = pd.NaT
    expected = model.predict(frame)
    assert expected.min() == task.floor
    np.testing.assert_allclose(run(model, frame)[0], expected, rtol=1e-4)


@pytest.mark.filterwarnings("ignore::rosenblatt.DriftWarning")
@pytest.mark.parametrize(
    "path",
    sorted((ROOT / "tests/files").glob("*/[tc]*_*.model")),
    ids=lambda path: f"{path.parent.name}/{path.stem}",
)
def test_the_table_models_of_earlier_releases(path):
    model, rng = load(path), np.random.default_rng(0)
    encoder, columns = getattr(model, "encoder_", model), {}
    encoder.columns_[:] = (  # with a text as a category of its width, the rest can be checked
        Category(each.name, tuple(map(str, range(each.width)))) if each.kind == "text" else each
        for each in encoder.columns_
    )
    for column in encoder.columns_:
        if column.kind == "category":
            values = rng.choice([*column.levels, "unseen"], 100)
        elif column.kind == "boolean":
            values = rng.random(100) < 0.5
        else:
            values = rng.normal(column.centre, 3 * column.spread, 100)
            values[0] = np.nan
        columns[column.name] = pd.to_datetime(values, unit="s") if column.kind == "date" else values
    rows = pd.DataFrame(columns)
    np.testing.assert_allclose(run(model, rows)[-1], answers(model, rows), rtol=1e-5, atol=1e-5)
