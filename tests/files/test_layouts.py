"""What stands above, below and among a table's rows is skipped and said, or refused by its line."""

import zipfile
from pathlib import Path

import openpyxl
import pytest

from rosenblatt.cli.main import main
from rosenblatt.files.blocks import joined
from rosenblatt.files.table_file import TableFile
from rosenblatt.tables.source import Reading

ROWS = "".join(f"{['oak', 'elm', 'red pine'][n % 3]},{n}.5,{n % 7}\n" for n in range(200))
TREES = f"tree,height,nests\n{ROWS}"
TOTALS = "Total,20000,594\n"


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(text=None, size=None, usual=None, **options):
    if text is not None:
        Path("t").write_text(text, "utf-8")
    return joined(list(TableFile("t", Reading.request(**options), usual=usual).blocks(size)))


def workbook(merged=(), hidden=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    for cells in merged:
        sheet.merge_cells(cells)
    book.save("t")


@pytest.mark.parametrize("size", [None, 700])
@pytest.mark.parametrize(
    ("footer", "said"),
    [
        ("Source: the parish\n", "1 row(s) of notes from line 202"),
        ("Source: the parish, in May,\n", "notes"),
        ("Source:,the parish,\n", "notes"),
        ("Note: one, two, three, four\nCounted by eye\n", "2 row(s) of notes"),
        (",,\n* not yet checked,,\n,,\n", "notes from line 203"),
        ("\nCounted from the ground\n", "notes"),
        (TOTALS, "totals"),
        (",20000,594\n", "totals"),
        ("All trees,20000,594\n", "totals"),
        (f"{TOTALS}Counted from the ground,,\n", "totals skipped, 1 row(s) of notes"),
        (f"\n{TOTALS}\nQuelle: Forstamt\n", "totals"),
    ],
)
def test_footers(footer, said, size):
    block = read(TREES + footer, size)
    assert len(block) == 200
    assert said in str(block.reading)


@pytest.mark.parametrize("last", ["oak,,", "black walnut,,", ",3.5,", "sum,,", "#12,1,", "\nash,,"])
def test_last_rows_that_are_data(last):
    assert len(read(f"{TREES}{last}\n")) == 201


@pytest.mark.parametrize(
    ("footer", "message"),
    [
        ("Counted from the ground,,\n", "line 202 may be a note"),
        ("Source: the parish, 2030, page 4\n", "line 202 may be a note"),
        ("Provisional figures,,\n", "line 202 may be a note"),
        ("oak,1\n", "line 202 has 2 cell"),
        ("Total,5,5\n", "line 202 may be a row of totals"),
        (f"{TOTALS}Mean,100,3\n", "line 202 may be a row of totals"),
    ],
)
def test_footers_in_doubt(footer, message):
    with pytest.raises(ValueError, match=f"{message}.*--footer-rows"):
        read(TREES + footer)
    assert len(read(footer_rows=footer.count("\n"))) == 200


def test_no_footer_may_be_asked_for():
    assert len(read(f"{TREES}{TOTALS}Source: the parish,,\n", footer_rows=0)) == 202


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("tree,height,nests\n,m,count\n", ["tree", "height m", "nests count"]),
        ("tree,height,nests\n-,[m],-\n", ["tree -", "height [m]", "nests -"]),
        ("tree,height,nests\nArt,Höhe,Nester\n", ["tree Art", "height Höhe", "nests Nester"]),
        ("tree,cost,nests\n,£000,1000\n", ["tree", "cost £000", "nests 1000"]),
        ("tree,counts,\n,May,June\n", ["tree", "counts May", "counts June"]),
        ("tree,counts,\n,2030,2031\n", ["tree", "counts 2030", "counts 2031"]),
    ],
)
def test_a_header_of_two_rows(header, names):
    with pytest.raises(ValueError, match="line 2 looks like a second row.*--header-rows 2"):
        read(header + ROWS)
    block = read(header_rows=2)
    assert (block.table.column_names, len(block)) == (names, 200)
    assert len(read(header_rows=1)) == 201


@pytest.mark.parametrize("first", ["oak,unknown,", "ash,tall,3", "ash,,", "ash,none,-"])
def test_first_rows_that_are_data(first):
    assert len(read(f"tree,height,nests\n{first}\n{ROWS}")) == 201


