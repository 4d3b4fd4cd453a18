"""Run the benchmarks, print their tables, and optionally write them into the docs."""

import argparse
import os
import statistics
from pathlib import Path

from benchmarks import cluster, report, streaming
from benchmarks.races import RACES, accuracy

DOCS = Path(__file__).parents[1] / "docs"
# These write out their own kind of table.
OTHERS = {
    "accuracy": accuracy,
    "large_csv": streaming.large_csv,
    "cluster": cluster.table,
    "cluster_tables": cluster.tables,
}
TABLES = [*RACES, *OTHERS]


def middle_round(rounds):
    """For each row, the round whose ratio is the median."""

    def ratio(row):
        return report.speedup(row) if row.others else row.ours[0]

    return [
        statistics.median_low((ratio(row), index, row) for index, row in enumerate(rows))[2]
        for rows in zip(*rounds, strict=True)
    ]


def race(name, options):
    rows = middle_round([RACES[name](options.seed) for _ in range(options.rounds)])
    if options.write and name == "float32":
        report.chart(rows, DOCS / "speed.svg")
    note = f"\n\nEach row is the median of {options.rounds} rounds, by its ratio."
    return report.table(name, rows) + note * (options.rounds > 1)


def main():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(TABLES)} (default: all)")
    parser.add_argument("--rounds", type=int, default=1, help="runs of each table (default: 1)")
    parser.add_argument("--seed", type=int, default=0, help="for the drawn shapes")
    parser.add_argument(
        "--write", action="store_true", help="update docs/performance.md and its chart"
    )
    options = parser.parse_args()
    if unknown := set(options.tables) - set(TABLES):
        parser.error(f"no such table: {', '.join(unknown)}")
    # These pin OpenBLAS to an older kernel, which would slow the peers.
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    for name in options.tables or TABLES:
        table = OTHERS[name]() if name in OTHERS else race(name, options)
        print(f"\n{name}\n\n{table}", flush=True)
        if options.write:
            report.write_section(DOCS / "performance.md", name, table)
            report.write_section(DOCS / "performance.md", "machine", report.machine())


if __name__ == "__main__":
    main()
