"""Turn measured rows into the performance page's tables and chart."""

import importlib.metadata
import platform
import re
import statistics
from pathlib import Path

from benchmarks.timing import CORES

# These tables give our cost, where less is better; the others give how many times faster we are.
COSTS = {"features", "sharing", "growth", "startup"}
WITH_MEAN = {"float32", "float64", "drawn"}


def speedup(row):
    return min(seconds for seconds, _ in row.others.values()) / row.ours[0]


def _time(seconds):
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)
    return f"{seconds / size:.3g} {unit}"


def _cells(name, row, rows):
    if name == "memory":
        return {"Work": row.work, "Bytes a row": f"{max(0, row.ours[0]):.0f}"}
    cells = {"Work": row.work, "Rosenblatt": _time(row.ours[0])}
    cells |= {other: _time(seconds) for other, (seconds, _) in row.others.items()}
    if name in COSTS:
        return cells | {"Times as long": f"{1 / speedup(row):.2f}"}
    cells["Times as fast"] = f"**{speedup(row):.2f}**"
    if row.limit and name in WITH_MEAN:
        cells["Of the limit"] = f"{row.limit / row.ours[0]:.0%}"
    ours, theirs = row.ours[1], min(row.others.values())[1]
    if all(each.ours[1] is None for each in rows):
        return cells
    return cells | {
        "Accuracy, ours / fastest peer's": "" if ours is None else f"{ours:.3f} / {theirs:.3f}"
    }


def markdown(rows):
    """From a dict of cells for each row."""
    lines = [
        list(rows[0]),
        ["---"] + ["---:"] * (len(rows[0]) - 1),
        *(row.values() for row in rows),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def table(name, rows):
    text = markdown([_cells(name, row, rows) for row in rows])
    if name in WITH_MEAN:
        text += f"\n\nGeometric mean: **{statistics.geometric_mean(map(speedup, rows)):.2f}** times as fast."
    return text


def machine():
    from rosenblatt.engine import target

    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    packages = ("numpy", "numba", "scikit-learn", "torch", "jax")
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in packages)
    return (
        f"{model[1] if model else platform.machine()} ({target.CPU}, {target.VECTOR_BYTES * 8}-bit vectors), "
        f"{len(CORES)} cores. Python {platform.python_version()}, {versions}."
    )


def write_section(page, name, text):
    """Replace what stands between `<!-- name -->` and `<!-- end -->`."""
    section = re.compile(f"(<!-- {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    content, count = section.subn(lambda found: f"{found[1]}{text}\n{found[2]}", page.read_text())
    if count != 1:
        raise SystemExit(f"{page} has no section marked {name}")
    page.write_text(content)


def chart(rows, path):
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    colours = {
        "Rosenblatt": "#0072b2",
        "JAX": "#e69f00",
        "PyTorch": "#8c8c8c",
        "scikit-learn": "#c4c4c4",
    }
    figure = Figure(figsize=(8, 1.05 * len(rows)), layout="constrained")
    for axes, row in zip(figure.subplots(len(rows)), rows, strict=True):
        results = {"Rosenblatt": row.ours} | row.others
        times = [results[name][0] for name in colours]
        bars = axes.barh(list(colours), times, color=list(colours.values()))
        axes.bar_label(bars, list(map(_time, times)), padding=3, fontsize=8)
        axes.set_title(row.work, loc="left", fontsize=9, fontweight="bold", pad=2)
        axes.set(xticks=[], xlim=(0, 1.1 * max(times)), frame_on=False)
        axes.tick_params(length=0, labelsize=8)
        axes.invert_yaxis()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "rosenblatt"}):
        figure.savefig(path, metadata={"Date": None})
