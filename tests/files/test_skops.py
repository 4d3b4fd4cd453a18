"""skops is also the format in which MLflow stores a scikit-learn model."""

import numpy as np
import pytest
import skops.io
from support import problem
from tabular import answers, shop

from rosenblatt import (
    MLPClassifier,
    MLPRegressor,
    Perceptron,
    TableClassifier,
    TableEncoder,
    TableRegressor,
)

X, Y = problem()
FRAME, AMOUNT = shop(300)


@pytest.mark.parametrize(
    ("model", "rows", "y"),
    [
        (MLPClassifier(max_iter=5), X * 100, np.array(["a", "b", "c"], object)[Y]),
        (MLPRegressor(max_iter=5), X, Y * 100),
        (Perceptron(), X, Y),
        (TableClassifier(effort="low"), FRAME, AMOUNT > 3),
        (TableRegressor(effort="low"), FRAME, AMOUNT),
        (TableEncoder(), FRAME, None),
    ],
    ids=["classifier", "regressor", "perceptron", "table classifier", "table regressor", "encoder"],
)
def test_only_the_estimators_own_class_has_to_be_trusted(model, rows, y, tmp_path):
    expected = answers(model.fit(rows, y), rows)
    skops.io.dump(model, tmp_path / "model.skops")
    loaded = skops.io.load(tmp_path / "model.skops", trusted=[type(model)])
    np.testing.assert_array_equal(answers(loaded, rows), expected)
