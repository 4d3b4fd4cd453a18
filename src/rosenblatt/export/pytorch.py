"""Networks and perceptrons as PyTorch modules. docs/export.md says what they return."""

from typing import Any

from sklearn.base import BaseEstimator


def to_torch(model: BaseEstimator) -> Any:
    """A fitted network or perceptron as a `torch.nn.Sequential`, with copies of its weights.

    It needs the `torch` extra. The module takes rows in your own units and the model's dtype, and
    is in evaluation mode. It returns a classifier's `predict_proba`, a regressor's `predict`, an
    autoencoder's `transform`, or a perceptron's `decision_function`. `module[:-1]` stops at the
    last linear layer, and so gives a classifier's logits.
    """
    from rosenblatt.export.pytorch_models import BUILDERS, sequential  # noqa: PLC0415 (the extra)

    if type(model) not in BUILDERS:
        raise TypeError(
            f"to_torch takes one of Rosenblatt's networks or perceptrons, not a {type(model).__name__}. "
            "Tensors cannot hold a raw table, so use to_onnx for a table model or a pipeline."
        )
    return sequential(BUILDERS[type(model)](model)).eval()
