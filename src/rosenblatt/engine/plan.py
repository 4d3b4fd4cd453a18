"""Where a network's working matrices lie, and the pieces in which it is updated."""

import functools
from collections.abc import Callable, Sequence
from itertools import pairwise, zip_longest
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rosenblatt.engine.network import Allocator, Network, Region, parameter_layout, round_up
from rosenblatt.engine.partitioning import BatchPartition, partition_batch, partition_rows
from rosenblatt.engine.vector.target import SKIPPING_VECTORS, lanes

_REGION = np.dtype([(name, np.int64) for name in Region._fields])


class Layer(NamedTuple):
    """A record that the kernels read. Regions have a row for each row of a batch, unless noted."""

    weights: Region  # in the parameters
    bias: Region  # likewise
    stream: Region  # the values of the layer below
    inputs: Region  # what the weights multiply: the stream, normalised in a residual block
    values: Region
    deltas: Region  # the forward pass leaves the slopes here
    errors: Region  # the loss's derivative by the values, kept in a residual network
    factors: Region  # of a residual block's normalisation
    is_sparse: int
    is_single: int
    is_residual: int
    transposed: Region = Region()  # the weights, units × inputs, for the backward pass
    centred_bias: Region = Region()  # one row, for sparse inputs
    delta_totals: Region = Region()  # likewise
    flipped: Region = Region()  # room for some of the first layer's gradient, units × inputs
    by_output: Region = Region()  # the last layer's values, transposed


class GradientPiece(NamedTuple):
    """A record for a run of parameters, whose gradient is left.T @ right."""

    left: Region
    right: Region
    gradient: Region
    weights: Region
    transposed: Region  # where a copy of the new weights goes, if it has any rows
    numbers: Region  # the weights again, in as few runs of whole vectors as may be
    penalised: int  # 1 for weights, 0 for biases
    first_feature: int  # −1 unless the inputs are sparse
    may_flip: int = 0


class Band(NamedTuple):
    """A record for a run of the first layer's inputs."""

    first: int
    inputs: Region
    weights: Region
    sums: Region  # its part of the net inputs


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


class Plan(NamedTuple):
    partition: BatchPartition
    layers: NDArray[np.void]  # a row for each task
    bands: NDArray[np.void] | None
    products: NDArray[np.void]  # a row for each task: the gradient, layer by layer
    pieces: NDArray[np.void]  # the gradient, as the tasks share its update
    transposed: tuple[Region, ...]
    one: int  # where the memory holds the number 1, which is the input of every bias
    memory_size: int
    gradient_shape: tuple[int, int]


# Weights are cut at multiples of so many inputs, which fill whole vectors and cache lines.
_GRAIN = 16
# Numbers, so that a piece's gradient is still in cache for its update. One that may be flipped
# needs more, for enough inputs to fill a tile.
_POOLED_PIECE, _FLIPPED_PIECE = 12_000, 32_000


def _place_working(
    network: Network, rows: int, is_sparse: bool, memory: Allocator, learns: bool
) -> list[Layer]:
    def working(columns: int, is_needed: bool = True) -> Region:
        return memory.place(rows, columns) if is_needed else Region()

    parameters = parameter_layout(network)
    layers, stream = [], working(network.widths[0], not is_sparse)
    for index, (inputs, units) in enumerate(pairwise(network.widths)):
        weights, is_residual = parameters.weights[index], network.is_residual(index)
        is_single, reads_sparse = network.is_single(index), is_sparse and index == 0
        layer = Layer(
            weights=Region(weights.start, inputs, 1, 1) if is_single and reads_sparse else weights,
            bias=parameters.biases[index],
            stream=stream,
            inputs=working(inputs) if is_residual else stream,
            values=working(units),
            deltas=working(units, learns),
            errors=working(units, learns and network.residual),
            factors=working(1, is_residual),
            is_sparse=reads_sparse,
            is_single=is_single,
            is_residual=is_residual,
        )
        layers.append(layer)
        stream = layer.values
    return layers


def _place_layers(
    network: Network, partition: BatchPartition, is_sparse: bool, memory: Allocator, learns: bool
) -> list[list[Layer]]:
    """The layers as each task sees them."""
    transposed = [
        memory.place(units, inputs)
        if learns and index and not network.is_single(index)
        else Region()
        for index, (inputs, units) in enumerate(pairwise(network.widths))
    ]
    pool = (
        _place_working(network, partition.slots, is_sparse, memory, learns)
        if partition.is_pooled
        else None
    )
    tasks = []
    for _ in range(partition.tasks):
        memory.size += task_gap(partition)
        own = pool or _place_working(network, partition.block, is_sparse, memory, learns)
        layers = [
            layer._replace(transposed=copy) for layer, copy in zip(own, transposed, strict=True)
        ]
        if is_sparse:
            bias, totals = (memory.place(1, network.widths[1]) for _ in range(2))
            layers[0] = layers[0]._replace(centred_bias=bias, delta_totals=totals)
        elif learns and may_flip(network):
            units, vector = network.widths[1], lanes(network.dtype)
            room = memory.place(round_up(units, vector), SKIPPING_VECTORS * vector)
            layers[0] = layers[0]._replace(flipped=room)
        layers[-1] = layers[-1]._replace(
            by_output=memory.place(network.widths[-1], partition.block)
        )
        tasks.append(layers)
    return tasks


def may_flip(network: Network) -> bool:
    return (
        network.activation == "relu"
        and len(network.widths) > 2
        and network.widths[0] > 3 * lanes(network.dtype)
    )


