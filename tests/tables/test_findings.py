"""Ranges, trends, losses and importances, on tables whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import rosenblatt
from rosenblatt import TableClassifier, TableEncoder, TableRegressor


def rmse(first, second):
    return np.sqrt(np.mean((first - second) ** 2))


@pytest.fixture(scope="module")
def uneven():
    """(X, the mean, the standard deviation, y), of which the first 4,000 rows are for training."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.random(9000), "kind": rng.choice(["calm", "wild"], 9000)})
    mean, spread = np.sin(6 * X["x"].to_numpy()), np.where(X["kind"] == "calm", 0.1, 1.0)
    return X, mean, spread, mean + spread * rng.standard_normal(9000)


def test_ranges_are_near_the_true_ones_and_survive_saving(uneven, tmp_path):
    X, _, spread, y = uneven
    model = TableRegressor(random_state=0).fit(X[:4000], y[:4000])
    errors = model.predict(X[4000:]) - y[4000:]
    for coverage in (0.5, 0.9):
        low, high = model.predict_interval(X[4000:], coverage).T
        is_inside = (low <= y[4000:]) & (y[4000:] <= high)
        assert is_inside.mean() == pytest.approx(coverage, abs=0.03)
        for own in (spread[4000:] == 1, spread[4000:] < 1):
            true_width = 2 * norm.ppf((1 + coverage) / 2) * errors[own].std()
            assert (high - low)[own].mean() == pytest.approx(true_width, rel=0.3)
    rosenblatt.save(model, tmp_path / "model")
    loaded = rosenblatt.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict_interval(X), model.predict_interval(X))
    np.testing.assert_array_equal(loaded.feature_importances_, model.feature_importances_)


def test_a_linear_model_has_ranges_too(uneven):
    X, _, _, y = uneven
    model = TableRegressor(model="linear", random_state=0).fit(X[:4000], y[:4000])
    low, high = model.predict_interval(X[4000:]).T
    assert ((low <= y[4000:]) & (y[4000:] <= high)).mean() == pytest.approx(0.9, abs=0.03)


def test_ranges_are_refused_with_the_cause(uneven):
    X, _, _, y = uneven
    with pytest.raises(ValueError, match="too few rows"):
        TableRegressor().fit(X[:20], y[:20]).predict_interval(X[:5])
    with pytest.raises(ValueError, match="between 0 and 1"):
        TableRegressor(effort=0.05).fit(X[:200], y[:200]).predict_interval(X[:5], 90)


@pytest.fixture(scope="module")
def prices():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_normal((6000, 3))).add_prefix("x")
    median = np.exp(10 + 1.5 * X["x0"] + X["x1"]).to_numpy()
    return X, median, median * rng.lognormal(0, 0.5, 6000)


@pytest.mark.parametrize(
    ("settings", "factor"),
    [
        ({}, np.exp(0.5**2 / 2)),
        ({"loss": "poisson"}, np.exp(0.5**2 / 2)),
        ({"loss": "absolute_error"}, 1),
        ({"loss": "quantile", "quantile": 0.9}, np.exp(0.5 * norm.ppf(0.9))),
    ],
)
def test_each_loss_finds_its_own_figure_of_a_lognormal_price(prices, settings, factor):
    X, median, y = prices
    predicted = TableRegressor(random_state=0, **settings).fit(X[:3000], y[:3000]).predict(X[3000:])
    assert predicted.min() > 0
    assert np.median(predicted / median[3000:]) == pytest.approx(factor, rel=0.08)


def test_poisson_refuses_a_negative_count_but_the_default_takes_one_later(prices):
    X, _, y = prices
    with pytest.raises(ValueError, match="at least 0"):
        TableRegressor(loss="poisson").fit(X[:100], y[:100] - np.median(y))
    model = TableRegressor(effort=0.1, random_state=0).fit(X[:500], y[:500])
    assert np.isfinite(model.partial_fit(X[:50], y[:50] - np.median(y)).predict(X)).all()


def test_a_trend_goes_on_and_the_first_of_the_month_is_seen():
    rng, days = np.random.default_rng(0), pd.date_range("2020-01-01", periods=900).repeat(3)
    truth = np.asarray(100 + np.arange(len(days)) / 30 + 20 * (days.day == 1))
    X, y = pd.DataFrame({"day": days}), truth + rng.standard_normal(len(days))
    predicted = TableRegressor(random_state=0).fit(X[:2100], y[:2100]).predict(X[2100:])
    assert rmse(predicted, truth[2100:]) < 2  # against 12 for a level line


def test_a_date_with_no_trend_is_given_none():
    rng, days = np.random.default_rng(0), pd.date_range("2020-01-01", periods=900).repeat(3)
    truth = np.asarray(10.0 * (days.day_of_week > 4) + 8 * (days.year == 2020) * (days.month > 8))
    X = pd.DataFrame({"day": days})
    model = TableRegressor(random_state=0).fit(X, truth + rng.standard_normal(len(days)))
    later = pd.DataFrame({"day": pd.date_range("2032-01-01", periods=365)})
    assert model.predict(later).mean() == pytest.approx(10 * 2 / 7, abs=2.5)


def test_the_day_of_the_month_is_the_calendars():
    days = pd.date_range("1968-12-25 13:00", periods=1500)
    encoder = TableEncoder().fit(X := pd.DataFrame({"on": days}))
    features = pd.DataFrame(encoder.transform(X), columns=encoder.get_feature_names_out())
    np.testing.assert_allclose(features["on day of month"] * 8 + 16, days.day)
    np.testing.assert_array_equal(features["on last of month"], days.is_month_end)


def test_columns_of_noise_cost_little_and_are_found_unimportant():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((4000, 43))).add_prefix("x")
    truth = (10 * np.sin(np.pi * X["x0"] * X["x1"]) + 10 * X["x2"]).to_numpy()
    y = truth + rng.standard_normal(4000)
    model = TableRegressor(random_state=0).fit(X[:2500], y[:2500])
    assert rmse(model.predict(X[2500:]), y[2500:]) < 1.15
    assert model.feature_importances_[:3].sum() > 0.98


@pytest.mark.parametrize("model", ["mlp", "logistic", "perceptron"])
def test_importances_are_in_the_order_of_the_input_columns(model):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"kind": rng.choice(list("ab"), 600), "same": 1, "noise": rng.random(600)})
    fitted = TableClassifier(model=model, random_state=0).fit(X, X["kind"] == "a")
    assert fitted.feature_importances_ == pytest.approx([1, 0, 0], abs=0.02)
