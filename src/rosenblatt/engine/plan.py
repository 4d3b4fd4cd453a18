"""How a network's work is cut up, and where its working matrices lie.

A batch is shared between tasks in one of two ways.

* In *chunks*: each task takes some rows through the network and sums a gradient of its own, and
  the update adds those up. Only gradients and weights cross between cores. The number of chunks
  depends on the network and batch size alone, so no sum depends on the number of threads.
* *Pooled*: the tasks leave their activations and deltas side by side; then each computes a piece of
  the one gradient from all the rows, and updates those weights while it is in cache. No sum is cut
  at all. This suits networks whose weights outweigh a batch's activations.
"""

import functools
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rosenblatt.engine.activations import ACTIVATIONS
from rosenblatt.engine.network import Allocator, Network, Region, parameter_layout, round_up
from rosenblatt.engine.target import lanes

_REGION = np.dtype([(name, np.int64) for name in Region._fields])


class Layer(NamedTuple):
    """A record that the kernels read. Regions have a row for each row of a batch, unless noted."""

    weights: Region  # in the parameters
    bias: Region  # in the parameters, repeated for every row
    transposed: Region  # the weights, units × inputs, for the backward pass
    stream: Region  # the values of the layer below
    inputs: Region  # what the weights multiply: the stream, normalised in a residual block
    values: Region
    deltas: Region  # the forward pass leaves the slopes here
    errors: Region  # the loss's derivative by the values, kept around residual blocks
    factors: Region  # of a residual block's normalisation
    centred_bias: Region  # for each task: a row, for sparse inputs
    delta_totals: Region  # likewise
    by_output: Region  # for each task: the last layer's values, transposed
    activation: int
    is_sparse: int
    is_single: int
    is_residual: int


class Piece(NamedTuple):
    """A record for a run of parameters, whose gradient is left.T @ right."""

    left: Region
    right: Region
    gradient: Region
    weights: Region
    transposed: Region  # where a copy of the new weights goes, if it has any rows
    numbers: Region  # the weights again, in as few runs of whole vectors as may be
    penalised: int  # 1 for weights, 0 for biases
    first_feature: int  # −1 unless the inputs are sparse


def _records(rows: list[Any], kind: Any) -> NDArray[np.void]:
    records = np.array(rows, _record_type(kind))
    records.setflags(write=False)
    return records


@functools.cache
def _record_type(kind: Any) -> np.dtype[np.void]:
    fields = kind.__annotations__.items()
    return np.dtype(
        [(name, _REGION if field is Region else np.int64) for name, field in fields], align=True
    )


class Cut(NamedTuple):
    tasks: int
    block: int  # the most rows that go through the network at once
    rows: int  # of the working matrices
    is_pooled: bool = False


class Plan(NamedTuple):
    cut: Cut
    layers: NDArray[np.void]
    products: NDArray[np.void]  # the gradient, layer by layer
    pieces: NDArray[np.void]  # the gradient, as the tasks share its update
    transposed: tuple[Region, ...]
    one: int  # where the memory holds the number 1, which is the input of every bias
    memory_size: int
    gradient_shape: tuple[int, int]


# Multiply-adds that a task needs for a second thread to gain more than meeting it costs.
_TASK_WORK = 250_000
_LARGEST_POOLED_BATCH = 512
_MOST_CHUNKS = 16
_CHUNK_ROWS = 96
# Rows are cut at multiples of this, which suits every tile, vector and cache line.
_GRAIN = 48


def work_per_row(network: Network, entries_per_row: float | None = None) -> float:
    """Roughly the multiply-adds of one row's forward pass; `entries_per_row` if it is sparse."""
    # A sparse entry fetches its weights from anywhere in memory, at the cost of several products.
    first = network.widths[0] if entries_per_row is None else 8 * entries_per_row
    widths = (first, *network.widths[1:])
    return sum((inputs + 8) * max(units, 4) for inputs, units in pairwise(widths))


def work_per_update(network: Network) -> float:
    """An optimiser's step, in the time of so many multiply-adds."""
    return 24 * parameter_layout(network).size + 10_000


def _block_rows(network: Network, is_sparse: bool) -> int:
    """Enough rows to repay reading the weights, and few enough to stay in cache."""
    if parameter_layout(network).size * network.dtype.itemsize > 32_000:
        return 144
    return 48


