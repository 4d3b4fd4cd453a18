"""Where an estimator's rows come from: the file's own inputs, or tensors that are there already."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rosenblatt.export.onnx_graph import Graph, Tensor


class Inputs:
    """The inputs of a file, each of which is declared when it is asked for."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def matrix(self, dtype: Any, width: int) -> Tensor:
        return self.graph.input("X", dtype, width)

    def column(self, name: str, names: Sequence[str], dtype: Any) -> Tensor:
        """Rows × 1, for one of a table's `names`."""
        return self.graph.input(name, dtype, 1)


class Operand(NamedTuple):
    name: str
    tensor: Tensor
    shape: Sequence[int | None]  # of one row, with None for a size that is not known


class TensorInputs(Inputs):
    """Inputs that are in the graph already: one matrix, or a tensor for each column."""

    def __init__(self, operands: Sequence[Operand]) -> None:
        super().__init__(operands[0].tensor.graph)
        self.operands = operands

    def matrix(self, dtype: Any, width: int) -> Tensor:
        self._require_width(width)
        first, *others = (_as(dtype, each.tensor, each.name) for each in self.operands)
        return first.apply("Concat", *others, axis=1) if others else first

    def column(self, name: str, names: Sequence[str], dtype: Any) -> Tensor:
        for each in self.operands:
            if each.name == name and list(each.shape) == [1]:
                return _as(dtype, each.tensor, name)
        if len(self.operands) > 1:
            raise ValueError(f"The model reads the column {name!r}, which is not among its inputs.")
        self._require_width(len(names))
        return _as(dtype, self.operands[0].tensor.take([list(names).index(name)]), name)

    def _require_width(self, width: int) -> None:
        sizes = [size for each in self.operands for size in each.shape]
        if all(sizes) and (given := sum(filter(None, sizes))) != width:
            raise ValueError(f"The model takes {width} columns, but is given {given}.")


def _as(dtype: Any, tensor: Tensor, name: str) -> Tensor:
    # A cast would read "1,200" as 1.
    if tensor.dtype == object and np.dtype(dtype) != object:
        raise ValueError(f"ONNX cannot parse text, so {name!r} must reach the model as numbers.")
    return tensor.cast(dtype)