@pytest.mark.parametrize("names", ["2030,2031", "2031,2030", "2030-01,2030-02", "0-9,10-19"])
def test_names_that_are_years_or_periods(names):
    assert read(f"tree,{names}\n{ROWS}").table.column_names == ["tree", *names.split(",")]


@pytest.mark.parametrize("names", ["10,50", "2030,0.5"])
def test_names_that_may_be_data(names):
    with pytest.raises(ValueError, match="line 1 could be the header.*--no-header"):
        read(f"tree,{names}\n{ROWS}")
    assert [len(read(header_rows=1)), len(read(header=False))] == [200, 201]


@pytest.mark.parametrize("names", ["tree,2030", "0,1"])
def test_one_odd_number_may_be_a_name(names):
    with pytest.raises(ValueError, match="line 1 could be the header"):
        read(names + "".join(f"\n{'x' if names[0] == 't' else ''}{n}.5,0.25" for n in range(30)))


def test_years_above_years_are_data():
    assert len(read("".join(f"{1990 + n},{1993 + n},x{n}\n" for n in range(9)))) == 9


@pytest.mark.parametrize("size", [None, 700])
def test_files_joined_end_to_end(size):
    block = read(f"\ufeff{TREES}" * 3, size)
    assert len(block) == 600
    assert "2 repeat(s) of the header skipped" in str(block.reading)
    with pytest.raises(ValueError, match="line 202 is the header again, in another order"):
        read(f"{TREES}tree,nests,height\n{ROWS}", size)


def test_a_header_of_another_width_is_named_by_its_line():
    with pytest.raises(ValueError, match="line 4 has 3 cell.*header at line 3 has 4 names"):
        read(f"Trees\n\ntree,height,nests,age\n{ROWS}")
    with pytest.raises(ValueError, match="line 1 has 2 cells, but the table has 4"):
        read("tree,height\n" + ROWS.replace("\n", ",1\n"))


def test_merged_cells():
    rows = [["Trees"], [], ["wood", "tree", "m"], ["east", "oak", 1], [None, "elm", 2]]
    workbook(["A1:C1", "A4:A5", "A6:B6", "A8:C8"], s=[*rows, ["x", None, 3], [], ["Note: wet"]])
    block = read()
    assert block.table.to_pydict() == {
        "wood": ["east", "east", "x"],
        "tree": ["oak", "elm", "x"],
        "m": ["1", "2", "3"],
    }
    assert block.numbers.tolist() == [4, 5, 6]
    rows = [[], ["wood", "tree", None], [None, "sort", "age"], ["a", "b", "c"], ["d", "e", "f"]]
    workbook(["A2:A3", "B2:C2"], s=rows)
    with pytest.raises(ValueError, match="row 3 of sheet 's' looks like a second row"):
        read()
    assert read(header_rows=2).table.column_names == ["wood", "tree sort", "tree age"]
    workbook(["A3:B3"], s=[["tree", "m"], ["oak", 1], ["East wood"], ["elm", 2]])
    with pytest.raises(ValueError, match="row 3 of sheet 's' is a heading"):
        read()


def test_decimal_commas_typed_beside_a_workbooks_own_numbers():
    workbook(s=[["typed", "stored"], ["1.234,5", 1.125], ["2.000", 2.375], [7, 1]])
    assert read().table.to_pydict() == {
        "typed": ["1234.5", "2000", "7"],
        "stored": ["1.125", "2.375", "1"],
    }


