"""Build an ONNX graph by writing formulas."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rosenblatt import __version__

try:
    from onnx import helper, numpy_helper
except ImportError:
    raise ImportError(
        "ONNX export needs the 'onnx' extra. Install it with: pip install onnx", name="onnx"
    ) from None

# These load in all recent runtimes.
_OPSETS = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)]
_IR_VERSION = 8


def _element(dtype: Any) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


class Graph:
    """The graph of an ONNX `model`, which grows as formulas are written."""

    def __init__(self, name: str) -> None:
        self.model = helper.make_model(
            helper.make_graph([], name, [], []),
            opset_imports=_OPSETS,
            ir_version=_IR_VERSION,
            producer_name="rosenblatt",
            producer_version=__version__,
        )
        self._parts = self.model.graph

    def input(self, name: str, dtype: Any, columns: int) -> "Tensor":
        declared = helper.make_tensor_value_info(name, _element(dtype), ["rows", columns])
        self._parts.input.append(declared)
        return Tensor(self, name, dtype)

    def output(self, name: str, tensor: "Tensor", *columns: int) -> None:
        while any(name == given.name for given in self._parts.input):
            name += "_"
        self._parts.node.append(helper.make_node("Identity", [tensor.name], [name]))
        declared = helper.make_tensor_value_info(name, _element(tensor.dtype), ["rows", *columns])
        self._parts.output.append(declared)

    def constant(self, values: Any, dtype: Any) -> "Tensor":
        name = f"rosenblatt/constant/{len(self._parts.initializer)}"
        self._parts.initializer.append(numpy_helper.from_array(np.array(values, dtype), name))
        return Tensor(self, name, dtype)

    def node(self, operator: str, operands: list[str], dtype: Any, **attributes: Any) -> "Tensor":
        name = f"rosenblatt/{operator}/{len(self._parts.node)}"
        self._parts.node.append(helper.make_node(operator, operands, [name], **attributes))
        return Tensor(self, name, dtype)


def _binary(operator: str, gives: Any = None) -> Callable[["Tensor", Any], "Tensor"]:
    return lambda tensor, other: tensor.apply(operator, other, gives=gives)


class Tensor:
    """A node's result. Plain numbers and arrays beside it become constants of its dtype."""

    def __init__(self, graph: Graph, name: str, dtype: Any) -> None:
        self.graph, self.name, self.dtype = graph, name, np.dtype(dtype)

    def like(self, other: Any) -> "Tensor":
        return other if isinstance(other, Tensor) else self.graph.constant(other, self.dtype)

    def apply(self, operator: str, *others: Any, gives: Any = None, **attributes: Any) -> "Tensor":
        operands = [self.like(each).name for each in (self, *others)]
        return self.graph.node(operator, operands, gives or self.dtype, **attributes)

    def cast(self, dtype: Any) -> "Tensor":
        return self if self.dtype == dtype else self.apply("Cast", gives=dtype, to=_element(dtype))

    def along_rows(self, operator: str) -> "Tensor":
        """Apply ReduceSum, Squeeze or Unsqueeze, whose axis is an operand."""
        return self.apply(operator, self.graph.constant([1], np.int64))

    def choose(self, chosen: "Tensor", otherwise: Any) -> "Tensor":
        """`chosen` where this is true."""
        return self.apply("Where", chosen, chosen.like(otherwise), gives=chosen.dtype)

    def __floordiv__(self, divisor: float) -> "Tensor":
        return (self / divisor).apply("Floor")

    def __mod__(self, divisor: float) -> "Tensor":
        return self - self // divisor * divisor  # ONNX's own Mod keeps a float's sign

    __add__ = _binary("Add")
    __sub__ = _binary("Sub")
    __mul__ = _binary("Mul")
    __truediv__ = _binary("Div")
    __matmul__ = _binary("MatMul")
    __gt__ = _binary("Greater", gives=bool)
