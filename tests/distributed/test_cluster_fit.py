"""Perceptrons and networks on Dask arrays and frames."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from clusters import chunked
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from support import assert_same_bits, problem, weights_of

import rosenblatt
from rosenblatt import DivergenceError, MLPClassifier, MLPRegressor, Perceptron
from rosenblatt.distributed import fit

ROWS = 4003
X, Y = problem(ROWS, dtype=np.float32)
AMOUNT = problem(ROWS, classes=0)[1]
LABELS = np.array(["ant", "bee", "cat"], object)[Y]


def network(kind=MLPClassifier, **settings):
    return kind((16,), **{"max_iter": 3, "batch_size": 32, "random_state": 0, **settings})


def test_a_sorted_frame_gives_an_ordinary_model(client, tmp_path):
    frame = pd.DataFrame(X * 100 + 500, columns=list("abcdef")).assign(label=LABELS)
    rows = frame.drop(columns="label")
    parts = dd.from_pandas(frame.sort_values("label", ignore_index=True), npartitions=5)
    model = network(max_iter=8)
    with pytest.warns(ConvergenceWarning, match="Maximum iterations"):
        assert fit(model, parts[list(rows)], parts["label"], client=client) is model
    alone = clone(model).fit(rows, LABELS)
    assert model.score(rows, LABELS) > alone.score(rows, LABELS) - 0.02
    assert model.loss_curve_[-1] == pytest.approx(alone.loss_curve_[-1], rel=0.2)
    assert (model.n_iter_, len(model.loss_curve_), model.t_) == (8, 8, 8 * ROWS)
    assert model.feature_names_in_.tolist() == list(rows)
    assert set(vars(model)) == set(vars(alone))
    rosenblatt.save(model, tmp_path / "model")
    loaded = rosenblatt.load(tmp_path / "model")
    assert_same_bits(loaded.partial_fit(rows, LABELS), model.partial_fit(rows, LABELS))


def test_the_partitioning_changes_no_bit(client):
    weights = np.random.default_rng(0).random(ROWS)
    model = network(class_weight="balanced", early_stopping=True, dropout=0.1, scale=True)
    whole = fit(clone(model), chunked(X, ROWS), Y, weights, client=client)
    # BatchPartition across the columns too, with chunks whose sizes are unknown and one that is empty.
    padded = da.from_array(np.insert(X, [700] * 50, 99, axis=0), ((700, 50, 3, 3300), (2, 4)))
    ragged = padded[padded[:, 0] != 99]
    assert np.isnan(ragged.shape[0])
    series = dd.from_pandas(pd.Series(weights), npartitions=3)
    assert_same_bits(whole, fit(model, ragged, chunked(Y, 450), series, client=client))
    other = fit(model.set_params(random_state=1), chunked(X), Y, weights, client=client)
    assert not np.array_equal(weights_of(other), weights_of(whole))


@pytest.mark.parametrize(
    "settings",
    [
        {"alpha": 3.0},
        {"learning_rate": "invscaling"},
        {"learning_rate": "cosine", "warmup_fraction": 0.3},
        {"batch_size": 16},
        {"weight_decay": 3.0, "solver": "adam"},
    ],
    ids="-".join,
)
def test_settings_mean_what_they_do_in_one_process(client, settings):
    plain, targets = network(MLPRegressor, solver="sgd", scale=True), AMOUNT * 10 + 50
    model = clone(plain).set_params(**settings)
    alone, without = (clone(each).fit(X, targets).coefs_[0] for each in (model, plain))
    fit(model, chunked(X), chunked(targets), client=client)
    assert np.linalg.norm(model.coefs_[0] - alone) < 0.25 * np.linalg.norm(without - alone)


@pytest.mark.parametrize(
    "model", [network(), Perceptron(n_iter=2, keep="average")], ids=["mlp", "rule"]
)
def test_weights_of_classes_and_rows(client, model):
    rng = np.random.default_rng(0)
    is_rare = X[:, 0] + rng.standard_normal(ROWS) > 1.7
    weights = np.where(is_rare, 8.0, 1.0)

    def found(weights=None, **settings):
        fitted = fit(
            clone(model).set_params(**settings), chunked(X), is_rare, weights, client=client
        )
        return fitted.predict(X)[is_rare].mean()

    assert found() < 0.5
    assert min(found(weights), found(class_weight="balanced")) > 0.7


def test_early_stopping_holds_rows_out_and_keeps_the_best(client, capsys):
    noise = np.random.default_rng(0).integers(2, size=2000)
    wide = np.random.default_rng(1).standard_normal((2000, 200), np.float32)
    model = network(early_stopping=True, n_iter_no_change=2, max_iter=50, verbose=True)
    fit(model, chunked(wide), noise, client=client)
    assert model.t_ == 1800 * model.n_iter_
    assert model.best_epoch_ == np.argmin(model.validation_loss_curve_) + 1 == model.n_iter_ - 3
    # Had it trained on them, the held-out rows' loss would have fallen as the others' did.
    assert model.loss_curve_[-1] < 0.65 < min(model.validation_loss_curve_)
    assert capsys.readouterr().out.count("validation loss") == model.n_iter_


def test_given_validation_rows_and_a_plateau(client):
    model = network(tol=10, n_iter_no_change=1, max_iter=50)
    fit(model, chunked(X), Y, client=client, X_val=chunked(X[:99]), y_val=Y[:99])
    assert model.n_iter_ == 3
    assert model.validation_scores_[-1] == pytest.approx(model.score(X[:99], Y[:99]))


def test_a_warm_start_is_the_same_as_one_longer_fit(client):
    model = network(max_iter=1, warm_start=True)
    for _ in range(2):
        fit(model, chunked(X), Y, client=client)
    assert_same_bits(model, fit(network(max_iter=2), chunked(X), Y, client=client))
    with pytest.raises(ValueError, match="In partition 3: y has the label 7"):
        fit(model, chunked(X), np.where(np.arange(ROWS) == 3500, 7, Y), client=client)
    with pytest.raises(ValueError, match="expecting 6 features"):
        fit(model, chunked(X[:, :5]), Y, client=client)


def test_sparse_chunks_and_many_labels(client):
    rows, labels = X * (abs(X) > 0.5), (X[:, :2] > 0.5).astype(int)
    dense, thin = (
        fit(network(), chunked(each), chunked(labels), client=client)
        for each in (rows, sparse.csr_matrix(rows))
    )
    np.testing.assert_allclose(weights_of(thin), weights_of(dense), atol=1e-3)
    assert thin.score(rows, labels) > 0.7


@pytest.mark.parametrize("keep", ["last", "average", "best"])
def test_the_perceptron_separates_sorted_classes(client, keep):
    rows = X[abs(X[:, 0] - X[:, 1]) > 0.3]
    rows = rows[np.argsort(rows[:, 0] - rows[:, 1])]
    labels = np.where(rows[:, 0] > rows[:, 1], "yes", "no")
    model = fit(Perceptron(keep=keep, n_iter=6), chunked(rows), labels, client=client)
    assert model.errors_[0] > 0 == model.errors_[-1]
    assert model.score(rows, labels) == 1
    assert np.array_equal(*model.weights_history_[-2:])
    assert len(model.partial_fit(rows, labels).errors_) == 7


@pytest.mark.parametrize("model", [Perceptron(), network()], ids=["perceptron", "network"])
@pytest.mark.parametrize("rows", [5, 1999])
def test_few_rows_train_as_in_one_process(client, model, rows):
    fitted = fit(clone(model), chunked(X[:rows], rows // 2), Y[:rows], client=client)
    assert_same_bits(fitted, clone(model).fit(X[:rows], Y[:rows]))


def spoiled(array, value):
    array = array.copy()
    array[2345, ...] = value
    return chunked(array)


def two_frames(*columns):
    parts = [dask.delayed(pd.DataFrame(X, columns=list(names))) for names in columns]
    return dd.from_delayed(parts, dict.fromkeys(columns[0], "f4"), verify_meta=False)


BAD = {
    "partition 2: Input X contains NaN, first at row 345, column 0": lambda: (
        spoiled(X, np.nan),
        Y,
    ),
    "partition 2: Input y has no label at row 345": lambda: (chunked(X), spoiled(LABELS, None)),
    "partition 2: .* negative, but is -1 at row 345": lambda: (chunked(X), Y, spoiled(Y * 0.0, -1)),
    "Every row's weight is zero": lambda: (chunked(X), Y, 0),
    "X has 4,003 rows, but y has 4,002": lambda: (chunked(X), chunked(Y[1:])),
    "every partition is empty": lambda: (chunked(X)[:0], Y[:0]),
    "y is continuous": lambda: (chunked(X), AMOUNT),
    "Partitions 0 and 1 disagree": lambda: (two_frames("abcdef", "abcdeg"), np.tile(Y, 2)),
}


@pytest.mark.parametrize("message", BAD)
def test_bad_data_is_named_and_changes_nothing(client, message):
    model = network().fit(X[:50, :2], LABELS[:50])
    before = vars(model).copy()
    with pytest.raises(ValueError, match=message):
        fit(model, *BAD[message](), client=client)
    assert vars(model).keys() == before.keys()
    assert all(vars(model)[name] is value for name, value in before.items())


def test_divergence_is_reported(client):
    model = network(MLPRegressor, solver="sgd", learning_rate_init=50)
    with pytest.raises(DivergenceError, match="Lower learning_rate_init from 50"):
        fit(model, chunked(X), AMOUNT, client=client)
    assert not hasattr(model, "n_features_in_")


def test_refusals_need_no_cluster():
    for error, message, model, rows, options in [
        (ValueError, "no Dask client", network(), chunked(X), {}),
        (ValueError, "lbfgs", MLPClassifier(solver="lbfgs"), chunked(X), {}),
        (ValueError, "shards must be", network(), chunked(X), {"shards": 0}),
        (ValueError, "max_iter", network(max_iter=-1), chunked(X), {}),
        (ValueError, "given together", network(), chunked(X), {"X_val": X}),
        (ValueError, "takes no X_val", Perceptron(), chunked(X), {"X_val": X, "y_val": Y}),
        (TypeError, "must be a Dask array", network(), X, {}),
        (TypeError, "Only rosenblatt's", object(), chunked(X), {}),
    ]:
        with pytest.raises(error, match=message):
            fit(model, rows, Y, **options)


def test_mnist_is_learned_as_well_as_in_one_process(client, data_folder, tmp_path):
    mnist = np.load(data_folder / "mnist.npz")
    pixels, test_pixels = (mnist[name].reshape(-1, 784) for name in ("x_train", "x_test"))
    labels, test_rows = mnist["y_train"], test_pixels / np.float32(255)
    test_labels = mnist["y_test"]

    def error(train):
        models = [train(MLPClassifier(max_iter=5, random_state=seed)) for seed in range(3)]
        return 100 - 100 * np.mean([model.score(test_rows, test_labels) for model in models])

    rows = pixels / np.float32(255)
    alone = error(lambda model: model.set_params(n_jobs=1).fit(rows, labels))
    for order in (np.arange(len(labels)), np.argsort(labels)):
        da.to_npy_stack(tmp_path, chunked(pixels[order], 15_000))
        stored = da.from_npy_stack(tmp_path, mmap_mode=None) / np.float32(255)
        on_cluster = error(lambda model: fit(model, stored, labels[order], client=client))  # noqa: B023
        assert on_cluster <= alone + 0.3
