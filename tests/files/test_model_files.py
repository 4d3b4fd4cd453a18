import json
import os
import pickle
import pickletools

import numpy as np
import pytest
import safetensors
from sklearn.exceptions import NotFittedError
from support import ROOT, problem
from tabular import answers, fitted_of_each_kind, fitted_of_later_kinds, shop

from rosenblatt import MLPClassifier, MLPRegressor, Perceptron, load, save, train_table
from rosenblatt.storage import models

OF_VERSION_1 = [
    "perceptron",
    "mlp_classifier",
    "mlp_regressor",
    "table_encoder",
    "table_classifier",
    "table_regressor",
]
NAMES = [*OF_VERSION_1, "autoencoder", "linear_perceptron", "bounded_regressor"]
each_kind = pytest.mark.parametrize("name", NAMES)


@pytest.fixture(scope="module")
def fitted():
    return fitted_of_each_kind() | fitted_of_later_kinds()


@each_kind
def test_a_loaded_model_predicts_and_trains_with_the_same_bits(fitted, name, tmp_path):
    model, rows, targets = pickle.loads(pickle.dumps(fitted[name]))
    save(model, tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert repr(loaded) == repr(model)
    assert vars(loaded).keys() - {"_editable"} == vars(model).keys() - {"_editable"}
    np.testing.assert_array_equal(answers(loaded, rows), answers(model, rows), strict=True)
    if hasattr(model, "partial_fit"):
        for each in (model, loaded):
            each.partial_fit(rows, targets)
        np.testing.assert_array_equal(answers(loaded, rows), answers(model, rows))


@pytest.mark.parametrize(
    ("version", "name"), [*((1, name) for name in OF_VERSION_1), *((2, name) for name in NAMES)]
)
def test_files_of_each_version_still_open(fitted, name, version):
    """Never regenerate these: they stand for files that users have stored."""
    folder = ROOT / f"tests/files/version_{version}"
    model, (_, rows, targets) = load(folder / f"{name}.model"), fitted[name]
    assert format_version(folder / f"{name}.model") == version
    expected = json.loads((folder / "answers.json").read_text("utf-8"))[name]
    np.testing.assert_allclose(answers(model, rows)[:2], expected, rtol=1e-4, atol=1e-5)
    if hasattr(model, "partial_fit"):
        assert np.isfinite(answers(model.partial_fit(rows, targets), rows)).all()


def format_version(path):
    with safetensors.safe_open(path, "numpy") as file:
        return json.loads(file.metadata()["rosenblatt"])["format_version"]


@each_kind
def test_files_and_pickles_are_of_version_2(fitted, name, tmp_path):
    save(model := fitted[name][0], tmp_path / "model")
    assert format_version(tmp_path / "model") == model.__getstate__()["_format_version"] == 2


def assert_pickle_names_only_its_class(model):
    # Protocol 2 spells out each class and function in one instruction.
    instructions = pickletools.genops(pickle.dumps(model, protocol=2))
    named = {argument for opcode, argument, _ in instructions if opcode.name == "GLOBAL"}
    ours = {name for name in named if name.startswith("rosenblatt")}
    assert ours == {f"{type(model).__module__} {type(model).__name__}"}


@each_kind
def test_a_pickle_names_no_internal_class(fitted, name):
    model, rows, _ = fitted[name]
    assert_pickle_names_only_its_class(model)
    answers(model, rows)
    for attribute in dir(model):  # some are cached when they are first read
        getattr(model, attribute, None)
    assert_pickle_names_only_its_class(model)


def test_nor_does_that_of_a_model_that_remembers_its_file(tmp_path):
    frame, amount = shop(100)
    frame[["price", "colour"]].assign(amount=amount).to_csv(tmp_path / "shop.csv", index=False)
    model = train_table(tmp_path / "shop.csv", "amount", model="linear").model
    assert_pickle_names_only_its_class(model)
    assert pickle.loads(pickle.dumps(model)).source_ == model.source_
    assert model.source_.file == "shop.csv"


@pytest.mark.parametrize(
    "labels",
    [[True, False], [0.5, 1.5], ["=a", "한글"], np.array(["a", "b"], object), np.uint8([1, 2])],
    ids=repr,
)
def test_labels_keep_their_type(labels, tmp_path):
    model = Perceptron().fit([[0], [1]], labels)
    save(model, tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").classes_, model.classes_, strict=True)


def test_odd_settings_edits_and_many_labels(tmp_path):
    X, _ = problem()
    model = MLPClassifier(
        np.array([3]),
        n_iter_no_change=np.inf,
        random_state=np.random.RandomState(0),
        max_iter=np.int8(2),
    )
    model.fit(X, X[:, :2] > 0).coefs_[0][0] = 5
    for each in (
        model,
        MLPRegressor.from_weights([np.ones((6, 1))], [None]),
        Perceptron.from_weights(np.ones(7)),
    ):
        save(each, tmp_path / "model")
        np.testing.assert_array_equal(answers(load(tmp_path / "model"), X), answers(each, X))


def test_what_cannot_be_saved(tmp_path):
    with pytest.raises(NotFittedError):
        save(Perceptron(), tmp_path / "model")
    with pytest.raises(TypeError, match="own estimators"):
        save({}, tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_a_failed_save_leaves_the_earlier_file(fitted, tmp_path, monkeypatch):
    path = tmp_path / "model"
    path.write_text("earlier")
    path.chmod(0o640)
    mode = path.stat().st_mode
    for failure in (OSError(28, "No space left on device"), KeyboardInterrupt()):
        with monkeypatch.context() as patch, pytest.raises(type(failure)):  # noqa: PT012
            patch.setattr(os, "fsync", lambda _, failure=failure: (_ for _ in ()).throw(failure))
            save(fitted["perceptron"][0], path)
        assert (path.read_text(), list(tmp_path.iterdir())) == ("earlier", [path])
    save(fitted["perceptron"][0], path)
    assert path.stat().st_mode == mode


def test_any_truncation_or_changed_byte_is_noticed(fitted, tmp_path):
    path, rng = tmp_path / "model", np.random.default_rng(0)
    save(fitted["mlp_classifier"][0], path)
    whole = path.read_bytes()
    for place in rng.integers(len(whole), size=300):
        for damaged in (
            whole[:place],
            whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :],
        ):
            path.write_bytes(damaged)
            with pytest.raises(ValueError, match="damaged"):
                load(path)
    path.write_bytes(pickle.dumps(fitted["perceptron"][0]))
    with pytest.raises(ValueError, match="not a Rosenblatt model"):
        load(path)


def test_a_newer_format_is_refused(fitted, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(models, "FORMAT_VERSION", 99)
        save(fitted["perceptron"][0], tmp_path / "model")
    with pytest.raises(ValueError, match="version 99, which is newer.*Upgrade"):
        load(tmp_path / "model")
