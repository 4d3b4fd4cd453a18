"""Files larger than memory: the commands under a cap, and the perceptron beside scikit-learn's."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from pyarrow import csv, parquet

from benchmarks import large_files
from benchmarks.report import markdown
from benchmarks.timing import apart, fastest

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


def large_csv():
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


def stream_perceptron(library, path, epochs, shuffle):
    """(seconds, accuracy on the first rows)"""
    from sklearn import linear_model

    def batches():
        for batch in parquet.ParquetFile(path).iter_batches(2**16):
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

    models, fit = [], ours if library == "rosenblatt" else theirs
    seconds = fastest(lambda: models.append(fit()), repeats=3 if epochs == 1 else 1)
    return seconds, models[-1].score(*next(batches()))


def write_parquet(path):
    large_files.write_parquet(path, PARQUET_ROWS, PARQUET_COLUMNS)
