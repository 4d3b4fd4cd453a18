"""Read seeded files of one format: `python fuzzed_tables.py FORMAT FIRST_SEED LAST_SEED`.

FORMAT may also be `bombs`. It is a script so that an abort or a hang in a library fails only its own test.
"""

import faulthandler
import gc
import importlib
import re
import sys
import tempfile
import warnings
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
from stressing import pick
from table_bombs import BOMBS
from table_formats import PACKERS, WRITERS, as_svmlight_holds, random_table, unzipped, zipped

from rosenblatt import read_table
from rosenblatt.files.blocks import joined
from rosenblatt.files.folders import TableFiles
from rosenblatt.tables.source import Reading
from rosenblatt.training import memory

MEMORY = 4e8  # that the readers are told there is
HANG = 60  # seconds
SIZES = [0, 1, 255, 2**15, 2**16 - 1, 2**20, 2**24, 10**8, 2**31 - 1, 2**32 - 1, 2**40, 2**63 - 1]
RUNS = [b"[", b'{"a":', b"<a>", b" ", b"\n", b'"', b"'", b",", b"\t", b"9", b"%\n", b"\\", b"1 "]


def damaged(rng, data):
    data = bytearray(data)
    for _ in range(rng.integers(1, 4)):
        start, length = rng.integers(len(data) + 1), pick(rng, [0, 1, 1, 1, 1, 4, 30, 10**6])
        data[start : start + length] = rng.bytes(pick(rng, [0, 1, *[min(length, 30)] * 4]))
    return bytes(data)


def forged(rng, data):
    """The file with another size, place or count somewhere, or with a long run of one mark."""
    size, place = pick(rng, SIZES), rng.integers(len(data))
    is_binary = b"\0" in data
    if rng.random() < (0.1 if is_binary else 0.4):
        place = pick(rng, [0, place, place, data.find(b":") + 1])
        return data[:place] + pick(rng, RUNS) * pick(rng, [300, 5000, 120_000]) + data[place:]
    if not is_binary:
        if not (numbers := list(re.finditer(rb"\d+", data))):
            return data
        start, stop = pick(rng, numbers).span()
        return data[:start] + pick(rng, [b"", b"", b"-", b"ZZZ"]) + b"%d" % size + data[stop:]
    # Sizes stand near the ends of a file, and are small numbers.
    places = [found.start() for found in re.finditer(rb"[^\0]\0", data)] or [place]
    place = pick(rng, pick(rng, [places, places[:60], places[-60:]]))
    stored = size.to_bytes(8, "little")[: pick(rng, [2, 4, 4, 8])]
    return data[:place] + stored + data[place + len(stored) :]


def spoiled(spoil, rng, data):
    """A zip's checksums would hide most changes, so they are usually made to one of its parts."""
    if not data.startswith(b"PK") or rng.random() < 0.2:
        return spoil(rng, data)
    parts = unzipped(data)
    name = pick(rng, [*parts, *[each for each in parts if re.search("sheet1|content", each)] * 9])
    return zipped(parts | {name: spoil(rng, parts[name])})


def case(form, seed):
    """A file, and its table if it is valid. Seeds are valid, damaged and forged in turn."""
    if form == "bombs":
        return list(BOMBS.values())[seed](), None
    rng = np.random.default_rng([seed, *form.encode()])
    table, spoil = random_table(rng), [None, damaged, forged][seed % 3]
    steps = [pick(rng, PACKERS)] if rng.random() < 0.3 else []
    if spoil:
        steps.insert(rng.integers(len(steps) + 1), lambda data: spoiled(spoil, rng, data))
    data = WRITERS[form](table, rng)
    for step in steps:
        data = step(data)
    return data, None if spoil else as_svmlight_holds(table) if form == "svmlight" else table


def outcome(read):
    """What is read, or None after an error that is a sentence of ours."""
    try:
        return read()
    except (ValueError, MemoryError) as error:
        text = str(error)
        if type(error) not in (ValueError, MemoryError) or not text.endswith((".", "?")):
            raise
        assert text.isprintable(), ascii(text)
        assert len(text) < 1000, text[:300]
        return None


def check(path, expected):
    """Whether the file is read. It must be read rightly, and alike whole and in blocks."""
    if expected is not None:
        pd.testing.assert_frame_equal(read_table(path), expected, False, check_exact=True)
    else:
        outcome(lambda: read_table(path))
    files = TableFiles(path, Reading())
    whole = outcome(files.whole)
    # A stream may be of any length, so its first blocks stand for the rest.
    parts = outcome(lambda: joined(list(islice(files.blocks(900), 100))))
    if expected is not None:
        assert parts.table.to_pandas().equals(whole.table.to_pandas())
    return whole is not None


def peak_memory():
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    import resource  # noqa: PLC0415 (Windows has none)

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else 1024 * peak


def main(form, first, last):
    warnings.simplefilter("error")
    memory.memory_limit = lambda: MEMORY
    importlib.import_module("sklearn.datasets")  # svmlight's reader, whose size is no file's doing
    before = peak_memory()
    gc.freeze()
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(int(first), int(last)):
            print(form, seed, end=" ", flush=True)
            faulthandler.dump_traceback_later(HANG, exit=True)
            data, expected = case(form, seed)
            (path := Path(folder, "t")).write_bytes(data)
            print("read" if check(path, expected) else "refused")
            assert peak_memory() - before < 1.5 * MEMORY
            gc.collect()  # so that what one file left behind does not count against the next
            pa.default_memory_pool().release_unused()


if __name__ == "__main__":
    main(*sys.argv[1:])
