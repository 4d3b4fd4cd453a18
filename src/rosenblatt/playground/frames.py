"""What the page draws: the scene once, and then a frame after each change."""

import base64
import math
from typing import Any

import numpy as np

from rosenblatt.engine.network import Floats
from rosenblatt.explain.drawing import leads
from rosenblatt.explain.gradients import gradient_sizes
from rosenblatt.playground.datasets import PageData, apply
from rosenblatt.playground.run import Edit, Run
from rosenblatt.playground.status import status_of

_FIELD, _THUMBNAIL = 72, 20  # samples along a side


def _grid(data: PageData, side: int) -> Floats:
    """The centres of the view's cells, from the top left, as the model sees them."""
    (left, right), (bottom, top) = data.view
    centres = (np.arange(side) + 0.5) / side
    across, up = np.meshgrid(left + (right - left) * centres, top - (top - bottom) * centres)
    return apply(data.input_scaling, np.column_stack([across.ravel(), up.ravel()]))


def _packed(columns: Floats, dtype: str) -> str:
    """Numbers from −1 to 1, a column at a time, as whole numbers that fill their type."""
    scaled = np.nan_to_num(columns.T).clip(-1, 1) * np.iinfo(dtype).max
    # Away from zero, so that a side of the boundary is never lost to rounding.
    whole = np.copysign(np.ceil(abs(scaled)), scaled).astype(dtype)
    return base64.b64encode(whole.tobytes()).decode()


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


class Painter:
    def __init__(self, run: Run) -> None:
        self._run, data = run, run.data
        self._field, self._thumbnail = (_grid(data, side) for side in (_FIELD, _THUMBNAIL))
        targets = data.scaled()[1] if data.classes is None else np.array([-1, 1])
        self._middle, self._reach = (targets.max() + targets.min()) / 2, np.ptp(targets) / 2 or 1

    def scene(self) -> dict[str, Any]:
        data, classes = self._run.data, self._run.data.classes
        if classes is None:
            shades = (data.scaled()[1] - self._middle) / self._reach
            labels = [f"{value:.4g}" for value in (data.y.min(), data.y.max())]
        else:
            shades, labels = np.searchsorted(classes, data.y), list(map(str, classes.tolist()))
        return {
            "points": np.column_stack([data.X, shades]).tolist(),
            "training": data.training,
            "isRegression": classes is None,
            "isPerceptron": self._run.is_perceptron,
            "hasSigns": self._run.is_perceptron or self._run.is_adaline,
            "labels": labels,
            "names": data.names,
            "view": data.view,
            "note": data.note,
            "warnings": data.warnings,
            "widths": [2, *(layer.shape[1] for layer in self._run.weights())],
            "fieldSide": _FIELD,
            "thumbnailSide": _THUMBNAIL,
        }

    def frame(self) -> dict[str, Any]:
        run, validations = self._run, self._run.validations()
        hidden = [] if run.is_perceptron else run.model.hidden_activations(self._thumbnail)
        pictures = np.hstack([self._thumbnail, *hidden])
        pictures /= np.maximum(abs(pictures).max(axis=0), 1)
        outputs = self._leanings(self._thumbnail)
        sizes = gradient_sizes(run.state, run.examples[0]) if run.examples else []
        return {
            "epoch": run.epoch,
            "position": run.position,
            "losses": [_finite(result.loss) for result in validations],
            "scores": [_finite(result.score) for result in validations],
            "weights": [layer.tolist() for layer in run.weights()],
            "gradients": list(map(_finite, sizes)),
            "field": _packed(self._leanings(self._field), "<i2"),
            "thumbnails": _packed(np.hstack([pictures, outputs]), "i1"),
            "isEdited": any(isinstance(entry, Edit) for entry in run.log),
            "isOver": run.has_diverged or run.has_converged() or not validations,
            "status": status_of(run, validations),
        }

    def _leanings(self, grid: Floats) -> Any:
        """Each output, from −1 to 1: above zero where its class wins, or its number is high."""
        run = self._run
        if run.data.classes is None:
            return (run.model.predict(grid)[:, None] - self._middle) / self._reach
        if run.is_perceptron:
            scores = run.model.decision_function(grid).reshape(len(grid), -1)
            scores /= 2 * abs(scores).max() or 1
        elif run.is_adaline:
            scores = run.model.predict(grid).reshape(len(grid), -1)
        else:
            scores = run.model.predict_proba(grid)
        if scores.shape[1] > 2:
            return leads(scores)
        return scores if scores.shape[1] == 1 else np.diff(scores)
