"""A Dask cluster on this machine: its speed, the cost of a round, and its error on MNIST."""

import statistics
import tempfile
import time
import warnings
from itertools import pairwise
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

from benchmarks import real_data

SHARDS, WIDE, NARROW = 8, 800, 100
FAN_IN = 4  # of the tree that adds up the shards' results
LINK = 1.25e9  # bytes a second on 10 Gbit/s Ethernet


def _client(workers):
    from tests.clusters import local_client  # it needs the extra

    return local_client(workers)


def _stored(pixels, folder):
    """The workers read the rows from files, as they would in earnest."""
    import dask.array as da

    da.to_npy_stack(folder, da.from_array(pixels, (7500, -1), name=False))
    return da.from_npy_stack(folder, mmap_mode=None) / np.float32(255)


def _loopback_bytes():
    """All that has crossed the loopback interface, so nothing else should be using it."""
    import psutil

    return psutil.net_io_counters(pernic=True)["lo"].bytes_sent


def _round(client, hidden, X, y, epochs):
    """The median (seconds, bytes) of a round, after the first. Here an epoch is one round."""
    from rosenblatt import MLPClassifier
    from rosenblatt.distributed import fit
    from rosenblatt.training.network import NetworkLearner

    marks, count = [], NetworkLearner.count

    def marked(*arguments):
        count(*arguments)
        marks.append((time.perf_counter(), _loopback_bytes()))

    model = MLPClassifier((hidden,), max_iter=epochs, n_iter_no_change=epochs, random_state=0)
    with mock.patch.object(NetworkLearner, "count", marked):
        fit(model, X, y, client=client, shards=SHARDS)
    return np.median([np.subtract(after, before) for before, after in pairwise(marks)], axis=0)


def _error(train):
    from rosenblatt import MLPClassifier

    X, y = real_data.mnist("test")
    models = (MLPClassifier((NARROW,), max_iter=10, random_state=seed) for seed in range(3))
    return statistics.mean(1 - train(model).score(X, y) for model in models)


def _measure(mnist, folder):
    import dask.array as da

    from rosenblatt.distributed import fit

    pixels, y = mnist["x_train"].reshape(-1, 784), mnist["y_train"]
    order, found = np.argsort(y), {}
    X, sorted_X = _stored(pixels, folder / "given"), _stored(pixels[order], folder / "sorted")
    with _client(1) as client:
        found["one"], _ = _round(client, WIDE, X, y, 4)
    with _client(2) as client:
        found["two"], found["bytes"] = _round(client, WIDE, X, y, 4)
        tiny = da.zeros((1000 * SHARDS, 1), dtype=np.float32)
        found["fixed"], found["fixed bytes"] = _round(client, 1, tiny, y[: len(tiny)], 40)
        found["cluster"] = _error(lambda model: fit(model, X, y, client=client))
        found["sorted"] = _error(lambda model: fit(model, sorted_X, y[order], client=client))
    found["alone"] = _error(lambda model: model.fit(*real_data.mnist("train")))
    return found


def _estimate(workers, found):
    """A row for one shard on each worker, of the same 7,500 rows as were measured."""
    state = 3 * 4 * (785 * WIDE + (WIDE + 1) * 10)  # the weights and two moments, in float32
    levels = int(np.ceil(np.log(workers) / np.log(FAN_IN)))
    # One after another: client to scheduler to a worker and back, the copies spreading by
    # doubling, and at each level of the tree the terms that are not already there.
    in_series = 4 + np.ceil(np.log2(workers)) + (FAN_IN - 1) * levels
    overhead = found["fixed"] * workers / SHARDS + in_series * state / LINK
    work = found["one"] / SHARDS
    return (
        f"| {workers} | {7500 * workers:,} | {(2 * workers + 2) * state / 1e6:,.0f} MB | "
        f"{work + overhead:.2f} s | {workers * work / (work + overhead):.0f}× |"
    )


