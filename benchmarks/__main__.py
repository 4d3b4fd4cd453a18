"""Run the benchmarks, print their tables, and optionally write them into the docs."""

import argparse
import os

from benchmarks import (
    cluster,
    costs,
    gradients,
    memory,
    prediction,
    races,
    reading,
    reasons,
    report,
    serving,
    startup,
    streaming,
    tables,
)

# Each takes the options, and returns the text of the page's section that has its name.
TABLES = {
    table.__name__: table
    for table in (
        races.float32,
        races.float64,
        races.drawn_float32,
        races.drawn_float64,
        races.mnist,
        costs.one_core,
        prediction.onnx_runtime,
        races.perceptron,
        races.linear_model,
        races.calls,
        races.numbers,
        gradients.input_gradients,
        startup.startup,
        costs.features,
        costs.sharing,
        costs.growth,
        memory.memory,
        tables.accuracy,
        tables.intervals,
        reasons.reasons,
        serving.serving,
        reading.reading,
        streaming.large_csv,
        streaming.parquet,
        cluster.cluster,
        cluster.cluster_tables,
    )
}


def main():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(TABLES)} (default: all)")
    parser.add_argument("--rounds", type=int, help="turns for each contender (default: 2 to 12)")
    parser.add_argument("--seed", type=int, default=0, help="for the drawn shapes")
    parser.add_argument(
        "--write", action="store_true", help="update docs/performance.md and its chart"
    )
    options = parser.parse_args()
    if unknown := set(options.tables) - set(TABLES):
        parser.error(f"no such table: {', '.join(unknown)}")
    # These pin OpenBLAS to an older kernel, which would slow the peers and lower the limit.
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    for name in options.tables or TABLES:
        print(f"\n{name}\n", flush=True)
        text = f"{TABLES[name](options)}\n\n*Measured on {report.processor()}.*"
        print(text, flush=True)
        if options.write:
            report.write_section(name, text)
            report.write_section("machine", report.machine())


if __name__ == "__main__":
    main()
