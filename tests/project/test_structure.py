import ast

from support import ROOT, run_python

LAYERS = [
    "cli",
    "workflow",
    "playground",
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
    for node in ast.walk(ast.parse(path.read_text())):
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
    assert not {"numpy", "numba", "sklearn", "pandas"} & set(run_python("-c", program).split())