def test_merged_cells_in_ods():
    def row(*cells):
        text = (
            '<table:table-cell office:value-type="string" {}><text:p>{}</text:p></table:table-cell>'
        )
        parts = (text.format(*cell) if cell else "<table:covered-table-cell/>" for cell in cells)
        return f"<table:table-row>{''.join(parts)}</table:table-row>"

    spaces = (
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    rows = row(("", "wood"), ("", "m")) + row(('table:number-rows-spanned="2"', "east"), ("", 1))
    with zipfile.ZipFile("t", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr(
            "content.xml",
            f'<office:document-content {" ".join(spaces)}><table:table table:name="s">'
            f"{rows}{row(None, ('', 2))}</table:table></office:document-content>",
        )
    assert read().table.to_pydict() == {"wood": ["east", "east"], "m": ["1", "2"]}


def test_which_sheet():
    table = [["tree", "m"], *(["oak", n] for n in range(5))]
    workbook(hidden=["old"], old=table * 2, cover=[["Trees"], ["of"], ["Kent"]], now=table)
    assert "sheet 'now', with a header, sheet(s) 'old', 'cover' skipped" in str(read().reading)
    assert read(sheet="old").reading.sheet == "old"
    workbook(about=[["Author", "Ann"], ["Year", 2030]], now=table)
    with pytest.raises(ValueError, match="any of the sheets 'about', 'now'.*--sheet"):
        read()
    assert next(TableFile("t", known_names=["m"]).blocks()).reading.sheet == "now"


def test_a_cell_is_rewritten_alone_as_in_company():
    rows = ["1,5;1,5;1.250", "2,25;a or b;0.375", "1.000;c;2.500", "NA;d;3.5"]
    together = read("x;answer;z\n" + "\n".join(rows))
    assert together.table.to_pydict() == {
        "x": ["1.5", "2.25", "1000", "NA"],
        "answer": ["1,5", "a or b", "c", "d"],
        "z": ["1.250", "0.375", "2.500", "3.5"],
    }
    for row, expected in zip(rows, together.table.to_pylist(), strict=True):
        alone = read(f"x;answer;z\n{row}\n", usual=together.reading, header=True)
        assert alone.table.to_pylist() == [expected]
    with pytest.raises(ValueError, match="'1.250', in column 'x'.*--decimal"):
        read("x;y\n1,5;1,5\n0.375;2\n1.250;3\n")


def test_predict_gives_every_row_an_answer(capsys):
    Path("t").write_text("tree,height,y\n" + ROWS.replace("elm", "total"))
    assert main(["train", "t", "--target", "y", "--model", "linear", "--output", "m"]) == 0
    for text, rows in {
        "tree,height\noak,1\noak,2\ntotal,3\n": 3,
        "tree,height\noak,1\n,\n\ngreat northern white cedar,\n,\n": 4,
        "id,tree,height\n1,oak,1\n,,\n3,oak,\n4,,\n,,\n": 4,
        "id,tree,height\n1,oak,1\n2,oak,2\nTotal,,3\nSource: the parish,,\n": 2,
    }.items():
        Path("t").write_text(text)
        capsys.readouterr()
        assert main(["predict", "m", "t"]) == 0
        assert len(capsys.readouterr().out.splitlines()) == 1 + rows, text


def test_a_second_header_above_columns_of_text():
    rows = "oak,east\nelm,west\nash,west\n" * 9
    with pytest.raises(ValueError, match="line 2 looks like a second row"):
        read(f"tree,wood\nArt,Wald\n{rows}")
    assert read(header_rows=2).table.column_names == ["tree Art", "wood Wald"]
    assert len(read(f"tree,wood\nyew,east\n{rows}")) == 28


@pytest.mark.parametrize("size", [None, *range(700, 720)])
def test_a_title_above_a_repeated_header(size):
    with pytest.raises(ValueError, match="line 204 may be a title.*--header-rows 1"):
        read(f"In May,,\n,,\n{TREES}In June,,\n,,\n{TREES}", size)
    assert len(read(size=size, header_rows=1)) == 401
    assert len(read(f"In May,,\n{TREES}{TREES}", size)) == 400


def test_a_repeated_header_in_one_column():
    assert read("height\n1.5\n2\n" * 3).table["height"].to_pylist() == ["1.5", "2"] * 3
    assert len(read("word\na\nword\nb\n", header=True)) == 3


def test_predict_refuses_a_row_of_units(capsys):
    Path("t").write_text(TREES)
    assert main(["train", "t", "--target", "nests", "--model", "linear", "--output", "m"]) == 0
    for rows in ("oak,1\n", "oak,1\nelm,2\n"):
        Path("t").write_text(f"tree,height\n,m\n{rows}")
        assert main(["predict", "m", "t"]) == 1
        assert "line 2" in capsys.readouterr().err.splitlines()[-1]
