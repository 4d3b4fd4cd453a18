"""A file as people save it gives the same table as the clean one."""

import gzip
import json

import numpy as np
import pandas as pd
import pytest
from savings import FRAME, SAVINGS, csv

from rosenblatt import read_table


@pytest.fixture
def read(tmp_path):
    def read(contents, **options):
        (tmp_path / "table").write_bytes(
            contents.encode() if isinstance(contents, str) else contents
        )
        return read_table(tmp_path / "table", **options)

    return read


def assert_is_the_frame(table):
    pd.testing.assert_frame_equal(table.mask(table.isna()), FRAME, check_dtype=False)
    assert [kind.kind for kind in table.dtypes] == [kind.kind for kind in FRAME.dtypes]


@pytest.mark.parametrize("saving", ["clean", *SAVINGS])
def test_savings(read, saving):
    assert_is_the_frame(read(SAVINGS.get(saving, csv())))


def test_parquet_and_workbooks(tmp_path):
    FRAME.to_parquet(tmp_path / "a.parquet")
    assert_is_the_frame(read_table(tmp_path / "a.parquet"))
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame().to_excel(book, sheet_name="blank")
        FRAME.to_excel(book, sheet_name="orders", index=False, startrow=2, startcol=1)
        book.sheets["orders"]["B1"] = "Orders in 2024"
        pd.DataFrame({"x": [0.1 + 0.7]}).to_excel(book, sheet_name="other", index=False)
    assert_is_the_frame(read_table(tmp_path / "a.xlsx"))
    assert read_table(tmp_path / "a.xlsx", sheet="other")["x"][0] == 0.1 + 0.7
    with pytest.raises(ValueError, match="no sheet 'third'.*'orders'"):
        read_table(tmp_path / "a.xlsx", sheet="third")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            'a  b   c\n1  2.  "x y"\n10  ?\t"z"\n',
            {"a": [1, 10], "b": [2, np.nan], "c": ["x y", "z"]},
        ),
        (
            "1,2,cat\n3,4,dog\n5,6,cat\n",
            {"0": [1, 3, 5], "1": [2, 4, 6], "2": ["cat", "dog", "cat"]},
        ),
        (
            "name,2020,2021,2022\nx,5,3,9\ny,1,1,2\n",
            {"name": ["x", "y"], "2020": [5, 1], "2021": [3, 1], "2022": [9, 2]},
        ),
        (
            'ham\t"Hi\nspam\tsay "no" now\nham\tok"s\n',
            {"0": ["ham", "spam", "ham"], "1": ['"Hi', 'say "no" now', 'ok"s']},
        ),
        ('a,b\n1,"two\nlines, here"\n2,x\n', {"a": [1, 2], "b": ["two\nlines, here", "x"]}),
        (
            "a,b\n辣荡嚎败,\uff15\uff17\uff0e\uff15\n\x1b[32mZürich,12-\n",
            {"a": ["辣荡嚎败", "\x1b[32mZürich"], "b": [57.5, -12]},
        ),
        (
            "a,b\n1,2,\n1,2,\n4,5,note\n",
            {"a": [1, 1, 4], "b": [2, 2, 5], "Unnamed: 2": [np.nan, np.nan, "note"]},
        ),
        ("a;b\n1,5;1.250\n2,5;0.375\n", {"a": [1.5, 2.5], "b": [1.25, 0.375]}),
        (
            "Sales, May\nshop,price,count\nx,1,2\ny,3,4\n",
            {"shop": ["x", "y"], "price": [1, 3], "count": [2, 4]},
        ),
        ("Exported:,May,,\na,b,c,d\n1,2,3,4\n", {"a": [1], "b": [2], "c": [3], "d": [4]}),
        ("land,2000,2005,2010\nx,1,2,3\n", {"land": ["x"], "2000": [1], "2005": [2], "2010": [3]}),
        ("price\n1,5\n2,25\n", {"price": [1.5, 2.25]}),
        ("name\nAnn Lee\nBo Kim\n", {"name": ["Ann Lee", "Bo Kim"]}),
        ("price,m²\n£494,1\n£5,2\n".encode("cp1252"), {"price": [494, 5], "m²": [1, 2]}),
        ("이름,나이\n김,1\n이,2\n".encode("cp949"), {"이름": ["김", "이"], "나이": [1, 2]}),
        (
            "a,b\n" + "Köln,1\n" * 90 + "x\0,2\n",
            {"a": ["Köln"] * 90 + ["x\0"], "b": [1] * 90 + [2]},
        ),
        ("x\n1\n\n3\n\n", {"x": [1, np.nan, 3]}),
        ("a;b\n1.234,5;2\n7;3\n", {"a": [1234.5, 7], "b": [2, 3]}),
        ("a,b\n1,5\nlots,6\n2,7\n", {"a": ["1", "lots", "2"], "b": [5, 6, 7]}),
        ("1 1:0.5 3:2\n0 2:1\n", {"0": [1, 0], "1": [0.5, 0], "2": [0, 1], "3": [2, 0]}),
        (
            "% note\n@relation r\n@attribute a numeric\n@attribute b {'x y',z}\n@data\n1,'x y'\n?,z\n",
            {"a": [1, np.nan], "b": pd.Categorical(["x y", "z"])},
        ),
    ],
)
def test_small_files(read, text, expected):
    table = read(text)
    pd.testing.assert_frame_equal(
        table.mask(table.isna()), pd.DataFrame(expected), check_dtype=False, check_categorical=False
    )


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["24-01-15", "23-12-31"], ["2024-01-15", "2023-12-31"]),
        (["25/12/55", "13/01/02"], ["1955-12-25", "2002-01-13"]),
        (["2000-01", "2000-02"], ["2000-01-01", "2000-02-01"]),
        (
            ["13/01/2000 10:00", "14/01/2000 09:00", "02/01/2000"],
            ["2000-01-13 10:00", "2000-01-14 09:00", "2000-01-02"],
        ),
    ],
)
def test_dates(read, cells, expected):
    assert read("day,x\n" + "".join(f"{cell},1\n" for cell in cells))["day"].tolist() == list(
        map(pd.Timestamp, expected)
    )


