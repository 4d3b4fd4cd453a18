"""Real data sets, which are not part of the project."""

import functools
import os
from pathlib import Path

import numpy as np


def data_file(name):
    path = Path(os.environ.get("ROSENBLATT_DATA", ""), name)
    if "ROSENBLATT_DATA" not in os.environ or not path.exists():
        raise SystemExit(f"Set ROSENBLATT_DATA to a folder that holds {name}.")
    return path


@functools.cache
def mnist(part):
    """The pixels over 255, in float32, and the digits of the part "train" or "test"."""
    with np.load(data_file("mnist.npz")) as arrays:
        pixels, digits = arrays[f"x_{part}"], arrays[f"y_{part}"]
    return pixels.reshape(-1, 784) / np.float32(255), digits.astype(np.int64)
