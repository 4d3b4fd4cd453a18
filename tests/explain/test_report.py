import json
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from support import run_python

from rosenblatt.cli.main import main

MARKUP = "<script>alert(1)</script>"


@pytest.fixture
def report(tmp_path, monkeypatch, capsys):
    """Trains on a table in which one column decides the targets; gives the score and the page."""
    monkeypatch.chdir(tmp_path)
    noise, signal = np.random.default_rng(0).standard_normal((2, 150))
    labels = np.where(signal > 0, "<b>예", "아니요")
    table = pd.DataFrame(
        {"소음": noise, MARKUP: signal, "label": labels, "size": 3 * signal + 0.1 * noise}
    )
    table.to_csv("rows.csv", index=False)
    table[:8].to_csv("few.csv", index=False)

    def run(line):
        assert main(["train", *line.split(), "--report", "report.html", "--json"]) == 0
        text = (tmp_path / "report.html").read_text("utf-8")
        closed = re.sub(r"<(meta|link)([^>]*)>", r"<\1\2/>", text.removeprefix("<!doctype html>"))
        return json.loads(capsys.readouterr().out)["score"], ElementTree.fromstring(closed)

    return run


def cells(page, section):
    rows = page.findall(f".//section[@id='{section}']//tbody/tr")
    return [["".join(cell.itertext()) for cell in row] for row in rows]


@pytest.mark.parametrize(
    "options", ["--effort low", "--model perceptron", "--model logistic --test rows.csv"]
)
def test_classes(report, options):
    score, page = report(f"rows.csv --target label --drop size {options}")
    matrix = np.array([row[1:] for row in cells(page, "confusion")], int)
    assert [row[0] for row in cells(page, "confusion")] == ["<b>예", "아니요"]
    assert matrix.sum(axis=1).tolist() == [each["rows"] for each in score["classes"].values()]
    assert matrix.trace() / 150 == pytest.approx(score["accuracy"])
    assert [row[0] for row in cells(page, "importance")] == [MARKUP, "소음"]
    assert bool(page.findall(".//polyline[@class='training']")) == ("perceptron" not in options)
    assert not {"script", "b", "img"} & {element.tag for element in page.iter()}
    assert {element.get("href") or element.get("src") for element in page.iter()} == {
        None,
        "data:,",
    }


def test_regression(report):
    _, page = report("rows.csv --target size --drop label --model linear")
    assert len(page.findall(".//section[@id='residuals']//path")) == 150
    column, _, rise = cells(page, "importance")[0]
    # Shuffling a term with a standard deviation of 3 makes errors of about 3·√2.
    assert (column, float(rise.split()[0])) == (MARKUP, pytest.approx(3 * 2**0.5, rel=0.35))


def test_too_few_rows(report):
    score, page = report("few.csv --target size --drop label --model linear")
    assert score is None
    assert "too few rows" in "".join(page.itertext())


@pytest.mark.parametrize("path", ["rows.csv", "nowhere/report.html", "same"])
def test_a_bad_destination_is_refused_before_training(report, capsys, path):
    assert (
        main(["train", "rows.csv", "--target", "size", "--output", "same", "--report", path]) == 1
    )
    (message,) = capsys.readouterr().err.splitlines()
    assert path in message


def test_it_needs_no_extra(report, tmp_path):
    program = (
        "import sys; sys.modules.update(matplotlib=None, onnx=None, dask=None)\n"
        "from rosenblatt.cli.main import main; sys.exit(main(sys.argv[1:]))"
    )
    line = "train rows.csv --target label --effort low --report plain.html"
    run_python("-c", program, *line.split(), cwd=tmp_path)
    assert "<polyline" in (tmp_path / "plain.html").read_text("utf-8")
