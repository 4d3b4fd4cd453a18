"""Take a run away: as the Python that repeats it, or as a model file."""

import pprint
import tempfile
import textwrap
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rosenblatt.estimators.base import Estimator
from rosenblatt.playground.models import model_parameters, model_with, output_classes
from rosenblatt.playground.run import Edit, Passes, Run, SingleRows
from rosenblatt.storage.models import save


def python_script(run: Run) -> str:
    """A script that repeats the run. Users' text enters only through `repr`, so it stays text."""
    data, kind = run.data, type(run.model).__name__
    body = [] if run.model_classes is None else [f"classes = {run.model_classes.tolist()!r}"]
    body += [_construction(run, kind), *(_repetition(run, entry) for entry in run.log)]
    rows = list(zip(*data.X.T.tolist(), data.y.tolist(), strict=True))
    lines = [
        '"""Repeats a run of the Rosenblatt playground, and ends with the same weights."""',
        "",
        "import numpy as np",
        "",
        f"from rosenblatt import {kind}",
        "\n",
        "def train(X, y):",
        textwrap.indent("\n".join([*body, "return model"]), "    "),
        "\n",
        f"columns = {list(data.names)!r}",
        "rows = [",
        *(f"    {row!r}," for row in rows[: data.training]),
        "]",
        "X, y = np.array([row[:2] for row in rows]), np.array([row[2] for row in rows])",
    ]
    for name, scaling in (("X", data.input_scaling), ("y", data.target_scaling)):
        if scaling.is_active:
            shift, factor = scaling.shift.tolist(), scaling.factor.tolist()
            lines.append(f"{name} = ({name} - {shift}) * {factor}")
    if run.is_adaline:
        classes = output_classes(data.classes).tolist()
        test = f"y[:, None] == {classes!r}" if len(classes) > 1 else f"y == {classes[0]!r}"
        lines.append(f"y = np.where({test}, 1.0, -1.0)")
    shown = "model.w_" if run.is_perceptron else 'model.coefs_, model.intercepts_, sep="\\n"'
    return "\n".join([*lines, "", "model = train(X, y)", f"print({shown})", ""])


def _keywords(parameters: dict[str, Any]) -> list[str]:
    return [f"{name}={value!r}" for name, value in parameters.items()]


def _construction(run: Run, kind: str) -> str:
    arguments = _keywords(model_parameters(run.first_settings))
    first_move = next((entry for entry in run.log if not isinstance(entry, dict)), None)
    if not isinstance(first_move, Passes | SingleRows):  # it needs weights before it has trained
        start = run.model.initial_weights
        parts: Any = [start] if run.is_perceptron else start
        weights = [[array.tolist() for array in part] for part in parts]
        named = [] if run.model_classes is None else ["classes=classes"]
        arguments = [*(pprint.pformat(part, compact=True) for part in weights), *named, *arguments]
        kind += ".from_weights"
    if len(arguments) == 1:
        return f"model = {kind}({arguments[0]})"
    return f"model = {kind}(\n" + textwrap.indent(",\n".join(arguments), "    ") + ",\n)"


def _repetition(run: Run, entry: Passes | SingleRows | Edit | dict[str, Any]) -> str:
    def fit(rows: str) -> str:
        named = "" if run.model_classes is None else ", classes=classes"
        return f"model.partial_fit(X{rows}, y{rows}{named})"

    match entry:
        case Passes(first=0):
            return f"for epoch in range({entry.count}):\n    {fit('')}"
        case Passes():
            return fit(f"[{entry.first}:]")
        case SingleRows():
            return f"for row in range({entry.first}, {entry.stop}):\n    {fit('[row : row + 1]')}"
        case Edit():
            return f"model.{entry.weight} = {entry.value!r}"
    return f"model.set_params({', '.join(_keywords(entry))})"


def model_file(run: Run) -> bytes:
    model = _for_users(run) if run.data.input_scaling.is_active or run.is_adaline else run.model
    with tempfile.TemporaryDirectory() as folder:
        save(model, path := Path(folder, "model"))
        return path.read_bytes()


def _for_users(run: Run) -> Estimator:
    """A model that takes a file's own columns, by name, and answers with its classes."""
    data, layers = run.data, [(layer[1:], layer[0]) for layer in run.weights()]
    layers[0] = data.input_scaling.first_layer_for_users(*layers[0])
    if data.classes is None:
        layers[-1] = data.target_scaling.last_layer_for_users(*layers[-1], is_log=False)
    weights = [np.vstack([bias, coefs]) for coefs, bias in layers]
    # Once trained, Adaline answers just as a perceptron with its weights does.
    settings = replace(run.settings, model="perceptron") if run.is_adaline else run.settings
    model = model_with(weights, settings, data.classes)
    if data.input_scaling.is_active:
        model.feature_names_in_ = np.array(data.names[:2], object)
    return model
