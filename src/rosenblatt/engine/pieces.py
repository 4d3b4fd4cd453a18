"""The pieces in which a network's gradient is found, and its parameters updated."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from rosenblatt.engine.network import Network, Region, round_up
from rosenblatt.engine.partitioning import GRAIN, BatchPartition, cuts
from rosenblatt.engine.placement import Band, Layer, task_gap
from rosenblatt.engine.vector.target import lanes

# Numbers, so that a piece's gradient is still in cache for its update. One that may be flipped
# needs more, for enough inputs to fill a tile.
_POOLED_PIECE, _FLIPPED_PIECE = 12_000, 32_000
_SMALLEST_SHARED = 1024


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
    may_flip: int = 0  # into the first layer's `flipped`


def gradient_pieces(
    network: Network,
    layers: list[Layer],
    one: Region,
    partition: BatchPartition | None = None,
    bands: Sequence[Band] = (),
) -> list[GradientPiece]:
    """Each layer's weights, whole or cut for the `partition`'s tasks, and then the biases.

    The bands' pieces take turns, so that each falls to the task that multiplied it.
    """

    def cut(layer: Layer, parts: int) -> list[GradientPiece]:
        is_one_row = layer.is_single and not layer.is_sparse
        inputs = layer.weights.columns if is_one_row else layer.weights.rows
        is_fine = inputs <= 2 * GRAIN * parts and not (layer.is_single or layer.transposed.rows)
        if layer.sums_gradient.rows:  # a table's levels are updated only when they occur
            return [_weight_piece(layer, 0, layer.running_sums.rows, lanes(network.dtype))]
        runs = cuts(inputs, parts, 2 if is_fine else GRAIN)
        return [_weight_piece(layer, *run, lanes(network.dtype)) for run in runs]

    banded = [layers[0]._replace(inputs=band.inputs, weights=band.weights) for band in bands]
    parts = -(-_parts(layers[0], partition) // (len(bands) or 1))
    turns = zip_longest(*(cut(band, parts) for band in banded))
    pieces = [piece for turn in turns for piece in turn if piece]
    for layer in layers[1:] if bands else layers:
        pieces += cut(layer, _parts(layer, partition))
    for layer, is_learned in zip(layers, network.biases, strict=True):
        if is_learned:
            bias = layer.bias
            pieces.append(GradientPiece(one, layer.deltas, bias, bias, Region(), bias, 0, -1))
    return pieces


def _parts(layer: Layer, partition: BatchPartition | None) -> int:
    size = layer.weights.rows * layer.weights.pitch
    if partition is None or size <= _SMALLEST_SHARED:
        return 1
    if not partition.is_pooled:
        return partition.tasks
    return round_up(size // (_FLIPPED_PIECE if layer.flipped.rows else _POOLED_PIECE) or 1, 2)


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


def take_turns(
    pieces: list[GradientPiece], partition: BatchPartition
) -> tuple[list[GradientPiece], int]:
    """Let each task's pieces use the same memory for their gradients, so that it stays in cache."""
    largest = max(piece.numbers.rows * piece.numbers.pitch for piece in pieces)
    widest = max(piece.numbers.columns for piece in pieces)
    room = round_up(max(largest, widest), 16) + task_gap(partition)
    moved = [
        piece._replace(gradient=piece.gradient._replace(start=index % partition.tasks * room))
        for index, piece in enumerate(pieces)
    ]
    return moved, partition.tasks * room
