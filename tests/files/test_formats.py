"""Each format opens with the right values, or is refused by its name."""

import bz2
import datetime
import decimal
import gzip
import io
import json
import lzma
import tarfile
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from rosenblatt import read_table
from rosenblatt.files.table_file import TableFile
from rosenblatt.tables.source import Reading

FRUIT = pd.DataFrame(
    {"code": ["007", "12", "300"] * 4, "kg": [0.1, None, 1e-9] * 4, "name": ["pêche", "a", "b"] * 4}
).assign(count=range(12))
CSV = FRUIT.to_csv(index=False).encode()


def zipped(files):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in files.items():
            archive.writestr(name, contents)
    return out.getvalue()


def saved(write, **options):
    write(out := io.BytesIO(), **options)
    return out.getvalue()


def tarred():
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.csv"))
    return out.getvalue()


FORMS = {
    "a.csv.bz2": bz2.compress(CSV),
    "b.csv.xz": lzma.compress(CSV),
    "c.csv.zip": zipped({"d/": "", "d/a.csv": CSV, "__MACOSX/d/._a.csv": "\0", "README.txt": "Hi"}),
    "d.jsonl": FRUIT.to_json(orient="records", lines=True).encode(),
    "e.jsonl.gz": gzip.compress(FRUIT.to_json(orient="records", lines=True).encode()),
    "f.feather": saved(FRUIT.to_feather),
    "g.dta": saved(FRUIT.to_stata, write_index=False),
    "h.dta": saved(FRUIT.to_stata, write_index=False, version=118),
    "zipped twice": zipped({"a.csv.gz": gzip.compress(CSV)}),
    "a zipped workbook": zipped({"a.xlsx": saved(FRUIT.to_excel, index=False)}),
    "zipped Parquet": zipped({"a.parquet": FRUIT.to_parquet()}),
    "JSON of lists": json.dumps(FRUIT.to_dict("list")).encode(),
    "JSON in an envelope": json.dumps({"n": 12, "rows": FRUIT.to_dict("records")}).encode(),
    "JSON in UTF-16": FRUIT.to_json(orient="records", force_ascii=False).encode("utf-16"),
} | {
    f"JSON by {orient}": FRUIT.to_json(orient=orient, indent=2).encode()
    for orient in ("records", "columns", "index", "split")
}


@pytest.fixture
def read(tmp_path):
    def read(contents):
        (tmp_path / "t").write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return read_table(tmp_path / "t")

    return read


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_one_table(read, form):
    pd.testing.assert_frame_equal(read(FORMS[form]), FRUIT, check_dtype=False)


@pytest.mark.parametrize("form", FORMS)
def test_damage_is_a_clear_error(read, form):
    rng, contents = np.random.default_rng(0), FORMS[form]
    for place in rng.integers(len(contents), size=6):
        for damaged in (contents[:place], contents[:place] + b"\x7f" + contents[place + 1 :]):
            try:
                read(damaged)
            except (ValueError, MemoryError) as error:
                assert type(error) in (ValueError, MemoryError)  # noqa: PT017


def test_a_folder_takes_them_and_says_what_it_does_not(tmp_path):
    parts = [name for name in FORMS if "." in name]
    for name in parts:
        (tmp_path / name).write_bytes(FORMS[name])
    (tmp_path / "about.json").write_text('{"licence": "MIT"}')
    table = read_table(tmp_path)
    assert table["count"].tolist() == [*range(12)] * len(parts)
    assert "1 other file(s) such as 'about.json' skipped" in table.attrs["reading"]


def test_compressed_files_count_at_their_full_size(tmp_path):
    rows = b"a,b\n" + b"1,2\n" * 50_000
    for contents in (bz2.compress(rows), lzma.compress(rows), zipped({"a": rows})):
        (tmp_path / "t").write_bytes(contents)
        file = TableFile(str(tmp_path / "t"))
        blocks = list(file.blocks(50_000))
        assert (file.size(1e9), sum(map(len, blocks))) == (len(rows), 50_000)
        rest = TableFile(file.path, Reading(header=True)).blocks(50_000, blocks[1].offset)
        assert sum(map(len, rest)) == 50_000 - len(blocks[0])


REFUSED = {
    "SPSS file": b"$FL2@(#) IBM SPSS STATISTICS" + bytes(200),
    "an SPSS file": b"$FL3@(#) IBM SPSS STATISTICS" + bytes(200),
    "SAS file": bytes(12) + b"\xc2\xea\x81\x60\xb3\x14\x11\xcf" + bytes(200),
    "a SAS file": b"HEADER RECORD*******LIBRARY HEADER RECORD!!!!!!!" + b"0" * 32,
    "a PDF, not a table": b"%PDF-1.4\n1 0 obj\n2 0 obj\n",
    "a picture, not a table": b"\xff\xd8\xff\xe0\0\x10JFIF",
    "markup, not a table": b"<!DOCTYPE html>\n<p>a,b\n<p>c,d\n",
    "not a table, but some other": np.random.default_rng(0).bytes(3000),
    "is not a table": saved(np.save, arr=np.arange(300.0)),
    "a document, not a table": zipped({"[Content_Types].xml": "", "word/document.xml": ""}),
    "a tar archive": tarred(),
    "zip of 2 files .'a.csv', 'b.csv'": zipped({"a.csv": CSV, "b.csv": CSV}),
    "not sound JSON.*line 2": b'{"a": 1}\n{"a": }\n',
    "not sound JSON.*line 1": b'// made up\n{"a": 1, "b": 2}\n{"a": 3, "b": 4}\n',
    "rows must be records": b"[[1, 2], [3, 4]]",
    "columns differ in length": b'{"a": [1, 2], "b": [3]}',
    "2 columns, but a row of 1": b'{"columns": ["a", "b"], "data": [[1, 2], [3]]}',
    "Two columns are named 'a'": b'{"columns": ["a", "a"], "data": [[1, 2]]}',
    "one label in each row": b"1,2 1:1\n3 2:1\n",
    "line 5 has 1 value": b"@relation r\n@attribute a real\n@attribute b real\n@data\n1\n",
    "line 2 is not a numeric": b"@relation r\n@attribute a relational\n@data\n1\n",
    "attribute 'a' is not real": b"@relation r\n@attribute a real\n@data\nx\n",
}


