import ast
import re
from collections import Counter

from support import ROOT, run_python

LAYERS = [
    "cli",
    "playground",
    "workflow",
    "explain",
    "distributed",
    "streaming",
    "export",
    "storage",
    "files",
    "tables",
    "estimators",
    "training",
    "records",
    "engine",
]
PACKAGE = ROOT / "src/rosenblatt"


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module


def test_imports_point_down():
    for path in PACKAGE.glob("*/**/*.py"):
        layer = path.relative_to(PACKAGE).parts[0]
        for top, *rest in (name.split(".") for name in imports(path)):
            if top == "rosenblatt" and rest and rest[0] in LAYERS:
                assert LAYERS.index(rest[0]) >= LAYERS.index(layer), path
            assert top != "sklearn" or layer not in ("engine", "training"), path
            assert top != "llvmlite" or path.parent.name == "vector", path


def test_the_command_line_is_parsed_without_the_heavy_imports():
    program = "import sys, rosenblatt.cli.main as cli; cli.parser(); print(*sys.modules)"
    assert not {"numpy", "llvmlite", "sklearn", "pandas"} & set(run_python("-c", program).split())


def private_names(source):
    """Those that the code defines, and those that it reaches for in other objects and modules."""
    defined, used = set(), set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            defined.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            defined.add(node.id)
        elif isinstance(node, ast.Attribute):
            is_own = ast.unparse(node.value) == "self" and isinstance(node.ctx, ast.Store)
            (defined if is_own else used).add(node.attr)
        elif isinstance(node, ast.ImportFrom):
            used.update(alias.name for alias in node.names)
        elif isinstance(node, ast.Call) and ast.unparse(node.func) in ("getattr", "setattr"):
            used.add(str(getattr(node.args[1], "value", "")))
    return [{name for name in names if re.match("_[^_]", name)} for names in (defined, used)]


def intrusions(sources):
    """The private names that each package uses, and that only another defines."""
    found = {package: private_names(source) for package, source in sources.items()}
    ours = set().union(*(defined for defined, _ in found.values()))
    named_tuples = {"_asdict", "_fields", "_make", "_replace"}
    return {
        (package, name)
        for package, (defined, used) in found.items()
        for name in (used - defined - named_tuples) & ours
    }


def source_of(layer):
    return "\n".join(path.read_text("utf-8") for path in (PACKAGE / layer).rglob("*.py"))


def test_no_package_uses_anothers_private_member():
    sources = {layer: source_of(layer) for layer in LAYERS}
    assert intrusions(sources) == set()
    for intruder in ("model._fitted", "model._fitted = 1", "getattr(model, '_fitted')"):
        assert intrusions(sources | {"cli": intruder}) == {("cli", "_fitted")}


def test_any_never_stands_for_a_model():
    for layer in LAYERS:
        for node in ast.walk(ast.parse(source_of(layer))):
            name = getattr(node, "arg", None) or getattr(getattr(node, "target", None), "id", "")
            if re.fullmatch("model|estimator|state|network|fitted|learner|encoder|fit", name):
                annotation = getattr(node, "annotation", None)
                assert annotation is None or ast.unparse(annotation) != "Any", (layer, name)


def test_no_two_public_classes_share_a_name():
    names = Counter(re.findall(r"^class ([A-Z]\w+)", "\n".join(map(source_of, LAYERS)), re.M))
    assert [name for name, count in names.items() if count > 1] == []
