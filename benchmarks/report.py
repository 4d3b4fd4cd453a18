"""Turn measured rows into the performance page's tables and sentences."""

import importlib.metadata
import math
import platform
import re
import statistics
from pathlib import Path

from benchmarks.processes import CORES

PAGE = Path(__file__).parents[1] / "docs/performance.md"
_OTHER_STATE = 1.5  # crossings that differ by this factor are from different states


def two_digits(number):
    """Times and their ratios do not repeat to more."""
    rounded = float(f"{number:.2g}")
    return f"{rounded:,.{max(0, 1 - math.floor(math.log10(rounded)))}f}"


def duration(seconds):
    seconds = float(f"{seconds:.2g}")  # first, since rounding may reach the next unit
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)
    return f"{two_digits(seconds / size)} {unit}"


def _state(crossings):
    low, high = min(crossings), max(crossings)
    shown = (low, high) if high > _OTHER_STATE * low else (statistics.mean(crossings),)
    return " to ".join(f"{round(each, -1):,.0f}" for each in shown) + " ns"


def _time_and_state(timing):
    state = _state(timing.crossings) if timing.crossings else "one core"
    return f"{duration(timing.seconds)} ({state})"


def _ratio(row, ratio):
    return "the same" if row.is_tie else f"**{two_digits(ratio)}**"


def markdown(rows):
    """From a dict of cells for each row. A cell that a row lacks is empty."""
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    lines = [
        headings,
        ["---"] + ["---:"] * (len(headings) - 1),
        *([row.get(heading, "") for heading in headings] for row in rows),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _speed_cells(row):
    cells = {"Work": row.work, "Rosenblatt": _time_and_state(row.ours)}
    cells |= {name: _time_and_state(timing) for name, timing in row.others.items()}
    cells["Times as fast"] = "learned less" if row.learned_less else _ratio(row, row.speedup)
    if row.ours.accuracy is not None:
        cells["Accuracy, ours / theirs"] = f"{row.ours.accuracy:.3f} / {row.rival.accuracy:.3f}"
    return cells


def speed_table(rows):
    """How many times as fast we are as the fastest peer."""
    return markdown([_speed_cells(row) for row in rows])


def cost_table(rows, heading, baseline_heading):
    """How many times as long the work takes as its baseline."""
    return markdown(
        [
            {
                "Work": row.work,
                heading: _time_and_state(row.ours),
                baseline_heading: _time_and_state(row.rival),
                "Times as long": _ratio(row, 1 / row.speedup),
            }
            for row in rows
        ]
    )


def summary(rows):
    ratios = [row.speedup for row in rows if not row.learned_less]
    if not ratios:
        return "There is no mean, since Rosenblatt learned less in every row."
    text = (
        f"The geometric mean is **{two_digits(statistics.geometric_mean(ratios))}** times as fast, "
        f"and the least ratio is {two_digits(min(ratios))}."
    )
    if left_out := len(rows) - len(ratios):
        text += f" That leaves out {left_out} of the {len(rows)}, where Rosenblatt learned less."
    return text


def states(rows):
    """The cores' states, for rows that are summed up and not shown."""
    timings = [timing for row in rows for timing in (row.ours, row.rival)]
    crossings = [each for timing in timings for each in timing.crossings or ()]
    return f"A cache line crossed in {_state(crossings)}." if crossings else ""


def processor():
    from rosenblatt.engine.vector import target

    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{model[1] if model else platform.machine()} "
        f"({target.CPU}, {target.VECTOR_BYTES * 8}-bit vectors), {len(CORES)} cores"
    )


def machine():
    packages = ("numpy", "llvmlite", "scikit-learn", "torch", "jax", "onnxruntime")
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in packages)
    return f"The latest tables are from {processor()}, with Python {platform.python_version()}, {versions}."


def write_section(name, text):
    """Replace what stands between `<!-- name -->` and `<!-- end -->` on the page."""
    section = re.compile(f"(<!-- {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    content, count = section.subn(lambda found: f"{found[1]}{text}\n{found[2]}", PAGE.read_text())
    if count != 1:
        raise SystemExit(f"{PAGE} has no section marked {name}")
    PAGE.write_text(content)
