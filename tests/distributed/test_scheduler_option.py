"""`rosenblatt train --scheduler`, on worker processes."""

import gzip
import json
import socket
from pathlib import Path

import numpy as np
import pytest
from support import interrupt_checkpoints
from tabular import shop

from rosenblatt import load
from rosenblatt.cli.main import main
from rosenblatt.distributed import files

FRAME, AMOUNT = shop(3000)
TABLE = FRAME.drop(columns="review").assign(size=np.where(AMOUNT > 3, "big", "small"))


@pytest.fixture
def train(client, tmp_path, monkeypatch, capsys, small_buffers):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("rosenblatt.distributed.files._BLOCKS_IN_A_SPAN", 2)
    monkeypatch.setattr("rosenblatt.distributed.tables._SHARD_ROWS", 700)
    monkeypatch.setattr("rosenblatt.streaming.survey._SAMPLE_ROWS", 1000)
    table = TABLE.sort_values("size")
    Path("parts").mkdir()
    table[:1400].to_csv("parts/1.csv", index=False, sep=";", decimal=",", encoding="utf-16")
    table[:0].to_csv("parts/2.csv", index=False)
    Path("parts/3.csv.gz").write_bytes(gzip.compress(table[1400:2300].to_csv(index=False).encode()))
    table[2300:].to_parquet("parts/4.parquet", row_group_size=300)

    def train(line, address=client.scheduler.address):
        status = main(f"train parts --target size --json --scheduler {address} {line}".split())
        out, err = capsys.readouterr()
        return json.loads(out) if not status else err.splitlines()[-1]

    return train


def test_the_workers_read_every_row_once(train, monkeypatch):
    rows, table_shards = [], files.table_shards

    def noting(*arguments):
        shards = table_shards(*arguments)
        rows.append((shards.rows, shards.totals(2).tolist()))
        return shards

    monkeypatch.setattr(files, "table_shards", noting)
    result = train("--model perceptron --output m")
    counts = TABLE["size"].value_counts().sort_index().tolist()
    assert (rows[0][0], rows[-1]) == (3000 - result["score"]["rows"], (3000, counts))
    assert result["score"]["accuracy"] > 0.75
    assert load("m").score(TABLE, TABLE["size"]) > 0.75


@pytest.mark.parametrize("model", ["--model perceptron", "--hidden 8 --effort 0.001"])
def test_a_checkpoint_resumes_to_the_same_file(train, monkeypatch, model):
    line = f"{model} --test parts/4.parquet"
    train(f"{line} --output alone")
    interrupt_checkpoints(monkeypatch, lambda save: save == 5)
    assert train(f"{line} --output resumed --checkpoint c") == "rosenblatt: interrupted"
    train(f"{line} --output resumed --checkpoint c")
    assert Path("resumed").read_bytes() == Path("alone").read_bytes()


def test_faults_are_one_line(train):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        closed = f"tcp://127.0.0.1:{listener.getsockname()[1]}"
    assert f"Could not reach a Dask scheduler at {closed}" in train("", closed)
    Path("parts/5.csv").write_text(TABLE[:500].to_csv(index=False) + "1,2\n")
    assert "parts/5.csv: line 502 has 2 cell(s)" in train("")