@pytest.mark.parametrize(
    "name", ["가격", "값", "남 여", "£", "Temp (°C)", "Größe", "São Paulo", "µg/m³"]
)
def test_one_name_is_enough_to_tell_the_encoding(read, name):
    text = f"note,{name}\n" + "this was great,1\n" * 300
    assert read(text.encode("cp949" if max(name) >= "가" else "cp1252")).columns[1] == name


def test_a_late_value_is_not_retyped(read):
    many = "a;b\n" + "1;1\n" * 700_000
    assert read(many + "1.5;1\n")["a"].iloc[-1] == read(many + "1,5;1\n")["a"].iloc[-1] == 1.5
    with pytest.raises(ValueError, match="line 700002 has 1 cell"):
        read(many + "1\n1;1\n")


def test_options(read):
    assert read("a;b\n1,234;-200\n2;-200,0\n3;5\n", missing=-200)["b"].isna().tolist() == [
        True,
        True,
        False,
    ]
    assert [read("a;b\n1,234;5\n", decimal=mark)["a"][0] for mark in ",."] == [1.234, 1234]
    assert read("a:b\n1:2\n", delimiter=":", header=False).shape == (2, 2)
    assert read("x,y\nŁódź,1\n".encode("iso8859-2"), encoding="iso8859-2")["x"][0] == "Łódź"
    assert read("d,x\n01/02/2024,1\n", date_format="%d/%m/%Y")["d"][0].month == 2


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "line 3 has 3 cell"),
        ('a,b\n1,x\n2,"y\n3,z\n4,w\n', "line 3 opens a quote"),
        ("a,a\n1,2\n", "two columns are named 'a'"),
        ("a;b\n1,234;5\n", "decimals or thousands.*--decimal"),
        ("a;b\nx;1.250\ny;980\n", "decimals or thousands"),
        ("d,x\n01/02/2024,1\n", "day-first or month-first"),
        ("a,b\n1,2\n3," + "x" * 200_000, "limit of 100,000"),
        ("1," * 20_000 + "1\n", "limit is 10,000"),
        ("1 1:1 99999999:1\n", "limit is 10,000"),
        (gzip.compress(b"a,b\n1,2\n" * 99, mtime=0)[:-9], "ended before"),
        (b"PAR1 and then nothing", "Cannot read"),
        (b"PK\x03\x04 and then nothing", "not a sound workbook"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_faults_are_named(read, contents, message):
    with pytest.raises(ValueError, match=message):
        read(contents)


def test_damaged_files_give_a_table_or_a_clear_error(read):
    rng, outcomes = np.random.default_rng(0), set()
    for contents in [*SAVINGS.values(), FRAME.to_parquet()] * 8:
        damaged = bytearray(
            contents[: rng.integers(1, len(contents))] if rng.random() < 0.3 else contents
        )
        for place in rng.integers(len(damaged), size=3):
            damaged[place] = rng.choice([*b'",;\n\x00\xff9'])
        try:
            outcomes.add(type(read(bytes(damaged))))
        except ValueError as error:
            outcomes.add(type(error))
    assert outcomes == {pd.DataFrame, ValueError}


def test_real_files(data_folder):
    for entry in json.loads((data_folder / "manifest.json").read_text()):
        table = read_table(data_folder / entry["file"])
        assert table.shape == (entry["rows"], entry["columns"]) or "agaricus" in entry["file"], (
            entry["file"]
        )
        assert str(entry["target"]) in table, entry["file"]
        if entry["scored"]:
            expected = pd.read_csv(data_folder / entry["file"], **entry["pandas_kwargs"]).rename(
                columns=str
            )
            numbers = expected.select_dtypes("number")
            pd.testing.assert_frame_equal(table[numbers.columns], numbers, check_dtype=False)
