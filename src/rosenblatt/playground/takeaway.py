"""Take a run away: as the Python that repeats it, or as a model file."""

import pprint
import tempfile
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from rosenblatt.playground.run import Edit, Passes, Run, SingleRows, model_parameters
from rosenblatt.storage.models import save


def python_script(run: Run) -> str:
    """Users' text enters only through `repr`, so it stays text."""
    dataset, kind = run.dataset, type(run.model).__name__
    classes = None if dataset.classes is None else dataset.classes.tolist()
    body = [f"classes = {classes!r}"] * (classes is not None) + [_construction(run, kind)]
    body += [line for entry in run.log for line in _repetition(run, entry)]
    rows = [
        (*row, target) for row, target in zip(dataset.X.tolist(), dataset.y.tolist(), strict=True)
    ]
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
        f"columns = {list(dataset.names)!r}",
        "rows = [",
        *(f"    {row!r}," for row in rows[: dataset.training]),
        "]",
        "X, y = np.array([row[:2] for row in rows]), np.array([row[2] for row in rows])",
    ]
    for name, scaling in (("X", dataset.input_scaling), ("y", dataset.target_scaling)):
        if scaling.is_active:
            lines.append(
                f"{name} = ({name} - {scaling.shift.tolist()}) * {scaling.factor.tolist()}"
            )
    shown = "model.w_" if run.is_perceptron else 'model.coefs_, model.intercepts_, sep="\\n"'
    return "\n".join([*lines, "", "model = train(X, y)", f"print({shown})", ""])


def _construction(run: Run, kind: str) -> str:
    arguments = [
        f"{name}={value!r}" for name, value in model_parameters(run.first_settings).items()
    ]
    first_move = next((entry for entry in run.log if not isinstance(entry, dict)), None)
    if not isinstance(first_move, Passes | SingleRows):  # it needs weights before it has trained
        start = run.model.initial_weights
        weights = (
            [start.tolist()]
            if run.is_perceptron
            else [[a.tolist() for a in part] for part in start]
        )
        named = ["classes=classes"] * (run.dataset.classes is not None)
        arguments = [*(pprint.pformat(part, compact=True) for part in weights), *named, *arguments]
        kind += ".from_weights"
    if len(arguments) == 1:
        return f"model = {kind}({arguments[0]})"
    return f"model = {kind}(\n" + textwrap.indent(",\n".join(arguments), "    ") + ",\n)"


def _repetition(run: Run, entry: Passes | SingleRows | Edit | dict[str, Any]) -> Iterator[str]:
    def fit(rows: str) -> str:
        named = ", classes=classes" * (run.dataset.classes is not None)
        return f"model.partial_fit(X{rows}, y{rows}{named})"

    match entry:
        case Passes(first=0):
            yield f"for epoch in range({entry.count}):\n    {fit('')}"
        case Passes():
            yield fit(f"[{entry.first}:]")
        case SingleRows():
            yield f"for row in range({entry.first}, {entry.stop}):\n    {fit('[row : row + 1]')}"
        case Edit(place=(layer, source, unit), value=value):
            if run.is_perceptron:
                yield f"model.w_[{f'{unit}, ' * (run.model.w_.ndim > 1)}{source}] = {value!r}"
            elif source:
                yield f"model.coefs_[{layer}][{source - 1}, {unit}] = {value!r}"
            else:
                yield f"model.intercepts_[{layer}][{unit}] = {value!r}"
        case dict():
            yield f"model.set_params({', '.join(f'{k}={v!r}' for k, v in entry.items())})"


def model_file(run: Run) -> bytes:
    model = _in_users_units(run) if run.dataset.input_scaling.is_active else run.model
    with tempfile.TemporaryDirectory() as folder:
        save(model, path := Path(folder, "model"))
        return path.read_bytes()


def _in_users_units(run: Run) -> Any:
    """A model that takes the file's own columns, by name."""
    dataset, layers = run.dataset, [(layer[1:], layer[0]) for layer in run.weights()]
    layers[0] = dataset.input_scaling.first_layer_for_users(*layers[0])
    named = {} if dataset.classes is None else {"classes": dataset.classes}
    if dataset.classes is None:
        layers[-1] = dataset.target_scaling.last_layer_for_users(*layers[-1], is_log=False)
    weights: Any = zip(*layers, strict=True)
    if run.is_perceptron:
        weights = [np.vstack(layers[0][::-1]).T.squeeze()]
    model = type(run.model).from_weights(*weights, **named, **model_parameters(run.settings))
    model.feature_names_in_ = np.array(dataset.names[:2], object)
    return model
