import copy

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from clusters import chunked
from dask.dataframe.utils import assert_eq
from sklearn.exceptions import NotFittedError
from support import problem
from tabular import fitted_of_each_kind

from rosenblatt import MLPClassifier, Perceptron
from rosenblatt.distributed import predict, predict_proba

X, Y = problem()


@pytest.fixture(scope="module")
def cases():
    many_labels = MLPClassifier((4,), max_iter=2).fit(X, X[:, :2] > 0)
    cases = {**fitted_of_each_kind(), "many_labels": (many_labels, X, None)}
    del cases["table_encoder"]
    return [
        (lazy, model, rows)
        for model, rows, _ in cases.values()
        for lazy in (predict, predict_proba)
        if hasattr(model, lazy.__name__)
    ]


def without_the_second(part):
    return part[(part.index < 120) | (part.index >= 240)]


def test_frames_keep_their_index(client, cases):
    for lazy, model, rows in cases:
        frame = pd.DataFrame(rows).set_axis(pd.Index(np.arange(len(rows)) * 3, name="key"))
        parts = dd.from_pandas(frame, chunksize=40)
        result = lazy(model, parts.map_partitions(without_the_second, meta=parts._meta))
        kept, found = frame.drop(frame.index[40:80]), client.compute(result, sync=True)
        assert found.index.equals(kept.index)
        expected = getattr(model, lazy.__name__)(kept)
        assert np.array_equal(found.to_numpy(), expected)
        assert_eq(result, found, scheduler="sync")  # which checks the declared types
        if lazy is predict_proba:
            assert list(result.columns) == list(model.classes_)


def test_arrays_may_be_cut_any_way(client, cases):
    for lazy, model, rows in cases:
        if isinstance(rows, np.ndarray):
            result = lazy(model, da.from_array(rows, ((50, 0, 70), (2, 4))))
            found, expected = client.compute(result, sync=True), getattr(model, lazy.__name__)(rows)
            assert np.array_equal(found, expected)
            assert (result.shape, result.dtype) == (expected.shape, expected.dtype)


def test_it_is_lazy_and_later_changes_do_not_reach_it(client):
    model = Perceptron().fit(X, Y)
    before, spoiled = copy.deepcopy(model), X.copy()
    spoiled[107, 2] = np.nan
    rows = chunked(X, 50)
    unknown_sizes, doomed = (
        predict(model, rows[rows[:, 0] > 0]),
        predict(model, chunked(spoiled, 50)),
    )
    model.w_[...] *= -1
    assert np.array_equal(client.compute(unknown_sizes, sync=True), before.predict(X[X[:, 0] > 0]))
    with pytest.raises(ValueError, match="In partition 2: .* NaN, first at row 7, column 2"):
        doomed.compute(scheduler="sync")


def test_refusals():
    with pytest.raises(NotFittedError):
        predict(Perceptron(), chunked(X))
    with pytest.raises(TypeError, match="gives no probabilities"):
        predict_proba(Perceptron().fit(X, Y), chunked(X))
    with pytest.raises(TypeError, match="must be a Dask array"):
        predict(Perceptron().fit(X, Y), X)
