"""The examples, the docs' code and the demo all run, and say what they should."""

import doctest
import os
import re
import runpy
from contextlib import redirect_stdout
from itertools import zip_longest
from pathlib import Path

import pytest
from support import ROOT, require_onnxruntime, require_torch, run_python

import rosenblatt
from rosenblatt.cli.main import main

EXPECTED = {
    "and_gate": ["errors: [1, 3, 3, 2, 1, 0, 0, 0, 0, 0]", "Epoch 5: weights [-0.4,  0.4,  0.2]"],
    "zero_one_gates": [
        "OR errors: [1, 1, 1, 1, 1, 1, 0, 0, 0, 0] weights: [-0.1  0.5  0.5]",
        "AND errors: [3, 3, 2, 0, 0, 0, 0, 0, 0, 0] weights: [-0.3  0.2  0.2]",
        "no training: [0 1 1 1]",
    ],
    "logistic_regression": ["the same: True"],
    "xor_backpropagation": ["answers: [0 1 1 0]", "the same weights: True"],
}
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if ">>>" in page.read_text("utf-8")
]


@pytest.mark.parametrize("name", EXPECTED)
def test_example(name):
    output = run_python(f"examples/{name}.py")
    for line in EXPECTED[name]:
        assert line in output


def test_mnist(data_folder):
    output = run_python("examples/mnist.py", data_folder)
    assert float(re.search(r"rosenblatt: (.*)% test error", output)[1]) <= 2.7
    assert "sklearn: " in output


def test_published_figures(data_folder):
    figures = re.findall(
        r"published +(.*)% +ours +(.*)%", run_python("examples/published_figures.py", data_folder)
    )
    assert len(figures) == 6
    assert all(float(ours) <= float(published) for published, ours in figures)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_docs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text("utf-8").replace("```", "")
    if re.search(">>> import .*onnxruntime", text):
        require_onnxruntime()
    if ">>> import torch" in text:
        require_torch()
    # A how-to's commands and its Python read what each other write, so they run in turn.
    is_how_to, names, attempted = page.name in ("customers.md", "prices.md"), {}, 0
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    parts = re.split(r"^rosenblatt (.*)$", text, flags=re.MULTILINE) if is_how_to else [text]
    for prose, command in zip_longest(parts[::2], parts[1::2]):
        test = doctest.DocTestParser().get_doctest(prose, names, page.name, str(page), 0)
        result = runner.run(test, clear_globs=False)
        assert not result.failed
        names, attempted = test.globs, attempted + result.attempted
        if command:
            line, _, destination = command.partition(" > ")
            with Path(destination or os.devnull).open("w") as file, redirect_stdout(file):
                assert main(line.split()) == 0
    assert attempted


def test_the_api_page_is_current_and_has_every_public_name():
    text = (ROOT / "docs/api.md").read_text("utf-8")
    assert text == runpy.run_path(ROOT / "docs/site/write_api.py")["page"]()
    for name in rosenblatt.MLPRegressor().get_params() | rosenblatt.TableRegressor().get_params():
        assert re.search(rf"^- `[\w, ]*\b{name}\b", text, re.MULTILINE)
    listed = re.findall(r"^### (\w+)", text, re.MULTILINE)
    assert {*rosenblatt.__all__, *rosenblatt._MODULES} <= set(listed)


def test_demo(capsys):
    assert main(["demo"]) == 0
    output = capsys.readouterr().out
    answers = re.findall(r"It answers (.*), and (\w+) is (.*)\.", output)
    assert [(gate, given == right) for given, gate, right in answers] == [
        ("AND", True), ("OR", True), ("XOR", False), ("XOR", True),
    ]  # fmt: skip
    assert float(re.search(r"Test accuracy on 450 others: (.*)%", output)[1]) > 96
