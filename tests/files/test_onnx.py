import numpy as np
import onnx
import pandas as pd
import pytest
from support import problem, require_onnxruntime
from tabular import answers, shop

from rosenblatt import (
    MLPClassifier,
    MLPRegressor,
    Perceptron,
    TableClassifier,
    TableEncoder,
    TableRegressor,
    to_onnx,
)
from rosenblatt.engine.activations import ACTIVATIONS


def run(model, rows):
    exported = to_onnx(model)
    onnx.checker.check_model(exported, full_check=True)
    onnxruntime = require_onnxruntime()
    session = onnxruntime.InferenceSession(exported.SerializeToString())
    if isinstance(rows, np.ndarray):
        return session.run(None, {"X": rows})
    feed = {
        given.name: rows[[given.name]].fillna("").to_numpy(object)
        if "string" in given.type
        else rows[[given.name]].to_numpy(float)
        for given in session.get_inputs()
    }
    return session.run(None, feed)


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
    model.set_params(kinds={"day": "ignore", "review": "ignore"})
    model.fit(
        frame,
        np.maximum(amount, 0) if isinstance(model, TableRegressor) else np.digitize(amount, [2, 4]),
    )
    np.testing.assert_allclose(run(model, new)[-1], answers(model, new), atol=1e-5)


def test_the_usual_spellings_of_a_level_match():
    levels = ["Red", "Größe", "007", "1.5", "New York", "AB", "ab", ""]
    encoder = TableEncoder(kinds={"c": "category"}).fit(pd.DataFrame({"c": levels * 5}))
    usual = ["RED", "rEd", "größe", "7", "7.0", "1.50", "NA", "None", "ab", "Ab", "mauve"]
    rows = pd.DataFrame({"c": levels + usual})
    np.testing.assert_array_equal(run(encoder, rows)[0], encoder.transform(rows))
    assert not run(encoder, pd.DataFrame({"c": ["7e0", "New  York", " Red"]}))[0].any()


def test_dates_and_text_are_refused_by_name():
    with pytest.raises(ValueError, match=r"'day' \(date\), 'review' \(text\)"):
        to_onnx(TableEncoder().fit(shop()[0]))
