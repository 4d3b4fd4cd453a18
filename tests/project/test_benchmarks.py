"""The benchmarks take turns, and report only what they found."""

import importlib
import multiprocessing
import re
import sys

import pytest
from support import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="they pin and stop processes")


@pytest.fixture
def benchmarks(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    importlib.import_module("benchmarks.__main__")
    return sys.modules["benchmarks"]


@pytest.fixture
def row(benchmarks):
    def make(seconds, peer_seconds, accuracy=0.9, noise=0):
        ours = benchmarks.results.Timing(seconds, (58, 63), noise, accuracy)
        peer = benchmarks.results.Timing(peer_seconds, None, 0, 0.9)
        return benchmarks.results.Row("work", ours, {"peer": peer})

    return make


def test_the_page_has_a_section_for_each_table(benchmarks):
    marked = re.findall(r"<!-- (\w+) -->", benchmarks.report.PAGE.read_text("utf-8"))
    assert [name for name in marked if name != "end"] == ["machine", *benchmarks.__main__.TABLES]


def test_a_row_that_learned_less_has_no_ratio_and_is_not_in_the_mean(benchmarks, row):
    rows = [row(1, 2), row(1, 8, accuracy=0.89), row(1, 100, accuracy=0.87)]
    lines = benchmarks.report.speed_table(rows).splitlines()
    assert lines[3] == "| work | 1.0 s (60 ns) | 8.0 s (one core) | **8.0** | 0.890 / 0.900 |"
    assert "| learned less |" in lines[4]
    assert re.search(r"\*\*4.0\*\*.* 2.0\. .* 1 of the 3", benchmarks.report.summary(rows))


@pytest.mark.parametrize(
    ("seconds", "noise", "shown"),
    [(1.04, 0, "the same"), (0.8, 0.3, "the same"), (0.8, 0.1, "**0.80**"), (1.26, 0, "**1.3**")],
)
def test_a_ratio_within_the_noise_is_the_same(benchmarks, row, seconds, noise, shown):
    table = benchmarks.report.cost_table([row(seconds, 1, noise=noise)], "With", "Without")
    assert table.endswith(f"| {shown} |")


def test_times_have_two_digits(benchmarks):
    shown = map(benchmarks.report.duration, (3.94e-6, 0.155, 0.999, 13.4))
    assert list(shown) == ["3.9 µs", "150 ms", "1.0 s", "13 s"]


@pytest.mark.slow
def test_a_race_scores_both_sides_and_leaves_no_process(benchmarks):
    before = set(multiprocessing.active_children())
    entries = benchmarks.races.beside_peers(benchmarks.trials.xor)
    (result,) = benchmarks.turns.race({"XOR": entries}, rounds=2)
    assert list(result.others) == ["scikit-learn"]
    assert result.ours.accuracy == result.rival.accuracy == 1
    assert set(multiprocessing.active_children()) <= before