def _cut(network: Network, batch_size: int, is_sparse: bool, threads: int) -> Cut:
    size = parameter_layout(network).size
    worthwhile = int(
        max(1, (3 * batch_size * work_per_row(network) + work_per_update(network)) // _TASK_WORK)
    )
    block = min(batch_size, _block_rows(network, is_sparse))
    activations = batch_size * sum(network.widths[1:])
    if batch_size <= _LARGEST_POOLED_BATCH and size > activations * 0.7:
        return Cut(min(threads, worthwhile), block, batch_size, is_pooled=True)
    # Each chunk holds a whole gradient, so a huge network has few.
    most = min(worthwhile, _MOST_CHUNKS, max(2, min(batch_size // _CHUNK_ROWS, 2**26 // size)))
    chunks = 1 << (min(most, batch_size).bit_length() - 1)
    block = min(block, -(-batch_size // chunks))
    return Cut(chunks, block, chunks * round_up(block, 16))


def _place_layers(
    network: Network, cut: Cut, is_sparse: bool, memory: Allocator, learns: bool
) -> list[Layer]:
    def working(columns: int, is_needed: bool = True) -> Region:
        return memory.place(cut.rows, columns) if is_needed else Region()

    parameters, last = parameter_layout(network), len(network.widths) - 2
    layers, stream = [], working(network.widths[0], not is_sparse)
    for index, (inputs, units) in enumerate(pairwise(network.widths)):
        weights, is_residual = parameters.weights[index], network.is_residual(index)
        is_single, reads_sparse = network.is_single(index), is_sparse and index == 0
        has_copy = learns and index > 0 and not is_single
        layer = Layer(
            weights=Region(weights.start, inputs, 1, 1) if is_single and reads_sparse else weights,
            bias=parameters.biases[index]._replace(pitch=0),
            transposed=memory.place(units, inputs) if has_copy else Region(),
            stream=stream,
            inputs=working(inputs) if is_residual else stream,
            values=working(units),
            deltas=working(units),
            errors=working(units, learns and (is_residual or network.is_residual(index + 1))),
            factors=working(1, is_residual),
            centred_bias=memory.place(cut.tasks * reads_sparse, units),
            delta_totals=memory.place(cut.tasks * reads_sparse, units),
            by_output=memory.place(cut.tasks * units * (index == last), cut.block),
            activation=list(ACTIVATIONS).index(network.activation),
            is_sparse=reads_sparse,
            is_single=is_single,
            is_residual=is_residual,
        )
        layers.append(layer)
        stream = layer.values
    return layers


def _weight_piece(layer: Layer, first: int, stop: int, lanes: int) -> Piece:
    """The weights from inputs `first` to `stop`."""
    left, right = layer.inputs.strip(first, stop), layer.deltas
    if layer.is_single and not layer.is_sparse:
        left, right, weights = right, left, layer.weights.strip(first, stop)
    else:
        weights = layer.weights.band(first, stop)
    is_gapless = weights.pitch <= round_up(weights.columns, lanes) and weights.rows > 1
    numbers = (
        weights._replace(rows=1, columns=weights.rows * weights.pitch) if is_gapless else weights
    )
    copy, feature = layer.transposed.strip(first, stop), first if layer.is_sparse else -1
    return Piece(left, right, weights, weights, copy, numbers, 1, feature)


def _pieces(network: Network, layers: list[Layer], one: Region, parts: list[int]) -> list[Piece]:
    """Each layer's weights in about so many parts, and then the biases."""
    pieces, vector = [], lanes(network.dtype)
    for layer, inputs, count in zip(layers, network.widths, parts, strict=False):
        height = -(-inputs // count)
        is_free = not (layer.is_single or layer.transposed.rows)
        height = round_up(height, _GRAIN if height > 32 else 2 if is_free else 16)
        for first in range(0, inputs, height):
            pieces.append(_weight_piece(layer, first, min(first + height, inputs), vector))
    for layer, is_learned in zip(layers, network.biases, strict=True):
        if is_learned:
            bias = layer.bias
            pieces.append(Piece(one, layer.deltas, bias, bias, Region(), bias, 0, -1))
    return pieces


def _share_slots(pieces: list[Piece], tasks: int) -> tuple[list[Piece], int]:
    """Let each task's pieces take turns in one slot, which then stays in its cache."""
    slot_size = round_up(
        max(
            (piece.numbers.rows - 1) * piece.numbers.pitch + piece.numbers.columns
            for piece in pieces
        ),
        32,
    )
    slots = [index % tasks * slot_size for index in range(len(pieces))]
    moved = [
        piece._replace(gradient=piece.gradient._replace(start=slot))
        for piece, slot in zip(pieces, slots, strict=True)
    ]
    return moved, tasks * slot_size


@functools.lru_cache(maxsize=32)
def training_plan(
    network: Network, batch_size: int, is_sparse: bool, threads: int, keeps_gradient: bool
) -> Plan:
    cut, memory = _cut(network, batch_size, is_sparse, threads), Allocator(network.dtype)
    layers = _place_layers(network, cut, is_sparse, memory, learns=True)
    one = memory.place(1, 1)._replace(pitch=0)
    sizes = [layer.weights.rows * layer.weights.pitch for layer in layers]
    if cut.is_pooled:
        parts = [max(1, size // 12_000) for size in sizes]
    else:
        parts = [cut.tasks if size > 1024 else 1 for size in sizes]
    pieces, gradient_size = _pieces(network, layers, one, parts), parameter_layout(network).size
    if cut.is_pooled and not keeps_gradient:
        pieces, gradient_size = _share_slots(pieces, cut.tasks)
    return Plan(
        cut,
        _records(layers, Layer),
        _records(_pieces(network, layers, one, [1] * len(layers)), Piece),
        _records(pieces, Piece),
        tuple(layer.transposed for layer in layers),
        one.start,
        memory.size,
        (1 if cut.is_pooled else cut.tasks, gradient_size),
    )


@functools.lru_cache(maxsize=32)
def prediction_plan(network: Network, rows: int, is_sparse: bool, threads: int) -> Plan:
    block = min(rows, _block_rows(network, is_sparse))
    cut, memory = Cut(threads, block, threads * block), Allocator(network.dtype)
    layers = _records(_place_layers(network, cut, is_sparse, memory, learns=False), Layer)
    none = _records([], Piece)
    return Plan(cut, layers, none, none, (), 0, memory.size, (0, 0))
