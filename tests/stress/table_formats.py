"""Seeded tables, and their files in every format. No test library writes ods or xls."""

import bz2
import gzip
import io
import lzma
import struct
import zipfile

import numpy as np
import pandas as pd
from stressing import pick

ODS_SPACES = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for name in ("office", "table", "text")
)


def random_table(rng):
    """A table that has only one right reading."""
    rows = pick(rng, [3, 12, 40, 90])
    words = ["oak", "red pine", "Größe", "참나무", "a, b", 'the "old" elm', "x;y"]
    columns = {
        "count": rng.integers(-999, 10**6, rows),
        "weight": rng.integers(-4000, 4000, rows) + pick(rng, [0.5, 0.25, 0.0625]),
        "tree": rng.choice(words[: rng.integers(2, 8)], rows).tolist(),
        "code": [f"{number:04}" for number in rng.integers(999, size=rows)],
    }
    columns["weight"][2:][rng.random(rows - 2) < 0.2] = np.nan
    return pd.DataFrame(columns).iloc[:, rng.permutation(4)]


def zipped(parts):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in parts.items():
            archive.writestr(name, contents)
    return out.getvalue()


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def saved(write, **options):
    write(out := io.BytesIO(), **options)
    return out.getvalue()


def grid(table):
    return [list(table), *table.astype(object).where(table.notna(), None).to_numpy().tolist()]


def delimited(table, rng, sep):
    decimal = pick(rng, ".,") if sep == ";" else "."
    ending, quoting = pick(rng, ["\n", "\r\n"]), int(rng.integers(2))
    text = table.to_csv(
        index=False, sep=sep, decimal=decimal, lineterminator=ending, quoting=quoting
    )
    title = pick(rng, ["", "", f"Trees of Kent{ending * 2}"])
    return (title + text).encode(pick(rng, ["utf-8", "utf-8", "utf-8-sig", "utf-16"]))


def aligned(table, rng):
    def cell(value):
        text = "NA" if value is None else str(value)
        return ('"' + text.replace('"', '""') + '"' if " " in text else text).rjust(width)

    width = rng.integers(22, 30)
    return "".join("".join(map(cell, row)) + "\n" for row in grid(table)).encode()


def ods(table, rng=None):
    def cell(value):
        if value is None:
            return '<table:table-cell table:number-columns-repeated="1"/>'
        kind = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
        return (
            f'<table:table-cell table:number-columns-repeated="1" office:value-type={kind}>'
            f"<text:p>{value}</text:p></table:table-cell>"
        ).replace("red pine", 'red<text:s text:c="1"/>pine')

    row = '<table:table-row table:number-rows-repeated="1">{}</table:table-row>'
    rows = "".join(row.format("".join(map(cell, cells))) for cells in grid(table))
    content = (
        f'<office:document-content {ODS_SPACES}><table:table table:name="s">{rows}'
        "</table:table></office:document-content>"
    )
    mimetype = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped({"mimetype": mimetype, "META-INF/manifest.xml": "<m/>", "content.xml": content})


def xls(table, rng=None, corner=(0, 0)):
    """BIFF8 records in a compound file. The last cell may be moved out to a far `corner`."""

    def record(kind, form="", *values, text=""):
        body = struct.pack(f"<{form}", *values) + text.encode("utf-16-le")
        return struct.pack("<HH", kind, len(body)) + body

    def cell(row, column, value):
        if isinstance(value, str):
            return record(0x204, "4HB", row, column, 0, len(value), 1, text=value)
        return b"" if value is None else record(0x203, "3Hd", row, column, 0, value)

    def entry(name, kind, child, start, size):
        stored, links = f"{name}\0".encode("utf-16-le"), (-1, -1, child)
        return struct.pack("<64sHBB3i36xiQ", stored, len(stored), kind, 1, *links, start, size)

    rows, end = grid(table), record(0xA)
    book = record(0x809, "HH12x", 0x600, 5) + record(0x42, "H", 1200)
    book += record(0x85, "I4B", len(book) + 18, 0, 0, 1, 1, text="s") + end
    book += record(0x809, "HH12x", 0x600, 16) + record(0x200, "2I3H", 0, len(rows), 0, 4, 0)
    book += b"".join(cell(r, c, each) for r, row in enumerate(rows) for c, each in enumerate(row))
    book += (cell(*corner, 1) if any(corner) else b"") + end
    sectors = max(8, len(book) // 512 + 1)  # a shorter stream would be stored in another way
    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + struct.pack(
        "<16x5H10x9i", 62, 3, 0xFFFE, 9, 6, 1, 1, 0, 4096, -2, 0, -2, 0, 0
    )
    chain = np.array([-3, -2, *range(3, sectors + 2), -2], "<i4").tobytes()
    entries = entry("Root Entry", 5, 1, -2, 0) + entry("Workbook", 2, -1, 2, 512 * sectors)
    head = header.ljust(512, b"\xff") + chain.ljust(512, b"\xff") + entries.ljust(512, b"\0")
    return head + book.ljust(512 * sectors, b"\0")


def arff(table, rng):
    kinds = {"count": "integer", "weight": "real", "tree": "string", "code": "string"}
    lines = ["@relation r", *(f"@attribute {name} {kinds[name]}" for name in table), "@data"]
    for row in grid(table)[1:]:
        values = ["?" if value is None else repr(value) for value in row]
        pairs = ", ".join(f"{place} {value}" for place, value in enumerate(values))
        lines.append(pick(rng, [",".join(values), f"{{{pairs}}}"]))
    return "\n".join(lines).encode()


def as_svmlight_holds(table):
    return table[["count", "weight"]].fillna(0).set_axis(["0", "1"], axis=1)


def svmlight(table, rng):
    rows = grid(as_svmlight_holds(table))[1:]
    return "".join(
        f"{label} 1:{value}\n" if value else f"{label}\n" for label, value in rows
    ).encode()


WRITERS = {
    "CSV": lambda table, rng: delimited(table, rng, pick(rng, ",;|")),
    "TSV": lambda table, rng: delimited(table, rng, "\t"),
    "aligned": aligned,
    "xlsx": lambda table, rng: saved(table.to_excel, index=False),
    "ods": ods,
    "xls": xls,
    "Parquet": lambda table, rng: table.to_parquet(
        compression=pick(rng, [None, None, "snappy", "zstd"]), row_group_size=pick(rng, [7, 99])
    ),
    "Feather": lambda table, rng: saved(
        table.to_feather, compression=pick(rng, ["uncompressed", "lz4", "zstd"])
    ),
    "Stata": lambda table, rng: saved(
        table.to_stata,
        write_index=False,
        version=pick(rng, [114, 117, 118] if "".join(table["tree"]).isascii() else [118, 119]),
    ),
    "JSON": lambda table, rng: table.to_json(
        orient=pick(rng, ["records", "columns", "index", "split"])
    ).encode(),
    "JSON Lines": lambda table, rng: table.to_json(orient="records", lines=True).encode(),
    "ARFF": arff,
    "svmlight": svmlight,
}
PACKERS = [gzip.compress, bz2.compress, lambda data: lzma.compress(data, preset=0)]
PACKERS += [lambda data: zipped({"t.csv": data})]
