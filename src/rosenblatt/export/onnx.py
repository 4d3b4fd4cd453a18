"""Estimators and pipelines as ONNX models. docs/export.md gives their inputs and outputs."""

import json
from typing import TYPE_CHECKING, Any

from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

if TYPE_CHECKING:
    from rosenblatt.export.onnx_models import Outcome


def to_onnx(model: BaseEstimator, X_sample: Any = None) -> Any:
    """A fitted model as an `onnx.ModelProto`, with any scaling or table encoding inside.

    It needs the `onnx` extra. A table model's columns of free text cannot be expressed, and are
    refused.

    Parameters
    ----------
    model : estimator
        One of Rosenblatt's, a scikit-learn `Pipeline` that ends in one, or a search for either.
    X_sample : array, frame or list of texts, default=None
        A few rows, which give the names and types of the inputs. They are needed only if the first
        step is not Rosenblatt's.
    """
    # These need the extra, and skl2onnx takes a while to import.
    from rosenblatt.export.onnx_graph import Graph  # noqa: PLC0415
    from rosenblatt.export.onnx_inputs import Inputs, Operand, TensorInputs  # noqa: PLC0415
    from rosenblatt.export.onnx_models import EXPORTERS  # noqa: PLC0415

    *earlier, (_, last) = _steps_of(model)
    if type(last) not in EXPORTERS:
        raise TypeError(
            "Only Rosenblatt's own estimators, and pipelines that end in one, can be exported, "
            f"not a {type(last).__name__}."
        )
    check_is_fitted(last)
    graph = Graph(type(last).__name__)
    inputs = Inputs(graph)
    for name, step in earlier:
        if type(step) in EXPORTERS:
            check_is_fitted(step)
            made = EXPORTERS[type(step)](inputs, step)
            inputs = TensorInputs([Operand(made.name, made.values, [made.width])])
        else:
            from rosenblatt.export.onnx_steps import transformed  # noqa: PLC0415

            inputs = transformed(inputs, name, step, X_sample)
    _declare_outputs(EXPORTERS[type(last)](inputs, last), getattr(last, "classes_", ()))
    graph.drop_unused_inputs()
    return graph.model


def _steps_of(model: BaseEstimator, name: str = "") -> list[tuple[str, BaseEstimator]]:
    """The estimators that a row goes through in turn, named as in `set_params`."""
    if hasattr(model, "refit"):  # a search
        check_is_fitted(model, "best_estimator_", msg="The %(name)s has no best_estimator_ yet.")
        return _steps_of(model.best_estimator_, name)
    if not isinstance(model, Pipeline):
        return [(name, model)]
    return [
        each
        for own, step in model.steps
        if step not in (None, "passthrough")
        for each in _steps_of(step, f"{name}__{own}" if name else own)
    ]


def _declare_outputs(answers: "Outcome", classes: Any) -> None:
    graph = answers.values.graph
    if answers.choices:
        graph.output("label", answers.labels(classes), *answers.label_shape)
        graph.model.metadata_props.add(key="classes", value=json.dumps(list(map(str, classes))))
    if (answers.name, answers.width) == ("prediction", 1):
        graph.output(answers.name, answers.values.along_rows("Squeeze"))
    else:
        graph.output(answers.name, answers.values, answers.width)
