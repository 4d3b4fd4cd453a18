"""A mapped array is never loaded whole, and gives the bits that it would in memory."""

import copy
import errno
import io
import tempfile
import time

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from stressing import with_peak
from support import assert_same_bits

from rosenblatt import MLPClassifier, MLPRegressor, Perceptron
from rosenblatt.training import threads

ROWS, COLUMNS = 40_000, 200
# Under a byte for each value of X, so that not even a mask of it fits.
BOUND = 0.9 * ROWS * COLUMNS
brief = {"hidden_layer_sizes": (4,), "max_iter": 1, "random_state": 0, "n_jobs": 1}
MODELS = {
    "classifier": MLPClassifier(early_stopping=True, class_weight="balanced", **brief),
    "regressor": MLPRegressor(loss="huber", **brief),
    "lbfgs": MLPRegressor(solver="lbfgs", **brief),
    "perceptron": Perceptron(n_iter=1, keep="best", n_jobs=1),
}


@pytest.fixture(scope="module")
def maps(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("maps"), np.random.default_rng(0)
    pixels = rng.integers(256, size=(ROWS, COLUMNS), dtype=np.uint8)

    def mapped(name, array):
        np.save(folder / name, array)
        return np.load(folder / f"{name}.npy", mmap_mode="r")

    single = mapped("single", pixels.astype(np.float32))
    yield {
        "y": mapped("y", pixels[:, 0] // 100),
        "labels": mapped("labels", pixels > 100),
        "float32": single,
        "float64": mapped("double", pixels / 7),
        "a slice": np.asarray(single)[100:],
        "uint8": mapped("pixels", pixels),
        "float16": mapped("half", pixels.astype(np.float16)),
        "Fortran order": mapped("columns", np.asfortranarray(single)),
        "strided": single[::-1, 1:],
        "byte-swapped": mapped("swapped", pixels.astype(">u2")),
    }
    for file in folder.iterdir():
        file.unlink()


def bounded(call):
    result, peak = with_peak(call)
    assert peak < BOUND
    return result


def assert_fits_alike(model, X, y, method="fit"):
    in_memory = getattr(copy.deepcopy(model), method)(np.array(X), np.array(y))
    expected = in_memory.predict(np.array(X))  # and now nothing is left to compile or import
    assert_same_bits(bounded(lambda: getattr(model, method)(X, y)), in_memory)
    return expected


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("form", ["float32", "float64", "a slice"])
def test_rows_that_suit_the_kernels_are_not_copied_at_all(maps, name, form, monkeypatch):
    monkeypatch.delattr("rosenblatt.training.mapped.scratch_file")
    model, X = clone(MODELS[name]), maps[form]
    expected = assert_fits_alike(model, X, maps["y"][-len(X) :])
    np.testing.assert_array_equal(bounded(lambda: model.predict(X)), expected)


@pytest.mark.parametrize("name", ["classifier", "perceptron"])
@pytest.mark.parametrize("form", ["uint8", "float16", "Fortran order", "strided", "byte-swapped"])
def test_other_rows_are_converted_in_blocks(maps, name, form, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    model, X = clone(MODELS[name]), maps[form]
    expected = assert_fits_alike(model, X, maps["y"])
    assert not list(tmp_path.iterdir())
    monkeypatch.delattr("rosenblatt.training.mapped.scratch_file")
    np.testing.assert_array_equal(bounded(lambda: model.predict(X)), expected)


@pytest.mark.parametrize("name", ["regressor", "perceptron"])
@pytest.mark.parametrize(("first", "then"), [("float32", "float64"), ("float64", "float32")])
def test_going_on_in_another_float_type(maps, name, first, then):
    model = clone(MODELS[name]).fit(maps[first][:500], maps["y"][:500])
    assert_fits_alike(model, maps[then], maps["y"], "partial_fit")


def test_mapped_validation_rows(maps):
    X, y = maps["float32"], maps["y"]
    model = MLPClassifier(**brief)
    expected = clone(model).fit(X, y, X_val=X, y_val=y).validation_loss_curve_
    bounded(lambda: model.fit(X, y, X_val=maps["uint8"], y_val=y))
    assert model.validation_loss_curve_ == expected


@pytest.mark.parametrize(("name", "targets"), [("regressor", "float64"), ("classifier", "labels")])
def test_many_mapped_targets(maps, name, targets):
    model = clone(MODELS[name])
    if name == "classifier":
        model.set_params(class_weight=None)
    assert_fits_alike(model, maps["float32"], maps[targets])


def test_blocks_do_not_pile_up_for_a_helper_that_gets_no_turn(maps, monkeypatch):
    model = Perceptron(n_iter=1, n_jobs=2).fit(maps["float32"][:50], maps["y"][:50])
    expected = model.predict(maps["uint8"])
    monkeypatch.setattr(threads, "_serve", lambda _: time.sleep(0.5))
    np.testing.assert_array_equal(bounded(lambda: model.predict(maps["uint8"])), expected)


def test_a_model_that_was_given_names(maps):
    frame = pd.DataFrame(maps["float32"][:50]).rename(columns=str)
    model = Perceptron(n_jobs=1).fit(frame, maps["y"][:50])
    model.predict(frame)
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        bounded(lambda: model.predict(maps["uint8"]))


def test_a_late_nan_is_found_in_little_memory(maps):
    X = np.load(maps["float32"].filename, mmap_mode="c")
    X[-2, 7] = np.nan

    def refuse():
        with pytest.raises(ValueError, match=f"NaN, first at row {ROWS - 2}, column 7"):
            Perceptron().fit(X, maps["y"])

    bounded(refuse)


def test_a_full_disk_is_an_error_with_a_remedy(maps, monkeypatch):
    class Full(io.BytesIO):
        def write(self, _):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile, "TemporaryFile", lambda dir: Full())
    with pytest.raises(OSError, match="No space.*TMPDIR"):
        Perceptron().fit(maps["uint8"], maps["y"])
