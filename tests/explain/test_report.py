import json
import os
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import binomtest
from sklearn.metrics import confusion_matrix, precision_recall_curve, precision_score, recall_score
from support import run_python
from tabular import shop

from rosenblatt import train_table
from rosenblatt.cli.main import main
from rosenblatt.explain.decisions import Claims, calibration

MARKUP = "<script>alert(1)</script>"


def parsed(path):
    text = path.read_text("utf-8").removeprefix("<!doctype html>")
    return ElementTree.fromstring(re.sub(r"<(meta|link)([^>]*)>", r"<\1\2/>", text))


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
        return json.loads(capsys.readouterr().out)["score"], parsed(tmp_path / "report.html")

    return run


def cells(page, section):
    rows = page.findall(f".//section[@id='{section}']//tbody/tr")
    return [["".join(cell.itertext()) for cell in row] for row in rows]


def percentage(text):
    return float(text.replace(",", "").removesuffix("%")) / (100 if text.endswith("%") else 1)


def drawn(element, kind):
    """The points of each line or dot of that kind, as a reader finds them from the axes' labels."""
    svg = element.find(".//svg")
    ticks = [text for text in svg.iter("text") if re.fullmatch(r"[-\d,.]+%?", text.text or "")]
    up = [
        (float(t.get("y")) - 4, percentage(t.text)) for t in ticks if t.get("text-anchor") == "end"
    ]
    across = [
        (float(t.get("x")), percentage(t.text)) for t in ticks if t.get("text-anchor") != "end"
    ]
    slopes, offsets = np.array([np.polyfit(*np.transpose(each), 1) for each in (across, up)]).T
    shapes = (each.get("points") or each.get("d")[:-2] for each in svg if each.get("class") == kind)
    return [
        np.array(re.findall(r"[\d.]+", shape), float).reshape(-1, 2) * slopes + offsets
        for shape in shapes
    ]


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
    column, _, share = cells(page, "importance")[0]
    # The terms' variances are 9 and 0.01.
    assert (column, percentage(share.split()[0])) == (MARKUP, pytest.approx(9 / 9.01, abs=0.01))
    across, up = drawn(page.find(".//section[@id='effects']//figure"), "series s0")[0].T
    is_usual = abs(across) < 1.5  # the encoder softly limits the rest
    np.testing.assert_allclose(up[is_usual], 3 * across[is_usual], atol=0.25)


@pytest.fixture
def trained(tmp_path):
    def run(table, target, **options):
        result = train_table(table, target, split="random", **options)
        result.write_report(tmp_path / "page.html")
        return result, parsed(tmp_path / "page.html")

    return run


def section(page, name):
    return page.find(f".//section[@id='{name}']")


@pytest.mark.parametrize("options", [{}, {"weight": "weight", "cost": {"miss": 6, "alarm": 1}}])
def test_calibration_precision_and_recall(trained, options):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=1500), "weight": rng.integers(0, 4, 1500)})
    table["y"] = np.where(rng.logistic(size=1500) < 2 * table.x - 2, "fraud", "honest")
    result, page = trained(table, "y", model="logistic", **options)
    rows = result.held_out
    weights = table.weight[rows.index] if options else np.ones(len(rows))
    truth, given = rows.actual == "fraud", rows.probability_fraud
    listed = cells(page, "precision")
    assert sum("stored" in row[0] for row in listed) == bool(options)
    for name, *shown in listed:
        chosen = rows.prediction == "fraud" if "stored" in name else given >= float(name)
        scores = (f(truth, chosen, sample_weight=weights) for f in (precision_score, recall_score))
        expected = np.average(chosen, weights=weights), *scores
        assert list(map(percentage, shown)) == pytest.approx(expected, abs=6e-4)
    matrix = [
        list(map(int, (n.replace(",", "") for n in row[1:]))) for row in cells(page, "confusion")
    ]
    assert matrix == confusion_matrix(rows.actual, rows.prediction).tolist()

    precision, recall, _ = precision_recall_curve(truth, given, sample_weight=weights)
    curve = drawn(section(page, "precision"), "series")[0]
    assert cdist(curve, np.column_stack([recall, precision])).min(axis=1).max() < 0.003

    dots = np.vstack(drawn(section(page, "calibration"), "mark"))
    intervals = np.array(drawn(section(page, "calibration"), "series"))[:, :, 1]
    assert len(dots) == 10
    # The model is the true one, so nearly every interval meets the diagonal.
    assert ((intervals[:, 0] <= dots[:, 0]) & (dots[:, 0] <= intervals[:, 1])).sum() >= 8
    assert f"actual share is {np.average(truth, weights=weights):.1%}" in "".join(page.itertext())


def test_calibration_shows_a_model_that_is_too_sure():
    given, truth = np.repeat([0.9, 0.1], 100), np.repeat([1, 0, 1, 0], [60, 40, 30, 70])
    claims = Claims.of(truth, np.column_stack([1 - given, given]), np.ones(200), "ab", 1)
    chart = calibration(claims)
    np.testing.assert_allclose(np.vstack(drawn(chart, "mark")), [[0.9, 0.6], [0.1, 0.3]], atol=2e-3)
    expected = [binomtest(hits, 100).proportion_ci(method="wilson") for hits in (60, 30)]
    np.testing.assert_allclose(np.array(drawn(chart, "series"))[:, :, 1], expected, atol=2e-3)


def test_coverage_effects_and_kept_epochs(trained):
    frame, amount = shop(400)
    frame = frame.drop(columns="review")
    result, page = trained(frame.assign(amount=amount), "amount", effort="low", hidden=16)
    asked, held, *_ = zip(*cells(page, "coverage"), strict=True)
    assert asked == ("50%", "80%", "90%")
    assert percentage(held[-1]) == pytest.approx(result.score["coverage"], abs=6e-4)

    figures = {each[0][0].text: each for each in section(page, "effects").iter("figure")}
    assert set(figures) == {"price", "colour", "member", "day"}
    for name, higher, lower in [("colour", "red", "blue"), ("member", "yes", "no")]:
        means = {row[0].text: "".join(row[2].itertext()) for row in figures[name].iter("tr")}
        assert float(means[higher]) - float(means[lower]) == pytest.approx(2, abs=0.5)
    assert any(re.fullmatch(r"202\d-\d\d-\d\d", text) for text in figures["day"].itertext())

    networks, curves = result.model.networks_, section(page, "curves")
    watched = [each.validation_loss_curve_ for each in networks if each.best_epoch_]
    lowest = [(np.argmin(losses) + 1, min(losses)) for losses in watched]
    np.testing.assert_allclose(np.vstack(drawn(curves, "mark validation")), lowest, 0.03, 0.02)
    assert len(drawn(curves, "mark training")) == len(networks) - len(watched)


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
    assert os.path.normpath(path) in message


def test_it_needs_no_extra(report, tmp_path):
    program = (
        "import sys; sys.modules.update(matplotlib=None, onnx=None, dask=None)\n"
        "from rosenblatt.cli.main import main; sys.exit(main(sys.argv[1:]))"
    )
    line = "train rows.csv --target label --effort low --report plain.html"
    run_python("-c", program, *line.split(), cwd=tmp_path)
    assert "<polyline" in (tmp_path / "plain.html").read_text("utf-8")
