"""Files larger than memory: the commands under a cap, and the perceptron beside scikit-learn's."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from pyarrow import csv
from pyarrow.parquet import ParquetFile

from benchmarks import large_files
from benchmarks.processes import apart
from benchmarks.races import beside_peers
from benchmarks.report import markdown, speed_table
from benchmarks.timing import Trial
from benchmarks.turns import race

CAP = 10**9
ROWS = 15_700_000  # 4 GB
PARQUET_ROWS, PARQUET_COLUMNS = 5_000_000, 20


def _command(words, cap=None):
    """(seconds, peak bytes, standard output). Under a cap, an allocation beyond it fails."""
    start, program = time.perf_counter(), [sys.executable, "-m", "rosenblatt", *map(str, words)]
    program = ["prlimit", f"--data={cap}", *program] if cap else program
    with tempfile.TemporaryFile() as errors:
        with subprocess.Popen(program, stdout=subprocess.PIPE, stderr=errors) as process:
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            errors.seek(0)
            raise SystemExit(errors.read().decode())
    return time.perf_counter() - start, 1024 * usage.ru_maxrss, output


def _write_test_rows(path):
    csv.write_csv(large_files.customers(200_000, seed=2), path)


def large_csv(_):
    lines = []
    with tempfile.TemporaryDirectory() as folder:
        data, test, model, out = (Path(folder, name) for name in ("data", "test", "model", "out"))
        # In other processes, since a command would inherit this one's peak.
        apart([(_write_test_rows, test)])
        _command(["train", test, "--target=label", "--effort=0.01"])  # to compile
        for rows, caps in ((ROWS // 10, (None, CAP)), (ROWS, (CAP,))):
            apart([(large_files.write_sorted_csv, data, rows)])
            for cap in caps:
                train = ["train", data, "--target=label", "--test", test, "--output", model]
                seconds, peak, output = _command([*train, "--json"], cap)
                summary = json.loads(output)
                predicting, its_peak, _ = _command(["predict", model, data, "--output", out], cap)
                lines.append({
                    "File": f"{data.stat().st_size / 1e9:.1f} GB, {rows:,} rows",
                    "How": "streamed" if summary["streamed"] else "in memory",
                    "`train`": f"{seconds:.0f} s, {peak / 1e9:.2f} GB",
                    "`predict`": f"{predicting:.0f} s, {its_peak / 1e9:.2f} GB",
                    "Test error": f"{1 - summary['score']['accuracy']:.2%}",
                    "Log loss": f"{summary['score']['log_loss']:.4f}",
                })  # fmt: skip
    return markdown(lines)


def _stream_perceptron(library, path, epochs, shuffle):
    """Its accuracy is that on the first rows."""
    from sklearn import linear_model

    def batches():
        for batch in ParquetFile(path).iter_batches(2**16):
            inputs = batch.drop_columns(["label"]).to_tensor(row_major=True)
            yield inputs.to_numpy(), batch["label"].to_numpy()

    def ours():
        from rosenblatt import Perceptron, streaming

        model = Perceptron(n_iter=epochs, shuffle=shuffle, random_state=0)
        return streaming.fit(model, path, "label")

    def theirs():
        model = linear_model.Perceptron(shuffle=shuffle, random_state=0)
        for _ in range(epochs):
            for X, y in batches():
                model.partial_fit(X, y, classes=[0, 1])
        return model

    fit = ours if library == "rosenblatt" else theirs
    return Trial(fit, lambda model: model.score(*next(batches())))


def parquet(options):
    ways = {
        "One epoch, in order": (1, False),
        "One epoch, shuffled": (1, True),
        "Ten epochs, in order": (10, False),
        "Ten epochs, shuffled": (10, True),
    }
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/rows.parquet"
        apart([(large_files.write_parquet, path, PARQUET_ROWS, PARQUET_COLUMNS)])
        heats = {work: beside_peers(_stream_perceptron, path, *way) for work, way in ways.items()}
        return speed_table(race(heats, options.rounds or 2))
