import pytest
from support import run_python

PROGRAM = """
import sys
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from rosenblatt import *
X = [[0], [1]]
model = make_pipeline(StandardScaler(), Perceptron()).fit(X, [0, 1])
sys.modules["{library}"] = None
try:
    {call}
except ImportError as error:
    print(error)
"""


@pytest.mark.parametrize(
    ("library", "call"),
    [
        ("onnx", "to_onnx(model[-1])"),
        ("skl2onnx", "to_onnx(model, X)"),
        ("torch", "to_torch(model[-1])"),
    ],
)
def test_a_missing_library_gives_its_install_command(library, call):
    said = run_python("-c", PROGRAM.format(library=library, call=call))
    assert said.strip().endswith(f"pip install {library}")