def task_gap(partition: BatchPartition) -> int:
    """Numbers left unused between tasks' memory, beyond the reach of a core's prefetching."""
    return 1024 if partition.tasks > 1 else 0


def _weight_piece(layer: Layer, first: int, stop: int, lanes: int) -> GradientPiece:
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
    return GradientPiece(
        left, right, weights, weights, copy, numbers, 1, feature, layer.flipped.rows > 0
    )


def _cuts(inputs: int, parts: int, grain: int) -> list[tuple[int, int]]:
    """(first, stop) of at most so many runs of about equal length."""
    edges = {min(inputs, grain * round(inputs * part / parts / grain)) for part in range(parts)}
    return list(pairwise(sorted(edges | {inputs})))


def _place_bands(layer: Layer, partition: BatchPartition, memory: Allocator) -> list[Band]:
    bands = []
    for first, stop in _cuts(layer.weights.rows, partition.bands, _GRAIN):
        memory.size += task_gap(partition)
        inputs, sums = (
            memory.place(partition.slots, each) for each in (stop - first, layer.values.columns)
        )
        bands.append(Band(first, inputs, layer.weights.band(first, stop), sums))
    return bands


def _pieces(
    network: Network,
    layers: list[Layer],
    one: Region,
    parts: Callable[[Layer], int],
    bands: Sequence[Band] = (),
) -> list[GradientPiece]:
    """Each layer's weights in about so many parts, and then the biases.

    The bands' pieces take turns, so that each falls to the task that multiplied it.
    """

    def cut(layer: Layer, count: int) -> list[GradientPiece]:
        inputs = (
            layer.weights.columns if layer.is_single and not layer.is_sparse else layer.weights.rows
        )
        is_fine = inputs <= 2 * _GRAIN * count and not (layer.is_single or layer.transposed.rows)
        cuts = _cuts(inputs, count, 2 if is_fine else _GRAIN)
        return [_weight_piece(layer, *each, lanes(network.dtype)) for each in cuts]

    banded = [layers[0]._replace(inputs=band.inputs, weights=band.weights) for band in bands]
    turns = zip_longest(*(cut(each, -(-parts(layers[0]) // len(bands))) for each in banded))
    pieces = [piece for turn in turns for piece in turn if piece]
    for layer in layers[bool(bands) :]:
        pieces += cut(layer, parts(layer))
    for layer, is_learned in zip(layers, network.biases, strict=True):
        if is_learned:
            bias = layer.bias
            pieces.append(GradientPiece(one, layer.deltas, bias, bias, Region(), bias, 0, -1))
    return pieces


def _take_turns(
    pieces: list[GradientPiece], partition: BatchPartition
) -> tuple[list[GradientPiece], int]:
    """Let each task's pieces use the same memory for their gradients, so that it stays in cache."""
    largest = max(piece.numbers.rows * piece.numbers.pitch for piece in pieces)
    room = round_up(max(largest, *(piece.numbers.columns for piece in pieces)), 16) + task_gap(
        partition
    )
    moved = [
        piece._replace(gradient=piece.gradient._replace(start=index % partition.tasks * room))
        for index, piece in enumerate(pieces)
    ]
    return moved, partition.tasks * room


@functools.lru_cache(maxsize=32)
def training_plan(
    network: Network, batch_size: int, is_sparse: bool, threads: int, keeps_gradient: bool
) -> Plan:
    return _plan(
        network, partition_batch(network, batch_size, is_sparse, threads), is_sparse, keeps_gradient
    )


def whole_batch_plan(network: Network, rows: int, is_sparse: bool, *_: object) -> Plan:
    """Training reuses its memory from block to block. Here every row keeps its own, to be read."""
    partition = BatchPartition(1, rows, rows, is_pooled=False, piece_slots=1)
    return _plan(network, partition, is_sparse, keeps_gradient=True)


def _plan(
    network: Network, partition: BatchPartition, is_sparse: bool, keeps_gradient: bool
) -> Plan:
    memory = Allocator(network.dtype)
    one = memory.place(1, 1)._replace(pitch=0)
    tasks = _place_layers(network, partition, is_sparse, memory, learns=True)
    bands = _place_bands(tasks[0][0], partition, memory) if partition.bands else []

    def parts(layer: Layer) -> int:
        size = layer.weights.rows * layer.weights.pitch
        if size <= 1024 or not partition.is_pooled:
            return partition.tasks if size > 1024 else 1
        return round_up(size // (_FLIPPED_PIECE if layer.flipped.rows else _POOLED_PIECE) or 1, 2)

    pieces = _pieces(network, tasks[0], one, parts, bands)
    gradient_size = parameter_layout(network).size + task_gap(partition)
    if partition.is_pooled and not keeps_gradient:
        pieces, gradient_size = _take_turns(pieces, partition)
    return Plan(
        partition,
        _records(tasks, Layer),
        _records(bands, Band) if bands else None,
        _records([_pieces(network, layers, one, lambda _: 1) for layers in tasks], GradientPiece),
        _records(pieces, GradientPiece),
        tuple(layer.transposed for layer in tasks[0]),
        one.start,
        memory.size,
        (1 if partition.is_pooled else partition.tasks, gradient_size),
    )


@functools.lru_cache(maxsize=32)
def prediction_plan(network: Network, rows: int, is_sparse: bool, threads: int) -> Plan:
    partition, memory = partition_rows(rows, threads), Allocator(network.dtype)
    layers = _records(_place_layers(network, partition, is_sparse, memory, learns=False), Layer)
    none = _records([], GradientPiece)
    return Plan(partition, layers, None, none, none, (), 0, memory.size, (0, 0))
