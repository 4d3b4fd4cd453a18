"""A file read in blocks, or a folder of files, is the table that reading it whole gives."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from savings import FRAME, SAVINGS, csv

from rosenblatt import read_table
from rosenblatt.files.blocks import joined
from rosenblatt.files.folders import TableFiles
from rosenblatt.files.table_file import TableFile
from rosenblatt.tables.source import Reading

ROWS = "".join(f"{number},{number / 8},plain\n" for number in range(300))
AWKWARD = {
    "cells of many lines": csv(FRAME.assign(city=['a\n"b",\n\nc\n', "d", "e\r\nf"] * 20)).encode(),
    "the same with tabs": csv(FRAME.assign(city=["a\nb\n", "d", "e"] * 20), sep="\t").encode(),
    "tabs whose quotes are just characters": (
        "a\tb\n"
        + "".join(
            f"1\t{text}\n" + "2\tplain\n" * 300 for text in ('"q"', '"open', '12"', '"Hi" he')
        )
    ).encode(),
    "inch marks": ("a,b,c\n" + ROWS.replace("plain", '5" disk', 7) + '1,2,"x\ny"\n' * 99).encode(),
    "a late accent": ("a,b,c\n" + ROWS + "1,2,Größe\n").encode("cp1252"),
    "a late decimal comma": ("a;b\n" + "1;2\n" * 900 + "1,5;2\n").encode(),
    "one column with missing values": ("a\n" + "1\n\n22\n" * 900 + "\n\n").encode(),
    "no last line end": ("a,b,c\n" + ROWS).strip().encode(),
    "totals, and then blank lines": SAVINGS["a row of totals"] + b"\n" * 300,
    "Parquet": FRAME.to_parquet(row_group_size=17),
    "zipped Parquet": gzip.compress(FRAME.to_parquet()),
}


def cells(block):
    return {name: block[name].text.to_pylist() for name in block.table.column_names}


@pytest.fixture
def file(tmp_path):
    def file(contents):
        (tmp_path / "t").write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return TableFile(str(tmp_path / "t"))

    return file


@pytest.mark.parametrize("name", [*SAVINGS, *AWKWARD])
def test_where_the_cuts_fall_makes_no_difference(file, name):
    source = file((SAVINGS | AWKWARD)[name])
    (whole,) = source.blocks()
    for size in np.random.default_rng(0).integers(900, 2000, 4).tolist():
        blocks = list(source.blocks(size))
        assert len(blocks) > 1
        together = joined(blocks)
        assert cells(together) == cells(whole)
        assert (together.numbers.tolist(), together.reading) == (
            whole.numbers.tolist(),
            whole.reading,
        )
        later = next(TableFile(source.path, whole.reading).blocks(size, blocks[1].offset))
        rows = min(len(later), len(blocks[1]))
        assert cells(later.rows(slice(rows))) == cells(blocks[1].rows(slice(rows)))


@pytest.mark.parametrize("size", [None, 1000])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_each_row_knows_its_line(file, size, ending):
    lines = ["A title", "", "line,note"]
    for number in range(400):
        lines += [[f"{len(lines) + 1},x"], [""], [f'{len(lines) + 1},"x', 'y"']][
            (number % 7 == 0) + (number % 140 == 0)
        ]
    block = joined(list(file(ending.join(lines)).blocks(size)))
    assert block.numbers.tolist() == list(map(int, block.table["line"].to_pylist()))


@pytest.mark.parametrize("size", [None, 1000])
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (b"1,2\n", "t: line 302 has 2 cell"),
        (b'1,2,"open\n', "t: line 302 opens a quote"),
        (b'1,2,"' + b"x\n" * 70_000, "t: line 302 has a cell longer"),
    ],
    ids=["short", "quote", "endless"],
)
def test_a_fault_deep_in_a_file_is_named_by_its_line(file, size, fault, message):
    with pytest.raises(ValueError, match=message):
        list(file(f"a,b,c\n{ROWS}".encode() + fault + ROWS.encode()).blocks(size))


def test_a_change_of_encoding_and_an_endless_line_are_named(file, monkeypatch):
    with pytest.raises(ValueError, match="not utf-8, at line 302"):
        list(file(f"a,b,é\n{ROWS}".encode() + b"1,2,\xe9\n").blocks(1000))
    monkeypatch.setattr("rosenblatt.files.text.LONGEST_ROW", 5000)
    with pytest.raises(ValueError, match="line 302 is longer than the limit"):
        list(file(f"a,b,c\n{ROWS}" + "1," * 9000).blocks(1000))


def test_a_folder_is_one_table(tmp_path):
    frame = FRAME.drop(columns=["day", "code"])
    (tmp_path / "part-2.csv").write_bytes(csv(frame[:20], sep=";", decimal=",").encode())
    (tmp_path / "part-10.csv.gz").write_bytes(
        gzip.compress(csv(frame[20:30].iloc[:, ::-1]).encode())
    )
    (tmp_path / "part-11.csv").write_bytes(csv(frame[30:45], header=False).encode())
    frame[45:].to_parquet(tmp_path / "part-12.parquet")
    frame[:0].to_parquet(tmp_path / "part-0.parquet")
    for name, text in {
        "part-3.csv": "",
        "part-4.csv": csv(frame[:0]),
        "_SUCCESS": "x",
        "README.md": "Hi",
    }.items():
        (tmp_path / name).write_bytes(text.encode())
    table = read_table(tmp_path)
    pd.testing.assert_frame_equal(table.mask(table.isna()), frame, check_dtype=False)


def test_types_that_differ_between_files(tmp_path):
    days = pd.to_datetime(["2024-01-13", "2024-02-01"])
    first = pd.DataFrame({"id": [12345678901000, 7], "flag": [1, 0], "x": [0.1, 0.2], "day": days})
    first.to_parquet(tmp_path / "1.parquet")
    first.astype({"id": float, "flag": bool, "x": "f4"}).to_parquet(tmp_path / "2.parquet")
    first.to_csv(tmp_path / "3.csv", index=False, date_format="%d/%m/%Y")
    assert read_table(tmp_path).to_dict("list") == pd.concat([first] * 3).to_dict("list")
    spellings = {
        tuple(block[name].text.to_pylist())
        for block in TableFiles(tmp_path, Reading()).blocks(1000)
        for name in ("id", "x")
    }
    assert spellings == {("12345678901000", "7"), ("0.1", "0.2")}
    first.assign(day=1).to_parquet(tmp_path / "4.parquet")
    with pytest.raises(ValueError, match="'day' holds int64 in .*4.parquet, but timestamp"):
        read_table(tmp_path)


def test_text_that_begins_late_in_parquet_is_counted(file):
    source = file(pd.DataFrame({"note": [""] * 3000 + ["x" * 1000] * 20_000}).to_parquet())
    assert source.size(most=1e9) > 2e7
    assert max(block.table.nbytes for block in source.blocks(10**6)) < 3e6


def test_columns_that_folders_name(tmp_path):
    frame = pd.DataFrame({"x": [1, 2, 3], "land": ["a/b", "a/b", "New Zealand"]})
    frame.to_parquet(tmp_path / "table", partition_cols=["land"])
    assert read_table(tmp_path / "table").sort_values("x").to_dict("list") == frame.to_dict("list")


def test_folders_that_are_no_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match="a folder with no files"):
        read_table(".")
    Path("a.csv").write_text("x,y\n")
    with pytest.raises(ValueError, match="none of its files has any rows"):
        read_table(".")
    Path("b.csv").write_text("x,y\n1,2\n")
    Path("c.csv").write_text("x,z\n1,2\n")
    with pytest.raises(
        ValueError, match="c.csv disagree with those of b.csv: it lacks 'y' and has 'z'"
    ):
        read_table(".")
