"""Build an ONNX graph by writing formulas."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from rosenblatt import __version__

try:
    from onnx import compose, helper, numpy_helper
except ImportError:
    raise ImportError(
        "ONNX export needs the 'onnx' extra. Install it with: pip install onnx", name="onnx"
    ) from None

# These load in all recent runtimes.
OPSETS = {"": 17, "ai.onnx.ml": 3}
_IR_VERSION = 8


def _element(dtype: Any) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


def dtype_of(declared: Any) -> np.dtype[Any]:
    """The type of the elements, given a tensor's `TypeProto`."""
    return np.dtype(helper.tensor_dtype_to_np_dtype(declared.tensor_type.elem_type))  # type: ignore[no-any-return]


class Graph:
    """The graph of an ONNX `model`, which grows as formulas are written."""

    def __init__(self, name: str, prefix: str = "rosenblatt") -> None:
        self.model = helper.make_model(
            helper.make_graph([], name, [], []),
            opset_imports=[helper.make_opsetid(*each) for each in OPSETS.items()],
            ir_version=_IR_VERSION,
            producer_name="rosenblatt",
            producer_version=__version__,
        )
        self._parts, self._prefix = self.model.graph, prefix

    def input(self, name: str, dtype: Any, *columns: int) -> "Tensor":
        declared = helper.make_tensor_value_info(name, _element(dtype), ["rows", *columns])
        self._parts.input.append(declared)
        return Tensor(self, name, dtype)

    def output(self, name: str, tensor: "Tensor", *columns: int) -> None:
        while any(name == given.name for given in self._parts.input):
            name += "_"
        self._parts.node.append(helper.make_node("Identity", [tensor.name], [name]))
        declared = helper.make_tensor_value_info(name, _element(tensor.dtype), ["rows", *columns])
        self._parts.output.append(declared)

    def constant(self, values: Any, dtype: Any) -> "Tensor":
        name = f"{self._prefix}/constant/{len(self._parts.initializer)}"
        self._parts.initializer.append(numpy_helper.from_array(np.array(values, dtype), name))
        return Tensor(self, name, dtype)

    def node(self, operator: str, operands: list[str], dtype: Any, **attributes: Any) -> "Tensor":
        name = f"{self._prefix}/{operator}/{len(self._parts.node)}"
        self._parts.node.append(helper.make_node(operator, operands, [name], **attributes))
        return Tensor(self, name, dtype)

    def include(self, other: Any, operands: Sequence["Tensor"]) -> "Tensor":
        """The last output of another ONNX model, whose inputs are given these operands."""
        other = compose.add_prefix(other, f"step/{len(self._parts.node)}/", rename_functions=False)
        used = {name for node in other.graph.node for name in node.input}
        for given, operand in zip(other.graph.input, operands, strict=True):
            if given.name in used:
                self._parts.node.append(helper.make_node("Identity", [operand.name], [given.name]))
        self._parts.node.extend(other.graph.node)
        self._parts.initializer.extend(other.graph.initializer)
        self.model.functions.extend(other.functions)
        domains = {each.domain for each in self.model.opset_import}
        self.model.opset_import.extend(
            each for each in other.opset_import if each.domain not in domains
        )
        result = other.graph.output[-1]
        return Tensor(self, result.name, dtype_of(result.type))

    def drop_unused_inputs(self) -> None:
        used = {name for node in self._parts.node for name in node.input}
        for unused in [each for each in self._parts.input if each.name not in used]:
            self._parts.input.remove(unused)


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

    def take(self, columns: Any) -> "Tensor":
        """As `values[:, columns]`."""
        return self.apply("Gather", self.graph.constant(columns, np.int64), axis=1)

    def look_up(self, numbers: Mapping[str, int], default: int) -> "Tensor":
        """The number that each of these strings stands for."""
        table = {"keys_strings": list(numbers), "values_int64s": list(numbers.values())}
        return self.apply(
            "LabelEncoder", gives=np.int64, domain="ai.onnx.ml", default_int64=default, **table
        )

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
    __ge__ = _binary("GreaterOrEqual", gives=bool)
