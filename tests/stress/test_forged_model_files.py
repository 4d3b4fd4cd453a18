"""A model file may be anyone's work. It works or is refused, in memory that suits its size."""

import functools
import json
import re
import struct

import numpy as np
import onnx
import pytest
from forgery import Forgery, tagged
from stressing import ROUNDS, SEED, pick, result_or_clear_error, with_peak
from tabular import answers, fitted_of_each_kind, shop

from rosenblatt import MLPClassifier, Perceptron, load, save, to_onnx
from rosenblatt.cli.main import main
from rosenblatt.storage.models import load_plain

NAMES = [
    "perceptron", "pocket", "mlp_classifier", "many_labels", "mlp_regressor", "table_encoder",
    "table_classifier", "table_regressor", "trained",
]  # fmt: skip


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    """{name: (a file, rows, targets)}"""
    folder, cases = tmp_path_factory.mktemp("models"), fitted_of_each_kind()
    X = cases["perceptron"][1]
    generator = np.random.RandomState(0)
    pocket = Perceptron(keep="best", class_weight="balanced", random_state=generator)
    labels = MLPClassifier((3,), solver="sgd", learning_rate="invscaling", max_iter=2)
    cases["pocket"] = pocket.fit(X, X[:, 0] > 0), X, X[:, 0] > 0
    cases["many_labels"] = labels.set_params(random_state=0).fit(X, X > 0), X, X > 0
    for name, (model, _, _) in cases.items():
        save(model, folder / name)
    frame, amount = shop(100)
    frame, label = frame[["price", "colour", "member"]], np.where(amount > 3, "high", "low")
    frame.assign(label=label).to_csv(folder / "shop.csv", index=False)
    words = f"train {folder}/shop.csv --target label --model logistic --output {folder}/trained"
    assert main(words.split()) == 0
    cases["trained"] = None, frame, label
    return {name: (folder / name, X[:40], y[:40]) for name, (_, X, y) in cases.items()}


def use_in_every_way(path, rows, targets, refusals):
    model, again = load(path), path.with_name("again")

    def predict():
        assert len(answers(model, rows)) == len(rows)
        if hasattr(model, "predict"):
            assert len(model.predict(rows)) == len(rows)

    def train():
        if hasattr(model, "partial_fit"):
            model.partial_fit(rows, targets)

    def export():
        onnx.checker.check_model(to_onnx(model), full_check=True)

    save(model, again)
    load(again)
    load_plain(path)
    for use in (predict, export, train, predict, lambda: save(model, again)):
        with result_or_clear_error(refusals):
            use()
    for options in ([], ["--json"]):
        assert main(["inspect", str(path), *options]) in (0, 1)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.filterwarnings("ignore")  # absurd settings and weights may be warned of
def test_forged_at_random(originals, name, tmp_path, capsys):
    (original, rows, targets), refused = originals[name], []
    for number in range(ROUNDS):
        rng, forgery = np.random.default_rng([SEED, number]), Forgery(original)
        changes = [forgery.mutate(rng) for _ in range(pick(rng, [1, 1, 1, 2, 3]))]
        path = forgery.write(tmp_path / "model")
        try:
            load(path)
        except ValueError as error:
            refused.append(str(error))
            with pytest.raises(ValueError, match="is not a sound model"):
                load_plain(path)
            continue
        try:
            use_in_every_way(path, rows, targets, [])
        except Exception as error:
            error.add_note(f"Round {number}: {changes}")
            raise
        capsys.readouterr()
    assert all("is not a sound model" in message for message in refused)
    assert ROUNDS / 4 < len(refused) < ROUNDS


@pytest.mark.parametrize("name", NAMES)
def test_damaged_at_random(originals, name, tmp_path):
    """Damage that is let through, such as to the header's padding, must change nothing."""
    (original, _, _), path = originals[name], tmp_path / "model"
    whole, rng = original.read_bytes(), np.random.default_rng(SEED)
    header = 8 + struct.unpack("<Q", whole[:8])[0]
    digits = [found.start() for found in re.finditer(rb"\d", whole[:header])]
    for _ in range(ROUNDS):
        place = pick(rng, [rng.integers(8), rng.integers(len(whole)), pick(rng, digits)])
        new = pick(rng, [b"", rng.bytes(1), rng.bytes(8), b"9", b"9" * 20, b"[" * 2000])
        damaged = whole[:place] + new + whole[place + pick(rng, [0, 1, len(new), len(whole)]) :]
        path.write_bytes(damaged)
        with result_or_clear_error([]):
            save(load(path), path)
            assert path.read_bytes() == whole


