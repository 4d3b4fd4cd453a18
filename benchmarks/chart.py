"""The performance page's chart."""

from benchmarks.report import duration

COLOURS = {
    "Rosenblatt": "#0072b2",
    "JAX": "#e69f00",
    "PyTorch": "#8c8c8c",
    "scikit-learn": "#c4c4c4",
}


def draw_chart(rows, path):
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 1.05 * len(rows)), layout="constrained")
    for axes, row in zip(figure.subplots(len(rows)), rows, strict=True):
        timings = {"Rosenblatt": row.ours} | row.others
        times = [timings[name].seconds for name in COLOURS]
        bars = axes.barh(list(COLOURS), times, color=list(COLOURS.values()))
        axes.bar_label(bars, list(map(duration, times)), padding=3, fontsize=8)
        axes.set_title(row.work, loc="left", fontsize=9, fontweight="bold", pad=2)
        axes.set(xticks=[], xlim=(0, 1.1 * max(times)), frame_on=False)
        axes.tick_params(length=0, labelsize=8)
        axes.invert_yaxis()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "rosenblatt"}):
        figure.savefig(path, metadata={"Date": None})
