"""Register the estimators with skl2onnx, under its conventions. Importing skl2onnx imports this."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from onnx import helper
from skl2onnx import update_registered_converter
from skl2onnx.common import data_types
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from rosenblatt.export.onnx_graph import Graph, Tensor, dtype_of
from rosenblatt.export.onnx_inputs import Operand, TensorInputs
from rosenblatt.export.onnx_models import EXPORTERS

_OLDEST_OPSET = 13  # from which axes are operands
_LABEL_ENCODER_VERSION = 2  # skl2onnx would choose a later one, and then refuse it
_CLASSIFIER_OPTIONS = {
    "zipmap": [True, False, "columns"],
    "nocl": [True, False],
    "output_class_labels": [False, True],
}
_TENSOR_TYPES = {
    "float32": data_types.FloatTensorType,
    "float64": data_types.DoubleTensorType,
    "int64": data_types.Int64TensorType,
    "object": data_types.StringTensorType,
}

Result = tuple[Tensor, Sequence[int]]  # with the shape of one row
# It takes the inputs, a model and that model's options.
Formula = Callable[[TensorInputs, Any, dict[str, Any]], Sequence[Result]]


def tensor_type(tensor: Tensor, shape: Sequence[int | None]) -> Any:
    return _TENSOR_TYPES[tensor.dtype.name]([None, *shape])


class Conversion(NamedTuple):
    """A formula as the two functions that skl2onnx asks for."""

    formula: Formula

    def calculate_shapes(self, operator: Any) -> None:
        self._write(
            Graph("shapes"), operator, operator.scope_inst.get_options(operator.raw_operator)
        )

    def convert(self, scope: Any, operator: Any, container: Any) -> None:
        if container.target_opset < _OLDEST_OPSET:
            raise ValueError(f"Rosenblatt's models need a target_opset of {_OLDEST_OPSET} or more.")
        graph = Graph(operator.onnx_name, prefix=scope.get_unique_variable_name("rosenblatt"))
        results = self._write(graph, operator, container.get_options(operator.raw_operator))
        for constant in graph.model.graph.initializer:
            container.add_node("Constant", [], constant.name, value=constant)
        for node in graph.model.graph.node:
            settings = {each.name: helper.get_attribute_value(each) for each in node.attribute}
            version = _LABEL_ENCODER_VERSION if node.domain else None
            container.add_node(
                node.op_type, [*node.input], [*node.output], node.domain, version, **settings
            )
        for variable, (tensor, _) in zip(operator.outputs, results, strict=True):
            container.add_node("Identity", tensor.name, variable.full_name)

    def _write(self, graph: Graph, operator: Any, options: dict[str, Any]) -> Sequence[Result]:
        inputs = TensorInputs([_operand(graph, variable) for variable in operator.inputs])
        results = self.formula(inputs, operator.raw_operator, options)
        for variable, result in zip(operator.outputs, results, strict=True):
            variable.set_type(tensor_type(*result))
        return results


def _operand(graph: Graph, variable: Any) -> Operand:
    tensor = Tensor(graph, variable.full_name, dtype_of(variable.type.to_onnx_type()))
    return Operand(variable.raw_name, tensor, variable.type.shape[1:])


def _estimator(inputs: TensorInputs, model: BaseEstimator, options: dict[str, Any]) -> list[Result]:
    check_is_fitted(model)
    answers = EXPORTERS[type(model)](inputs, model)
    is_double = inputs.operands[0].tensor.dtype == np.float64
    # ZipMap takes only float32.
    is_zipped = answers.choices and options.get("zipmap", True) is True
    values = answers.values.cast(np.float64 if is_double and not is_zipped else np.float32)
    if not answers.choices:
        return [(values, [answers.width])]
    classes = np.arange(len(model.classes_)) if options.get("nocl") else model.classes_
    if classes.dtype.kind in "bf" and (classes % 1 == 0).all():
        classes = classes.astype(np.int64)
    if answers.width < len(classes):  # a lone unit's score, where each class needs a column
        values = (values * -1).apply("Concat", values, axis=1)
    return [(answers.labels(classes), answers.label_shape), (values, [len(classes)])]


def _options(kind: type) -> dict[str, Any] | None:
    if not issubclass(kind, ClassifierMixin):
        return None
    has_scores = hasattr(kind, "decision_function")
    return _CLASSIFIER_OPTIONS | ({"raw_scores": [True, False]} if has_scores else {})


def _register(kind: type) -> None:
    alias = f"{kind.__module__}.{kind.__name__}".replace(".", "_")
    conversion = Conversion(_estimator)
    update_registered_converter(
        kind, alias, conversion.calculate_shapes, conversion.convert, options=_options(kind)
    )


for _kind in EXPORTERS:
    _register(_kind)