@pytest.mark.parametrize("message", REFUSED)
def test_the_rest_is_refused_by_name(read, message):
    with pytest.raises(ValueError, match=message):
        read(REFUSED[message])


def test_json_whose_records_differ(read):
    table = read('{"n": 1, "at": {"x": 2.5}, "ok": true}\n\n{"ok": false, "n": "many"}\n')
    assert table.fillna(0).to_dict("list") == {
        "n": ["1", "many"],
        "at.x": [2.5, 0],
        "ok": [True, False],
    }
    assert read('{"n": 1, "at": {"x": 2}}').to_dict("list") == {"n": [1], "at.x": [2]}


def test_arff(read):
    table = read(
        "% A comment\r\n@RELATION 'two words'\r\n@ATTRIBUTE\t'size (m²)'\tREAL % another\r\n"
        "@attribute sort{ mûre , 'a, b', \"c d\"}\n@attribute note string\n"
        "@attribute day date 'dd/MM/yyyy HH:mm'\n@attribute at date\n\n@DATA\n"
        "1.5 , mûre , plain, '02/01/2020 10:30', 2020-01-02T03:04:05\n% here too\n"
        "?,'a, b', 'it\\'s 5% off',?,?\n"
        '{2 "x, y", 3 ?, 4 ?}\n'
        "{0 7, 1 'c d', 2 '', 3 ?, 4 ?}\n"
    )
    assert table["size (m²)"].fillna(-1).tolist() == [1.5, -1, 0, 7]
    assert table["sort"].tolist() == ["mûre", "a, b", "mûre", "c d"]
    assert table["note"].tolist()[:3] == ["plain", "it's 5% off", "x, y"]
    assert table.loc[0, ["day", "at"]].tolist() == [
        pd.Timestamp("2020-01-02 10:30"),
        pd.Timestamp("2020-01-02 03:04:05"),
    ]
    tabs = "@relation r\n@attribute a real\n@attribute b {x,y}\n@data\n1\tx\n2,\ty,\n3 y\n"
    assert read(tabs).to_dict("list") == {"a": [1, 2, 3], "b": ["x", "y", "y"]}


def test_svmlight(read):
    table = read("# made up\n\n0 \n1e0 qid:4 2:0.5 # a comment\n-1 qid:4\n")
    assert table.to_dict("list") == {"0": [0, 1, -1], "1": [0, 0, 0], "2": [0, 0.5, 0]}
    assert table.attrs["reading"] == "svmlight, qid skipped"


def test_parquet_from_other_writers(read):
    writes_views = int(pa.__version__.split(".")[0]) >= 21
    columns = {
        "until": pa.array([datetime.datetime(9999, 12, 31), datetime.datetime(1500, 1, 1)]),
        "view": pa.array(["x", "y"], pa.string_view() if writes_views else pa.large_string()),
        "coded": pa.array(["p", "q"]).dictionary_encode(),
        "exact": pa.array([decimal.Decimal("1.10"), decimal.Decimal("-2.35")]),
    }
    parquet.write_table(
        pa.table(columns), out := io.BytesIO(), use_deprecated_int96_timestamps=True
    )
    table = read(out.getvalue())
    assert table["until"].dt.year.tolist() == [9999, 1500]
    assert [table["view"].tolist(), table["coded"].tolist()] == [["x", "y"], ["p", "q"]]
    assert table["exact"].astype(float).tolist() == [1.1, -2.35]


@pytest.mark.parametrize("index", [pd.RangeIndex(5, 29, 2), pd.Index([*"abcdefghijkl"])])
def test_a_named_index_is_a_column(tmp_path, index):
    FRUIT.set_index(index.rename("key")).to_parquet(tmp_path / "t")
    blocks = list(TableFile(str(tmp_path / "t")).blocks(100))
    assert len(blocks) > 1
    assert [key for block in blocks for key in block.table["key"].to_pylist()] == index.tolist()


def test_stata_text_that_is_not_utf8(read):
    data = saved(FRUIT.to_stata, write_index=False, version=118)
    table = read(data.replace("pêche".encode(), "pêches".encode("latin-1")))
    assert (table["name"][0], table.attrs["reading"]) == ("pêches", "Stata, latin-1")