@pytest.mark.parametrize("dtype", ["BF16", "F8_E4M3", "C64", "nonsense"])
def test_a_tensor_of_a_foreign_type(dtype, tmp_path):
    size = {"BF16": 2, "C64": 8}.get(dtype, 1)
    header = json.dumps({
        "__metadata__": {"rosenblatt": json.dumps({"format_version": 1, "model": {}})},
        "0": {"dtype": dtype, "shape": [1], "data_offsets": [0, size]},
    }).encode()  # fmt: skip
    (tmp_path / "model").write_bytes(struct.pack("<Q", len(header)) + header + bytes(size))
    with pytest.raises(ValueError, match="damaged"):
        load(tmp_path / "model")


def forged(originals, folder, name, path, value):
    forgery = Forgery(originals[name][0])
    *steps, last = (int(step) if step.isdigit() else step for step in path.split("/"))
    holder = functools.reduce(lambda part, step: part[step], steps, forgery.model)
    holder[last] = value(forgery) if callable(value) else value
    return forgery.write(folder / "model")


def generator_past_its_end(forgery):
    words = forgery.tensor(np.ones(9000, np.uint32))
    return tagged("random_state", tagged("tuple", ["MT19937", words, 9000, 0, 0.0]))


def long_name_and_many_bins(forgery):
    knots = tagged("tuple", list(map(float, range(10_000))))
    return forgery.model["columns"][0] | {"name": "x" * 50_000, "knots": knots}


NESTED = functools.reduce(lambda inner, _: [inner], range(300), [])


@pytest.mark.parametrize(
    ("name", "path", "value", "part"),
    [
        ("pocket", "settings/random_state", generator_past_its_end, "random state"),
        ("pocket", "settings/initial_weights", NESTED, "nesting"),
        ("pocket", "names", lambda forgery: forgery.tensor(np.ones((10**12, 0))), "tensors"),
        ("pocket", "classes", tagged("labels", ["x" * 9000] + [""] * 9000, dtype="U"), "balance"),
        ("pocket", "state/epoch", 2**63 - 1, "epoch"),
        ("perceptron", "state/keep", "last", "sums"),
        ("perceptron", "history", lambda forgery: forgery.tensor(np.ones(21)), "history"),
        ("mlp_classifier", "state/network/widths/value/1", 10**8, "weights"),
        ("mlp_classifier", "state/network/loss", "poisson", "loss"),
        ("mlp_classifier", "state/slowdown", 0.0, "schedule"),
        ("mlp_classifier", "attributes/loss_curve_", 3, "loss_curve_"),
        ("many_labels", "state/network/loss", "log_loss", "loss"),
        ("table_encoder", "columns/0", long_name_and_many_bins, "columns"),
        ("table_encoder", "columns/0/spread", 0.0, "columns"),
        ("table_encoder", "columns/3/form", "%d%d", "columns"),
        ("table_encoder", "columns/4/width", 2**20, "columns"),
        ("table_encoder", "ignored", {}, "column names"),
        ("table_regressor", "networks/0/settings/solver", "lbfgs", "networks"),
        ("trained", "source/rows", "many", "source"),
        ("trained", "source/found/missing", 1, "source"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refused_at_once_and_in_little_memory(originals, tmp_path, name, path, value, part):
    file = forged(originals, tmp_path, name, path, value)

    def refuse():
        with pytest.raises(ValueError, match=f"a fault in its {part}"):
            load(file)

    assert with_peak(refuse)[1] < 2**20 + 30 * file.stat().st_size


def test_a_forged_score_is_refused_by_inspect(originals, tmp_path, capsys):
    file = forged(originals, tmp_path, "trained", "source/score/baseline", None)
    assert main(["inspect", str(file)]) == 1
    assert "is not a sound model" in capsys.readouterr().err


def test_labels_of_very_different_lengths_survive(tmp_path):
    labels = ["x" * 5000, *map(str, range(200))]
    save(Perceptron.from_weights(np.ones((201, 2)), classes=labels), tmp_path / "model")
    assert load(tmp_path / "model").classes_.tolist() == labels
