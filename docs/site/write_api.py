"""Write docs/api.md from the docstrings, so that it can be read without building the site."""

import inspect
import re
import textwrap
from pathlib import Path
from pkgutil import resolve_name

import rosenblatt.plot

PAGE = Path(__file__).parents[1] / "api.md"
INTRODUCTION = """# API

<!-- docs/site/write_api.py writes this page. Change the docstrings, and run it again. -->

Every name here is imported from `rosenblatt`, and `help()` shows the same text. The estimators also
have scikit-learn's `get_params` and `set_params`; predictors have its `score` and `set_callbacks`,
and transformers its `fit_transform`, `get_feature_names_out` and `set_output`."""
SECTIONS = {
    "Estimators": [
        *("Perceptron", "linear_model.Perceptron", "MLPClassifier", "MLPRegressor", "Autoencoder"),
        *("TableClassifier", "TableRegressor", "TableEncoder", "tables.reasons:Explanation"),
        *("DivergenceError", "DriftWarning"),
    ],
    "From a table to a score": ["train_table", "workflow.result:TrainingResult", "evaluate"],
    "Files": ["read_table", "save", "load", "to_onnx", "to_torch"],
    "Large data": [
        *("streaming.fit", "distributed.fit", "distributed.predict", "distributed.predict_proba")
    ],
    "Looking inside": [
        *("trace", "separability", "check_gradients"),
        *(f"plot.{name}" for name in rosenblatt.plot.__all__),
    ],
}
# The methods that are for users. The others are public only so that our packages may call them.
METHODS = (
    *("fit", "partial_fit", "from_weights", "predict", "predict_proba", "predict_log_proba"),
    *("predict_interval", "decision_function", "net_input", "transform", "inverse_transform"),
    *("score", "explain", "hidden_activations", "input_gradients", "sparsify", "densify"),
    "write_report",
)


def page():
    parts, owners = [INTRODUCTION], {}
    for heading, paths in SECTIONS.items():
        parts.append(f"## {heading}")
        for path in paths:
            parts += entry(path.rpartition(":")[2], resolve_name(f"rosenblatt.{path}"), owners)
    return "\n\n".join(parts) + "\n"


def entry(name, thing, owners):
    yield f"### {name}"
    if inspect.isfunction(thing) or hasattr(thing, "get_params"):
        yield f"```py\n{signature(name, thing)}\n```"
    yield from docstring(thing, name, owners)
    methods = [getattr(thing, each, None) for each in METHODS]
    ours = [each for each in methods if callable(each) and each.__module__.startswith("rosenblatt")]
    items = {
        each.__name__: f"`{signature(each.__name__, each, width=999)}`  \n"
        + "\n\n".join(docstring(each, name, {}))
        for each in ours
    }
    if items:
        yield from listing("Methods", items, name, owners)


def signature(name, function, width=100):
    parameters = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    ]
    text = f"{name}{inspect.Signature(parameters)}".replace("'", '"')
    return textwrap.fill(text, width, subsequent_indent="    ", break_long_words=False)


def docstring(thing, name, owners):
    """Paragraphs of Markdown, from numpydoc's layout."""
    summary, *sections = re.split(r"\n\n(\w+)\n-+\n", inspect.getdoc(thing))
    yield summary
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        items = {}
        for names, kind, meaning in re.findall(r"(?m)^(\S.*?)(?: : (.*))?$((?:\n .*)*)", body):
            note = f" ({kind})" if kind else ""
            items[names] = f"`{names}`{note}  \n{textwrap.dedent(meaning).strip()}".strip()
        yield from listing(title, items, name, owners)


def listing(title, items, name, owners):
    """A list. What an earlier entry has in the same words is only named."""
    own, shared = [], {}
    for key, text in items.items():
        if (owner := owners.setdefault((title, text), name)) == name:
            own.append(f"- {textwrap.indent(text, '  ').lstrip()}")
        else:
            shared.setdefault(owner, []).append(f"`{key}`")
    for owner, keys in shared.items():
        line = f"- As in [{owner}](#{owner.lower().replace('.', '')}): {', '.join(keys)}."
        own.append(textwrap.fill(line, 100, subsequent_indent="  ", break_on_hyphens=False))
    yield from (f"**{title}**", "\n".join(own))


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8", newline="\n")
