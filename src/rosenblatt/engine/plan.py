"""A network's working memory and pieces, as records that the routines read."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rosenblatt.engine.data import Form
from rosenblatt.engine.network import Allocator, Network, Region, parameter_layout
from rosenblatt.engine.partitioning import BatchPartition, partition_batch, partition_rows
from rosenblatt.engine.pieces import GradientPiece, gradient_pieces, take_turns
from rosenblatt.engine.placement import Band, Layer, Purpose, place_bands, place_layers, task_gap

_REGION = np.dtype([(name, np.int64) for name in Region._fields])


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


@functools.lru_cache(maxsize=32)
def training_plan(
    network: Network, batch_size: int, form: Form, threads: int, keeps_gradient: bool
) -> Plan:
    partition = partition_batch(network, batch_size, form, threads)
    return _plan(network, partition, form, keeps_gradient)


def whole_batch_plan(network: Network, rows: int, form: Form, *_: object) -> Plan:
    """Training reuses its memory from block to block. Here every row keeps its own, to be read."""
    partition = BatchPartition(1, rows, rows, is_pooled=False, piece_slots=1)
    return _plan(network, partition, form, keeps_gradient=True)


def _plan(network: Network, partition: BatchPartition, form: Form, keeps_gradient: bool) -> Plan:
    memory = Allocator(network.dtype)
    one = memory.place(1, 1)._replace(pitch=0)
    tasks = place_layers(network, partition, form, memory, Purpose.TRAINING)
    bands = place_bands(tasks[0][0], partition, memory) if partition.bands else []
    pieces = gradient_pieces(network, tasks[0], one, partition, bands)
    gradient_size = parameter_layout(network).size + task_gap(partition)
    if partition.is_pooled and not keeps_gradient:
        pieces, gradient_size = take_turns(pieces, partition)
    return Plan(
        partition,
        _records(tasks, Layer),
        _records(bands, Band) if bands else None,
        _records([gradient_pieces(network, layers, one) for layers in tasks], GradientPiece),
        _records(pieces, GradientPiece),
        tuple(layer.transposed for layer in tasks[0]),
        one.start,
        memory.size,
        (1 if partition.is_pooled else partition.tasks, gradient_size),
    )


@functools.lru_cache(maxsize=32)
def prediction_plan(
    network: Network, rows: int, form: Form, threads: int, purpose: Purpose = Purpose.PREDICTION
) -> Plan:
    partition, memory = partition_rows(rows, threads), Allocator(network.dtype)
    tasks = place_layers(network, partition, form, memory, purpose)
    none = _records([], GradientPiece)
    transposed = tuple(layer.transposed for layer in tasks[0] if purpose is not Purpose.PREDICTION)
    return Plan(
        partition, _records(tasks, Layer), None, none, none, transposed, 0, memory.size, (0, 0)
    )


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
