"""Run the engine's tests again as compiled for other processors."""

import pytest
from support import run_python

from rosenblatt.engine.vector import target

TARGETS = {
    "generic": {"ROSENBLATT_CPU": "generic", "ROSENBLATT_TEST_VECTOR_BYTES": "16"},
    "avx2": {
        "ROSENBLATT_CPU": "x86-64-v3",
        "ROSENBLATT_TEST_VECTOR_BYTES": "32",
    },
    # Where the processor has AVX-512, the ordinary run of those tests uses it.
    "avx512-shapes": {"ROSENBLATT_TEST_WIDE_VECTORS": "1", "ROSENBLATT_TEST_VECTOR_BYTES": "64"},
}


@pytest.mark.parametrize("name", TARGETS)
def test_the_engine_on(name):
    if name == "avx2" and "+avx2" not in target.FEATURES:
        pytest.skip("this processor cannot run AVX2")
    output = run_python(
        "-m", "pytest", "-q", "-n0", "-p", "no:cacheprovider", "tests/engine", **TARGETS[name]
    )
    assert "passed" in output
    assert "skipped" not in output
