"""A pipeline's other steps as ONNX nodes, which skl2onnx makes."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import FeatureUnion, Pipeline

from rosenblatt.export.onnx_graph import OPSETS, Graph
from rosenblatt.export.onnx_inputs import Inputs, Operand, TensorInputs

try:
    import skl2onnx
    from onnx.shape_inference import infer_shapes
except ImportError as error:
    raise ImportError(
        f"A pipeline's export needs skl2onnx, and a scikit-learn that it supports ({error}). "
        "Install the 'onnx' extra, or: pip install skl2onnx",
        name="skl2onnx",
    ) from None

from rosenblatt.export.skl2onnx_converters import Conversion, tensor_type
from rosenblatt.export.skl2onnx_repairs import (
    imputed,
    misconverted_setting,
    respell_levels,
    text_options,
)


def transformed(inputs: Inputs, name: str, step: BaseEstimator, X_sample: Any) -> TensorInputs:
    """What the step makes of the inputs. If it is the first, the sample declares them."""
    operands = (
        inputs.operands
        if isinstance(inputs, TensorInputs)
        else _declared(inputs.graph, step, X_sample)
    )
    step = copy.deepcopy(step)
    for part_name, part in _parts(name, step):
        _require_converter(part_name, part)
        respell_levels(part)
    try:
        converted = skl2onnx.convert_sklearn(
            step,
            initial_types=[(each.name, tensor_type(each.tensor, each.shape)) for each in operands],
            target_opset=OPSETS,
            options={id(part): text_options(part) for _, part in _parts(name, step)},
            custom_conversion_functions={SimpleImputer: Conversion(imputed).convert},
            custom_shape_calculators={SimpleImputer: Conversion(imputed).calculate_shapes},
        )
        infer_shapes(converted, check_type=True, strict_mode=True)
    except Exception as error:  # its converters raise all kinds, and name no step
        has_doubles = any(each.tensor.dtype == np.float64 for each in operands)
        advice = " Some steps convert only with a float32 sample." if has_doubles else ""
        raise ValueError(f"{_refusal(name, step)}.{advice} It says: {error}") from error
    result = inputs.graph.include(converted, [each.tensor for each in operands])
    sizes = converted.graph.output[-1].type.tensor_type.shape.dim[1:]
    return TensorInputs([Operand(name, result, [size.dim_value or None for size in sizes])])


def _declared(graph: Graph, step: BaseEstimator, X_sample: Any) -> list[Operand]:
    """One input, `X`, unless the sample is a frame whose columns the step must tell apart."""
    if X_sample is None:
        raise TypeError(
            "A pipeline needs a few rows, which give the names and types of its inputs: "
            "to_onnx(pipeline, X[:1])."
        )

    def declare(name: str, values: Any, *shape: int) -> Operand:
        kind = values.dtype if values.dtype == np.float32 else np.float64
        is_text = values.dtype.kind in "OSUT" and pd.api.types.infer_dtype(values) != "boolean"
        dtype = object if is_text else kind
        return Operand(name, graph.input(name, dtype, *shape), shape)

    if hasattr(X_sample, "columns"):
        names = getattr(step, "feature_names_in_", X_sample.columns)
        if absent := [name for name in names if name not in X_sample.columns]:
            raise ValueError(f"X_sample lacks the column {absent[0]!r}.")
        columns = {str(name): np.asarray(X_sample[name]) for name in names}
        selects = any(isinstance(part, ColumnTransformer) for _, part in _parts("", step))
        if selects or any(each.dtype.kind not in "biuf" for each in columns.values()):
            return [declare(name, values, 1) for name, values in columns.items()]
    rows = X_sample if hasattr(X_sample, "toarray") else np.asarray(X_sample)
    return [declare("X", rows, *rows.shape[1:])]


def _parts(name: str, step: BaseEstimator) -> Iterator[tuple[str, BaseEstimator]]:
    """The step, and all the fitted transformers within it that are given any columns."""
    yield name, step
    children = []
    if isinstance(step, ColumnTransformer):
        fitted = getattr(step, "transformers_", [])
        # A remainder always has columns, and scikit-learn 1.6 warns if they are looked at.
        children = [(own, part) for own, part, at in fitted if own == "remainder" or np.size(at)]
    elif isinstance(step, Pipeline | FeatureUnion):
        children = step.steps if isinstance(step, Pipeline) else step.transformer_list
    for own, child in children:
        if not isinstance(child, str | None):
            yield from _parts(f"{name}__{own}", child)


def _refusal(name: str, step: BaseEstimator) -> str:
    return f"skl2onnx cannot convert the step {name!r} ({type(step).__name__})"


def _require_converter(name: str, step: BaseEstimator) -> None:
    try:
        skl2onnx.get_model_alias(type(step))
    except RuntimeError:
        raise ValueError(
            f"{_refusal(name, step)}. Replace it, or give it a converter with "
            "skl2onnx.update_registered_converter."
        ) from None
    if setting := misconverted_setting(step):
        raise ValueError(f"{_refusal(name, step)}, since it gives other answers with {setting}.")
