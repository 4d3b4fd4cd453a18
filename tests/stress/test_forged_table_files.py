"""A table's file is read rightly, or if it is damaged or forged may be refused in a sentence."""

import pytest
from stressing import ROUNDS, SEED
from support import ROOT, run_python
from table_bombs import BOMBS
from table_formats import WRITERS

pytestmark = pytest.mark.slow


def outcomes(form, first, count):
    """The script fails at a wrong table, an unclear error, a hang or too much memory."""
    printed = run_python(ROOT / "tests/stress/fuzzed_tables.py", form, first, first + count)
    return [line.split()[-1] for line in printed.splitlines()]


@pytest.mark.parametrize("form", WRITERS)
def test_valid_damaged_and_forged_files(form):
    count = max(1, ROUNDS // 4)
    found = outcomes(form, 3 * SEED * count, count)
    assert len(found) == count
    assert set(found[::3]) == {"read"}


def test_a_stata_file_that_trips_pandas():
    assert outcomes("Stata", 731, 1) == ["refused"]


def test_small_files_that_ask_for_much():
    assert len(outcomes("bombs", 0, len(BOMBS))) == len(BOMBS)