def cluster(_):
    from sklearn.exceptions import ConvergenceWarning

    mnist = dict(np.load(real_data.data_file("mnist.npz")))
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        found = _measure(mnist, Path(folder))
    return f"""| Measured on MNIST, with {SHARDS} shards and single-threaded workers | |
|---|---:|
| An epoch of 784-{WIDE}-10 (one round), one worker | {found["one"]:.2f} s |
| The same, two workers | {found["two"]:.2f} s ({found["one"] / found["two"]:.2f}× as fast) |
| Bytes that this round moves, two workers | {found["bytes"] / 1e6:.0f} MB |
| A round with next to no work | {found["fixed"] * 1e3:.0f} ms, {found["fixed bytes"] / 1e3:.0f} kB |
| Test error of 784-{NARROW}-10 after 10 epochs, mean of 3 seeds: one process | {found["alone"]:.2%} |
| On the cluster | {found["cluster"]:.2%} |
| On the cluster, sorted by label | {found["sorted"]:.2%} |

**An estimate, not a measurement,** for 784-{WIDE}-10 with one shard on each worker. It takes a
shard's round to be as long as above, the fixed cost to grow in proportion to the shards, and links
of 10 Gbit/s. It says nothing of accuracy, which falls as shards are added.

| Workers | Rows in a round | Bytes moved | A round | Rows a second, against one worker |
|---:|---:|---:|---:|---:|
{_estimate(10, found)}
{_estimate(100, found)}"""


def _letter_errors(train):
    """The RMSE of the probabilities and the share of mistakes, on a quarter that is held out."""
    from rosenblatt import TableClassifier

    path = real_data.data_file("letter-recognition.data")
    X = pd.read_csv(path, header=None).rename(columns=str).drop_duplicates()
    y, is_held, errors = X.pop("0").to_numpy(), np.arange(len(X)) % 4 == 0, []
    for seed in range(5):
        model = train(TableClassifier(random_state=seed), X[~is_held], y[~is_held])
        misses = model.predict_proba(X[is_held]) - (y[is_held, None] == model.classes_)
        errors.append((np.sqrt((misses**2).sum(1).mean()), 1 - model.score(X[is_held], y[is_held])))
    return "{:.4f}, {:.2%}".format(*np.mean(errors, axis=0))


def _large_table(rows, seed):
    """Twelve numbers and two categories."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.standard_normal((rows, 12), np.float32)).add_prefix("x")
    levels = rng.integers(20, size=(2, rows))
    signal = X["x0"] * X["x1"] + np.sin(2 * X["x2"]) + np.cos(levels[0]) * X["x3"]
    for index, codes in enumerate(levels):
        X[f"c{index}"] = pd.Categorical.from_codes(codes, [f"level {each}" for each in range(20)])
    return X, (signal + 0.5 * rng.standard_normal(rows) > 0).to_numpy()


def cluster_tables(_):
    """The table estimators: in one thread, and on two single-threaded workers."""
    import dask.dataframe as dd

    from rosenblatt import TableClassifier
    from rosenblatt.distributed import fit

    (X, y), test = _large_table(1_000_000, 0), _large_table(100_000, 1)
    lines, times = [], {}
    with _client(2) as client, tempfile.TemporaryDirectory() as folder:
        dd.from_pandas(X, npartitions=8).to_parquet(folder)

        def on_cluster(model, rows, labels):
            lazy = dd.read_parquet(folder) if rows is X else dd.from_pandas(rows, npartitions=4)
            return fit(model, lazy, labels, client=client)

        def alone(model, rows, labels):
            return model.set_params(n_jobs=1).fit(rows, labels)

        for name, train in (("One thread", alone), ("Two workers", on_cluster)):
            letter, start = _letter_errors(train), time.perf_counter()  # which also warms up
            model = train(TableClassifier(random_state=0), X, y)
            times[name] = time.perf_counter() - start
            gain = times["One thread"] / times[name]
            lines.append(
                f"| {name} | {letter} | {times[name]:.1f} s | {gain:.2f} | {1 - model.score(*test):.2%} |"
            )
    return """| `TableClassifier` | Letter: error, mistakes | A million rows | Times as fast | Its mistakes |
|---|---:|---:|---:|---:|
""" + "\n".join(lines)
