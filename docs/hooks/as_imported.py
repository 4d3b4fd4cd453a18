"""A Griffe extension that shows each estimator as it is once imported.

Its source is not enough: the docstring is filled in at import, the settings are dataclass fields
of several bases, and some methods are scikit-learn's.
"""

import inspect
import re
from operator import attrgetter

import griffe

import rosenblatt

# Of scikit-learn's methods, those that people call. Its own manual describes them in full.
BORROWED = ("score", "set_callbacks")
# Of ours, those that are for users. The others are public only so that our packages may call them.
FOR_USERS = (
    "decision_function|fit|fit_transform|from_weights|get_feature_names_out|hidden_activations"
    "|net_input|partial_fit|predict.*|transform|sparsify|densify"
)


class AsImported(griffe.Extension):
    def on_package(self, *, pkg, **_):
        for name in (*rosenblatt.__all__, "linear_model.Perceptron"):
            kind = attrgetter(name)(rosenblatt)
            if hasattr(kind, "get_params"):
                describe(getattr(pkg[name], "final_target", pkg[name]), kind)


def describe(shown, kind):
    shown.members.clear()
    shown.set_member("__init__", function("__init__", kind.__init__, ""))
    shown.docstring = class_docstring(inspect.getdoc(kind), shown)
    for name in dir(kind):
        method = getattr(kind, name)
        text = inspect.getdoc(method) or ""
        if name in BORROWED:
            summary = re.sub(r":\w+:`(.*?)(?: <.*?>)?`", r"\1", text.splitlines()[0])
            shown.set_member(name, function(name, method, f"{summary} As in scikit-learn."))
        elif re.fullmatch(FOR_USERS, name):
            shown.set_member(name, function(name, method, text))


def class_docstring(text, owner):
    """Griffe would read each type as Python, and take the first of any choices for the default."""
    docstring = griffe.Docstring(text, parent=owner, parser="numpy")
    written = {name: rest for name, *rest in re.findall(r"(?m)^(\w+) : (.*), default=(.*)$", text)}
    for section in docstring.parsed:
        if isinstance(section, griffe.DocstringSectionParameters):
            for parameter in section.value:
                parameter.annotation, parameter.default = written[parameter.name]
    return docstring


def function(name, method, text):
    parameters = (
        griffe.Parameter(
            each.name,
            kind=griffe.ParameterKind[each.kind.name.lower()],
            default=None if each.default is each.empty else repr(each.default),
        )
        for each in inspect.signature(method).parameters.values()
    )
    docstring = griffe.Docstring(text, parser="numpy") if text else None
    return griffe.Function(name, parameters=griffe.Parameters(*parameters), docstring=docstring)
