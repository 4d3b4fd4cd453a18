"""The steps in docs/contributing.md are all that a new loss takes."""

import re
import shutil

import pytest
from support import ROOT, run_python

pytestmark = pytest.mark.slow

PROGRAM = """
import numpy as np, pandas as pd
from clusters import chunked, local_client
from sklearn.base import clone

import rosenblatt, rosenblatt.distributed, rosenblatt.streaming

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.standard_normal((6000, 2), np.float32), columns=["a", "b"])
y = X["a"] + rng.standard_normal(6000, np.float32)
X.assign(y=y).to_parquet("rows.parquet")
model = rosenblatt.MLPRegressor(
    8, loss="expectile", loss_params={"level": 0.8}, learning_rate_init=0.01, max_iter=15,
    learning_rate="cosine", random_state=0,
)
rosenblatt.save(clone(model).fit(X, y), "model")
with local_client(1) as client:
    on_cluster = rosenblatt.distributed.fit(clone(model), chunked(X.to_numpy()), y, client=client)
for predictions in (
    clone(model).fit(X, y).predict(X),
    rosenblatt.streaming.fit(clone(model), "rows.parquet", "y").predict(X),
    on_cluster.predict(X.to_numpy()),
    rosenblatt.load("model").partial_fit(X, y).predict(X),
):
    print(np.maximum(predictions - y, 0).sum() / abs(predictions - y).sum())
"""


def test_a_loss_with_a_parameter_works_on_every_route(tmp_path):
    manual = (ROOT / "docs/contributing.md").read_text("utf-8")
    formula, entry = re.search(
        r"```py\n(def expectile.*?)```.*?```py\n(.*?)```", manual, re.S
    ).groups()
    shutil.copytree(ROOT / "src/rosenblatt", tmp_path / "rosenblatt")
    shutil.copy(ROOT / "tests/clusters.py", tmp_path)
    losses = tmp_path / "rosenblatt/engine/losses.py"
    losses.write_text(
        losses.read_text("utf-8").replace("LOSSES = {", f"{formula}\nLOSSES = {{{entry}"), "utf-8"
    )
    shares_of_error_above = [
        float(line) for line in run_python("-c", PROGRAM, cwd=tmp_path).split()
    ]
    assert shares_of_error_above == pytest.approx([0.8] * 4, abs=0.03)
