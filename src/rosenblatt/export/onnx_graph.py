"""Build an ONNX graph by writing formulas."""

from typing import Any

import numpy as np

from rosenblatt import __version__

try:
    import onnx
except ImportError:
    raise ImportError(
        "ONNX export needs the 'onnx' extra. Install it with: pip install onnx", name="onnx"
    ) from None

# These load in all recent runtimes.
OPSET, ML_OPSET, IR_VERSION = 17, 3, 8


def _element(dtype: Any) -> int:
    return int(onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


class Graph:
    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []

    def input(self, name: str, dtype: Any, columns: int) -> "Tensor":
        self._inputs.append(
            onnx.helper.make_tensor_value_info(name, _element(dtype), ["rows", columns])
        )
        return Tensor(self, name, dtype)

    def output(self, name: str, tensor: "Tensor", *columns: int) -> None:
        while any(name == given.name for given in self._inputs):
            name += "_"
        self._nodes.append(onnx.helper.make_node("Identity", [tensor.name], [name]))
        self._outputs.append(
            onnx.helper.make_tensor_value_info(name, _element(tensor.dtype), ["rows", *columns])
        )

    def constant(self, values: Any, dtype: Any) -> "Tensor":
        name = f"rosenblatt/constant/{len(self._constants)}"
        self._constants.append(onnx.numpy_helper.from_array(np.array(values, dtype), name))
        return Tensor(self, name, dtype)

    def node(
        self, operator: str, operands: list["Tensor"], dtype: Any, **attributes: Any
    ) -> "Tensor":
        name = f"rosenblatt/{operator}/{len(self._nodes)}"
        self._nodes.append(
            onnx.helper.make_node(operator, [each.name for each in operands], [name], **attributes)
        )
        return Tensor(self, name, dtype)

    def model(self, name: str, facts: dict[str, str]) -> Any:
        graph = onnx.helper.make_graph(
            self._nodes, name, self._inputs, self._outputs, self._constants
        )
        opsets = [
            onnx.helper.make_opsetid("", OPSET),
            onnx.helper.make_opsetid("ai.onnx.ml", ML_OPSET),
        ]
        model = onnx.helper.make_model(
            graph,
            opset_imports=opsets,
            ir_version=IR_VERSION,
            producer_name="rosenblatt",
            producer_version=__version__,
        )
        onnx.helper.set_model_props(model, facts)
        return model


class Tensor:
    """A node's result. Plain numbers and arrays beside it become constants of its dtype."""

    def __init__(self, graph: Graph, name: str, dtype: Any) -> None:
        self.graph, self.name, self.dtype = graph, name, np.dtype(dtype)

    def like(self, other: Any) -> "Tensor":
        return other if isinstance(other, Tensor) else self.graph.constant(other, self.dtype)

    def apply(self, operator: str, *others: Any, gives: Any = None, **attributes: Any) -> "Tensor":
        return self.graph.node(
            operator, [self, *map(self.like, others)], gives or self.dtype, **attributes
        )

    def cast(self, dtype: Any) -> "Tensor":
        return self if self.dtype == dtype else self.apply("Cast", gives=dtype, to=_element(dtype))

    def along_rows(self, operator: str) -> "Tensor":
        """ReduceSum, Squeeze or Unsqueeze, whose axis is an operand."""
        return self.apply(operator, self.graph.constant([1], np.int64))

    def __add__(self, other: Any) -> "Tensor":
        return self.apply("Add", other)

    def __sub__(self, other: Any) -> "Tensor":
        return self.apply("Sub", other)

    def __mul__(self, other: Any) -> "Tensor":
        return self.apply("Mul", other)

    def __truediv__(self, other: Any) -> "Tensor":
        return self.apply("Div", other)

    def __matmul__(self, other: Any) -> "Tensor":
        return self.apply("MatMul", other)

    def __gt__(self, other: Any) -> "Tensor":
        return self.apply("Greater", other, gives=bool)
