import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.metrics import log_loss, recall_score
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import needs_callbacks
from tabular import shop

from rosenblatt import DriftWarning, TableClassifier, TableRegressor

(X, AMOUNT), (X_TEST, AMOUNT_TEST) = shop(1000), shop(500, seed=1)
LABEL, LABEL_TEST = (np.where(each > 3, "high", "low") for each in (AMOUNT, AMOUNT_TEST))
EXCUSED = {
    "check_sample_weight_equivalence_on_dense_data": "repeated rows change the bins and batches"
}


@parametrize_with_checks(
    [TableClassifier(), TableRegressor()], expected_failed_checks=lambda _: EXCUSED
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("model", ["mlp", "logistic", "perceptron"])
def test_classes_from_every_kind_of_column(model):
    fitted = TableClassifier(model=model, random_state=0).fit(X, LABEL)
    assert fitted.score(X_TEST, LABEL_TEST) > 0.85
    assert log_loss(LABEL_TEST, fitted.predict_proba(X_TEST)) < 0.35


@pytest.mark.parametrize("model", ["mlp", "linear"])
def test_numbers_of_any_scale_from_every_kind_of_column(model):
    fitted = TableRegressor(model=model, random_state=0).fit(
        pl.from_arrow(pa.table(X)), pl.Series(AMOUNT * 1e9 + 1e12)
    )
    assert fitted.score(X_TEST, AMOUNT_TEST * 1e9 + 1e12) > 0.9


@pytest.mark.filterwarnings("ignore::rosenblatt.DriftWarning")
def test_a_target_that_was_never_negative_is_never_predicted_so():
    far = X_TEST.assign(price=0.001)
    assert TableRegressor(model="linear").fit(X, AMOUNT).predict(far).min() < 0
    assert TableRegressor(model="linear").fit(X, np.maximum(AMOUNT, 0)).predict(far).min() == 0


def test_ten_times_the_rows_lowers_the_error():
    def error(rows):
        frame = pd.DataFrame(np.random.default_rng(rows).uniform(-1, 1, (rows + 2000, 6)))
        y = np.sin(5 * frame[0] * frame[1]) + abs(frame[2] - frame[3])
        return 1 - TableRegressor(random_state=0).fit(frame[:rows], y[:rows]).score(
            frame[rows:], y[rows:]
        )

    assert error(30_000) < error(3000) < error(300)


def test_one_seed_gives_one_result_and_pickles():
    one, two = (
        TableClassifier(effort="low", random_state=0, n_jobs=jobs).fit(X, LABEL) for jobs in (1, 2)
    )
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(one)).predict_proba(X), two.predict_proba(X)
    )


def test_effort_and_sizes():
    low, high = (
        TableRegressor(effort=effort, hidden_layer_sizes=7).fit(X[:100], AMOUNT[:100])
        for effort in ("low", 2)
    )
    assert len(low.networks_) < len(high.networks_)
    assert low.networks_[0].coefs_[0].shape[1] == 7


def test_class_weights():
    rare, rare_test = (
        each + np.random.default_rng(7).normal(0, 3, len(each)) > 9
        for each in (AMOUNT, AMOUNT_TEST)
    )
    plain, balanced = (
        TableClassifier(class_weight=each, effort="low", random_state=0).fit(X, rare)
        for each in (None, "balanced")
    )
    assert (
        recall_score(rare_test, balanced.predict(X_TEST))
        > recall_score(rare_test, plain.predict(X_TEST)) + 0.2
    )


@pytest.mark.parametrize("model", ["mlp", "logistic", "perceptron"])
def test_partial_fit_goes_on(model):
    fitted = TableClassifier(model=model, random_state=0).fit(X[:100], LABEL[:100])
    before = log_loss(LABEL_TEST, fitted.predict_proba(X_TEST))
    for _ in range(20):
        fitted.partial_fit(X, LABEL)
    assert log_loss(LABEL_TEST, fitted.predict_proba(X_TEST)) < before


@pytest.mark.parametrize("model", ["mlp", "logistic", "perceptron"])
def test_only_the_ratios_of_sample_weights_matter(model):
    weights = np.random.default_rng(0).integers(3, size=300).astype(float)
    small, large = (
        TableClassifier(model=model, random_state=0)
        .fit(X[:300], LABEL[:300], weights * factor)
        .partial_fit(X[:300], LABEL[:300], weights / factor)
        for factor in (2.0**-40, 2.0**900)
    )
    np.testing.assert_array_equal(small.predict_proba(X), large.predict_proba(X))


def test_predict_and_partial_fit_name_a_column_that_is_unlike_training():
    model, odd = TableRegressor(model="linear").fit(X, AMOUNT), X.assign(colour="mauve")
    for call in (model.predict, lambda rows: model.partial_fit(rows, AMOUNT)):
        with pytest.warns(DriftWarning, match="'colour'.*100% are of levels unseen"):
            call(odd)


def test_a_grid_search():
    search = GridSearchCV(
        TableClassifier(model="logistic"), {"kinds": [None, {"review": "ignore"}]}, cv=2, n_jobs=2
    )
    assert search.fit(X, LABEL).best_params_ == {"kinds": None}


@pytest.mark.parametrize("rows", [2, 3, 41, 60])
def test_tiny_tables_and_classes_of_one_row(rows):
    frame = pd.DataFrame({"x": np.linspace(0, 1, rows)})
    for y in (np.arange(rows), np.arange(rows) == 0):
        assert TableClassifier(effort="low").fit(frame, y).predict_proba(frame).shape == (
            rows,
            len(set(y)),
        )


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (TableClassifier(), ["a"] * 1000, "only one class"),
        (TableClassifier(), ["a", None] * 500, "missing label"),
        (TableClassifier(), AMOUNT, "continuous"),
        (TableRegressor(), LABEL, "must hold numbers"),
        (TableRegressor(), np.where(AMOUNT > 0, AMOUNT, np.nan), "NaN"),
        (TableRegressor(), pd.to_timedelta(AMOUNT, "h"), "durations"),
        (TableRegressor(), AMOUNT[1:], "1000 rows, but y has 999"),
        (TableRegressor(effort=0), AMOUNT, "effort"),
    ],
)
def test_bad_targets_and_settings(model, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)
    assert vars(model) == vars(clone(model))


@needs_callbacks
def test_a_callback_hears_of_each_network_and_may_stop_the_fit():
    frame, amount = shop(200)
    heard = []

    class Stopper:
        def setup(self, estimator, context): ...
        def teardown(self, estimator, context): ...
        def on_fit_task_begin(self, estimator, context): ...

        def on_fit_task_end(self, estimator, context, *, fitted_estimator=None):
            heard.append(len(fitted_estimator.networks_))
            return len(heard) == 3

    model = TableRegressor(hidden_layer_sizes=4, effort=0.25, random_state=0)
    whole = clone(model).fit(frame, amount)
    model.set_callbacks(Stopper()).fit(frame, amount)
    assert heard == [1, 2, 3, 3]  # and once more, as the fit ends
    assert len(whole.networks_) > len(model.networks_) == 3
