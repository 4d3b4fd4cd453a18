"""What the stress tests share. To fuzz for longer, or elsewhere, set the two variables below."""

import os
import traceback
import tracemalloc
from contextlib import contextmanager
from pathlib import Path

ROUNDS = int(os.environ.get("ROSENBLATT_FUZZ_ROUNDS", "60"))
SEED = int(os.environ.get("ROSENBLATT_FUZZ_SEED", "0"))


def pick(rng, options):
    return options[rng.integers(len(options))]


@contextmanager
def result_or_clear_error(refusals):
    """An error is clear if it was written for the case, by us or by scikit-learn's input checks."""
    try:
        yield
    except (ValueError, MemoryError) as error:
        origin = traceback.extract_tb(error.__traceback__)[-1]
        is_ours = {"rosenblatt", "sklearn"} & set(Path(origin.filename).parts[-4:-1])
        if not (is_ours and origin.line.startswith("raise ")):
            raise
        refusals.append(error)


def with_peak(call):
    """(its result, the most bytes that Python and NumPy had allocated for it at once)"""
    tracemalloc.start()
    try:
        return call(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
