"""A table with every kind of column, and estimators fitted on it."""

import numpy as np
import pandas as pd
from support import problem

from rosenblatt import (
    Autoencoder,
    MLPClassifier,
    MLPRegressor,
    Perceptron,
    TableClassifier,
    TableEncoder,
    TableRegressor,
    linear_model,
)


def shop(rows=600, seed=0):
    """(frame, a number that depends on each useful column)"""
    rng = np.random.default_rng(seed)
    price, colour = rng.lognormal(8, 1, rows).round(2), rng.choice(["red", "green", "blue"], rows)
    is_member, mood = rng.random(rows) < 0.4, rng.choice(["great", "awful"], rows)
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 700, rows), "D")
    fillers = rng.choice([f"word{number}" for number in range(40)], (rows, 3))
    frame = pd.DataFrame({
        "order_id": rng.permutation(rows) + 5000,
        "price": np.where(rng.random(rows) < 0.05, np.nan, price),
        "colour": pd.Series(colour).mask(rng.random(rows) < 0.05),
        "member": is_member,
        "day": day,
        "review": [f"{a} {b} was {word} {c}" for (a, b, c), word in zip(fillers, mood, strict=True)],
        "country": "NZ",
    })  # fmt: skip
    effects = np.log(price) - 8, colour == "red", is_member, day.day_of_week >= 5, mood == "great"
    return frame, sum(2.0 * np.asarray(effect) for effect in effects)


def fitted_of_each_kind():
    """{name: (a small fitted estimator, rows, targets)}"""
    (X, y), (frame, amount) = problem(), shop(300)
    named, label = (
        pd.DataFrame(X * 100, columns=list("abcdef")),
        np.where(amount > 3, "high", "low"),
    )
    small = {"hidden_layer_sizes": (4,), "effort": 0.05, "random_state": 0}
    brief = {"max_iter": 9, "random_state": 0}
    deep = MLPClassifier((5, 5), "gelu", residual=True, class_weight={0: 2})
    stopped = MLPRegressor((5,), early_stopping=True)
    cases = {
        "perceptron": (
            Perceptron(keep="average", shuffle=True, random_state=0),
            X,
            np.array(list("xyz"))[y],
        ),
        "mlp_classifier": (deep.set_params(**brief), named, y),
        "mlp_regressor": (stopped.set_params(**brief), X.astype(np.float32), X[:, :2] * 50),
        "table_encoder": (TableEncoder(kinds={"country": "ignore"}), frame, label),
        "table_classifier": (TableClassifier(class_weight="balanced", **small), frame, label),
        "table_regressor": (TableRegressor(**small), frame, amount),
    }
    return _fitted(cases)


def fitted_of_later_kinds():
    """As `fitted_of_each_kind`, for those that format 1 could not hold."""
    (X, y), brief = problem(), {"max_iter": 9, "random_state": 0}
    bounded = MLPRegressor((5, 4), ("tanh", "relu"), output_activation="logistic", **brief)
    cases = {
        "autoencoder": (Autoencoder((5, 2), **brief), X * 100, None),
        "linear_perceptron": (linear_model.Perceptron(penalty="elasticnet", **brief), X, y),
        "bounded_regressor": (bounded.set_params(loss="quantile", quantile=0.8), X, y / 2),
    }
    return _fitted(cases)


def _fitted(cases):
    return {name: (model.fit(X, y), X, y) for name, (model, X, y) in cases.items()}


def answers(model, rows):
    method = next(
        name
        for name in ("transform", "predict_proba", "decision_function", "predict")
        if hasattr(model, name)
    )
    result = getattr(model, method)(rows)
    return result.toarray() if hasattr(result, "toarray") else result
