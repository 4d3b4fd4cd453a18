"""Whatever a table's file holds, each command gives a result or a one-line error.

ROSENBLATT_FUZZ_ROUNDS asks for more cases.
"""

import datetime
import decimal
import gzip
import io
import os
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet
from savings import FRAME, SAVINGS, csv

from rosenblatt import load, read_table
from rosenblatt.cli.main import main

ROUNDS = int(os.environ.get("ROSENBLATT_FUZZ_ROUNDS", "60"))
CELLS = [
    "", " ", '"', '""', "'", ",", ";", "\t", "\n", "\r", "\0", "-", "NA", "inf", "-inf", "1e400",
    "1e308", "-1e308", "1e-320", "9" * 400, "0x10", "1,5", "1.000,5", "(3)", "5 kg", "true", "é",
    "\ufeff", "٣", "²", "0000-00-00", "9999-12-31", "31/02/2020", "1/2/3", "25:61", "Total",
    "=1+1", "2020-01-01T00:00:00+99:99", "a b c d e f",
]  # fmt: skip


def workbook():
    FRAME.to_excel(contents := io.BytesIO(), index=False)
    return contents.getvalue()


def with_odd_cells(rng):
    frame = FRAME[: rng.choice([1, 2, 12, 60, 60])].astype(object)
    for _ in range(rng.integers(1, 4)):
        rows = rng.random(len(frame)) < rng.choice([0.03, 0.5, 1])
        cells = np.array(CELLS, object)[rng.integers(len(CELLS), size=rng.integers(1, 4))]
        frame.iloc[rows, rng.integers(frame.shape[1])] = rng.choice(cells, rows.sum())
    return frame.to_csv(index=False, sep=rng.choice([*",;\t"]), escapechar="\\").encode()


def with_odd_types(rng):
    extremes = np.resize([0, 2**63 - 1, -(2**63) + 1, 5], len(FRAME))
    columns = [
        pa.nulls(len(FRAME)),
        pa.array(extremes.astype(np.uint64)),
        pa.array(extremes).cast(pa.timestamp("us", "Asia/Seoul")),
        pa.array(extremes).cast(pa.duration("ns")),
        pa.array(extremes.astype(np.int32) * 2**30).cast(pa.date32()),
        pa.array(np.resize([np.inf, 1, np.nan], len(FRAME)).astype(np.float16)),
        pa.array([b"\xff", b"a"] * 30),
        pa.array([[1], []] * 30),
        pa.array([{"a": 1}] * 60),
        pa.array([decimal.Decimal("1e37"), decimal.Decimal(1)] * 30),
        pa.array([datetime.time(1), None] * 30),
        pa.array([1.5, None] * 30).dictionary_encode(),
    ]
    table, place = pa.table(FRAME), int(rng.integers(FRAME.shape[1]))
    name = table.column_names[place if rng.random() < 0.9 else 0]
    table = table.set_column(place, name, columns[rng.integers(len(columns))])
    parquet.write_table(table, contents := io.BytesIO())
    return contents.getvalue()


def damaged(rng, contents):
    data = bytearray(contents)
    for _ in range(rng.integers(1, 4)):
        start = rng.integers(len(data) + 1)
        stop = start + rng.choice([0, 1, 1, 1, 30, 10**6])
        data[start:stop] = [rng.bytes(1), CELLS[rng.integers(len(CELLS))].encode(), b""][
            rng.integers(3)
        ]
    return bytes(data)


def with_a_damaged_sheet(rng):
    with (
        zipfile.ZipFile(io.BytesIO(workbook())) as book,
        zipfile.ZipFile(out := io.BytesIO(), "w") as new,
    ):
        victim = rng.choice(book.namelist() + ["xl/worksheets/sheet1.xml"] * 9)
        for name in book.namelist():
            new.writestr(name, damaged(rng, book.read(name)) if name == victim else book.read(name))
    return out.getvalue()


MAKERS = {
    "cells": with_odd_cells,
    "types": with_odd_types,
    "text": lambda rng: damaged(rng, list(SAVINGS.values())[rng.integers(len(SAVINGS))]),
    "Parquet": lambda rng: damaged(rng, FRAME.to_parquet(compression=None)),
    "workbook": with_a_damaged_sheet,
    "ARFF": lambda rng: damaged(
        rng,
        b"@relation r\n@attribute a numeric\n@attribute member {x,y}\n@data\n" + b"1,x\n2,y\n" * 6,
    ),
    "svmlight": lambda rng: damaged(rng, b"1 1:0.5 3:2\n0 2:1\n" * 6),
}


@pytest.mark.parametrize("kind", MAKERS)
@pytest.mark.slow
def test_a_result_or_a_clear_error(kind, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("rosenblatt.streaming.budget.Budget.block", 2000)
    monkeypatch.setattr("rosenblatt.tables.recipe._MOST_EPOCHS", 1)
    train = "train t --model linear --drop review --json --output new --target"
    Path("t").write_text(csv())
    assert main(f"{train} member --output m".split()) == 0
    statuses = set()
    for seed in range(ROUNDS // 6):
        rng = np.random.default_rng(seed)
        Path("t").write_bytes(MAKERS[kind](rng))
        try:
            read_table("t")
        except (ValueError, MemoryError) as error:
            assert type(error) in (ValueError, MemoryError), (seed, error)  # noqa: PT017
        target = rng.choice(["member", "가격"])
        for line in (
            f"{train} {target}",
            f"{train} {target} --memory 1kB",
            "predict m t",
            "evaluate m t",
        ):
            capsys.readouterr()
            statuses.add(status := main(line.split()))
            last = capsys.readouterr().err.splitlines()[-1]
            if line.startswith("train") and not status:
                load("new")
            # Our own messages are sentences. Those of the libraries beneath are not.
            assert status == 0 or (last.startswith("rosenblatt: ") and last[-1] in ".?"), (
                seed,
                line,
            )
    assert 1 in statuses


def test_a_small_file_cannot_take_all_the_memory(tmp_path, monkeypatch):
    monkeypatch.setattr("rosenblatt.training.memory.memory_limit", lambda: 2e8)
    path = tmp_path / "t"
    repeated = pa.DictionaryArray.from_arrays(np.zeros(10**5, "i4"), ["x" * 10**4])
    parquet.write_table(pa.table({"a": repeated}), bomb := io.BytesIO())
    sheet = pd.ExcelWriter(corners := io.BytesIO())
    FRAME.to_excel(sheet, sheet_name="s")
    sheet.sheets["s"]["XFD1048576"] = 1
    sheet.close()
    for contents in (gzip.compress(b"1,2\n" * 10**6, 1) * 500, bomb.getvalue(), corners.getvalue()):
        path.write_bytes(contents)
        tracemalloc.start()
        with pytest.raises((MemoryError, ValueError), match="GB of memory|the limit is"):
            read_table(path)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 2e8
