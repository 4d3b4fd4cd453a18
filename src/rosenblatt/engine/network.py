"""A network as data: its description, and where each layer lies in one flat parameter vector."""

import ctypes
import functools
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rosenblatt.engine.vector.target import CACHE_LINE, lanes

if TYPE_CHECKING:
    from rosenblatt.engine.losses import Loss

Floats: TypeAlias = NDArray[np.floating[Any]]
Indices: TypeAlias = NDArray[np.integer[Any]]
DType: TypeAlias = np.dtype[np.floating[Any]]
# Each layer's weights (inputs × units) and biases.
Layers: TypeAlias = list[tuple[Floats, Floats]]


class Network(NamedTuple):
    widths: tuple[int, ...]  # inputs, each hidden layer, outputs
    activations: tuple[str, ...]  # of each hidden layer
    loss: "Loss"
    biases: tuple[bool, ...]  # whether each layer learns one
    residual: bool
    dtype: DType

    @property
    def distinct_activations(self) -> tuple[str, ...]:
        """Those that the routines are compiled for. A linear model shares the default's routines."""
        return tuple(sorted({*self.activations})) or ("relu",)

    def is_residual(self, layer: int) -> bool:
        between_hidden = 0 < layer < len(self.widths) - 2
        return self.residual and between_hidden and self.widths[layer] == self.widths[layer + 1]

    def is_single(self, layer: int) -> bool:
        """A lone output unit keeps its weights in one row, or most of each vector is padding."""
        return layer == len(self.widths) - 2 and self.widths[-1] == 1


class Region(NamedTuple):
    """Where a matrix lies in a flat array. `pitch` is the distance between its rows."""

    start: int = 0
    rows: int = 0
    columns: int = 0
    pitch: int = 0

    def band(self, first: int, stop: int) -> "Region":
        return self._replace(start=self.start + first * self.pitch, rows=stop - first)

    def strip(self, first: int, stop: int) -> "Region":
        return self._replace(start=self.start + first, columns=stop - first)

    def of(self, memory: Floats) -> Floats:
        padded = memory[self.start : self.start + self.rows * self.pitch]
        return padded.reshape(self.rows, self.pitch)[:, : self.columns]


class Allocator:
    """Places matrices one after another, each row padded to whole vectors."""

    def __init__(self, dtype: DType) -> None:
        self.size = 0
        self._lanes, self._line = lanes(dtype), CACHE_LINE // dtype.itemsize

    def place(self, rows: int, columns: int) -> Region:
        pitch = round_up(columns, self._lanes)
        if pitch >= 8 * self._line:
            # With an odd number of cache lines a row, a column spreads over all the cache's sets.
            pitch = (round_up(pitch, self._line) // self._line | 1) * self._line
        region = Region(self.size, rows, columns, pitch)
        self.size += round_up(rows * pitch, self._line)
        return region


class ParameterLayout(NamedTuple):
    weights: tuple[Region, ...]
    biases: tuple[Region, ...]
    size: int


@functools.lru_cache(maxsize=128)
def parameter_layout(network: Network) -> ParameterLayout:
    allocator, weights, biases = Allocator(network.dtype), [], []
    for layer, (inputs, units) in enumerate(pairwise(network.widths)):
        shape = (1, inputs) if network.is_single(layer) else (inputs, units)
        weights.append(allocator.place(*shape))
        biases.append(allocator.place(1, units))
    return ParameterLayout(tuple(weights), tuple(biases), allocator.size)


def layers_of(network: Network, flat: Floats) -> Layers:
    """Views of each layer in the parameters, or in a gradient or moment of the same layout."""
    layout = parameter_layout(network)
    return [
        (weights.of(flat).T if network.is_single(layer) else weights.of(flat), bias.of(flat)[0])
        for layer, (weights, bias) in enumerate(zip(layout.weights, layout.biases, strict=True))
    ]


def pack(network: Network, flat: NDArray[Any]) -> NDArray[Any]:
    """The numbers without their padding, which depends on the processor."""
    return np.concatenate([part.ravel() for layer in layers_of(network, flat) for part in layer])


def unpack(network: Network, packed: Floats, flat: Floats) -> None:
    start = 0
    for layer in layers_of(network, flat):
        for part in layer:
            part[...] = packed[start : start + part.size].reshape(part.shape)
            start += part.size


def round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


def aligned_zeros(size: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Zeros that start on a cache line."""
    memory = np.zeros(size + CACHE_LINE // dtype.itemsize, dtype)
    first = -ctypes.addressof(ctypes.c_char.from_buffer(memory.data)) % CACHE_LINE // dtype.itemsize
    return memory[first : first + size]
