"""Small files that ask for far more memory or time than their size suggests."""

import bz2
import gzip
import json
import lzma
import re

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import feather, parquet
from table_formats import ods, saved, unzipped, xls, zipped

TABLE = pd.DataFrame({"tree": ["oak", "red pine", "elm"], "height": [1.5, 2, 3]})
LONG = "x" * 90_000
ARFF = b"@relation r\n@attribute a {%s,b}\n@attribute n real\n@data\n"


def edited(data, part, old, new, **more_parts):
    parts = unzipped(data)
    contents, count = re.subn(old.encode(), new.encode(), parts[part], count=1)
    assert count
    return zipped(parts | {part: contents} | more_parts)


def xlsx_with(rows="", after="", strings=None):
    shared = {"xl/sharedStrings.xml": strings} if strings else {}
    book, ending = saved(TABLE.to_excel, index=False), f"{rows}</sheetData>{after}"
    return edited(book, "xl/worksheets/sheet1.xml", "</sheetData>", ending, **shared)


def ods_with(old, new):
    return edited(ods(TABLE), "content.xml", old, new)


def as_parquet(table, **options):
    return saved(lambda out: parquet.write_table(table, out, compression="zstd", **options))


def as_feather(table, **options):
    return saved(lambda out: feather.write_feather(table, out, "zstd", **options))


def repeated(text, rows):
    return pa.table({"a": pa.DictionaryArray.from_arrays(np.zeros(rows, "i1"), [text])})


def with_index(description):
    metadata = {"pandas": json.dumps(description)}
    return pa.table({"a": [1, 2]}).replace_schema_metadata(metadata)


def wide_header():
    return ",".join(f"c{n}" for n in range(5000)).encode() + b"\n" + b"1," * 4999 + b"1\n"


BOMBS = {
    "xlsx far cell": lambda: xlsx_with("<row><c r='XFD1048576'><v>1</v></c></row>"),
    "xlsx far row": lambda: xlsx_with(f'<row r="9000">{"<c><v>1</v></c>" * 9000}</row>'),
    "xlsx shared text": lambda: xlsx_with(
        '<row><c t="s"><v>0</v></c></row>' * 20_000, strings=f"<sst><si><t>{LONG}</t></si></sst>"
    ),
    "xlsx declared texts": lambda: xlsx_with(strings=f'<sst uniqueCount="{2**40}"></sst>'),
    "xlsx merges": lambda: xlsx_with(
        "<row><c><v>1</v></c><c><v>1</v></c></row>" * 20_000,
        "<mergeCells>" + '<mergeCell ref="A2:B20000"/>' * 20_000 + "</mergeCells>",
    ),
    "xlsx nesting": lambda: xlsx_with("<a>" * 10**6),
    "ods rows": lambda: ods_with('rows-repeated="1"', f'rows-repeated="{10**9}"'),
    "ods rectangle": lambda: ods_with(
        'rows-repeated="1"><table:table-cell table:number-columns-repeated="1"',
        'rows-repeated="9000"><table:table-cell table:number-columns-repeated="9000"',
    ),
    "ods spaces": lambda: ods_with('text:c="1"', f'text:c="{2**31 - 1}"'),
    "xls far cell": lambda: xls(TABLE, corner=(65535, 65535)),
    "xls nearer cell": lambda: xls(TABLE, corner=(65535, 255)),
    "Parquet levels": lambda: as_parquet(repeated(LONG, 20_000)),
    "Parquet index": lambda: as_parquet(
        with_index({"index_columns": [{"name": "i", "start": "", "step": None}]})
    ),
    "Parquet metadata": lambda: as_parquet(with_index([1])),
    "Feather levels": lambda: as_feather(repeated(LONG, 20_000)),
    "Feather nulls": lambda: as_feather(
        pa.table({"a": pa.Array.from_buffers(pa.null(), 2**30, [None])}), chunksize=2**30
    ),
    "Feather metadata": lambda: as_feather(with_index({"index_columns": 1})),
    "JSON nesting": lambda: b'{"a":' * 10**5,
    "JSON lists": lambda: b'[{"a":' + b"[" * 900 + b"]" * 900 + b"}]",
    "JSON names": lambda: json.dumps([{LONG: dict.fromkeys(range(20_000), 1)}]).encode(),
    "JSON diagonal": lambda: json.dumps({f"c{n}": {f"r{n}": 1} for n in range(9000)}).encode(),
    "JSON surrogate": lambda: b'[{"a": "\\ud800"}]',
    "JSON mixed": lambda: b'[{"a": [1]}, {"a": {"b": 1}}, {"a": 1}]',
    "ARFF defaults": lambda: ARFF % LONG.encode() + b"{}\n" * 20_000,
    "ARFF old line ends": lambda: (
        (
            "@relation r\r" + "".join(f"@attribute a{n} real\r" for n in range(5000)) + "@data\r"
        ).encode()
        + b"{}\r" * 50_000
    ),
    "ARFF spaces": lambda: ARFF % b"a" + b"a,1" + b" " * 10**5 + b"x\n",
    "ARFF quotes": lambda: ARFF % b"a" + b"'" + b"\\'" * 10**5 + b"%\n",
    "ARFF comments": lambda: b" %\n" * 10**5,
    "svmlight width": lambda: b"1 9999:1\n" * 20_000,
    "svmlight digits": lambda: b"1" * 200_000 + b"x",
    "text blank rows": lambda: wide_header() + b",\n" * 10**5,
    "text empty lines": lambda: gzip.compress(b"a,b\n1,2\n" + b"\n" * 2 * 10**7 + b"3,4,5\n"),
    "text commas": lambda: gzip.compress(b"," * 9 * 10**7, 1),
    "text digits": lambda: b"a,b\n" + (b"1" * 90_000 + b"x,1\n") * 9,
    "text spaces": lambda: b"a,b\n" + (b"1" + b" " * 90_000 + b"x,1\n") * 9,
    "text stars": lambda: b"a,b\n1,2\n3,4\n" + b"*" * 90_000 + b",\n",
    "text dates": lambda: b"a,b\n" + (b"2020-01-" + b"1 " * 40_000 + b"x,1\n") * 9,
    "gzip": lambda: gzip.compress(b"1,2\n" * 10**6, 1) * 500,
    "bz2": lambda: bz2.compress(b"1" * 10**7) * 500,
    "xz": lambda: lzma.compress(b"1,2\n" * 10**6, preset=0) * 500,
    "zip in zips": lambda: zipped({"a": zipped({"a": zipped({"a": zipped({"a": "a\n1\n"})})})}),
}
