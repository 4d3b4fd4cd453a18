"""Whether a table is trained on in memory."""

import numpy as np
import pandas as pd
import pytest

from rosenblatt.files.folders import TableFiles
from rosenblatt.streaming.budget import Budget
from rosenblatt.tables.source import Reading

BUDGET = Budget.of("16MB")  # of which a quarter is for the data


def files_of(cells, path):
    frame = pd.DataFrame(cells).add_prefix("x")
    (frame.to_parquet if path.suffix == ".parquet" else frame.to_csv)(path, index=False)
    return TableFiles(path, Reading())


@pytest.mark.parametrize("columns", [2, 500])
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("bits.csv", [0, 1]),
        ("bits.csv.gz", [0, 1]),
        ("letters.csv", ["a", "b"]),
        ("booleans.parquet", [False, True]),
        ("bytes.parquet", np.int8([0, 1])),
    ],
)
def test_short_cells_count_for_more_than_their_bytes(tmp_path, name, values, columns):
    cells = np.random.default_rng(0).choice(values, (100_000 // columns, columns))
    assert not BUDGET.holds(files_of(cells, tmp_path / name))
    fewer = files_of(cells[: len(cells) * 2 // 5], tmp_path / name)
    assert BUDGET.holds(fewer)


def test_long_cells_count_for_their_bytes(tmp_path):
    cells = np.full((1000, 2), "word " * 60)
    assert not BUDGET.holds(files_of(cells, tmp_path / "text.csv"))
    assert BUDGET.holds(files_of(cells[:700], tmp_path / "text.csv"))


@pytest.mark.parametrize("total", [6e8, 8e8, 1e9, 2e9])
def test_blocks_of_short_cells_fit_beside_the_libraries(total):
    # Streaming one-letter cells was measured at 340 MB, and 80 bytes for each in a block.
    assert 450e6 + 80 * Budget.of(total).block < total


def test_counting_the_cells_does_not_refuse_a_table(tmp_path, small_buffers):
    path = tmp_path / "late.csv"  # its first block looks like UTF-8, and its last does not
    path.write_bytes("x,y\né,1\n".encode() + b"word,1\n" * 15_000 + b"caf\xe9,1\n")
    assert BUDGET.holds(TableFiles(path, Reading()))
