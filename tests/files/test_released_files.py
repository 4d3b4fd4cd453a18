"""Model files and pickles that version 0.1.0 wrote, with the answers that it gave.

Never regenerate them: they stand for files that users have stored.
"""

import json
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from support import ROOT, problem
from tabular import answers

from rosenblatt import load, save

FOLDER = ROOT / "tests/files/release_0_1"
EXPECTED = json.loads((FOLDER / "expected.json").read_text("utf-8"))
ROWS = pd.read_csv(FOLDER / "rows.csv", keep_default_na=False)
OPENERS = {
    ".model": load,
    ".pickle": lambda path: pickle.loads(path.read_bytes()),
    ".joblib": lambda path: joblib.load(path, mmap_mode="r"),
}
STORED = sorted(path for path in FOLDER.iterdir() if path.stem in EXPECTED)

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def assert_answers(model, expected):
    found = answers(model, ROWS[list(model.feature_names_in_)])[:8]
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.name)
def test_it_predicts_and_goes_on_training_as_it_did(path, tmp_path):
    model, expected = OPENERS[path.suffix](path), EXPECTED[path.stem]
    # How a Pipeline shows its own settings is scikit-learn's affair, and changes between releases.
    shown = f"Pipeline(steps={model.steps})" if path.stem == "pipeline" else repr(model)
    assert "".join(shown.split()) == "".join(expected["repr"].split())
    assert_answers(model, expected["answers"])
    assert_answers(pickle.loads(pickle.dumps(model)), expected["answers"])
    if path.stem != "pipeline":
        save(model, tmp_path / "model")
        assert_answers(load(tmp_path / "model"), expected["answers"])
    if path.stem.startswith("command"):
        assert (model.source_.target, model.source_.found.delimiter) == (expected["target"], ",")
    if "after_partial_fit" in expected:
        model.partial_fit(ROWS[list(model.feature_names_in_)], ROWS[expected["target"]])
        assert_answers(model, expected["after_partial_fit"])


def test_estimators_that_were_pickled_unfitted_can_be_fitted():
    X, y = problem(40)
    for model in pickle.loads((FOLDER / "unfitted.pickle").read_bytes()):
        fresh = type(model)(**model.get_params())
        for each in (model, fresh):
            each.set_params(**{"random_state": 0} if hasattr(each, "predict") else {}).fit(X, y)
        np.testing.assert_array_equal(answers(model, X), answers(fresh, X))
